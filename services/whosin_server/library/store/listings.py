"""How a face is listed: by what was said of it, or else by its first candidate."""

from typing import NamedTuple, Protocol, Self

from whosin.v1 import library_faces_pb2 as pb
from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, Ranking
from whosin_server.library.db.schema import faces

STATED = (pb.FACE_STATE_LABELLED, pb.FACE_STATE_IGNORED, pb.FACE_STATE_NOT_A_FACE)
OPEN = (pb.FACE_STATE_UNNAMED, pb.FACE_STATE_SUGGESTED)
NAMED = (pb.FACE_STATE_LABELLED, pb.FACE_STATE_SUGGESTED)

IS_COUNTED = ~faces.c.erased | faces.c.state.in_(STATED)
"""An erased face of which nothing is said is only a box, and is not left to name."""


class _Listed(Protocol):
    @property
    def state(self) -> pb.FaceState.ValueType: ...
    @property
    def person_id(self) -> str: ...
    @property
    def probability(self) -> float: ...


class Listing(NamedTuple):
    """Its fields are columns of a face's row, and fields of its message."""

    state: pb.FaceState.ValueType = pb.FACE_STATE_UNNAMED
    person_id: str = ""
    probability: float = 0.0

    @classmethod
    def of(cls, face: _Listed) -> Self:
        return cls(face.state, face.person_id, face.probability)

    @classmethod
    def suggested_by(cls, ranking: Ranking) -> Self:
        best = ranking.candidates[0]
        if best.person_id:
            return cls(pb.FACE_STATE_SUGGESTED, best.person_id, best.probability)
        return cls(pb.FACE_STATE_DOUBTFUL) if best.kind == CANDIDATE_KIND_NOT_A_FACE else cls()

    def updated_by(self, suggestion: Self) -> Self:
        """A suggestion never replaces what someone said."""
        return self if self.state in STATED else suggestion


UNNAMED = Listing()._asdict()
