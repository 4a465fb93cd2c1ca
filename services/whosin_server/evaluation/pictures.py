"""A face in its surroundings, to show what went wrong."""

import io

from PIL import Image, ImageDraw

from whosin_server.detection.photo import decode
from whosin_server.evaluation.truth import Spot

SIDE = 240
_SURROUNDINGS = 3.6
"""The picture's side in face heights, which takes in the clothes."""
_FACE_FROM_TOP = 0.3
_MARK_COLOUR, _MARK_SIZE = "#ffd60a", 1.3


def show_face(spot: Spot) -> bytes:
    """Return a JPEG with the face circled."""
    whole = Image.fromarray(decode(spot.photo.read_bytes()).picture)
    x, y, height = spot.x * whole.width, spot.y * whole.height, spot.size * whole.height
    side = min(max(_SURROUNDINGS * height, 1), *whole.size)
    left = min(max(x - side / 2, 0), whole.width - side)
    top = min(max(y - side * _FACE_FROM_TOP, 0), whole.height - side)
    picture = whole.resize((SIDE, SIDE), box=(left, top, left + side, top + side))

    scale = SIDE / side
    centre = (x - left) * scale, (y - top) * scale
    radius = _MARK_SIZE * height * scale / 2
    ImageDraw.Draw(picture).circle(centre, radius, outline=_MARK_COLOUR, width=2)
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
