"""Generates docs/reference from the protos, the docstrings and the commands."""
