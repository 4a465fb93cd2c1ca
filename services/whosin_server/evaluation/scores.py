"""How well one set of rankings agrees with the truth."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.evaluation.truth import KnownFace, Spot, Truth

REACH = 0.4
"""How far a found face's centre may lie from a listed one's, as a share of its `size`."""
TAG_PRECISION = 0.99
RELIABILITY_BINS = 10


@dataclass(frozen=True)
class Guess:
    name: str
    """Folded; empty for "nobody known" and "not a face"."""
    probability: float


@dataclass(frozen=True, eq=False)
class Answer:
    """What was said of one face that was found."""

    spot: Spot
    guesses: Sequence[Guess]
    """Best first."""
    reason: str = ""

    @property
    def first(self) -> Guess:
        return self.guesses[0]

    @property
    def names(self) -> list[Guess]:
        return [guess for guess in self.guesses if guess.name]


@dataclass(frozen=True)
class Outcome:
    """A listed face and its answer, if it was found; or a name given where there is no face."""

    spot: Spot
    face: KnownFace | None
    answer: Answer | None

    @property
    def name(self) -> str:
        return self.face.name if self.face else ""

    @property
    def is_right(self) -> bool:
        return self.answer is not None and self.answer.first.name == self.name


@dataclass(frozen=True)
class Reliability:
    """For each bin of the first candidate's probability that holds any face."""

    faces: Indices
    claimed: Doubles
    observed: Doubles


class Scores:
    def __init__(self, truth: Truth, answers: Mapping[Path, Sequence[Answer]]) -> None:
        self._answers = answers
        self.listed = [
            Outcome(face.spot, face, _nearest(face.spot, answers)) for face in truth.faces
        ]
        self._named = [outcome for outcome in self.listed if outcome.name]
        matched = {outcome.answer for outcome in self.listed}
        self._phantoms = [
            Outcome(answer.spot, None, answer)
            for found in answers.values()
            for answer in found
            if truth.lists_every_face and answer.first.name and answer not in matched
        ]

    @cached_property
    def mistakes(self) -> list[Outcome]:
        """The most confident first, and the faces that were not found last."""
        wrong = [outcome for outcome in self.listed + self._phantoms if not outcome.is_right]
        return sorted(wrong, key=lambda each: -each.answer.first.probability if each.answer else 1)

    @property
    def error(self) -> float:
        return len(self.mistakes) / len(self.listed)

    @property
    def missed(self) -> float:
        return sum(outcome.answer is None for outcome in self.listed) / len(self.listed)

    @property
    def tagged(self) -> float:
        """The share of named faces that one threshold tags while TAG_PRECISION of tags hold."""
        chances, right = _to_arrays(
            (guess.probability, guess.name == outcome.name)
            for outcome in self.listed + self._phantoms
            if outcome.answer
            for guess in outcome.answer.names[:1]
        )
        # A threshold cannot part equal probabilities, so the wrong ones among them come first.
        hits = right[np.lexsort((right, -chances))].cumsum()
        precise = hits >= TAG_PRECISION * np.arange(1, len(hits) + 1)
        return int(hits[precise].max(initial=0)) / len(self._named)

    def hit_rate(self, length: int) -> float:
        """The share of named faces whose name is among the first `length` names."""
        hits = sum(
            guess.name == outcome.name
            for outcome in self._named
            if outcome.answer
            for guess in outcome.answer.names[:length]
        )
        return hits / len(self._named)

    @cached_property
    def reliability(self) -> Reliability:
        chances, right = _to_arrays(
            (each.answer.first.probability, each.is_right) for each in self.listed if each.answer
        )
        bins = np.minimum((chances * RELIABILITY_BINS).astype(np.intp), RELIABILITY_BINS - 1)
        _, bin_of, faces = np.unique(bins, return_inverse=True, return_counts=True)
        claimed, observed = (np.bincount(bin_of, values) / faces for values in (chances, right))
        return Reliability(faces, claimed, observed)

    @property
    def calibration_error(self) -> float:
        bins = self.reliability
        return float(bins.faces @ np.abs(bins.claimed - bins.observed) / max(bins.faces.sum(), 1))

    @property
    def twice(self) -> int:
        """The photos in which one name comes first for two faces."""
        firsts = (
            Counter(a.first.name for a in found if a.first.name) for found in self._answers.values()
        )
        return sum(max(names.values(), default=0) > 1 for names in firsts)

    def roc(self, people_count: int) -> tuple[Doubles, Doubles]:
        """Return false and true positive rates over all pairs of a listed face and a person."""
        chances, right = _to_arrays(
            (guess.probability, guess.name == outcome.name)
            for outcome in self.listed
            if outcome.answer
            for guess in outcome.answer.names
        )
        order = np.argsort(-chances)
        cuts = np.diff(chances[order], append=-1) < 0
        false_pairs = max(len(self.listed) * people_count - len(self._named), 1)
        false, true = (np.r_[0, kind[order].cumsum()[cuts]] for kind in (~right, right))
        return false / false_pairs, true / len(self._named)


def _nearest(spot: Spot, answers: Mapping[Path, Sequence[Answer]]) -> Answer | None:
    def offset(answer: Answer) -> float:
        return max(abs(answer.spot.x - spot.x), abs(answer.spot.y - spot.y))

    near = (each for each in answers.get(spot.photo, ()) if offset(each) < REACH * spot.size)
    return min(near, key=offset, default=None)


def _to_arrays(verdicts: Iterable[tuple[float, bool]]) -> tuple[Doubles, Bools]:
    chances, right = np.array(list(verdicts), np.float64).reshape(-1, 2).T
    return chances, right.astype(np.bool_)
