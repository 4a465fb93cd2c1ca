"""The public service, and the only one with state."""
