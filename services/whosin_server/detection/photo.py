"""A file's bytes as an upright picture."""

import io

import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import IFD

from whosin.errors import InvalidArgumentError
from whosin_server.arrays import Bytes
from whosin_server.detection.capture import Metadata


def decode(content: bytes) -> tuple[Bytes, Metadata]:
    try:
        image = Image.open(io.BytesIO(content))
        exif = image.getexif()
        metadata = Metadata(exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo))
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image.convert("RGB")), metadata
    except (OSError, Image.DecompressionBombError) as error:
        raise InvalidArgumentError(
            f"The file is not a whole image: {error}", reason="NOT_AN_IMAGE"
        ) from error
