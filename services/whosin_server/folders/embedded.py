"""What a photo's file says of itself, read without decoding it where the format allows."""

import io
import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from PIL import Image, IptcImagePlugin
from PIL.ExifTags import Base
from PIL.ImageFile import ImageFile

from whosin.errors import InvalidArgumentError
from whosin.videos import is_video
from whosin_server.app.isolation import read_untrusted
from whosin_server.common.limits import MAX_PHOTO_PIXELS
from whosin_server.detection.capture import Metadata
from whosin_server.detection.formats import readable_format, without_metadata
from whosin_server.detection.photo import load_plugin, read_metadata
from whosin_server.detection.video.tags import read_tags
from whosin_server.folders import files
from whosin_server.folders.rectangles import SIDEWAYS

_IPTC_CAPTION, _IPTC_KEYWORDS = (2, 120), (2, 25)
_PNG_XMP = b"XML:com.adobe.xmp\0"
_EXTENDED_XMP = re.compile(
    rb"http://ns\.adobe\.com/xmp/extension/\0(.{32}).{4}(.{4})(.*)", re.DOTALL
)

_HEIF_ROTATION, _HEIF_MIRROR = (
    re.compile(rb"\0\0\0\x09" + name + rb"([\0-\3])") for name in (b"irot", b"imir")
)
_HEIF_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}
"""By the mirror's axis, then by the quarter turns anticlockwise."""


class EmbeddedMetadata(msgspec.Struct, frozen=True):
    stored_size: tuple[int, int]
    """Width and height, before orientation."""
    orientation: int
    """How the stored pixels are turned for display, as EXIF numbers it."""
    taken_at: datetime | None
    has_position: bool
    packets: list[bytes]
    """Its XMP."""
    is_damaged: bool
    """Some metadata had to be dropped before the file would open."""
    is_video: bool = False
    is_scan: bool = False
    scanned_at: datetime | None = None
    iptc_caption: str = ""
    iptc_keywords: list[str] = []


def embedded_in(content: bytes | Path) -> EmbeddedMetadata:
    """Raise InvalidArgumentError only for a file that detection would refuse too.

    A path is a video's.
    """
    if isinstance(content, Path) or is_video(content):
        with files.opened(content) if isinstance(content, Path) else io.BytesIO(content) as file:
            tags = read_tags(file)
        return EmbeddedMetadata(
            (1, 1), 1, tags.taken_at, bool(tags.position), [], False, is_video=True
        )
    # Only JPEG's header is read in pure Python. Native parsers stay out of a process with keys.
    task = partial(_read, content)
    answer = task() if readable_format(content) == "JPEG" else read_untrusted(task)
    return msgspec.json.decode(answer, type=EmbeddedMetadata)


def _read(content: bytes) -> bytes:
    format_name, is_damaged = readable_format(content), False
    load_plugin(format_name)
    try:
        image = _open(content, format_name)
    except InvalidArgumentError:
        image, is_damaged = _open(without_metadata(content, format_name), format_name), True
    # Taken first, since Pillow forgets a TIFF's orientation once it has applied it.
    in_tiff, size = getattr(image, "tag_v2", {}).get(Base.Orientation, 1), image.size
    orientation, capture = read_metadata(image)
    if format_name in ("HEIF", "TIFF"):  # their decoders give the upright size
        orientation = _heif_orientation(content) if format_name == "HEIF" else in_tiff
        size = size[::-1] if orientation in SIDEWAYS else size
    return msgspec.json.encode(
        EmbeddedMetadata(
            size,
            int(orientation) if orientation in range(1, 9) else 1,
            capture.taken_at,
            capture.position is not None,
            _packets(image),
            is_damaged,
            is_scan=capture.is_scan,
            scanned_at=_scanner_clock(capture),
            iptc_caption="".join(_iptc_texts(image, _IPTC_CAPTION)[:1]),
            iptc_keywords=_iptc_texts(image, _IPTC_KEYWORDS),
        )
    )


def _open(content: bytes, format_name: str) -> ImageFile:
    try:
        image = Image.open(io.BytesIO(content), formats=[format_name])
        if image.width * image.height > MAX_PHOTO_PIXELS:
            raise Image.DecompressionBombError
        if format_name == "PNG" and "xmp" not in image.info and _PNG_XMP in content:
            image.load()  # Pillow reaches what follows the pixels only through them
    except Exception as error:  # Decoders raise nearly every built-in exception on bad bytes.
        raise InvalidArgumentError("the file's header cannot be read") from error
    return image


def _packets(image: Image.Image) -> list[bytes]:
    """Return the XMP, with a JPEG's extensions, which hold what does not fit in 64 KB."""
    pieces = defaultdict[bytes, dict[bytes, bytes]](dict)
    for _, segment in getattr(image, "applist", ()):
        if found := _EXTENDED_XMP.match(segment):
            packet_id, offset, piece = found.groups()
            pieces[packet_id][offset] = piece
    extensions = (b"".join(map(parts.__getitem__, sorted(parts))) for parts in pieces.values())
    main = image.info.get("xmp")
    return [
        *([main] if isinstance(main, bytes) and main else []),
        # Phones keep whole depth maps in theirs.
        *(packet for packet in extensions if b"Region" in packet),
    ]


def _scanner_clock(capture: Metadata) -> datetime | None:
    exif = capture.exif
    clock = exif.get(Base.DateTimeDigitized) or capture.image.get(Base.DateTime)
    clock = clock or exif.get(Base.DateTimeOriginal)
    return Metadata({Base.DateTimeOriginal: clock}).taken_at if capture.is_scan else None


def _iptc_texts(image: ImageFile, field: tuple[int, int]) -> list[str]:
    with suppress(Exception):  # a broken block costs only what it holds
        found = (IptcImagePlugin.getiptcinfo(image) or {}).get(field) or []
        return list(map(files.text_of, found if isinstance(found, list) else [found]))
    return []


def _heif_orientation(content: bytes) -> int:
    """The decoder applies the container's rotation, and does not say what it was."""
    start = content.find(b"ipco")
    properties = content[start : start + int.from_bytes(content[start - 4 : start])]
    turns, axis = (
        found[1][0] if (found := box.search(properties)) else None
        for box in (_HEIF_ROTATION, _HEIF_MIRROR)
    )
    return _HEIF_ORIENTATIONS[axis and axis % 2][turns or 0]
