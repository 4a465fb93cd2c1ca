"""What a photo's file says of itself, read without decoding it where the format allows."""

import io
import re
from collections import defaultdict
from functools import cached_property

from PIL import Image
from PIL.ExifTags import Base

from whosin.errors import InvalidArgumentError
from whosin_server.common.limits import MAX_PHOTO_PIXELS
from whosin_server.detection.capture import Metadata
from whosin_server.detection.formats import readable_format, without_metadata
from whosin_server.detection.photo import load_plugin, read_metadata

_PNG_XMP = b"XML:com.adobe.xmp\0"
_EXTENDED_XMP = re.compile(
    rb"http://ns\.adobe\.com/xmp/extension/\0(.{32}).{4}(.{4})(.*)", re.DOTALL
)

_HEIF_ROTATION, _HEIF_MIRROR = (
    re.compile(rb"\0\0\0\x09" + name + rb"([\0-\3])") for name in (b"irot", b"imir")
)
_HEIF_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}
"""By the mirror's axis, then by the quarter turns anticlockwise."""


class Header:
    def __init__(self, content: bytes) -> None:
        """Raise InvalidArgumentError only for a file that detection would refuse too."""
        self._content = content
        self._format = readable_format(content)
        load_plugin(self._format)
        self.is_damaged = False
        """Some metadata had to be dropped before the file would open."""
        try:
            self._image = self._open(content)
        except InvalidArgumentError:
            self.is_damaged = True
            self._image = self._open(without_metadata(content, self._format))
        # Taken now, since Pillow forgets a TIFF's orientation once it has applied it.
        self._tiff_orientation = getattr(self._image, "tag_v2", {}).get(Base.Orientation, 1)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, in either order."""
        return self._image.size

    @cached_property
    def orientation(self) -> int:
        """How the stored pixels are turned for display, as EXIF numbers it."""
        if self._format == "HEIF":
            return _heif_orientation(self._content)
        found = self._tiff_orientation if self._format == "TIFF" else self._read[0]
        return found if found in range(1, 9) else 1

    @property
    def metadata(self) -> Metadata:
        return self._read[1]

    @property
    def packets(self) -> list[bytes]:
        """The XMP, with a JPEG's extensions, which hold what does not fit in 64 KB."""
        pieces = defaultdict[bytes, dict[bytes, bytes]](dict)
        for _, segment in getattr(self._image, "applist", ()):
            if found := _EXTENDED_XMP.match(segment):
                packet_id, offset, piece = found.groups()
                pieces[packet_id][offset] = piece
        extensions = (b"".join(map(parts.__getitem__, sorted(parts))) for parts in pieces.values())
        main = self._image.info.get("xmp")
        return [
            *([main] if isinstance(main, bytes) and main else []),
            # Phones keep whole depth maps in theirs.
            *(packet for packet in extensions if b"Region" in packet),
        ]

    @cached_property
    def _read(self) -> tuple[int, Metadata]:
        return read_metadata(self._image)

    def _open(self, content: bytes) -> Image.Image:
        try:
            image = Image.open(io.BytesIO(content), formats=[self._format])
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            if self._format == "PNG" and "xmp" not in image.info and _PNG_XMP in content:
                image.load()  # Pillow reaches what follows the pixels only through them
        except Exception as error:  # Decoders raise nearly every built-in exception on bad bytes.
            raise InvalidArgumentError("the file's header cannot be read") from error
        return image


def _heif_orientation(content: bytes) -> int:
    """The decoder applies the container's rotation, and does not say what it was."""
    start = content.find(b"ipco")
    properties = content[start : start + int.from_bytes(content[start - 4 : start])]
    turns, axis = (
        found[1][0] if (found := box.search(properties)) else None
        for box in (_HEIF_ROTATION, _HEIF_MIRROR)
    )
    return _HEIF_ORIENTATIONS[axis and axis % 2][turns or 0]
