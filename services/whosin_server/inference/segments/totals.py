"""The looks of several segments, added up from their parts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.album import Statements
from whosin_server.inference.frame import UNKNOWN
from whosin_server.inference.people.model import Census, Model
from whosin_server.inference.people.summaries import Sparse, Summaries, membership, table
from whosin_server.inference.segments.parts import Parts, Records, Said, commonest, key_of, keys_of


class Totals:
    """Looks are numbered in the order of their `ids`."""

    def __init__(self, segments: Mapping[int, Parts]) -> None:
        """`segments` all have sums, and are in the order in which they were settled."""
        self.segments, listed = segments, list(segments.values())
        counts = [len(each.rows) for each in listed]
        self.firsts = dict(zip(segments, accumulate(counts, initial=0), strict=False))
        """By segment, where its parts start."""
        self.parts = _joined([each.rows for each in listed])
        self.segment_of = np.repeat(list(segments), counts)
        """For each part, as are the next two and `look_of`."""
        sums = [each.summaries for each in listed if each.summaries]
        self.summaries_of_parts = Summaries(
            np.concatenate([each.vectors for each in sums]),
            np.concatenate([each.totals for each in sums]),
        )
        self.sizes = self.summaries_of_parts.sizes
        self.ids, self.look_of = np.unique(self.parts["look"], return_inverse=True)
        self.summaries = self.summaries_of_parts.summed(membership(self.look_of))

        self.said = defaultdict[int, Said](Said)
        for first, each in zip(self.firsts.values(), listed, strict=True):
            looks = self.look_of[first : first + len(each.rows)].tolist()
            for part, said in each.said.items():
                self.said[looks[part]].add(said)
        self.said.default_factory = None
        self.is_labelled = self.marking(look for look, said in self.said.items() if said.labels)

        # A look is who its latest part says, unless that rests on labels that are gone.
        latest = np.zeros(len(self.ids), np.intp)
        np.maximum.at(latest, self.look_of, np.arange(len(self.parts)))
        verdicts = self.parts[latest]
        is_void = verdicts["rests_on_labels"] & ~self.is_labelled
        self.owners: Indices = np.where(is_void, UNKNOWN, verdicts["owner"])
        """People's keys."""
        self.sureness: Doubles = verdicts["sureness"] * ~is_void
        self._reality: Doubles | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def size_in_bytes(self) -> int:
        return (
            4 * self.summaries_of_parts.vectors.nbytes
            + 2 * self.parts.nbytes
            + 600 * len(self.said)
        )

    @cached_property
    def group_ids(self) -> list[str]:
        """For each part."""
        return [group_id for each in self.segments.values() for group_id in each.group_ids]

    def marking(self, looks: Iterable[int]) -> Bools:
        is_marked = np.zeros(len(self), np.bool_)
        is_marked[list(looks)] = True
        return is_marked

    def owners_in(self, people: Sequence[str]) -> Indices:
        """Return the owners as hypotheses of a frame. Whoever is not in it is UNKNOWN."""
        keys = keys_of(people)
        order = np.argsort(keys)
        found = order[keys[order].searchsorted(self.owners).clip(max=len(keys) - 1)]
        return np.where(keys[found] == self.owners, found, UNKNOWN)

    def census(self, looks: Indices, people: Collection[str], model: Model) -> Census:
        """Count what the library has besides some looks and people."""
        if self._reality is None:
            self._reality = model.shares(self.summaries, np.full(len(self), UNKNOWN)).reality
        reality = self._reality * ~self.marking(looks)
        seen = np.unique(self.owners[self.owners >= FIRST_PERSON])
        return Census(
            sightings=float(reality @ self.summaries.sightings),
            lone_faces=float(reality @ ((self.summaries.sizes == 1) & (self.owners == UNKNOWN))),
            people=int(np.count_nonzero(~np.isin(seen, list(map(key_of, people))))),
        )

    def shared_photos(self, looks: Indices) -> Sparse:
        """Return some looks by the photos that show more than one of them."""
        place_of = np.full(len(self), -1)
        place_of[looks] = np.arange(len(looks))
        listed = [each.presence for each in self.segments.values()]
        presence = _joined(listed)
        parts = presence["part"] + np.repeat(list(self.firsts.values()), list(map(len, listed)))
        places = place_of[self.look_of[parts]]
        presence, places = presence[places >= 0], places[places >= 0]
        _, photos = np.unique(presence["photo"], return_inverse=True)
        cells = table(places, photos, presence["weight"], (len(looks), len(photos)))
        return cells[:, np.flatnonzero(np.bincount(photos) > 1)]

    def stand_ins(self, looks: Indices) -> list[str]:
        """Return an id for each look that no face has, since ids hold no control characters."""
        return [f"\0{look_id}" for look_id in self.ids[looks].tolist()]

    def added_to(
        self, said: Statements, looks: Indices, present: Mapping[int, int] | None = None
    ) -> Statements:
        """Say of each look's stand-in what was said of its faces.

        `present` counts, by look, the labels that `said` answers for itself.
        """
        labels, pins, sides = dict(said.labels), dict(said.pins), dict(said.cannot_link)
        confirmed, present = set(said.confirmed), present or {}
        for look, stand_in in zip(looks.tolist(), self.stand_ins(looks), strict=True):
            if not (theirs := self.said.get(look)):
                continue
            known = {who: n for who, n in theirs.labels.items() if who in said.people}
            if sum(known.values()) > present.get(look, 0):
                labels[stand_in] = commonest(known)
            if theirs.vouchers:
                confirmed.add(stand_in)
            if theirs.pins:
                pins[stand_in] = commonest(theirs.pins)
            if theirs.sides:
                sides[stand_in] = frozenset(theirs.sides)
        return replace(
            said, labels=labels, pins=pins, cannot_link=sides, confirmed=frozenset(confirmed)
        )


def _joined(listed: Sequence[Records]) -> Records:
    """As `np.concatenate`, which is slow to compare the fields of each."""
    return np.frombuffer(b"".join([each.tobytes() for each in listed]), listed[0].dtype)


def totals_of(segments: Mapping[int, Parts]) -> Totals | None:
    summed = {segment_id: parts for segment_id, parts in segments.items() if parts.summaries}
    return Totals(summed) if summed else None
