"""Each new failure to a cause, with the lines that prove it; then one verdict."""
