"""Fits the policy: each kind of look is taken for as long as the faces that it finds repay it."""

import json
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from training.detection.scenes import PHOTO, Composer
from whosin_server.common.arrays import Bytes
from whosin_server.detection.policy import SHIPPED, Policy
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.search import find_faces
from whosin_server.models import ModelStore
from whosin_server.models.scout import Scout
from whosin_server.models.yunet import YuNet

_T = TypeVar("_T")

_LOOKS_FOR_A_FACE, _LOOKS_FOR_A_TURNED_FACE = 600, 500
"""What one more face is worth, by judgement: about the time that a whole photo takes. A turned one
counts for less, since real photos have fewer of them than these scenes."""
_LOOK = 64 * 64 * 3
_SCENES = 300
_START = Policy(small=0.15, angled=0.15, doubtful=0.5, second_look=0.5)
_CHOICES = {
    "small": (0.1, 0.2, 0.3),
    "angled": (0.1, 0.2),
    "doubtful": (0.3, 1.0),
    "second_look": (0.35, 0.7, 0.85),
}
_FOUND = 0.5
_LEVEL = np.cos(np.radians(45))


def fit(data: Path, models: ModelStore) -> None:
    """The kinds of look hardly bear on each other, so each threshold is varied alone."""
    detector, scout = YuNet(models), Scout(models)
    composer = Composer(data, detector, "fit", seed=1)
    trials = {
        name: [_START, *(replace(_START, **{name: value}) for value in values)]
        for name, values in _CHOICES.items()
    }
    found, work = Counter[Policy](), Counter[Policy]()
    look, scan = _Remembered(detector.look), _Remembered(scout.scan)
    detector.look, scout.scan = look, scan  # type: ignore[method-assign, assignment]
    for index in range(_SCENES):
        scene = composer.scene(PHOTO, with_faces=index % 3 > 0)
        pyramid = Pyramid(scene.picture)
        look.answers, scan.answers = {}, {}
        for policy in set().union(*trials.values()):
            look.pixels = 0
            faces = find_faces(detector, scout, policy, pyramid)
            is_level = (faces.turns[:, None] / np.exp(1j * scene.angles)).real > _LEVEL
            matches = (scene.matches(faces) & is_level)[faces.scores > _FOUND]
            found[policy] += int(matches.any(axis=0).sum())
            work[policy] += look.pixels
    best = {}
    for name, policies in trials.items():
        for each in policies:
            print(f"{name} {asdict(each)[name]}: {found[each]} faces, {work[each] // _LOOK} looks")
        worth = _LOOKS_FOR_A_TURNED_FACE if name == "angled" else _LOOKS_FOR_A_FACE
        chosen = policies[np.argmax([worth * found[it] - work[it] / _LOOK for it in policies])]
        best[name] = asdict(chosen)[name]
    SHIPPED.write_text(json.dumps(best, indent=2) + "\n")


class _Remembered(Generic[_T]):
    """Counts the pixels that a network is shown, and runs it once on those that policies share."""

    def __init__(self, network: Callable[..., _T]) -> None:
        self._network = network
        self.answers: dict[object, _T] = {}
        self.pixels = 0

    def __call__(self, pictures: Bytes, *thresholds: float) -> _T:
        self.pixels += pictures.size
        key = pictures.shape, zlib.crc32(pictures.tobytes()), thresholds
        if key not in self.answers:
            self.answers[key] = self._network(pictures, *thresholds)
        return self.answers[key]
