"""The limits on what is read beside a photo. Each lies above what photo managers write."""

MAX_JSON_BYTES = 2**20
MAX_JSON_DEPTH = 32
MAX_NAMES_IN_PHOTO = 1_000
MAX_PICASA_BYTES = 16 * 2**20
MAX_FILES_IN_ZIP = 1_000_000
MAX_ZIP_EXPANSION = 200
"""How many times its own size a zip file may unpack to."""
