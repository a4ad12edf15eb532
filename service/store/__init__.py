"""The SQL store, which is the record of everything that the service has accepted."""
