"""Measuring Whosin on an album whose faces are known."""
