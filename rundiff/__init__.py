"""Tells real regressions from noise in pairs of Rust and Julia build logs."""
