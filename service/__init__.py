"""The HTTP service: settings, the store, the API and the web pages."""
