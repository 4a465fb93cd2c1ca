"""The work that runs in the background."""
