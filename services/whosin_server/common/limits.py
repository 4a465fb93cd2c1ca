"""The limits on one photo. Each lies above what cameras and phones produce."""

from whosin.limits import MAX_PHOTO_BYTES as MAX_PHOTO_BYTES

MAX_PHOTO_PIXELS = 260_000_000
MAX_PHOTO_SIDE = 65_535
MAX_JPEG_SCANS = 500
MAX_FACES_IN_PHOTO = 1_000
MAX_PREVIEW_SIDE = 2_048
MAX_XMP_BYTES = 4 * 2**20
MAX_XMP_DEPTH = 64
