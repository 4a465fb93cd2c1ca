"""Finding the people in a video."""
