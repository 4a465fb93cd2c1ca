"""The recognition service: face crops to descriptors, descriptors to calibrated evidence."""
