"""Making a photo smaller before it is sent."""

import io

from whosin import arguments
from whosin.arguments import Image
from whosin.errors import FailedPreconditionError, InvalidArgumentError

_QUALITY = 90
_METADATA = ("exif", "xmp", "icc_profile")


def scaled_down(image: Image, max_side: int) -> bytes:
    """Return a JPEG with no side longer than `max_side`, and with its EXIF and XMP.

    Any other file, and a JPEG that is small enough or damaged, comes back as it is. This needs
    Pillow: install `whosin[scaling]`.
    """
    if max_side < 1:
        raise InvalidArgumentError(f"max_side is {max_side}; it must be a number of pixels")
    try:
        import PIL.Image
    except ImportError as error:
        raise FailedPreconditionError(
            "Scaling a photo down needs Pillow: install whosin[scaling]", reason="EXTRA_MISSING"
        ) from error
    content, smaller = arguments.image_bytes(image), io.BytesIO()
    try:
        with PIL.Image.open(io.BytesIO(content), formats=["JPEG"]) as photo:
            if max(photo.size) <= max_side:
                return content
            metadata = {name: photo.info[name] for name in _METADATA if name in photo.info}
            photo.thumbnail((max_side, max_side), PIL.Image.Resampling.LANCZOS, reducing_gap=1)
            photo.save(smaller, "JPEG", quality=_QUALITY, **metadata)
    except (OSError, ValueError, PIL.Image.DecompressionBombError):
        return content  # The server will read it, or say what is wrong with it.
    return smaller.getvalue()
