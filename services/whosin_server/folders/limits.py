"""The limits on what is read beside a photo. Each lies above what photo managers write."""

MAX_JSON_BYTES = 2**20
MAX_JSON_DEPTH = 32
MAX_NAMES_IN_PHOTO = 1_000
