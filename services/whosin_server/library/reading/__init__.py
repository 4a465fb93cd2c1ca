"""A library in memory, and the answers that are made from it."""
