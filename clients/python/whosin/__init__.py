"""The Whosin SDK."""
