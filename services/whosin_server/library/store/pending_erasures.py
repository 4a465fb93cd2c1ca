"""What is needed to finish erasing someone from photos and labels that were not yet settled.

No answer shows any of it, and it goes as soon as the library has been ranked with it once.
"""

import time
from collections.abc import Sequence
from types import SimpleNamespace

import msgspec

from whosin_server.library.db.schema import descriptors, pending_erasures, people, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import records, statements
from whosin_server.library.store.statements import Statement


class HeldFace(msgspec.Struct):
    """Its fields are named as the columns that they came from."""

    id: str
    photo_id: str
    x: float
    y: float
    width: float
    height: float
    recogniser: str
    clothes_model: str
    detection: bytes
    look: bytes
    clothes: bytes | None


class PendingErasure(msgspec.Struct):
    asked_at: float
    gender: int
    birth_date: str
    faces: list[HeldFace]
    reference_photos: dict[str, str]
    """When each was taken, by id."""
    said: list[Statement]
    """All that was said of the person, with no subject."""
    profile_key: str = ""
    """Of the grant whose revocation this is, if any."""


def hold(scope: Scope, person_id: str, erased: Sequence[Record], profile_key: str) -> None:
    if (person := scope.find(people, id=person_id)) is None or person.opted_out:
        return
    rows = {face.id: face._asdict() for face in erased}
    their_photos = scope.rows_among(photos, "id", {face.photo_id for face in erased})
    pending = PendingErasure(
        asked_at=time.time(),
        gender=person.gender,
        birth_date=person.birth_date,
        faces=[
            msgspec.convert(
                SimpleNamespace(**rows[row.face_id] | row._asdict()), HeldFace, from_attributes=True
            )
            for row in scope.rows_among(descriptors, "face_id", rows)
        ],
        reference_photos={p.id: records.taken_at_of(p) for p in their_photos if p.is_reference},
        said=[said._replace(subject="") for said in statements.about_person(scope, person_id)],
        profile_key=profile_key,
    )
    if pending.said:
        row = {"id": scope.revision, "packed": msgspec.msgpack.encode(pending)}
        scope.insert(pending_erasures, [row])


def read(scope: Scope) -> dict[int, PendingErasure]:
    """Each one's id is the revision that asked for it."""
    rows = scope.rows(pending_erasures)
    return {row.id: msgspec.msgpack.decode(row.packed, type=PendingErasure) for row in rows}


def release(scope: Scope, erasure_id: int) -> None:
    scope.delete(pending_erasures, pending_erasures.c.id == erasure_id)
    scope.has_erased = True
