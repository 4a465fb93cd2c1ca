"""What every strategy hears of a face: its detector, and what users and other programs said."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set

import numpy as np

from whosin.v1.evidence_pb2 import FocalSet, Masses, MassFunction
from whosin.v1.fusion_pb2 import Inquiry, Source
from whosin_server.belief import MassFunctions
from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.evidence import (
    NOT_A_FACE,
    UNKNOWN_MAN,
    UNKNOWN_WOMAN,
    pack_weights,
    to_messages,
)
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.options import USER
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import Summaries

_FAINTEST_LOG_RATIO = 1e-3

Tables = dict[str, Doubles]
"""By source, log ratios in a table of faces by hypotheses."""


class InquiryWriter:
    """Fills in an inquiry about some rows, which are whole photos."""

    def __init__(
        self, inquiry: Inquiry, index: FaceIndex, frame: Frame, rows: Indices, without: Set[str]
    ) -> None:
        self.inquiry, self.rows = inquiry, rows
        self._index, self._frame, self._without = index, frame, without
        self.stated = list(map(frame.stated, index.ids_at(rows)))
        self.is_open = np.array([said is None for said in self.stated], np.bool_)
        inquiry.person_ids.extend(frame.people)
        for photo, face in zip(index.photos_at(rows), index.faces_at(rows), strict=True):
            # A picture of someone does not keep them out of the photo.
            photo_id = "" if frame.is_picture(face.id) else photo.id
            inquiry.faces.add(face_id=face.id, photo_id=photo_id, quality=face.look.quality)
        for name in {"uniqueness"} & without:
            inquiry.weights[name] = 0

    def add_prior(self, shares: Doubles) -> None:
        # The detector's masses are probabilities already, so the prior must not take a side.
        prior = shares.copy()
        prior[NOT_A_FACE] = 1e-13 if "detector" in self._without else 1.0
        prior[[UNKNOWN_MAN, UNKNOWN_WOMAN]] = shares[UNKNOWN] / 2
        self.inquiry.prior.CopyFrom(to_messages(MassFunctions.from_probabilities(prior[None]))[0])

    def add(self, name: str, functions: Sequence[MassFunction]) -> None:
        """Add a source with a function for each row. It is not asked about what a user has said."""
        places = np.flatnonzero(self.is_open).tolist()
        if name not in self._without:
            self.inquiry.sources.extend(gather(name, ((at, functions[at]) for at in places)))

    def add_tables(self, tables: Tables) -> None:
        for name in tables.keys() - self._without:
            add_log_ratios(self.inquiry, name, tables[name], self.is_open)

    def add_own_evidence(self, told_apart: Mapping[str, Set[int]]) -> None:
        """`told_apart` gives the people whom the faces on each of a user's sides are not."""
        faces, said = self._index.faces_at(self.rows), {}
        for place, (face, stated) in enumerate(zip(faces, self.stated, strict=True)):
            sides = self._frame.said.cannot_link.get(face.id, ())
            apart = (told_apart.get(side, ()) for side in sides)
            if stated is not None:
                members = [UNKNOWN_MAN, UNKNOWN_WOMAN] if stated == UNKNOWN else [stated]
                said[place] = MassFunction(focal_sets=[FocalSet(hypotheses=members, mass=1)])
            elif others := sorted(set(self._frame.rejected(face.id)).union(*apart)):
                said[place] = MassFunction(
                    contests=Masses(hypotheses=others, masses=[1] * len(others))
                )
        self.inquiry.sources.extend(gather(USER, said.items()))
        self.add("detector", [face.detection for face in faces])


def said_of(index: FaceIndex, frame: Frame, model: Model, rows: Indices) -> Tables:
    """Weigh mentions, machine tags, and the address book's dates of birth and genders."""
    tables = defaultdict[str, Doubles](lambda: np.zeros((len(rows), frame.size)))
    faces = zip(index.photos_at(rows), index.faces_at(rows), strict=True)
    for place, (photo, face) in enumerate(faces):
        for source, person, log_ratio in frame.claims(photo, face):
            tables[source][place, person] += log_ratio
    people = np.flatnonzero(
        np.isfinite(frame.births) | (frame.femininity * frame.is_unlabelled != 0)
    )
    if len(people):
        seen = Summaries.of(index, rows).appearance[np.arange(len(rows))[:, None]]
        for source, log_ratios in model.details(seen, frame, people).items():
            tables[source][:, people] = log_ratios
    return dict(tables)


def gather(name: str, evidence: Iterable[tuple[int, MassFunction]]) -> list[Source]:
    """Make a source of functions and their faces' places, unless it has nothing to say."""
    placed = dict(evidence)
    return [Source(name=name, faces=placed, evidence=placed.values())] if placed else []


def add_log_ratios(
    inquiry: Inquiry, name: str, table: Doubles, is_asked: Bools | bool = True
) -> None:
    """Add a source of a table in which UNKNOWN stands for unknown men and women both."""
    weights = (table - table[:, [UNKNOWN]]).astype(np.float32)
    weights[:, UNKNOWN_WOMAN] = 0
    weights *= np.abs(weights) >= _FAINTEST_LOG_RATIO
    if len(places := np.flatnonzero(weights.any(axis=1) & is_asked)):
        add = inquiry.sources.add(name=name, faces=places.tolist()).evidence.add
        for packed in pack_weights(weights[places]):
            add().weights = packed
