"""The upper body below each face: Kharbouche and Plu's equations 30 to 33, turned with the face.

Lengths are in face heights, measured from the face's centre across and down the body.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from whosin.v1.photo_pb2 import TorsoCrop
from whosin_server.common.arrays import Bools, Bytes, Doubles, to_pixels
from whosin_server.models.alignment import warp

CROP_SIDE = 64
REGION_TOP = 0.7
REGION_SIDE = 1.8
MIN_VISIBLE_SHARE = 0.08

# A whole head and trunk, as they hide whoever stands behind.
HEAD_HALF_WIDTH, HEAD_HALF_HEIGHT = 0.6, 0.75
BODY_HALF_WIDTH, BODY_TOP, BODY_BOTTOM = 1.1, 0.55, 4.0
SHOULDER_DROP = 0.8
CHEST_HALF_WIDTH, CHEST_TOP = 0.8, 1.0
# Someone is in front if their face is this much larger, or this far below.
NEARER_SCALE, NEARER_DROP = 1.15, 0.6

_MASK_SIDE = 16
_SKIN_SIDE = 8
_MAX_OVERSAMPLING = 3
_STEPS = (np.arange(_MASK_SIDE) + 0.5) * REGION_SIDE / _MASK_SIDE
_ACROSS, _DOWN = (a.ravel() for a in np.meshgrid(_STEPS - REGION_SIDE / 2, _STEPS + REGION_TOP))


@dataclass(frozen=True)
class _Bodies:
    """Points are complex numbers, x + iy, so that turning and scaling is one product."""

    centres: NDArray[np.complexfloating]
    axes: NDArray[np.complexfloating]
    """One face height across the body, in pixels."""

    @property
    def heights(self) -> Doubles:
        return np.asarray(np.abs(self.axes), np.float64)


def cut_torsos(picture: Bytes, boxes: Doubles, landmarks: Doubles) -> list[TorsoCrop | None]:
    """Cut the torso below each face, or None where it is out of frame or hidden.

    `boxes` (n x 4: x, y, width, height) and `landmarks` (n x 5 x 2) are in the picture's pixels.
    """
    if len(boxes) == 0:
        return []
    bodies = _locate_bodies(boxes, landmarks)
    return [_cut_torso(picture, bodies, index) for index in range(len(boxes))]


def _locate_bodies(boxes: Doubles, landmarks: Doubles) -> _Bodies:
    points = landmarks @ (1, 1j)
    roll = np.angle((points[:, 3:].mean(axis=1) - points[:, :2].mean(axis=1) + 1e-9j) / 1j)
    # Heads tilt on upright bodies, so a body follows quarter turns but hardly a slight tilt.
    lean = roll - np.sin(4 * roll) / 4
    heights = np.maximum(boxes[:, 2:].max(axis=1), 1)
    return _Bodies((boxes[:, :2] + boxes[:, 2:] / 2) @ (1, 1j), heights * np.exp(1j * lean))


def _cut_torso(picture: Bytes, bodies: _Bodies, index: int) -> TorsoCrop | None:
    visible = _find_visible(bodies, index, picture.shape[1], picture.shape[0])
    if visible.mean() < MIN_VISIBLE_SHARE:
        return None
    centre, axis = complex(bodies.centres[index]), complex(bodies.axes[index])
    corner = centre + axis * complex(-REGION_SIDE / 2, REGION_TOP)
    pixels = _sample_square(picture, corner, axis * REGION_SIDE, CROP_SIDE)
    cheeks = _sample_square(picture, centre + axis * (-0.2 - 0.15j), axis * 0.4, _SKIN_SIDE)
    cell = CROP_SIDE // _MASK_SIDE
    mask = visible.reshape(_MASK_SIDE, _MASK_SIDE).repeat(cell, axis=0).repeat(cell, axis=1)
    return TorsoCrop(
        pixels=to_pixels(pixels),
        mask=(mask * np.uint8(255)).tobytes(),
        skin=np.sort(cheeks.reshape(-1, 3), axis=0)[_SKIN_SIDE**2 // 2].tobytes(),
        source_height=abs(axis) * REGION_SIDE,
    )


def _find_visible(bodies: _Bodies, index: int, width: int, height: int) -> Bools:
    centre, axis = bodies.centres[index], bodies.axes[index]
    points = centre + axis * (_ACROSS + 1j * _DOWN)
    x, y = points.real, points.imag
    visible: Bools = (x >= 0) & (x < width) & (y >= 0) & (y < height)

    reach = BODY_BOTTOM * bodies.heights + (REGION_TOP + REGION_SIDE) * abs(axis)
    near = np.abs(bodies.centres - centre) < reach
    near[index] = False
    if not near.any():
        return visible
    centres, axes = bodies.centres[near, None], bodies.axes[near, None]
    theirs = (points - centres) / axes
    across, down = np.abs(theirs.real), theirs.imag
    on_head = (across / HEAD_HALF_WIDTH) ** 2 + (down / HEAD_HALF_HEIGHT) ** 2 < 1
    shoulder_line = BODY_TOP + SHOULDER_DROP * (across / BODY_HALF_WIDTH) ** 2
    on_body = (across < BODY_HALF_WIDTH) & (down > shoulder_line) & (down < BODY_BOTTOM)

    scale, drop = np.abs(axes / axis), ((centres - centre) / axis).imag
    in_front = (scale > NEARER_SCALE) | (drop > NEARER_DROP)
    behind = (scale < 1 / NEARER_SCALE) | (drop < -NEARER_DROP)
    # A face seen against someone's chest is in front of them, however small: a child's, say.
    own = (centre - centres) / axes
    in_front &= ~((np.abs(own.real) < CHEST_HALF_WIDTH) & (own.imag > CHEST_TOP))
    # People who stand abreast share what lies between them.
    covers = in_front | (~behind & (across < np.abs(_ACROSS)))
    visible &= ~(on_head | (on_body & covers)).any(axis=0)
    return visible


def _sample_square(picture: Bytes, corner: complex, edge: complex, side: int) -> Bytes:
    """Resample the square whose top edge runs from `corner` along `edge`."""
    samples = side * min(math.ceil(abs(edge) / side), _MAX_OVERSAMPLING)
    step = edge / samples
    origin = corner + step * (0.5 + 0.5j) - (0.5 + 0.5j)
    square = warp(picture, origin, step, samples, cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
