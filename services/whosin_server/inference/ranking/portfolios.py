"""The faces that show each person's look."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from whosin.v1.recognition_pb2 import DatedFace, Enrolment, PooledLooks, PoolFacesRequest
from whosin_server.common.workers import Recognition
from whosin_server.inference.album import Face, Photo
from whosin_server.inference.ranking.gallery import order_of

MAX_REFERENCES = 48
"""For one person, spread evenly over their labels in time. The rest still count as neighbours."""
SECONDS_A_DAY = 86_400


class _Shot(NamedTuple):
    """Sorts as the gallery's rows do."""

    seconds: float
    tie_break: tuple[object, ...]
    face: Face


class Portfolio:
    """One person's labelled faces. It outlives every change that leaves those alone."""

    def __init__(self, shots: Iterable[_Shot] = ()) -> None:
        self.shots = sorted(shots)
        self.labelled = {shot.face.id for shot in self.shots}
        count = min(len(self.shots), MAX_REFERENCES)
        self.chosen = [self.shots[step * len(self.shots) // count] for step in range(count)]
        self.references = [shot.face.id for shot in self.chosen]
        self.pooled: PooledLooks | None = None


def revise_portfolios(
    before: Mapping[str, Portfolio],
    withdrawn: Mapping[str, Collection[str]],
    photos: Iterable[Photo],
    labels: Mapping[str, str],
) -> dict[str, Portfolio]:
    """Take some face ids from their people, and add the faces of `photos` that have labels."""
    added = defaultdict[str, list[_Shot]](list)
    for photo in photos:
        for place, face in enumerate(photo.faces):
            if person := labels.get(face.id):
                seconds, *rest = order_of(photo)
                added[person].append(_Shot(seconds, (*rest, place), face))
    after = dict(before)
    for person in {*withdrawn, *added}:
        earlier, gone = before.get(person, Portfolio()).shots, withdrawn.get(person, ())
        after[person] = Portfolio([*(s for s in earlier if s.face.id not in gone), *added[person]])
    return after


def pool(recognition: Recognition, portfolios: Sequence[Portfolio]) -> None:
    """Fill in `pooled` wherever it is missing."""
    if fresh := [portfolio for portfolio in portfolios if portfolio.pooled is None]:
        people = (
            Enrolment(references=[dated_face(shot.face, shot.seconds) for shot in each.chosen])
            for each in fresh
        )
        response = recognition.pool_faces(PoolFacesRequest(people=people))
        for portfolio, pooled in zip(fresh, response.people, strict=True):
            # A copy, since a part of a message keeps all of it in memory.
            portfolio.pooled = PooledLooks(model=pooled.model, packed=pooled.packed)


def dated_face(face: Face, seconds: float) -> DatedFace:
    return DatedFace(face=face.look, day=seconds / SECONDS_A_DAY if seconds < np.inf else None)
