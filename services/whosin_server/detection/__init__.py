"""The detection service: from a file's bytes to its faces, time and place."""
