"""The sizes that clients and servers agree on."""

MAX_PHOTO_BYTES = 128 * 2**20
MAX_MESSAGE_BYTES = 2 * MAX_PHOTO_BYTES
"""Room for the largest photo, and for the crops of the most faces that one may hold."""
MAX_VIDEO_BYTES = 32 * 2**30
"""Over an hour of 4K at 60 frames a second."""
