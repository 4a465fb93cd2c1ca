"""Fits the constants of the model of people, on real faces and composed albums of the fit split.

The search is by coordinates, as clustering has no gradient. It takes ten minutes of a core.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path

import msgspec
import numpy as np
from scipy.special import softmax

from training import conditions
from training.albums import SCENARIOS, compose, heads_of, lay_out, write_set
from training.libraries import KnownLibrary, load_library, local_workers
from whosin_server.common.arrays import Indices
from whosin_server.common.evidence import NOT_A_FACE
from whosin_server.common.workers import Workers
from whosin_server.fusion.uniqueness import CLEAR_QUALITY, contest_rivals
from whosin_server.inference.evidence import adaptive
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.neighbours import find_neighbours
from whosin_server.inference.people.constants import CONSTANTS_FILE, FITTED, Constants
from whosin_server.inference.people.looks import current_looks
from whosin_server.inference.people.matching import Matcher
from whosin_server.inference.people.settling import Settling
from whosin_server.inference.people.things import not_a_face_log_odds
from whosin_server.inference.ranker import Ranker

HOUSEHOLD = (120, 70, 40, 25, *[6] * 6, *[3] * 12, *[2] * 15, *[1] * 40)
"""How many faces each person has in a family's album."""

_SHIFTS = {"look_bar": 0.75, "sureness_offset": 0.4}
_SHIFTS |= {"dates": 0.2, "size_power": 0.25, "averaging": 0.15}
_FACTORS = {
    "top": 1.05,
    "sharpness": 1.25,
    "face_power": 1.1,
    "ageing": 1.25,
    "clear_quality": 1.15,
    "sureness_slope": 1.2,
}
_MEASURED = ("scatter", "murk", "base")
"""Read off strangers' cosines. A search would shrink them, as the recogniser knows these people."""
_USUAL_FACTOR = 1.5
_LEAST_GAIN = 3e-4
_MOST_STEPS = 4


class Lesson:
    """A library with what does not depend on the constants, worked out once."""

    def __init__(self, library: KnownLibrary, workers: Workers) -> None:
        ranker, album = Ranker(workers), library.album
        self._index, self._model = ranker.index_of(album.photos), ranker.model_of(album)
        self._frame = Frame(album.statements)
        [rows] = self._index.segments()
        self._neighbours = find_neighbours(self._index, rows, workers.clothing)
        self._not_a_face = not_a_face_log_odds(self._index, self._model)
        truths = [library.truths.get(face.id) for face in self._index.faces]
        self._rows = np.flatnonzero([truth is not None for truth in truths])
        known = [truth for truth in truths if truth]
        self._answers = [self._frame.hypothesis_of.get(truth.name, UNKNOWN) for truth in known]
        self._who = np.unique([truth.who for truth in known], return_inverse=True)[1]

    def loss(self, constants: Constants) -> float:
        """Add up the log loss, the error, and a part of what the groups lack."""
        index, frame, model = self._index, self._frame, replace(self._model, constants=constants)
        settled = Settling(index, frame, model, [self._neighbours]).run()
        looks = current_looks(settled, settled.summarise(index), index, frame, model)
        matcher = Matcher(index, frame, looks, model, settled.clothes_weight)
        matches = matcher.match(self._neighbours)
        # What fusion makes of these sources, without the wire and the reasons.
        tables = adaptive.weigh_people(matcher, matches, frame, self._not_a_face)
        prior = np.tile(np.log(adaptive.base_rates(matcher, frame) + 1e-30), (len(index), 1))
        prior[:, NOT_A_FACE] = self._not_a_face[0]
        log_odds = sum(tables.values(), prior)
        is_clear = np.array([face.look.quality >= CLEAR_QUALITY for face in index.faces])
        log_odds += contest_rivals(log_odds, index.photo_of, is_clear)
        chances = softmax(log_odds, axis=1)[self._rows]
        chances[:, UNKNOWN] += chances[:, NOT_A_FACE]
        chances[:, NOT_A_FACE] = 0
        log_loss = -np.log(chances[np.arange(len(chances)), self._answers] + 1e-3).mean()
        error = np.mean(chances.argmax(axis=1) != self._answers)
        groups = np.append(settled.groups, -1)[looks.holding(index.ids_at(self._rows))]
        return float(log_loss + error + (1 - _b_cubed(groups + 1, self._who)) / 3)


def fit(shared: Path, work: Path, models: Path) -> None:
    lessons = [Lesson(each, local_workers(models)) for each in _libraries(shared, work, models)]
    constants = search(lessons, search(lessons, FITTED))
    CONSTANTS_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(constants)) + b"\n")


def search(lessons: Sequence[Lesson], constants: Constants, names: Iterable[str] = ()) -> Constants:
    """Move each constant in turn, for as long as that lowers the loss by more than chance would."""

    def loss(trial: Constants) -> float:
        return float(np.mean([lesson.loss(trial) for lesson in lessons]))

    best = loss(constants)
    for name in names or [it.name for it in fields(Constants) if it.name not in _MEASURED]:
        start = constants
        for sign in (1, -1):
            for _ in range(_MOST_STEPS):
                if not (tried := loss(trial := _moved(constants, name, sign))) < best - _LEAST_GAIN:
                    break
                constants, best = trial, tried
                print(f"{name} = {getattr(constants, name)}: {best:.4f}", flush=True)
            if constants is not start:
                break
    return constants


def _moved(constants: Constants, name: str, sign: int) -> Constants:
    value, factor = getattr(constants, name), _FACTORS.get(name, _USUAL_FACTOR)
    moved = value + sign * _SHIFTS[name] if name in _SHIFTS else value * factor**sign
    return replace(constants, **{name: round(moved, 3)})


def _libraries(shared: Path, work: Path, models: Path) -> Iterator[KnownLibrary]:
    busiest = sorted(heads_of(shared, "fit"), key=len, reverse=True)
    files = (file for own, count in zip(busiest, HOUSEHOLD, strict=False) for file in own[:count])
    household = write_set(work, "household", files)

    def real(faces: str, seed: int, references: int) -> KnownLibrary:
        source, split = (
            (household, "all") if faces == "household" else (shared / "data" / faces, "fit")
        )
        return load_library(lay_out(shared, work, source, seed, split, references), work, models)

    composed = {
        scenario: load_library(compose(shared, work, scenario, number % 2), work, models)
        for number, scenario in enumerate(SCENARIOS)
    }
    yield from composed.values()
    yield from _as_families(real, composed)


def _as_families(
    real: Callable[[str, int, int], KnownLibrary], composed: Mapping[str, KnownLibrary]
) -> Iterator[KnownLibrary]:
    """Yield each set as it is, and as relatives and passers-by would make it."""
    for seed in range(10):
        ages = conditions.unfamiliar(real("ages", seed, 1 + (seed % 3 > 0)), seed)
        ages = conditions.with_passers_by(ages, seed) if seed >= 6 else ages
        ages = conditions.undated(ages) if seed % 2 or seed >= 8 else ages
        yield conditions.related(ages, seed) if seed >= 4 else ages
    for seed in range(6):
        profiles = real("profiles", seed, 1 + (seed % 3 > 0))
        is_family = seed >= 2
        yield (
            conditions.related(conditions.with_passers_by(profiles, seed), seed)
            if is_family
            else profiles
        )
    for seed in range(4):
        yield conditions.related(real("household", seed, 2), seed, size=25)
    for seed, scenario in enumerate(("poses", "varied")):
        strangers = conditions.mostly_strangers(composed[scenario], 0.4, seed)
        yield conditions.undated(conditions.related(strangers, seed))


def _b_cubed(groups: Indices, who: Indices) -> float:
    _, pair_of, both = np.unique([groups, who], axis=1, return_inverse=True, return_counts=True)
    precision, recall = (np.mean(both[pair_of] / np.bincount(side)[side]) for side in (groups, who))
    return float(2 * precision * recall / (precision + recall))
