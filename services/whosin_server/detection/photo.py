"""A file's bytes as an upright picture and its metadata, or a refusal that names the cause."""

import io
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import simplejpeg
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD, Base

from whosin.errors import InvalidArgumentError
from whosin_server.common.arrays import Bytes
from whosin_server.common.limits import (
    MAX_JPEG_SCANS,
    MAX_PHOTO_BYTES,
    MAX_PHOTO_PIXELS,
    MAX_PHOTO_SIDE,
)
from whosin_server.detection.capture import Metadata
from whosin_server.detection.formats import (
    is_scalable,
    lacks_coded_data,
    readable_format,
    without_metadata,
)
from whosin_server.detection.heic import decode_grid

_WHOLE_PIXELS = MAX_PHOTO_PIXELS // 4
"""A larger photo is read at half its width, which bounds the picture's memory."""
_DRAFTED_PIXELS = 6_000_000
"""A larger JPEG or HEIC is first read at half its width, which is enough for most faces."""

_ROTATIONS = {
    3: cv2.ROTATE_180,
    4: cv2.ROTATE_180,
    5: cv2.ROTATE_90_CLOCKWISE,
    6: cv2.ROTATE_90_CLOCKWISE,
    7: cv2.ROTATE_90_COUNTERCLOCKWISE,
    8: cv2.ROTATE_90_COUNTERCLOCKWISE,
}
_MIRRORED = (2, 4, 5, 7)
_SIDEWAYS = (5, 6, 7, 8)

_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"

Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")  # It remarks on every flaw in a file's EXIF.


@dataclass(frozen=True, eq=False)
class Photo:
    picture: Bytes
    """Upright RGB; smaller than the photo only if that is huge, or this is a draft."""
    read_whole: Callable[[], Bytes] | None
    """Only a draft has this. It returns the picture at twice the width."""
    width: int
    height: int
    metadata: Metadata


def decode(content: bytes, *, draft: bool = False) -> Photo:
    if len(content) > MAX_PHOTO_BYTES:
        raise _too_large(f"{len(content):,} bytes; the limit is {MAX_PHOTO_BYTES:,}", "BYTES")
    format_name = readable_format(content)
    load_plugin(format_name)
    try:
        return _decode_as(content, format_name, draft)
    except InvalidArgumentError as error:
        if error.reason != "DAMAGED_IMAGE":
            raise
        bare = without_metadata(content, format_name)
        if bare == content:
            raise
    return _decode_as(bare, format_name, draft)


@cache
def load_plugin(format_name: str) -> None:
    """These take long to import. Like every part of a call, they keep to one thread."""
    if format_name == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener(
            decode_threads=1, thumbnails=False, depth_images=False, aux_images=False
        )
    elif format_name == "AVIF":
        from PIL import AvifImagePlugin

        AvifImagePlugin.DEFAULT_MAX_THREADS = 1


def _decode_as(content: bytes, format_name: str, draft: bool) -> Photo:
    stream = io.BytesIO(content)
    try:
        with Image.open(stream, formats=[format_name]) as image:
            _check_size(*image.size)
            width, height = image.size
            reduction = 1 if width * height <= _WHOLE_PIXELS else 2
            draft &= width * height > _DRAFTED_PIXELS
            read_whole: Callable[[], Bytes] | None = None
            if format_name == "HEIF" and lacks_coded_data(content):
                raise EOFError("some of its picture is missing")
            if format_name == "JPEG":
                draft &= is_scalable(content)
                picture = _jpeg_pixels(image, content, stream.tell(), reduction << draft)
                read_whole = (lambda: decode(content).picture) if draft else None
            elif format_name != "HEIF" or image.mode != "RGB" or reduction > 1:
                picture = _pixels(image, reduction)
                width, height = image.size
            elif grid := decode_grid(content, image.size):
                picture, read_whole = grid.picture(1 << draft), grid.picture if draft else None
            else:
                picture = _heif_pixels(content)
                height, width, _ = picture.shape
            orientation, metadata = read_metadata(image)
    except (InvalidArgumentError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(f"more than the limit of {MAX_PHOTO_PIXELS:,} pixels", "PIXELS") from error
    except Exception as error:  # Decoders raise nearly every built-in exception on bad bytes.
        unreadable = isinstance(error, UnidentifiedImageError)
        cause = "its header cannot be read" if unreadable else str(error).strip()
        raise InvalidArgumentError(
            f"The {format_name} file is cut short or damaged: {cause}", reason="DAMAGED_IMAGE"
        ) from error
    if orientation in _SIDEWAYS:
        width, height = height, width
    return Photo(_upright(picture, orientation), read_whole, width, height, metadata)


def _upright(picture: Bytes, orientation: int) -> Bytes:
    if orientation in _ROTATIONS:
        picture = np.asarray(cv2.rotate(picture, _ROTATIONS[orientation]), np.uint8)
    return np.asarray(cv2.flip(picture, 1), np.uint8) if orientation in _MIRRORED else picture


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PHOTO_PIXELS or max(width, height) > MAX_PHOTO_SIDE:
        limits = f"the limit is {MAX_PHOTO_PIXELS:,} in all and {MAX_PHOTO_SIDE:,} on a side"
        raise _too_large(f"{width:,} x {height:,} pixels; {limits}", "PIXELS")


def _too_large(amount: str, unit: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"The photo is too large: it has {amount}", reason=f"TOO_MANY_{unit}"
    )


def _jpeg_pixels(image: Image.Image, content: bytes, first_scan: int, reduction: int) -> Bytes:
    """Decode with simplejpeg, in half Pillow's time, unless the file is unusual or flawed."""
    if content.rfind(_END_OF_IMAGE, first_scan) < 0:
        raise EOFError("it has no end marker")
    if image.info.get("progressive"):
        scans = content.count(_START_OF_SCAN, first_scan, content.find(_END_OF_IMAGE, first_scan))
        if scans >= MAX_JPEG_SCANS:
            raise _too_large(f"more than the limit of {MAX_JPEG_SCANS} scans", "SCANS")
    if reduction > 1 and not is_scalable(content):
        return _pixels(image, reduction)
    width, height = (-(-side // reduction) for side in image.size)
    if image.mode != "CMYK":
        with suppress(ValueError):
            picture: Bytes = simplejpeg.decode_jpeg(
                content, fastupsample=True, min_width=width, min_height=height, min_factor=reduction
            )
            return picture[:height, :width]
    image.draft(None, (max(image.width // reduction, 1), max(image.height // reduction, 1)))
    return _pixels(image, 1)


def _heif_pixels(content: bytes) -> Bytes:
    """Copying them into Pillow's layout and out again would add a quarter to the time."""
    import pillow_heif

    return np.asarray(pillow_heif.open_heif(content))


def _pixels(image: Image.Image, reduction: int) -> Bytes:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip deep greys to 255, and files do not say how many bits they use.
        grey = np.asarray(image, np.float32)
        image = Image.fromarray(cv2.convertScaleAbs(grey, alpha=255 / max(grey.max(), 1)))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if reduction > 1:
        image = image.reduce(reduction)
    if mode == "RGBA":
        # What transparency hides is not in the photo.
        page = Image.new("RGB", image.size, "white")
        page.paste(image, mask=image)
        image = page
    return np.asarray(image)


def read_metadata(image: Image.Image) -> tuple[int, Metadata]:
    """Return the orientation that is still to be applied, and the rest.

    Each directory is read by itself, so that a broken one costs only what it holds. The plugins
    for HEIC and TIFF turn the pixels themselves; AVIF's reports the container's rotation as EXIF.
    """
    orientation = 1
    with suppress(Exception):
        if image.format != "HEIF":
            orientation = int(image.getexif()[Base.Orientation])
    xmp = image.info.get("xmp")
    exif, gps = _directory(image, IFD.Exif), _directory(image, IFD.GPSInfo)
    first: dict[int, object] = {}
    with suppress(Exception):
        first = {tag: image.getexif().get(tag) for tag in Metadata.IMAGE_TAGS}
    return orientation, Metadata(exif, gps, xmp if isinstance(xmp, bytes) else b"", first)


def _directory(image: Image.Image, tag: IFD) -> dict[int, object]:
    with suppress(Exception):
        return image.getexif().get_ifd(tag)
    return {}
