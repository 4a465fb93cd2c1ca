"""What fusion works on: an `Inquiry` message, checked and turned into arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1 import fusion_pb2
from whosin.v1.ranking_pb2 import Strategy
from whosin_server.arrays import Bools, Doubles, Indices, from_pairs
from whosin_server.belief import MassFunctions, discount
from whosin_server.evidence import FIRST_PERSON, from_messages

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
MAX_WEIGHT = 10.0
_MAX_LOG_RATIO = 30.0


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
class Inquiry:
    strategy: Strategy.ValueType
    photos: Indices
    """A number for the photo of each face in question."""
    qualities: Doubles
    """Of the faces in question, then the witnesses, as are the next two."""
    beliefs: Doubles
    has_belief: Bools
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


def read_inquiry(message: fusion_pb2.Inquiry) -> Inquiry:
    _check_outline(message)
    size, count = FIRST_PERSON + len(message.person_ids), len(message.faces)
    sightings = [*message.faces, *message.witnesses]

    def belief_field(row: int) -> str:
        place = f"faces[{row}]" if row < count else f"witnesses[{row - count}]"
        return f"inquiry.{place}.belief"

    has_belief = np.array([sighting.HasField("belief") for sighting in sightings], np.bool_)
    believed = np.flatnonzero(has_belief)
    beliefs = np.zeros((len(sightings), size))
    beliefs[believed] = from_messages(
        [sightings[row].belief for row in believed], size, lambda at: belief_field(believed[at])
    ).singletons
    qualities = _read_numbers([s.quality for s in sightings], "inquiry.faces[].quality", 0, 1)
    prior = from_messages([message.prior], size, lambda _: "inquiry.prior")
    numbers: dict[str | int, int] = {}
    photos = [
        numbers.setdefault(face.photo_id or row, len(numbers))
        for row, face in enumerate(sightings[:count])
    ]
    sources = {
        source.name: _read_source(source, count, size, f"inquiry.sources[{source.name!r}]")
        for source in sorted(message.sources, key=lambda source: source.name)
    }
    return Inquiry(
        strategy=message.strategy or Strategy.STRATEGY_ADAPTIVE,
        photos=np.array(photos, np.intp),
        qualities=qualities,
        beliefs=beliefs,
        has_belief=has_belief,
        prior=prior if message.HasField("prior") else None,
        sources=sources,
        links=_read_links(message.links, count, len(sightings)),
        weights=dict(message.weights),
        population=message.population or len(sightings),
    )


def _check_outline(message: fusion_pb2.Inquiry) -> None:
    if message.strategy not in Strategy.values():
        raise InvalidArgumentError(f"inquiry.strategy is {message.strategy}, which is no strategy")
    if len(set(message.person_ids)) < len(message.person_ids):
        raise InvalidArgumentError("inquiry.person_ids lists someone twice")
    if len(message.sources) > MAX_SOURCES:
        raise InvalidArgumentError(f"inquiry.sources has more than {MAX_SOURCES} sources")
    names = set(DERIVED)
    for index, source in enumerate(message.sources):
        if not source.name or source.name in names:
            raise InvalidArgumentError(
                f"inquiry.sources[{index}].name is {source.name!r}, which is empty or taken"
            )
        names.add(source.name)
    for name, weight in message.weights.items():
        if name not in names:
            raise InvalidArgumentError(f"inquiry.weights names {name!r}, which is no source")
        _read_numbers([weight], f"inquiry.weights[{name!r}]", 0, MAX_WEIGHT)

    rows = len(message.witnesses) + len(message.faces) * (len(message.sources) + 1)
    rows += sum(len(each.focal_sets) for source in message.sources for each in source.evidence)
    if rows * (FIRST_PERSON + len(message.person_ids)) > MAX_CELLS:
        raise InvalidArgumentError(
            f"inquiry.faces: {len(message.faces)} faces and {len(message.witnesses)} witnesses are "
            f"too many for {len(message.person_ids)} people; send fewer photos at once"
        )


def _read_source(source: fusion_pb2.Source, count: int, size: int, field: str) -> MassFunctions:
    faces = np.array(source.faces, np.intp) if source.faces else np.arange(count)
    if (np.diff(faces, append=count) <= 0).any():
        raise InvalidArgumentError(f"{field}.faces must ascend, and stay below {count}")
    if len(source.evidence) != len(faces):
        raise InvalidArgumentError(
            f"{field}.evidence has {len(source.evidence)} mass functions for {len(faces)} faces"
        )
    functions = from_messages(source.evidence[:], size, lambda at: f"{field}.evidence[{at}]")
    if source.discount:
        rates = _read_numbers([source.discount], f"{field}.discount", 0, 1)
        functions = discount(functions, rates.repeat(len(faces)))
    return functions.scatter(faces, count) if source.faces else functions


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
