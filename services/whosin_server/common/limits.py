"""The limits on one photo or video. Each lies above what cameras and phones produce."""

from whosin.limits import MAX_PHOTO_BYTES as MAX_PHOTO_BYTES

MAX_PHOTO_PIXELS = 260_000_000
MAX_PHOTO_SIDE = 65_535
MAX_JPEG_SCANS = 500
MAX_FACES_IN_PHOTO = 1_000
MAX_PREVIEW_SIDE = 2_048
MAX_XMP_BYTES = 4 * 2**20
MAX_XMP_DEPTH = 64

MAX_VIDEO_SECONDS = 4 * 3600
MAX_VIDEO_FRAMES = 1_000_000
MAX_VIDEO_PIXELS = 36_000_000
"""In one frame: a little over 8K."""
MAX_PEOPLE_IN_VIDEO = 100
"""Of a crowd, those who are seen longest and best are kept."""


def video_timeout(size: int) -> int:
    """Return the seconds allowed for reading a video of this many bytes."""
    return 900 + 3 * size // 2**20
