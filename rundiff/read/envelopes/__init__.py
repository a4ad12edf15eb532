"""What runners and shells wrap around a tool's output. Each module is an `Envelope`."""
