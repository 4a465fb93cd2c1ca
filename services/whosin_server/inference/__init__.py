"""Who is in an album, worked out in memory: no SQL, and nothing of the library service."""
