"""Measures rundiff and its references on the same logs, in one run. See docs/speed.md."""
