"""Crops as they are stored: the message itself, with a JPEG in place of its raw pixels."""

import io
import zlib
from typing import TypeVar

from PIL import Image

from whosin.v1.photo_pb2 import FaceCrop, TorsoCrop

_Crop = TypeVar("_Crop", FaceCrop, TorsoCrop)

# High, and with full colour resolution, since a later model describes the face from this copy.
_JPEG_QUALITY = 92


def pack(crop: _Crop) -> bytes:
    jpeg = io.BytesIO()
    picture = Image.frombytes("RGB", (crop.pixels.width, crop.pixels.height), crop.pixels.rgb)
    picture.save(jpeg, "JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4")
    stored = type(crop)()
    stored.CopyFrom(crop)
    stored.pixels.rgb = jpeg.getvalue()
    return zlib.compress(stored.SerializeToString(), level=1)


def unpack(packed: bytes, kind: type[_Crop]) -> _Crop:
    crop = kind.FromString(zlib.decompress(packed))
    crop.pixels.rgb = Image.open(io.BytesIO(crop.pixels.rgb), formats=["JPEG"]).tobytes()
    return crop


def face_jpeg(packed: bytes) -> bytes:
    return FaceCrop.FromString(zlib.decompress(packed)).pixels.rgb
