"""Photos and names as people keep them on disk."""
