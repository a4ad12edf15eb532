"""The service: what it stores, what can be asked of it, and its HTTP faces in `api` and `web`."""
