"""What fusion works on: an `Inquiry` message, checked and turned into arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1 import fusion_pb2
from whosin.v1.ranking_pb2 import Strategy
from whosin_server.belief import MassFunctions, discount
from whosin_server.common.arrays import Bools, Doubles, Indices, from_pairs
from whosin_server.common.evidence import FIRST_PERSON, from_messages, read_singletons, read_weights

FACE = "face"
POPULARITY = "popularity"
UNIQUENESS = "uniqueness"
RECURRENCE = "recurrence"
LOOK_ALIKES = "look-alikes"
CLOTHES = "clothes"
DERIVED = (POPULARITY, UNIQUENESS, RECURRENCE, LOOK_ALIKES, CLOTHES)

MAX_CELLS = 20_000_000
"""The most numbers that an inquiry's mass functions may take when written out in full."""
MAX_SOURCES = 32
MAX_LINKS = 250_000
MAX_WITNESSES = 50_000
MAX_WEIGHT = 10.0
FAINTEST_BELIEF = 0.005
"""Less than this in one hypothesis counts as ignorance."""
_MAX_LOG_RATIO = 30.0
_WITNESSES_A_ROW = 20
"""A witness takes time to read, but hardly any memory."""


@dataclass(frozen=True, eq=False)
class Links:
    """One entry for each face and neighbour. Unknown measures are NaN."""

    faces: Indices
    neighbours: Indices
    seconds: Doubles
    metres: Doubles
    face_log_ratios: Doubles
    clothes_log_ratios: Doubles
    intersections: Doubles
    redundancies: Doubles


@dataclass(frozen=True, eq=False)
class Beliefs:
    """One entry for each face, in order, and each hypothesis that is believed of it."""

    holders: Indices
    hypotheses: Indices
    masses: Doubles

    @classmethod
    def of(cls, table: Doubles) -> Self:
        cells = np.flatnonzero(table >= FAINTEST_BELIEF)
        holders, hypotheses = np.divmod(cells, table.shape[1])
        return cls(holders, hypotheses, table.ravel()[cells])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.holders for part in parts]),
            np.concatenate([part.hypotheses for part in parts]),
            np.concatenate([part.masses for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Inquiry:
    strategy: Strategy.ValueType
    photos: Indices
    """A number for the photo of each face in question."""
    qualities: Doubles
    """Of the faces in question, then the witnesses."""
    beliefs: Doubles
    """What was given for the faces in question, where `has_belief`."""
    has_belief: Bools
    witnesses: Beliefs
    prior: MassFunctions | None
    sources: Mapping[str, MassFunctions]
    links: Links
    weights: Mapping[str, float]
    population: int

    def __len__(self) -> int:
        return len(self.photos)

    @property
    def size(self) -> int:
        return int(self.beliefs.shape[1])

    def weight(self, source: str) -> float:
        return self.weights.get(source, 1.0)


def read_inquiry(message: fusion_pb2.Inquiry, *, has_reasons: bool = True) -> Inquiry:
    _check_outline(message)
    size, count = FIRST_PERSON + len(message.person_ids), len(message.faces)
    sightings = [*message.faces, *message.witnesses]
    qualities = _read_numbers([s.quality for s in sightings], "inquiry.faces[].quality", 0, 1)
    prior = from_messages([message.prior], size, lambda _: "inquiry.prior")
    has_links = bool(message.links.pairs.first)
    numbers: dict[str | int, int] = {}
    photos = [
        numbers.setdefault(face.photo_id or row, len(numbers))
        for row, face in enumerate(sightings[:count])
    ]
    has_belief = np.array([face.HasField("belief") for face in sightings[:count]], np.bool_)
    beliefs = np.zeros((count, size))
    if has_belief.any():
        given = _read_beliefs(sightings[:count], size, "inquiry.faces", 0)
        np.add.at(beliefs, (given.holders, given.hypotheses), given.masses)
    return Inquiry(
        strategy=message.strategy or Strategy.STRATEGY_ADAPTIVE,
        photos=np.array(photos, np.intp),
        qualities=qualities,
        beliefs=beliefs,
        has_belief=has_belief,
        witnesses=_read_beliefs(sightings[count:], size, "inquiry.witnesses", count),
        prior=prior if message.HasField("prior") else None,
        sources=_read_sources(message, size, are_told_apart=has_reasons or has_links),
        links=_read_links(message.links, count, len(sightings)),
        weights=dict(message.weights),
        population=message.population or len(sightings),
    )


def _check_outline(message: fusion_pb2.Inquiry) -> None:
    if message.strategy not in Strategy.values():
        raise InvalidArgumentError(f"inquiry.strategy is {message.strategy}, which is no strategy")
    if len(set(message.person_ids)) < len(message.person_ids):
        raise InvalidArgumentError("inquiry.person_ids lists someone twice")
    for field, count, limit in (
        ("sources", len(message.sources), MAX_SOURCES),
        ("witnesses", len(message.witnesses), MAX_WITNESSES),
        ("links", len(message.links.pairs.first), MAX_LINKS),
    ):
        if count > limit:
            raise InvalidArgumentError(f"inquiry.{field} has {count:,}; the limit is {limit:,}")
    names = set(DERIVED if message.links.pairs.first else (POPULARITY, UNIQUENESS))
    for index, source in enumerate(message.sources):
        if not source.name or source.name in names:
            raise InvalidArgumentError(
                f"inquiry.sources[{index}].name is {source.name!r}, which is empty or taken"
            )
        names.add(source.name)
    for name, weight in message.weights.items():
        if name not in names and name not in DERIVED:
            raise InvalidArgumentError(f"inquiry.weights names {name!r}, which is no source")
        _read_numbers([weight], f"inquiry.weights[{name!r}]", 0, MAX_WEIGHT)

    rows = len(message.witnesses) // _WITNESSES_A_ROW
    rows += len(message.faces) * (len(message.sources) + 1)
    rows += sum(len(each.focal_sets) for source in message.sources for each in source.evidence)
    if rows * (FIRST_PERSON + len(message.person_ids)) > MAX_CELLS:
        raise InvalidArgumentError(
            f"inquiry.faces: {len(message.faces)} faces and {len(message.witnesses)} witnesses are "
            f"too many for {len(message.person_ids)} people; send fewer photos at once"
        )


def _read_beliefs(
    sightings: Sequence[fusion_pb2.Sighting], size: int, field: str, first_holder: int
) -> Beliefs:
    rows, hypotheses, masses = read_singletons(
        [sighting.belief for sighting in sightings], size, lambda row: f"{field}[{row}].belief"
    )
    held = masses >= FAINTEST_BELIEF
    return Beliefs(first_holder + rows[held], hypotheses[held], masses[held])


def _read_sources(
    message: fusion_pb2.Inquiry, size: int, *, are_told_apart: bool
) -> dict[str, MassFunctions]:
    """Unless they `are_told_apart`, those that are all weights become one with no name, since
    Dempster's rule adds the weights for a hypothesis, and those against it."""
    count, sources = len(message.faces), {}
    support, log_spared = np.zeros((2, count, size))
    for source in sorted(message.sources, key=lambda source: source.name):
        field, evidence = f"inquiry.sources[{source.name!r}]", source.evidence[:]
        faces = _faces_of(source, count, field)
        is_plain = not (are_told_apart or source.discount or source.name in message.weights)
        rows, weights = read_weights(evidence * is_plain, size, partial(_nth, field))
        if len(rows) == len(faces) > 0:
            spread = np.zeros((count, size), np.float32)
            spread[faces] = weights
            support += np.maximum(spread, 0)
            log_spared += np.minimum(spread, 0)
            continue
        functions = from_messages(evidence, size, partial(_nth, field))
        if source.discount:
            rates = _read_numbers([source.discount], f"{field}.discount", 0, 1)
            functions = discount(functions, rates.repeat(len(faces)))
        sources[source.name] = functions.scatter(faces, count)
    if len(sources) < len(message.sources):
        sources[""] = MassFunctions.from_weights(support, log_spared)
    return sources


def _nth(field: str, row: int) -> str:
    return f"{field}.evidence[{row}]"


def _faces_of(source: fusion_pb2.Source, count: int, field: str) -> Indices:
    faces = np.array(source.faces, np.intp) if source.faces else np.arange(count)
    if (np.diff(faces, append=count) <= 0).any():
        raise InvalidArgumentError(f"{field}.faces must ascend, and stay below {count}")
    if len(source.evidence) != len(faces):
        raise InvalidArgumentError(
            f"{field}.evidence has {len(source.evidence)} mass functions for {len(faces)} faces"
        )
    return faces


def _read_links(links: fusion_pb2.Links, count: int, known: int) -> Links:
    faces, neighbours = from_pairs(links.pairs, known, "inquiry.links.pairs")
    if (faces >= count).any() or (faces == neighbours).any():
        raise InvalidArgumentError(
            "inquiry.links.pairs must each join a face in question, `first`, to another face"
        )

    def column(name: str, absent: float, low: float = -np.inf, high: float = np.inf) -> Doubles:
        values = getattr(links, name)
        if len(values) not in (0, len(faces)):
            raise InvalidArgumentError(
                f"inquiry.links.{name} has {len(values)} values for {len(faces)} pairs"
            )
        if not values:
            return np.full(len(faces), absent)
        return _read_numbers(values, f"inquiry.links.{name}", low, high)

    def measures(name: str, high: float = np.inf) -> Doubles:
        values = column(name, -1.0, high=high)
        return np.where(values < 0, np.nan, values)

    return Links(
        faces,
        neighbours,
        measures("seconds"),
        measures("metres"),
        column("face_log_ratios", 0.0).clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO),
        column("clothes_log_ratios", 0.0).clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO),
        measures("intersections", high=1.0),
        column("redundancies", 0.0, 0.0, 1.0),
    )


def _read_numbers(values: Sequence[float], field: str, low: float, high: float) -> Doubles:
    numbers = np.array(values, np.float64)
    wrong = ~(np.isfinite(numbers) & (numbers >= low) & (numbers <= high))
    if wrong.any():
        raise InvalidArgumentError(
            f"{field} holds {numbers[wrong][0]:g}, not a finite number from {low:g} to {high:g}"
        )
    return numbers
