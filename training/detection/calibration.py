"""Fits the probability that a candidate is a real face.

The faces come from composed albums. Their backgrounds are blank, so clutter comes from real photos
of things, and from clothes. Large scenes add small faces, and the clutter that resembles them.
"""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from training.albums import compose
from training.detection.scenes import PHOTO, SCENERY, Composer, garments, read
from whosin_server.common.arrays import Bools, Bytes, Doubles
from whosin_server.detection.calibration import SHIPPED, Calibration, cues_of
from whosin_server.detection.faces import Faces, to_xy
from whosin_server.detection.policy import Policy
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.search import are_small, find_faces
from whosin_server.models import ModelStore
from whosin_server.models.scout import Scout
from whosin_server.models.yunet import YuNet

_ALBUMS = (("varied", 0), ("varied", 1), ("varied", 2), ("poses", 0))
_REACH = 0.4
_VIEWS, _SCENES = 100, 300
_GREY_SHARE = 0.2
_VIEW_WIDTH, _VIEW_HEIGHT = 1024, 768
_GARMENTS_ACROSS = 4


def fit(shared: Path, work: Path, models: ModelStore) -> None:
    cues, real = map(np.concatenate, zip(*_candidates(shared, work, models), strict=True))
    model = LogisticRegression().fit(cues, real)
    calibration = Calibration(model.coef_[0].round(3).tolist(), round(model.intercept_.item(), 3))
    SHIPPED.write_text(json.dumps(asdict(calibration), indent=2) + "\n")


def _candidates(shared: Path, work: Path, models: ModelStore) -> Iterator[tuple[Doubles, Bools]]:
    """Yield the cues of each picture's candidates, and which of them are faces."""
    detector, rng = YuNet(models), np.random.default_rng(0)
    find = partial(find_faces, detector, Scout(models), Policy.shipped())

    def search(picture: Bytes) -> tuple[Faces, Doubles]:
        if rng.random() < _GREY_SHARE:
            picture = np.dstack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)] * 3).astype(np.uint8)
        faces = find(pyramid := Pyramid(picture))
        return faces, cues_of(faces, pyramid)

    for scenario, seed in _ALBUMS:
        for picture, listed in _album_photos(compose(shared, work, scenario, seed)):
            faces, cues = search(picture)
            yield cues, _matches(faces, listed, picture)
    for picture in _clutter(shared / "data", rng):
        faces, cues = search(picture)
        yield cues, np.zeros(len(faces), np.bool_)
    composer = Composer(shared / "data", detector, "fit", seed=2)
    for index in range(_SCENES):
        scene = composer.scene(PHOTO, with_faces=index % 2 > 0)
        faces = find(pyramid := Pyramid(scene.picture))
        small = faces[are_small(faces, pyramid)]
        yield cues_of(small, pyramid), np.asarray(scene.matches(small).any(axis=1))


def _album_photos(album: Path) -> Iterator[tuple[Bytes, Doubles]]:
    """Yield each photo with its listed faces' centres and heights, as fractions."""
    listed = defaultdict(list)
    with (album / "truth.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            listed[row["file"]].append([float(row[key]) for key in ("x", "y", "size")])
    for name, rows in listed.items():
        yield read(album / "photos" / name), np.array(rows)


def _matches(faces: Faces, listed: Doubles, picture: Bytes) -> Bools:
    centres = to_xy(faces.centres) / picture.shape[1::-1]
    distances = np.abs(centres[:, None] - listed[:, :2]).max(axis=2)
    return np.asarray((distances < _REACH * listed[:, 2]).any(axis=1))


def _clutter(data: Path, rng: np.random.Generator) -> Iterator[Bytes]:
    scenes = [read(data / "formats" / "immich" / name) for name in SCENERY]
    clothes = garments(data)
    for _ in range(_VIEWS):
        for scene in [*scenes, _patchwork(clothes, rng)]:
            yield _random_view(Pyramid(scene), rng)


def _patchwork(clothes: list[Path], rng: np.random.Generator) -> Bytes:
    side = _VIEW_WIDTH // _GARMENTS_ACROSS
    chosen = rng.integers(len(clothes), size=(_GARMENTS_ACROSS, _GARMENTS_ACROSS))
    rows = [[cv2.resize(read(clothes[index]), (side, side)) for index in row] for row in chosen]
    return np.vstack([np.hstack(row) for row in rows]).astype(np.uint8)


def _random_view(scene: Pyramid, rng: np.random.Generator) -> Bytes:
    """Return a part of the scene at any angle, in good or poor light."""
    share = rng.uniform(0.2, 0.8)
    step = share * min(scene.width, scene.height) / _VIEW_WIDTH * np.exp(2j * np.pi * rng.random())
    x, y = rng.uniform(share / 2, 1 - share / 2, 2) * (scene.width, scene.height)
    origin = complex(x, y) - step * complex(_VIEW_WIDTH, _VIEW_HEIGHT) / 2
    view = scene.view(origin, step, _VIEW_WIDTH, _VIEW_HEIGHT)
    return np.asarray(cv2.convertScaleAbs(view, alpha=rng.uniform(0.3, 1.2)), np.uint8)
