"""How a face is listed: by what was said of it, or else by its first candidate.

Change a stored listing only through this module, which keeps the face's tag and the feed in step.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

from whosin.v1 import library_faces_pb2 as pb
from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED
from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, Ranking
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import change_feed

STATED = (pb.FACE_STATE_LABELLED, pb.FACE_STATE_IGNORED, pb.FACE_STATE_NOT_A_FACE)
OPEN = (pb.FACE_STATE_UNNAMED, pb.FACE_STATE_SUGGESTED)
NAMED = (pb.FACE_STATE_LABELLED, pb.FACE_STATE_SUGGESTED)

IS_COUNTED = ~faces.c.erased | faces.c.state.in_(STATED)
"""An erased face of which nothing is said is only a box, and is not left to name."""

TAG_MARGIN = 0.05
"""A tag stays until its probability is this far below the threshold, so that it does not flap."""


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


def save(
    scope: Scope,
    rows: Sequence[Record],
    updates: Mapping[str, Mapping[str, Any]],
    *,
    announce_all: bool = False,
) -> None:
    """Write some columns of these faces, by id. Announce those of which more than the probability
    changes. Each update has the same columns, a `Listing`'s among them."""
    threshold, tagged, moved = scope.library.auto_tag_threshold, {}, []
    # A photo may be excluded while its faces are being ranked.
    suggests = any(update["state"] == pb.FACE_STATE_SUGGESTED for update in updates.values())
    excluded = {*scope.ids(photos, photos.c.visibility == VISIBILITY_EXCLUDED)} if suggests else ()
    for face in rows:
        if update := updates.get(face.id):
            listing = Listing(*(update[column] for column in Listing._fields))
            if face.photo_id in excluded:
                listing = listing.updated_by(Listing())
            tag = _tag(listing, face.tagged_person_id, threshold, TAG_MARGIN)
            tagged[face.id] = new = {**update, **listing._asdict(), "tagged_person_id": tag}
            if announce_all or any(getattr(face, c) != new[c] for c in new if c != "probability"):
                moved.append(face)
    scope.update_each(faces, tagged)
    change_feed.announce_moved(scope, moved)


def withdraw_suggestions(scope: Scope, rows: Sequence[Record]) -> None:
    save(scope, rows, {face.id: UNNAMED for face in rows if face.state not in STATED})


def retag(scope: Scope, *, margin: float) -> None:
    """Hold all of a library's faces against its threshold."""
    threshold, crossed, updates = scope.library.auto_tag_threshold, [], {}
    columns = faces.c["id", "photo_id", "tagged_person_id", *Listing._fields]
    for face in scope.run(scope.query(faces, *columns)):
        tag = _tag(Listing.of(face), face.tagged_person_id, threshold, margin)
        if tag != face.tagged_person_id:
            updates[face.id] = {"tagged_person_id": tag}
            crossed.append(face)
    scope.update_each(faces, updates)
    change_feed.announce_moved(scope, crossed)


def _tag(listing: Listing, tag_before: str, threshold: float, margin: float) -> str:
    """A label has a probability of 1, so it is over any threshold."""
    least = round(threshold - margin, 9) if listing.person_id == tag_before else threshold
    return listing.person_id if listing.probability >= least else ""
