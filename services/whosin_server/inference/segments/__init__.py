"""Settling a library one segment at a time, with the other segments present only as sums."""
