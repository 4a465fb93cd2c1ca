"""The address book as a frame of hypotheses, with the faces that show each person's look."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from whosin.v1.recognition_pb2 import DatedFace, Enrolment
from whosin_server.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN, UNKNOWN_WOMAN
from whosin_server.library.album import Photo, Statements
from whosin_server.library.ranking.gallery import Gallery

MAX_REFERENCES = 48
"""For one person, spread evenly over their labels in time. The rest still count as neighbours."""
SECONDS_A_DAY = 86_400


class Book:
    def __init__(self, gallery: Gallery, statements: Statements) -> None:
        self.people = sorted(statements.people)
        self._ids = frozenset(self.people)
        self.size = FIRST_PERSON + len(self.people)
        self.hypothesis_of = {person: FIRST_PERSON + at for at, person in enumerate(self.people)}
        # A copy, since this book is cached under the original for as long as that lives.
        self._statements = replace(statements)

        labelled = defaultdict(list)
        for face_id, person in statements.labels.items():
            if face_id in gallery.row_of and person in statements.people:
                labelled[person].append(gallery.row_of[face_id])
        self._labelled = {
            person: {gallery.faces[row].id for row in rows} for person, rows in labelled.items()
        }
        chosen = {person: _spread(sorted(rows)) for person, rows in labelled.items()}
        self.references = {
            person: [gallery.faces[row].id for row in rows] for person, rows in chosen.items()
        }
        self.enrolments = [
            Enrolment(
                references=[dated_face(gallery, row) for row in chosen.get(person, ())],
                gender=statements.people[person].gender,
            )
            for person in self.people
        ]
        births = [statements.people[person].born for person in self.people]
        self.births = np.array([born.toordinal() if born else 0 for born in births], np.intp)

    def labelled(self, person: str) -> set[str]:
        return self._labelled.get(person, set())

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


def dated_face(gallery: Gallery, row: int) -> DatedFace:
    day = float(gallery.seconds[row]) / SECONDS_A_DAY
    return DatedFace(face=gallery.faces[row].look, day=day if day < np.inf else None)


def _spread(rows: list[int]) -> list[int]:
    count = min(len(rows), MAX_REFERENCES)
    return [rows[step * len(rows) // count] for step in range(count)]
