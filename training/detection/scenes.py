"""Real pictures of things, with real faces of every size and angle pasted in at known places."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from training.splits import SPLITS
from whosin_server.common.arrays import Bools, Bytes, Doubles, Floats
from whosin_server.detection.faces import Faces
from whosin_server.detection.photo import decode
from whosin_server.detection.pyramid import Pyramid
from whosin_server.models.alignment import Points, to_matrix
from whosin_server.models.yunet import YuNet

# The nature album is left out, to test on.
SCENERY = (
    "formats/avif/8bit-sRGB.avif",
    "formats/heic/IMG_2682.heic",
    "formats/webp/denali.webp",
    "metadata/gps-position/empty_gps.jpg",
    "metadata/gps-position/thompson-springs.jpg",
)
_THINGS_WITH_FACES = ("buddha", "dollar_bill", "dalmatian", "cup-08", "kangaroo-18", "kangaroo-24")
_HEADS = {"heads-lfw": 1400, "heads-poses": 200, "ages": 300, "profiles": 300}
_CLEAR = 0.7
_REACH = 0.4


class Crowd(NamedTuple):
    """Faces with heights in a range, of which a scene has some at random."""

    least: float
    most: float
    mean_count: float
    is_turned: bool = False


class Layout(NamedTuple):
    width: int
    height: int
    crowds: tuple[Crowd, ...]


PHOTO = Layout(2112, 1600, (Crowd(70, 400, 0.7), Crowd(70, 400, 1, True), Crowd(26, 68, 2)))
"""About a quarter of a phone's photo, and just large enough to be searched as one is."""


class Scene(NamedTuple):
    picture: Bytes
    centres: Points
    heights: Doubles
    angles: Doubles
    """Clockwise, in radians."""

    def matches(self, faces: Faces) -> Bools:
        """Return, for each of these faces and each that was pasted in, whether they are one."""
        return np.abs(faces.centres[:, None] - self.centres) < _REACH * self.heights


class _Head(NamedTuple):
    picture: Pyramid
    centre: complex
    height: float


class Composer:
    def __init__(self, data: Path, detector: YuNet, split: str, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._heads = list(self._read_heads(data, detector, split))
        self._scenery = [Pyramid(read(data / "formats" / "immich" / name)) for name in SCENERY]
        things = (p for p in data.glob("things/*.jpg") if not p.stem.startswith(_THINGS_WITH_FACES))
        self._things = [Pyramid(read(path)) for path in sorted(things)]
        self._clothes = [Pyramid(read(path)) for path in garments(data)[::4]]

    def scene(self, layout: Layout, *, with_faces: bool) -> Scene:
        rng, canvas = self._rng, self._background(layout.width, layout.height)
        placed: list[tuple[complex, float, float]] = []
        for least, most, count, is_turned in layout.crowds:
            for _ in range(rng.poisson(count)):
                height = np.exp(rng.uniform(np.log(least), np.log(most)))
                centre = complex(*rng.uniform(height / 3, np.array(layout[:2]) - height / 3))
                if any(abs(centre - other) < 0.7 * (height + size) for other, size, _ in placed):
                    continue
                angle = rng.uniform(0, 2 * np.pi) if is_turned else rng.normal(0, 0.2)
                # Other things are pasted alike, so that a seam is no sign of a face.
                head = self._heads[rng.integers(len(self._heads))] if with_faces else self._decoy()
                self._paste(canvas, head, centre, height, angle)
                if with_faces:
                    placed.append((centre, height, angle))
        centres, heights, angles = np.reshape(placed, (-1, 3)).T
        return Scene(self._spoilt(canvas), centres, heights.real, angles.real)

    def _read_heads(self, data: Path, detector: YuNet, split: str) -> Iterator[_Head]:
        for collection, count in _HEADS.items():
            people = sorted(path for path in (data / collection).iterdir() if path.is_dir())
            paths = [path for one in people[SPLITS[split]] for path in sorted(one.glob("*.jpg"))]
            for row in self._rng.permutation(len(paths))[:count]:
                picture = read(paths[row])
                cells = detector.look(picture[None], _CLEAR)
                if len(cells.scores):
                    best = (cells.scores * cells.sizes[:, 1]).argmax()
                    yield _Head(Pyramid(picture), cells.centres[best], cells.sizes[best, 1])

    def _background(self, width: int, height: int) -> Bytes:
        rng = self._rng
        if rng.random() < 0.4:
            return self._part_of(self._scenery, width, height)
        if rng.random() < 0.15:
            colours = rng.integers(0, 256, (*rng.integers(1, 5, 2), 3), np.uint8)
            return np.asarray(cv2.resize(colours, (width, height)), np.uint8)
        across = rng.choice([1, 2, 2, 4, 4, 8])
        pictures = self._clothes if rng.random() < 0.15 else self._things
        width, height = width // across, height // across
        rows = [
            [self._part_of(pictures, width, height) for _ in range(across)] for _ in range(across)
        ]
        return np.vstack([np.hstack(row) for row in rows])

    def _part_of(self, pictures: list[Pyramid], width: int, height: int) -> Bytes:
        rng = self._rng
        picture = pictures[rng.integers(len(pictures))]
        scale = rng.uniform(0.3, 1) * min(picture.width, picture.height) / width
        spare = np.array([picture.width, picture.height]) - scale * width
        centre = complex(*(rng.uniform(0, spare) + scale * width / 2))
        step = scale * 1j ** rng.integers(4)
        return picture.view(centre - step * complex(width, height) / 2, step, width, height)

    def _decoy(self) -> _Head:
        rng = self._rng
        if rng.random() < 0.3:  # a patch of skin, hair or collar
            picture, centre, height = self._heads[rng.integers(len(self._heads))]
            away = rng.uniform(0.3, 0.6) * np.exp(2j * np.pi * rng.random())
            return _Head(picture, centre + away * height, height / 5)
        picture = self._things[rng.integers(len(self._things))]
        centre = complex(*rng.uniform(0.3, 0.7, 2) * (picture.width, picture.height))
        return _Head(picture, centre, rng.uniform(0.15, 0.5) * min(picture.width, picture.height))

    def _paste(
        self, canvas: Bytes, head: _Head, centre: complex, height: float, angle: float
    ) -> None:
        rng = self._rng
        left, top = (max(int(middle - height), 0) for middle in (centre.real, centre.imag))
        part = canvas[top : int(centre.imag + height) + 1, left : int(centre.real + height) + 1]
        size = part.shape[1], part.shape[0]
        step = head.height / height * np.exp(-1j * angle)
        origin = head.centre + step * (complex(left, top) - centre)
        view = head.picture.view(origin, step, *size)
        if rng.random() < 0.25:
            view = np.asarray(cv2.GaussianBlur(view, (0, 0), height * rng.uniform(0.01, 0.04)))
        mask = _MASKS[rng.integers(len(_MASKS))]
        zoom = len(mask) / (2 * head.height) * rng.uniform(1, 1.25)
        matrix = to_matrix((origin - head.centre) * zoom + len(mask) * (0.5 + 0.5j), step * zoom)
        alpha = cv2.warpAffine(mask, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        lit = cv2.convertScaleAbs(view, alpha=min(rng.uniform(0.35, 1.6), 1.1))
        part[:] = cv2.blendLinear(lit, part, alpha, 1 - alpha)

    def _spoilt(self, picture: Bytes) -> Bytes:
        """Return the picture in any light, and now and then grey, faded or grainy."""
        rng = self._rng
        colour = rng.choice([0, rng.uniform(0.3, 1), 1], p=[0.25, 0.25, 0.5])
        mixing = colour * np.eye(3) + (1 - colour) * np.array([0.3, 0.59, 0.11])
        tint = np.exp(rng.normal(0, 0.08) * np.array([1, 0, -1.5])) if rng.random() < 0.6 else 1
        contrast = min(rng.uniform(0.35, 2), 1)
        fog = (1 - contrast) * rng.uniform(0, 180)
        matrix = np.column_stack([contrast * mixing, np.full(3, fog)]) * np.reshape(tint, (-1, 1))
        picture = np.asarray(cv2.transform(picture, matrix), np.uint8)
        if rng.random() < 0.25:
            grain = rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(1, 5)
            picture = (picture + grain).clip(0, 255).astype(np.uint8)
        return picture


def _masks() -> list[Floats]:
    """A head alone, a head with its shoulders, and a square. Each is two faces high."""
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    head = np.hypot(x / 0.6, y / 0.75) < 1
    square = np.maximum(abs(x), abs(y)) < 0.8
    shapes = (head, head | (square & (y > 0.45)), square)
    return [
        np.asarray(cv2.GaussianBlur(s.astype(np.float32), (0, 0), 1), np.float32) for s in shapes
    ]


_MASKS = _masks()


def garments(data: Path) -> list[Path]:
    outfits = sorted((data / "outfits").iterdir())[SPLITS["fit"]]
    return [path for outfit in outfits for path in sorted(outfit.glob("*.jpg"))]


def read(path: Path) -> Bytes:
    return decode(path.read_bytes()).picture
