"""The commands that work on the libraries of a running server."""
