"""Deleting a person or opting them out, with the database alone, so that no outage can stop it."""

import time
from collections.abc import Collection, Mapping, Sequence

from whosin.errors import FailedPreconditionError
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, FACE_STATE_SUGGESTED
from whosin.v1.library_people_pb2 import ErasureReceipt
from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import (
    address_book,
    erasure,
    grants,
    labels,
    pending_erasures,
    statements,
    undo,
)
from whosin_server.library.store.removed_people import Removal
from whosin_server.library.store.statements import Kind

SURE = 0.9
"""A face suggested with less may well be someone else's, so only the caller may have it erased."""


def plan(scope: Scope, person_id: str, also_face_ids: Collection[str]) -> ErasureReceipt:
    """Return what erasing a person would remove, by the suggestions as last settled.

    Someone who was never named has an empty id, and only the faces that the caller gives.
    """
    also = labels.faces_with_ids(scope, also_face_ids)
    for face in also:
        if face.state == FACE_STATE_LABELLED and face.person_id != person_id:
            raise FailedPreconditionError(
                f"face {face.id!r} is labelled as someone else; change its label first",
                reason="LABELLED",
            )
    theirs = scope.rows(faces, faces.c.person_id == person_id) if person_id else []
    sure, doubtful = sure_and_doubtful({f.id: f.probability for f in theirs if not f.erased})
    return ErasureReceipt(
        face_ids=sorted({*sure, *(face.id for face in also if not face.erased)}),
        doubtful_face_ids=[face_id for face_id in doubtful if face_id not in also_face_ids],
        photo_ids=[p.id for p, named in _reference_photos(scope, theirs) if named == {person_id}],
    )


def has_excluded_photos(scope: Scope) -> bool:
    """Their faces have no suggestions, so only ranking them for the purpose finds someone there."""
    return scope.find(photos, visibility=VISIBILITY_EXCLUDED) is not None


def sure_and_doubtful(probabilities: Mapping[str, float]) -> tuple[list[str], list[str]]:
    """Divide face ids in two, each part with the likeliest first."""
    ranked = sorted(probabilities, key=lambda face_id: (-probabilities[face_id], face_id))
    count = sum(probability >= SURE for probability in probabilities.values())
    return ranked[:count], ranked[count:]


def erase_likeness(
    scope: Scope, person_id: str, also_face_ids: Collection[str], *, profile_key: str = ""
) -> ErasureReceipt:
    """Erase a person's faces and reference photos. This must be its transaction's first change."""
    receipt = plan(scope, person_id, also_face_ids)
    settled = scope.library.settled_revision
    going = scope.rows_among(faces, "id", receipt.face_ids)
    if scope.count(photos, photos.c.said_revision > settled):
        # A label has changed since, so the suggestions that rested on it may be someone else's.
        going = [f for f in going if f.state != FACE_STATE_SUGGESTED or f.id in also_face_ids]
        receipt.face_ids[:] = sorted(face.id for face in going)
    if settled < scope.revision - 1 or has_excluded_photos(scope):
        pending_erasures.hold(scope, person_id, going, profile_key)
    discarded = scope.rows(faces, faces.c.person_id == person_id, faces.c.discarded)
    discarded = [*discarded, *(f for f in scope.rows_among(faces, "id", also_face_ids) if f.erased)]
    erasure.erase_faces(scope, [*going, *discarded])
    erasure.withdraw_suggestions(scope, person_id)
    for photo_id in receipt.photo_ids:
        erasure.delete_photo(scope, photo_id)
    undo.forget_replaced_labels(scope, person_id)
    undo.note_erasure(scope)
    return receipt


def delete(scope: Scope, person_id: str, *, is_erased: bool) -> None:
    """Remove a person's details, and all that is said of them."""
    for grant in grants.of_person(scope, person_id):
        grants.end(scope, grant)
    # A reference photo's title is often the path of a file in a folder with their name.
    theirs = scope.rows(faces, faces.c.person_id == person_id)
    scope.update_each(photos, {p.id: {"title": ""} for p, _ in _reference_photos(scope, theirs)})
    statements.amend(scope, remove=statements.about_person(scope, person_id))
    address_book.remove(scope, person_id, Removal(is_erased=is_erased))
    undo.forget(scope)  # it holds their names, and those of anyone merged into them
    erasure.note(scope)


def revoke(scope: Scope, grant: Record) -> None:
    """Delete the person whom a profile was granted as, and leave the receipt with the grant."""
    receipt, key = ErasureReceipt(), grant.profile_key
    grants.update(scope, key, revoked_at=time.time(), details={}, portrait_ids=[])
    if person := grants.person_of(scope, grant.person_id):
        receipt = erase_likeness(scope, person.id, (), profile_key=key)
        delete(scope, person.id, is_erased=True)
        grants.update(scope, key, person_id=person.id)
    receipt.photo_ids.extend(grants.delete_photos(scope, grant.portrait_ids))
    grants.update(scope, key, receipt=receipt.SerializeToString())


def _reference_photos(scope: Scope, among: Sequence[Record]) -> list[tuple[Record, set[str]]]:
    """Return the reference photos of some labelled faces, each with everyone labelled in it."""
    photo_ids = {face.photo_id for face in among if face.state == FACE_STATE_LABELLED}
    return [
        (photo, {s.subject for s in said if s.kind == Kind.PERSON})
        for photo in scope.rows_among(photos, "id", photo_ids)
        if photo.is_reference
        for said in [statements.about_photos(scope, [photo.id])]
    ]
