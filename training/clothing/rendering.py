"""An outfit as photos would show it: posed, half hidden, before clutter, in changing light.

Lengths are in face heights from the face's centre. The spreads are judgement, meant to be wider
than most real albums'; `difficulty` scales them from one view to the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from training.clothing.outfits import Outfit, pick, read_picture
from training.splits import SPLITS
from whosin_server.clothing.torso import Torso
from whosin_server.common.arrays import Bools, Bytes, Floats
from whosin_server.detection.torso import CROP_SIDE, REGION_SIDE, REGION_TOP

_DIFFICULTIES, _DIFFICULTY_CHANCES = (0.6, 1.0, 2.0), (0.4, 0.4, 0.2)
_CHANCE_OF = {"hand": 0.35, "object": 0.1, "cut off": 0.25, "neighbour": 0.2, "blur": 0.15}
_CHANCE_OF |= {"unfocused backdrop": 0.5, "masked face": 0.25}
_HEADS, _CHEEKS = 200, np.s_[72:116, 66:110]
_FACE_HEIGHTS = (18, 200)
_STEPS = (np.arange(CROP_SIDE, dtype=np.float32) + 0.5) * REGION_SIDE / CROP_SIDE
_X, _Y = np.meshgrid(_STEPS - REGION_SIDE / 2, _STEPS + REGION_TOP)
_SIZE = (CROP_SIDE, CROP_SIDE)


@dataclass(frozen=True)
class Renderer:
    clutter: Sequence[Floats]
    """Pictures to cut backdrops and obstacles from."""
    skins: Floats
    """Colours of cheeks, one a row."""
    rng: np.random.Generator

    @classmethod
    def load(
        cls, shared: Path, split: str, outfits: Sequence[Outfit], rng: np.random.Generator
    ) -> Self:
        """Take clutter from the outfits and the split's portraits, and skins from the latter."""
        people = sorted(path for path in (shared / "data" / "heads-lfw").iterdir() if path.is_dir())
        heads = [read_picture(min(path.glob("*.jpg"))) for path in people[SPLITS[split]][:_HEADS]]
        skins = np.array([np.median(head[_CHEEKS], axis=(0, 1)) for head in heads], np.float32)
        return cls([*heads, *(shot for outfit in outfits for shot in outfit)], skins, rng)

    def render(self, outfit: Outfit) -> list[Torso]:
        """Return one view of each of the outfit's shots, worn by one person."""
        rng = self.rng
        span, half_width, drop = rng.uniform((1.6, 0.9, 0.2), (2.6, 1.5, 1.3))
        skin = self.skins[rng.integers(len(self.skins))]
        views = []
        for shot in outfit:
            difficulty = rng.choice(_DIFFICULTIES, p=_DIFFICULTY_CHANCES)
            x, y = self._pose(difficulty)
            body = y > 0.55 + drop * np.abs(x / half_width) ** 3
            body &= np.abs(x) < half_width
            picture = self._cut_clutter()
            np.copyto(picture, _drape(shot, x / span, (y - 0.55) / span), where=body[..., None])
            visible = self._obstruct(picture, skin, difficulty)
            views.append(self._expose(picture, visible, skin, difficulty))
        return views

    def _pose(self, difficulty: float) -> tuple[Floats, Floats]:
        """Return where on the body each pixel falls."""
        spreads = np.multiply((0.25, 0.12, 0.17, 0.1, 0.2), max(difficulty, 1) ** 0.7)
        across, down, lean, zoom, turn = self.rng.normal(0, spreads).tolist()
        waist = REGION_TOP + REGION_SIDE / 2
        x = (_X - across + lean * (_Y - waist)) * (1 + zoom) * (1 + turn**2 * 4)
        y = (_Y - waist - down - lean * _X) * (1 + zoom) + waist
        return x + self._field(4, 0.03 * difficulty), y + self._field(4, 0.03 * difficulty)

    def _obstruct(self, picture: Floats, skin: Floats, difficulty: float) -> Bools:
        """Paint what the torso cutter cannot know of, and return what it would leave unmasked."""
        rng = self.rng
        chin = (_X / 0.55) ** 2 + (_Y / rng.uniform(0.5, 0.9)) ** 2 < 1
        picture[chin] = self._cut_clutter()[chin] if rng.integers(2) else skin * 0.8
        if rng.random() < _CHANCE_OF["hand"]:
            hand = self._blob(0.5, 0.6)
            relief = self._field(12, rng.uniform(0, 0.2))[..., None] + rng.normal(0, 0.04, 3)
            picture[hand] = (skin * np.exp(relief))[hand]
        if rng.random() < _CHANCE_OF["object"] * difficulty:
            blob = self._blob(0.9, 1)
            picture[blob] = self._cut_clutter()[blob]

        visible = np.ones(_SIZE, bool)
        if rng.random() < _CHANCE_OF["cut off"]:
            edge = rng.integers(3)
            depth = (_Y - REGION_TOP, _X + REGION_SIDE / 2, REGION_SIDE / 2 - _X)[edge]
            visible &= depth < REGION_SIDE * rng.uniform(0.1 if edge == 0 else 0.5, 1)
        if rng.random() < _CHANCE_OF["neighbour"]:
            across, down = rng.choice((-1, 1)) * rng.uniform(0.5, 1.8), rng.uniform(0, 1.5)
            real, guessed = (
                down + 0.8 * np.abs(_X - across - error) ** 3 < _Y
                for error in rng.normal(0, 0.18, 2)
            )
            picture[real] = self._cut_clutter()[real]
            if (visible & ~guessed).mean() > 0.1:
                visible &= ~guessed
        return visible

    def _expose(self, picture: Floats, visible: Bools, skin: Floats, difficulty: float) -> Torso:
        rng = self.rng
        exposure, warmth, contrast, saturation, haze = rng.normal(0, difficulty, 5)
        log_light = 0.2 * exposure + 0.04 * warmth * np.array([1, 0, -1]) - 0.05 * difficulty**2
        log_light += rng.normal(0, 0.03, 3)
        light = np.exp(log_light).astype(np.float32)
        shade = np.exp(self._field(2, 0.15 * difficulty) + self._field(7, 0.04 * difficulty**2))
        picture = picture * shade[..., None]
        picture += rng.standard_normal((*_SIZE, 1), np.float32) * rng.uniform(0, 1.5 * difficulty)
        vividness = 1 + 0.04 * saturation * difficulty
        mix = (vividness * np.eye(3) + (1 - vividness) / 3) * light
        pixels = cv2.convertScaleAbs(cv2.transform(picture, mix))
        tones = 128 * (np.arange(256) / 128) ** (1 + 0.04 * contrast * difficulty)
        pixels = cv2.LUT(pixels, (tones + abs(haze) * difficulty).clip(0, 255).astype(np.uint8))

        source_height = REGION_SIDE * np.exp(rng.uniform(*np.log(_FACE_HEIGHTS)))
        sharpness = rng.uniform(0.3, 1) if rng.random() < _CHANCE_OF["blur"] else 1
        if rng.random() < _CHANCE_OF["masked face"]:
            skin = self._cut_clutter()[0, 0]
        cheeks = (skin * light * np.exp(rng.normal(0, 0.15))).clip(0, 255).astype(np.uint8)
        pixels = _record(np.asarray(pixels, np.uint8), source_height * sharpness, rng)
        return Torso(pixels, visible.astype(np.float32), cheeks, source_height)

    def _cut_clutter(self) -> Floats:
        rng = self.rng
        source = pick(self.clutter, rng)
        side = rng.integers(24, min(source.shape[:2]))
        top, left = rng.integers(np.subtract(source.shape[:2], side))
        patch = cv2.resize(source[top : top + side, left : left + side], _SIZE)
        if rng.random() < _CHANCE_OF["unfocused backdrop"]:
            patch = cv2.resize(patch[::24, ::24], _SIZE)
        dye = np.exp(rng.normal(0, rng.uniform(0, 0.5), 3))
        return np.minimum(cv2.transform(patch, np.diag(dye)), 255).astype(np.float32)

    def _blob(self, size: float, aside: float) -> Bools:
        x, y, width, height = self.rng.uniform((-aside, 1.2, 0.15, 0.15), (aside, 2.5, size, size))
        inside: Bools = ((_X - x) / width) ** 2 + ((_Y - y) / height) ** 2 < 1
        return inside

    def _field(self, knots: int, spread: float) -> Floats:
        """Return smooth noise."""
        noise = self.rng.normal(0, spread, (knots, knots)).astype(np.float32)
        return np.asarray(cv2.resize(noise, _SIZE, interpolation=cv2.INTER_CUBIC), np.float32)


def _drape(shot: Floats, across: Floats, down: Floats) -> Floats:
    height, width, _ = shot.shape
    # At twice the size, lest fine stripes turn into false broad ones.
    x, y = (
        cv2.resize(axis.astype(np.float32), None, fx=2, fy=2)
        for axis in ((across + 0.5) * width, down * height)
    )
    draped = cv2.remap(shot, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(cv2.resize(draped, _SIZE, interpolation=cv2.INTER_AREA), np.float32)


def _record(pixels: Bytes, detail: float, rng: np.random.Generator) -> Bytes:
    """Pass the pixels through a JPEG in which they are `detail` pixels high."""
    side = int(np.clip(detail, 12, CROP_SIDE))
    if detail > 1.5 * CROP_SIDE:
        return pixels
    small = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))))
    return np.asarray(cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), _SIZE), np.uint8)
