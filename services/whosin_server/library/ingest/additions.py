"""What a request to add a photo says, besides its pixels."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from whosin.errors import AlreadyExistsError, FailedPreconditionError
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED
from whosin.v1.library_photos_pb2 import AddPhotoRequest, UpdatePhotoRequest
from whosin_server.common import validation
from whosin_server.common.limits import MAX_FACES_IN_PHOTO
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.db import idempotency
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest.portraits import subject_of
from whosin_server.library.store import address_book, erasure, removed_people, statements
from whosin_server.library.store.statements import Kind, Statement

GIVEN_COLUMNS = {"title": "title", "taken_at": "given_taken_at", "position": "given_position"}


@dataclass(frozen=True)
class Addition:
    """A request, and what is slow to work out from it."""

    request: AddPhotoRequest
    given: Mapping[str, object]
    """The columns of the details that it gives."""

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.request.image).hexdigest()

    @cached_property
    def receipt(self) -> str:
        return idempotency.addition_hash(self.request, self.sha256)

    @property
    def photo_id(self) -> str:
        return self.request.photo_id or self.sha256[:32]


def check_addition(request: AddPhotoRequest) -> Addition:
    """Check all that can be checked without the database or a worker."""
    validation.at_most(request.regions, MAX_FACES_IN_PHOTO, "regions")
    validation.at_most(request.mentioned_person_ids, MAX_FACES_IN_PHOTO, "mentioned_person_ids")
    validation.at_most(request.guessed_person_ids, MAX_FACES_IN_PHOTO, "guessed_person_ids")
    for index, region in enumerate(request.regions):
        validation.box(region.box, f"regions[{index}].box")
    for field in ("mentioned_person_ids", "guessed_person_ids"):
        for person_id in getattr(request, field):
            validation.identifier(person_id, f"an id in {field}")
    given = {key: value for key, value in given_columns(request, GIVEN_COLUMNS).items() if value}
    if request.photo_id:
        validation.identifier(request.photo_id, "photo_id")
    return Addition(request, given)


def given_columns(
    request: AddPhotoRequest | UpdatePhotoRequest, fields: Collection[str]
) -> dict[str, object]:
    values = {
        "title": validation.title(request.title),
        "taken_at": validation.moment(request.taken_at, "taken_at"),
        "position": validation.position(request.position),
    }
    return {column: values[field] for field, column in GIVEN_COLUMNS.items() if field in fields}


def is_added(scope: Scope, addition: Addition, stored: Record | None) -> bool:
    """Say whether this very request was already written; raise if it cannot be.

    `stored` is the photo that has its id.
    """
    request, photo_id = addition.request, addition.photo_id
    if stored and idempotency.was_written(scope, addition.receipt):
        return True
    if not stored and (
        not request.reuse_deleted_id or idempotency.was_written(scope, addition.receipt)
    ):
        Tombstone.of(scope, "photo", photo_id).refuse()
    if stored and stored.sha256 != addition.sha256:
        raise AlreadyExistsError(
            f"photo {photo_id!r} holds another file; use UpdatePhoto to change its pixels"
        )
    named = people_in(request)
    removals = removed_people.since_queued(scope, photo_id, named)
    address_book.require(scope, named - removals.keys())
    if request.portrait_of and not stored:
        labelled = {r.person_id for r in request.regions if r.person_id and not r.by_machine}
        erased = {who for who, removal in removals.items() if removal.is_erased}
        if erased >= {request.portrait_of, *labelled}:
            raise FailedPreconditionError(
                "the person whom this reference photo shows was deleted", reason="DELETED"
            )
    return False


def people_in(request: AddPhotoRequest) -> set[str]:
    marked = (region.person_id for region in request.regions)
    unmarked = (request.portrait_of, *request.mentioned_person_ids, *request.guessed_person_ids)
    return {*marked, *unmarked} - {""}


def tags_in(
    request: AddPhotoRequest, photo_id: str, analysis: Analysis, face_ids: Sequence[str]
) -> list[Statement]:
    """Return the names that came with a photo and are not labels."""
    marked = zip(analysis.known_faces, request.regions, strict=False)
    # Two names on one face say who is in the photo, but not which of them that face is.
    disputed = [names for names in _named_in_regions(request, analysis).values() if len(names) > 1]
    mentioned = set(request.mentioned_person_ids).union(*disputed)
    return [
        *(Statement(photo_id, "", Kind.MENTION, who) for who in mentioned),
        *(Statement(photo_id, "", Kind.MACHINE_TAG, who) for who in request.guessed_person_ids),
        *(
            Statement(photo_id, face_ids[index], Kind.MACHINE_TAG, region.person_id)
            for index, region in marked
            if region.person_id and region.by_machine
        ),
    ]


def state_with_photo(
    scope: Scope, photo_id: str, labels: Mapping[str, str], tags: Sequence[Statement]
) -> None:
    """Store the names that came with a photo, except where a person has since said otherwise."""
    if not labels and not tags:
        return
    offered = [Statement(photo_id, face, Kind.PERSON, who) for face, who in labels.items()]
    offered += tags
    removals = removed_people.since_queued(scope, photo_id, (said.subject for said in offered))
    current, erased = [], set()
    for said in offered:
        merged_into, is_erased = removals.get(said.subject, (said.subject, False))
        if merged_into:
            current.append(said._replace(subject=merged_into))
        elif is_erased:
            erased.add(said.face_id)
    standing = statements.about_photos(scope, [photo_id])
    statements.amend(scope, add=statements.unopposed(current, standing))
    theirs = scope.rows_among(faces, "id", erased)
    erasure.erase_faces(scope, [face for face in theirs if face.state != FACE_STATE_LABELLED])


def labels_in(request: AddPhotoRequest, analysis: Analysis) -> dict[int, str]:
    """Map the index of each face that the request names to its person."""
    named = _named_in_regions(request, analysis)
    labels = {index: min(people) for index, people in named.items() if len(people) == 1}
    if (subject := request.portrait_of) and subject not in labels.values():
        detected = [face.detected for face in analysis.faces]
        labels.setdefault(subject_of(detected), subject)
    return labels


def _named_in_regions(request: AddPhotoRequest, analysis: Analysis) -> dict[int, set[str]]:
    named = defaultdict[int, set[str]](set)
    for index, region in zip(analysis.known_faces, request.regions, strict=False):
        if region.person_id and not region.by_machine:
            named[index].add(region.person_id)
    return named
