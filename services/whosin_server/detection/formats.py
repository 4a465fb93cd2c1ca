"""What kind of file some bytes are. A file's name has no say in it."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image
from PIL.ExifTags import Base

from whosin.errors import InvalidArgumentError
from whosin_server.common.file_rules import JPEG_XL, OTHER_VIDEO, RAW, SIGNATURES

_UNSUPPORTED = {
    JPEG_XL: ("a JPEG XL image", "UNSUPPORTED_JPEG_XL"),
    RAW: ("a camera's RAW file", "UNSUPPORTED_RAW"),
    OTHER_VIDEO: ("a video of another kind than MP4, MOV or WebM", "UNSUPPORTED_VIDEO"),
}
_READABLE = "Whosin reads JPEG, HEIC, AVIF, WebP, PNG, TIFF, GIF and BMP photos"

_SENSOR_DATA = (32803, 34892)
"""The photometric interpretations of a colour filter array and of linear RAW."""

_LONG_SILENCE = bytes(2**16)
"""Coded pixels hold no run of zeros, and metadata none this long."""

_JPEG_SCAN = 0xDA
_JPEG_METADATA = {*range(0xE0, 0xEE), 0xEF, 0xFE}
"""Comments and application segments, but for Adobe's, which says how colours are coded."""
_JPEG_BEFORE_FRAME = {*range(0xE0, 0xF0), 0xC4, 0xCC, 0xDB, 0xDD, 0xFE}
"""Metadata and tables."""
_JPEG_DCT_FRAMES = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_PNG_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}


def readable_format(content: bytes) -> str:
    """Return Pillow's name for the file's format, or refuse the file by saying what it is."""
    matches = (name for name, start in SIGNATURES.items() if re.match(start, content, re.DOTALL))
    name = next(matches, None)
    if name is None:
        cause = f"is not an image; {_READABLE}" if content else "is empty"
        raise InvalidArgumentError(f"The file {cause}", reason="NOT_AN_IMAGE")
    if name == "TIFF" and _is_raw(content):
        name = RAW
    if name in _UNSUPPORTED:
        kind, reason = _UNSUPPORTED[name]
        raise InvalidArgumentError(f"The file is {kind}; {_READABLE}", reason=reason)
    return name


def without_metadata(content: bytes, format_name: str) -> bytes:
    """Return the file less the parts that can stop its decoder without being pixels."""
    if format_name == "JPEG":
        return _bare_jpeg(content)
    if format_name == "PNG":
        return _bare_png(content)
    if format_name in ("AVIF", "HEIF"):
        # Decoders pass over an item of a type that they do not know.
        return re.sub(rb"(infe.{8,10})(?:Exif|mime)", rb"\1skip", content, flags=re.DOTALL)
    return content


def lacks_coded_data(heif: bytes) -> bool:
    """Return whether a HEIF file's pictures stop early, or in the zeros of a broken download.

    Its decoder would leave the missing tiles black, and say nothing.
    """
    start = 0
    while start + 16 <= len(heif):
        size, kind, large_size = struct.unpack_from(">I4sQ", heif, start)
        size = {0: len(heif) - start, 1: large_size}.get(size, size)
        if kind == b"mdat":
            return start + size > len(heif) or heif.endswith(_LONG_SILENCE, start, start + size)
        start += max(size, 8)
    return False


def is_scalable(jpeg: bytes) -> bool:
    """Return whether a JPEG can surely be decoded at a reduced size.

    Asked that of a lossless one, the decoder writes the whole picture into the smaller buffer.
    """
    markers = (marker for marker, _, _ in _jpeg_segments(jpeg) if marker not in _JPEG_BEFORE_FRAME)
    return next(markers, None) in _JPEG_DCT_FRAMES


def _is_raw(content: bytes) -> bool:
    """Most RAW files are TIFFs, whose first picture is a thumbnail that must not pass for it."""
    tags = Image.Exif()
    with suppress(Exception):  # The decoder will report a directory that cannot be read.
        tags.load_from_fp(io.BytesIO(content))
        is_thumbnail = tags.get(Base.NewSubfileType) == 1 and Base.SubIFDs in tags
        is_sensor_data = tags.get(Base.PhotometricInterpretation) in _SENSOR_DATA
        return is_thumbnail or is_sensor_data or Base.DNGVersion in tags
    return False


def _jpeg_segments(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield each segment's marker, start and end, up to the first scan or the first flaw."""
    start = 2
    while len(head := content[start : start + 4]) == 4 and head[0] == 0xFF != head[1] != _JPEG_SCAN:
        yield head[1], start, (start := start + 2 + int.from_bytes(head[2:]))


def _bare_jpeg(content: bytes) -> bytes:
    """EXIF stays: it holds the orientation, and the decoder does not mind its faults."""
    kept, end = bytearray(content[:2]), 2
    for marker, start, end in _jpeg_segments(content):
        if marker not in _JPEG_METADATA or content.startswith(b"Exif\0", start + 4):
            kept += content[start:end]
    return bytes(kept) + content[end:]


def _bare_png(content: bytes) -> bytes:
    """EXIF stays if its checksum holds."""
    kept, start = bytearray(content[:8]), 8
    while start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        chunk = content[start : start + length + 12]
        is_sound_exif = kind == b"eXIf" and zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        if kind in _PNG_PIXELS or is_sound_exif:
            kept += chunk
        if not kind.isalpha():
            break
        start += len(chunk)
    return bytes(kept)
