"""The address book as a frame of hypotheses, and what users said in its terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from whosin.v1.recognition_pb2 import MatchFacesRequest
from whosin_server.common.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN, UNKNOWN_WOMAN
from whosin_server.common.workers import Recognition
from whosin_server.inference.album import Photo, Statements
from whosin_server.inference.ranking.portfolios import Portfolio, pool, revise_portfolios


class Book:
    def __init__(self, statements: Statements, portfolios: Mapping[str, Portfolio]) -> None:
        self.people = sorted(statements.people)
        self._ids = frozenset(self.people)
        self.size = FIRST_PERSON + len(self.people)
        self.hypothesis_of = {person: FIRST_PERSON + at for at, person in enumerate(self.people)}
        # A copy, since this book is cached under the original for as long as that lives.
        self._statements = replace(statements)
        self.portfolios = {person: portfolios.get(person) or Portfolio() for person in self.people}
        births = [statements.people[person].born for person in self.people]
        self.births = np.array([born.toordinal() if born else 0 for born in births], np.intp)

    def revised(self, said: Statements, gone: Iterable[Photo], new: Iterable[Photo]) -> "Book":
        """Return the book of `said`, which differs only about some photos: `gone`, now `new`."""
        withdrawn = defaultdict[str, set[str]](set)
        for face in (face for photo in gone for face in photo.faces):
            if person := self._statements.labels.get(face.id):
                withdrawn[person].add(face.id)
        return Book(said, revise_portfolios(self.portfolios, withdrawn, new, said.labels))

    def enrol(
        self, recognition: Recognition, people: Sequence[str], request: MatchFacesRequest
    ) -> None:
        portfolios = [self.portfolios[person] for person in people]
        pool(recognition, portfolios)
        for person, portfolio in zip(people, portfolios, strict=True):
            gender = self._statements.people[person].gender
            request.people.add(pooled=portfolio.pooled, gender=gender)

    def stated(self, face_id: str) -> tuple[int, ...]:
        """Return the hypotheses that a user has confined a face to, if they have."""
        statements = self._statements
        if hypothesis := self.hypothesis_of.get(statements.labels.get(face_id, "")):
            return (hypothesis,)
        if face_id in statements.non_faces:
            return (NOT_A_FACE,)
        return (UNKNOWN_MAN, UNKNOWN_WOMAN) if face_id in statements.strangers else ()

    def rejected(self, face_id: str) -> list[int]:
        return self._known(self._statements.rejections.get(face_id))

    def mentioned(self, photo_id: str) -> list[int]:
        return self._known(self._statements.mentions.get(photo_id))

    def unborn(self, photo: Photo) -> list[int]:
        day = photo.taken_at.toordinal() if photo.taken_at else np.inf
        hypotheses: list[int] = (FIRST_PERSON + np.flatnonzero(self.births > day)).tolist()
        return hypotheses

    def _known(self, people: frozenset[str] | None) -> list[int]:
        return sorted(map(self.hypothesis_of.__getitem__, people & self._ids)) if people else []
