"""What people have said of a face or a cluster, which no grouping may go against."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from whosin_server.inference.album import Statements


@dataclass(frozen=True, slots=True)
class Claims:
    people: frozenset[str] = frozenset()
    rejected: frozenset[str] = frozenset()
    is_ignored: bool = False
    sides: frozenset[str] = frozenset()
    """Of cannot_link: whatever is on side "+x" is not whatever is on side "-x"."""
    pins: frozenset[str] = frozenset()

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.people | other.people,
            self.rejected | other.rejected,
            self.is_ignored or other.is_ignored,
            self.sides | other.sides,
            self.pins | other.pins,
        )

    def denies(self, other: Self) -> bool:
        """Say whether a person has said that the two are not one."""
        return (
            self._rules_out(other.people)
            or other._rules_out(self.people)
            or any(opposite(side) in other.sides for side in self.sides)
        )

    def keeps_from(self, other: Self) -> bool:
        """Say whether joining the two is wrong, or is for a person to decide."""
        return (
            _differ(self.people, other.people)
            or _differ(self.pins, other.pins)
            or self.denies(other)
        )

    def _rules_out(self, people: frozenset[str]) -> bool:
        return bool(people) and (self.is_ignored or not self.rejected.isdisjoint(people))


NO_CLAIMS = Claims()


def new_parting() -> tuple[str, str]:
    side = f"+{uuid.uuid4().hex[:16]}"
    return side, opposite(side)


def opposite(side: str) -> str:
    return ("-" if side.startswith("+") else "+") + side[1:]


def claims_by_face(said: Statements) -> dict[str, Claims]:
    spoken_of = {*said.labels, *said.rejections, *said.strangers, *said.cannot_link, *said.pins}
    made: dict[tuple[object, ...], Claims] = {}
    claims = {}
    for face in spoken_of:
        person, pin = said.labels.get(face), said.pins.get(face)
        rejected, sides = (m.get(face, frozenset()) for m in (said.rejections, said.cannot_link))
        key = (person, rejected, face in said.strangers, sides, pin)
        if key not in made:
            made[key] = Claims(_just(person), rejected, face in said.strangers, sides, _just(pin))
        claims[face] = made[key]
    return claims


def gather(members: Iterable[tuple[int, Claims]]) -> dict[int, Claims]:
    """Combine the claims of each cluster's members."""
    gathered: dict[int, Claims] = {}
    for cluster, claims in set(members):
        gathered[cluster] = gathered.get(cluster, NO_CLAIMS) | claims
    return gathered


def bonds(said: Statements, claims: Mapping[str, Claims]) -> dict[str, tuple[str, str]]:
    """Return, for each labelled or pinned face, a key that it shares with those it must be with.

    Faces pinned together are one person, so they follow the commonest label among them.
    """
    labels_in = defaultdict[str, Counter[str]](Counter)
    for face in sorted(said.pins.keys() & said.labels.keys()):
        labels_in[said.pins[face]][said.labels[face]] += 1
    keys = {}
    for face, pin in said.pins.items():
        person = labels_in[pin].most_common(1)[0][0] if pin in labels_in else None
        follows = person and not claims[face].denies(Claims(people=_just(person)))
        keys[face] = ("person", person) if person and follows else ("pin", pin)
    return keys | {face: ("person", person) for face, person in said.labels.items()}


def _just(value: str | None) -> frozenset[str]:
    return frozenset(() if value is None else [value])


def _differ(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one and other) and one.isdisjoint(other)
