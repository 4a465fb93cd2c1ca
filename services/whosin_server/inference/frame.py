"""The address book as a frame of hypotheses, and what was said of faces in its terms."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from datetime import datetime, time
from functools import cached_property
from typing import TypeVar

import numpy as np

from whosin.v1.evidence_pb2 import GENDER_FEMALE, GENDER_MALE
from whosin_server.common.arrays import Doubles
from whosin_server.common.clocks import wall_seconds
from whosin_server.common.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN
from whosin_server.inference.album import Face, Photo, Statements
from whosin_server.inference.captions import NameFinder, Naming, odds_for

UNKNOWN = UNKNOWN_MAN
"""Stands for all who are not in the address book, until evidence is written out."""

_MACHINE_IS_RIGHT = 0.9
"""For a tag that gives no probability of its own."""
_SUREST_TAG = 0.99
_MENTION_ODDS = 20.0
"""That someone said to be in a photo is one of its faces, rather than turned away or hidden."""
_FEMININITY = {GENDER_FEMALE: 1.0, GENDER_MALE: -1.0}

_Times = TypeVar("_Times", float, Doubles)


class Frame:
    """Arrays have an entry for each hypothesis."""

    def __init__(self, said: Statements, copies: Mapping[str, str] | None = None) -> None:
        """`copies` are the faces found to be further shots of `said.pictures`."""
        self.said, self.copies = said, copies or {}
        self.people = sorted(said.people)
        self.size = FIRST_PERSON + len(self.people)
        self.hypothesis_of = {person: FIRST_PERSON + at for at, person in enumerate(self.people)}
        self.is_unlabelled = np.arange(self.size) >= FIRST_PERSON
        self.is_unlabelled[self._known(set(said.labels.values()))] = False
        self.births = np.full(self.size, np.nan)
        """In years since 1970."""
        self.femininity = np.zeros(self.size)
        for person, hypothesis in self.hypothesis_of.items():
            if born := said.people[person].born:
                self.births[hypothesis] = years_of(wall_seconds(datetime.combine(born, time())))
            self.femininity[hypothesis] = _FEMININITY.get(said.people[person].gender, 0.0)
        self._namings: dict[str, list[Naming]] = {}
        self._pinned_as = _commonest_labels(said.pins, said.labels)
        self._labelled_on = defaultdict[str, set[str]](set)
        for face_id in said.cannot_link.keys() & said.labels.keys():
            for side in said.cannot_link[face_id]:
                self._labelled_on[side].add(said.labels[face_id])

    def stated(self, face_id: str) -> int | None:
        """Return the hypothesis that a user has confined a face to, if they have."""
        if hypothesis := self.hypothesis_of.get(self.said.labels.get(face_id, "")):
            return hypothesis
        if face_id in self.said.non_faces:
            return NOT_A_FACE
        return UNKNOWN if face_id in self.said.strangers else None

    def rejected(self, face_id: str) -> list[int]:
        """Return who a face is not: by a user's word, or as it was split from a labelled one."""
        sides = map(opposite, self.said.cannot_link.get(face_id, ()))
        apart = (self._labelled_on.get(side, ()) for side in sides)
        return self._known(set(self.said.rejections.get(face_id, ())).union(*apart))

    def bound_to(self, face_id: str) -> int:
        """Return the person whom a face is labelled as or was merged with, or else UNKNOWN."""
        if (stated := self.stated(face_id)) is not None:
            return max(stated, UNKNOWN)
        person = self._pinned_as.get(self.said.pins.get(face_id, ""), "")
        hypothesis = self.hypothesis_of.get(person, UNKNOWN)
        return UNKNOWN if person and hypothesis in self.rejected(face_id) else hypothesis

    def is_picture(self, face_id: str) -> bool:
        return face_id in self.said.pictures or face_id in self.copies

    @cached_property
    def spoken_of(self) -> Set[str]:
        """The faces that a user or a machine has said something of."""
        said = self.said
        kinds = said.labels, said.rejections, said.strangers, said.non_faces, said.machine_tags
        return set[str]().union(*kinds)

    def mentioned(self, photo_id: str) -> list[int]:
        return self._known(self.said.mentions.get(photo_id, ()))

    def claims(self, photo: Photo, face: Face) -> list[tuple[str, int, float]]:
        """List the sources that name a face without being sure: each with a person and a log ratio.

        A name with no box is claimed for every face of its photo, and uniqueness picks one.
        """
        said, found = self.said, []
        if not (said.mentions or said.machine_tags or said.pins or photo.caption or photo.comments):
            return []
        unboxed = [("mentions", person, _MENTION_ODDS) for person in self.mentioned(photo.id)]
        unboxed += self._tags(photo.id) + self._in_captions(photo, face)
        if unboxed:
            taken = {self.stated(other.id) for other in photo.faces}
            found = [
                (source, person, odds / len(photo.faces))
                for source, person, odds in unboxed
                if person not in taken
            ]
        found += self._tags(face.id)
        if face.id in said.pins and (person := self.bound_to(face.id)) != UNKNOWN:
            found.append(("merge", person, _SUREST_TAG / (1 - _SUREST_TAG)))
        # The odds are those after the claim; before it, they were about one in the frame's size.
        return [
            (source, person, math.log(max(odds * self.size, 1))) for source, person, odds in found
        ]

    def _in_captions(self, photo: Photo, face: Face) -> list[tuple[str, int, float]]:
        if not (photo.caption or photo.comments):
            return []
        if photo.id not in self._namings:
            self._namings[photo.id] = self._name_finder.find(photo.caption, photo.comments)
        odds = odds_for(face, photo, self._namings[photo.id])
        return [("caption", self.hypothesis_of[person], odds[person]) for person in sorted(odds)]

    @cached_property
    def _name_finder(self) -> NameFinder:
        return NameFinder({person.id: person.names for person in self.said.people.values()})

    def _tags(self, about: str) -> list[tuple[str, int, float]]:
        return [
            ("machine tag", self.hypothesis_of[person], probability / (1 - probability))
            for person, given in self.said.machine_tags.get(about, {}).items()
            if person in self.hypothesis_of
            for probability in [min(given or _MACHINE_IS_RIGHT, _SUREST_TAG)]
        ]

    def _known(self, people: Iterable[str]) -> list[int]:
        return sorted(self.hypothesis_of[person] for person in people if person in self.said.people)


def years_of(seconds: _Times) -> _Times:
    return seconds / (365.2425 * 86_400)


def opposite(side: str) -> str:
    """Whatever a user put on side "+x" is not whatever they put on side "-x"."""
    return ("-" if side.startswith("+") else "+") + side[1:]


def _commonest_labels(pins: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    counts = Counter((pins[face], labels[face]) for face in sorted(pins.keys() & labels.keys()))
    return {pin: person for (pin, person), _ in reversed(counts.most_common())}
