"""Many pairs at once: where they come from, their root causes, and what a triager does next."""
