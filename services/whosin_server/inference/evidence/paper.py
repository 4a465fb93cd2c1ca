"""Kharbouche and Plu's strategies: faces against references, and clothes against neighbours."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.fusion_pb2 import Inquiry, SettleFacesRequest
from whosin.v1.ranking_pb2 import STRATEGY_FACE
from whosin.v1.recognition_pb2 import DatedFace, Enrolment, MatchFacesRequest, PoolFacesRequest
from whosin_server.common.arrays import Indices, to_pairs
from whosin_server.common.workers import Fusion, Recognition
from whosin_server.inference.evidence.sources import InquiryWriter
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import Frame
from whosin_server.inference.neighbours import Window

MAX_REFERENCES = 48
"""For one person: their portraits, and then their other labels spread evenly over time."""


class References:
    """Everybody's labelled faces, pooled by the recogniser."""

    def __init__(self, index: FaceIndex, frame: Frame, recognition: Recognition) -> None:
        self._index, self._recognition = index, recognition
        labelled = defaultdict[str, list[int]](list)
        for face_id in frame.said.labels.keys() & index.row_of.keys():
            labelled[frame.said.labels[face_id]].append(index.row_of[face_id])
        people = (Enrolment(references=self._chosen(labelled[person])) for person in frame.people)
        pooled = recognition.pool_faces(PoolFacesRequest(people=people)).people
        self._people = [
            Enrolment(pooled=looks, gender=frame.said.people[person].gender)
            for person, looks in zip(frame.people, pooled, strict=True)
        ]

    def add_to(self, writer: InquiryWriter) -> None:
        request = MatchFacesRequest(probes=self._dated(writer.rows), people=self._people)
        matches = self._recognition.match_faces(request).matches
        writer.add("face", [each.likeness for each in matches])
        writer.add("gender", [each.gender for each in matches])

    def _chosen(self, labelled: list[int]) -> list[DatedFace]:
        rows = np.array(sorted(labelled), np.intp)
        is_portrait = np.array([p.is_reference for p in self._index.photos_at(rows)], np.bool_)
        portraits = _spread(rows[is_portrait], MAX_REFERENCES)
        others = _spread(rows[~is_portrait], MAX_REFERENCES - len(portraits))
        return self._dated(np.append(portraits, others))

    def _dated(self, rows: Indices) -> list[DatedFace]:
        days = (self._index.seconds[rows] / 86_400).tolist()
        return [
            DatedFace(face=face.look, day=day if day < np.inf else None)
            for face, day in zip(self._index.faces_at(rows), days, strict=True)
        ]


def add_neighbours(
    writer: InquiryWriter,
    window: Window,
    index: FaceIndex,
    fusion: Fusion,
    describe: Callable[[Inquiry, Indices], object],
) -> None:
    """Link the faces to their window. Each neighbour is taken to be what its own photo suggests,
    which `describe` puts into an inquiry."""
    rows, inquiry = writer.rows, writer.inquiry
    witnesses = np.setdiff1d(window.others, rows)
    beliefs: dict[int, MassFunction] = {}
    for batch in index.batches(index.rows_between(index.photo_of[witnesses]), len(rows) + 64):
        request = SettleFacesRequest(inquiry=Inquiry(strategy=STRATEGY_FACE))
        describe(request.inquiry, batch)
        beliefs |= dict(zip(batch.tolist(), fusion.settle_faces(request).beliefs, strict=True))
    for row, photo in zip(witnesses.tolist(), index.photos_at(witnesses), strict=True):
        inquiry.witnesses.add(face_id=index.faces[row].id, photo_id=photo.id, belief=beliefs[row])
    members = np.append(rows, witnesses)
    order = np.argsort(members)
    links = inquiry.links
    links.pairs.CopyFrom(to_pairs(window.faces, order[members[order].searchsorted(window.others)]))
    for field, values in (
        (links.seconds, window.seconds),
        (links.metres, window.metres),
        (links.intersections, window.intersections),
    ):
        field.extend(np.nan_to_num(values, nan=-1).tolist())


def _spread(rows: Indices, count: int) -> Indices:
    return rows if len(rows) <= count else rows[np.arange(count) * len(rows) // max(count, 1)]
