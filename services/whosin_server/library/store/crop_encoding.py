"""Crops as they are stored: the message itself, with a JPEG in place of its raw pixels."""

import zlib
from typing import TypeVar

import simplejpeg

from whosin.v1.photo_pb2 import FaceCrop, TorsoCrop
from whosin_server.common.arrays import from_pixels

_Crop = TypeVar("_Crop", FaceCrop, TorsoCrop)

# High, and with full colour resolution, since a later model describes the face from this copy.
_JPEG_QUALITY = 92


def pack(crop: _Crop) -> bytes:
    stored = type(crop)()
    stored.CopyFrom(crop)
    picture = from_pixels(crop.pixels, "crop")
    stored.pixels.rgb = simplejpeg.encode_jpeg(picture, _JPEG_QUALITY, colorsubsampling="444")
    if isinstance(stored, TorsoCrop):
        stored.mask = zlib.compress(stored.mask, level=1)
    return stored.SerializeToString()


def unpack(packed: bytes, kind: type[_Crop]) -> _Crop:
    crop = kind.FromString(packed)
    crop.pixels.rgb = simplejpeg.decode_jpeg(crop.pixels.rgb).tobytes()
    if isinstance(crop, TorsoCrop):
        crop.mask = zlib.decompress(crop.mask)
    return crop


def face_jpeg(packed: bytes) -> bytes:
    return FaceCrop.FromString(packed).pixels.rgb
