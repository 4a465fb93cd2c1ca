"""Who each face may be, from a library in memory. Nothing here reads a database."""
