"""Saying who faces are, or are not, as one action that can be undone."""

import uuid
from collections.abc import Collection, Iterable, Sequence

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1 import library_faces_pb2 as pb
from whosin.v1.library_people_pb2 import Person
from whosin_server.library.db.schema import faces, people, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import address_book, group_corrections, listings, statements, undo
from whosin_server.library.store.quotas import Quotas
from whosin_server.library.store.statements import Amendment, Kind, Statement

NAMING = (pb.VERDICT_UNSPECIFIED, pb.VERDICT_PERSON, pb.VERDICT_PICTURE_OF)
_OTHER_KINDS = {
    pb.VERDICT_NOT_PERSON: Kind.NOT_PERSON,
    pb.VERDICT_IGNORE: Kind.STRANGER,
    pb.VERDICT_NOT_A_FACE: Kind.NOT_A_FACE,
}

Naming = pb.LabelFacesRequest | pb.DrawFaceRequest


def label(
    scope: Scope, quotas: Quotas, request: pb.LabelFacesRequest, spared: Collection[str]
) -> pb.Action:
    """Of the request's photo, the `spared` faces are left alone."""
    person_id = person_named(scope, quotas, request)
    targets = faces_with_ids(scope, request.face_ids)
    if request.group_id:
        targets += _open_in_group(scope, request, person_id)
    if request.photo_id:
        targets += [f for f in _open_in_photo(scope, request.photo_id) if f.id not in spared]
    rejected = faces_with_ids(scope, request.rejected_face_ids)
    excepted = {face.id for face in rejected}
    targets = [face for face in targets if face.id not in excepted]
    statements.refuse_stale([*targets, *rejected], request)
    if request.new_person_name and not targets:
        raise FailedPreconditionError("none of these faces is left to name", reason="STALE")

    add, remove = _statements_for(scope, targets, request.verdict, person_id)
    if person_id:
        add += statements.saying(rejected, Kind.NOT_PERSON, person_id)
    elif rejected and targets:
        add += group_corrections.splitting(rejected, targets)
    erases = request.verdict in NAMING and confirm_erasing(scope, request, person_id, targets)
    amendment = statements.amend(scope, add=add, remove=remove)
    return record(scope, "label", request, amendment, person_id, has_erased=erases)


def person_named(scope: Scope, quotas: Quotas, request: Naming) -> str:
    """Return the id of the person whom a request names, if any, having added one who is new."""
    if not request.new_person_name:
        address_book.require(scope, {request.person_id} - {""})
        return request.person_id
    if request.person_id:
        raise InvalidArgumentError("give a person_id or a new_person_name, not both")
    details = address_book.checked_details(Person(name=request.new_person_name))
    quotas.admit_person(scope)
    address_book.put(scope, person_id := uuid.uuid4().hex, details)
    return person_id


def confirm_erasing(scope: Scope, request: Naming, person_id: str, named: Iterable[Record]) -> bool:
    """Say whether naming some faces erases them, and raise if the request does not allow that."""
    person = scope.find(people, id=person_id)
    erases = bool(person and person.opted_out) and not all(face.erased for face in named)
    if erases and not request.allow_erasing:
        raise FailedPreconditionError(
            "this person has opted out, so naming a face as theirs erases its crop and descriptors "
            "for good; allow erasing to go on",
            reason="WOULD_ERASE",
        )
    return erases


def record(
    scope: Scope,
    kind: str,
    request: Naming,
    amendment: Amendment,
    person_id: str,
    *,
    has_erased: bool,
    drawn: undo.Drawn = undo.NOTHING_DRAWN,
) -> pb.Action:
    """Put what a request did on the undo stack, unless it cannot be taken back."""
    if has_erased:
        undo.forget_actions_on(scope, amendment.face_ids)
        undo.note_erasure(scope)
        return pb.Action(kind=kind, face_count=len(amendment.face_ids))
    new_person_id = person_id if request.new_person_name else ""
    return undo.record(scope, kind, amendment, drawn=drawn, new_person_id=new_person_id)


def faces_with_ids(scope: Scope, face_ids: Iterable[str]) -> list[Record]:
    wanted = set(face_ids)
    rows = scope.rows_among(faces, "id", wanted)
    if missing := wanted - {face.id for face in rows}:
        raise scope.not_found("face", min(missing))
    return rows


def _statements_for(
    scope: Scope, targets: Sequence[Record], verdict: pb.Verdict.ValueType, person_id: str
) -> tuple[list[Statement], list[Statement]]:
    """Return what a verdict adds, and what it removes besides whatever that overrules."""
    earlier = statements.about_faces(scope, [face.id for face in targets])
    if verdict == pb.VERDICT_CLEAR:
        return [], earlier
    if verdict not in NAMING:
        return statements.saying(targets, _OTHER_KINDS[verdict], person_id), []
    label = listings.Listing(pb.FACE_STATE_LABELLED, person_id, 1.0)
    again = [face for face in targets if listings.Listing.of(face) == label]
    said = statements.saying(targets, Kind.PERSON, person_id)
    said += statements.saying(again, Kind.CONFIRMED, person_id)
    if verdict == pb.VERDICT_PICTURE_OF:
        said += statements.saying(targets, Kind.PICTURE, person_id)
    return said, [each for each in earlier if each.kind == Kind.PICTURE]


def _open_in_group(scope: Scope, request: pb.LabelFacesRequest, person_id: str) -> list[Record]:
    members = group_corrections.members_of(scope, {request.group_id})
    statements.refuse_stale(members, request)
    open_faces = _open(members)
    earlier = statements.about_faces(scope, [face.id for face in open_faces])
    rejected = {s.face_id for s in earlier if (s.kind, s.subject) == (Kind.NOT_PERSON, person_id)}
    # A few rejected faces are the odd ones out. If most are, the user has changed their mind.
    if request.verdict in NAMING and 2 * len(rejected) <= len(open_faces):
        return [face for face in open_faces if face.id not in rejected]
    return open_faces


def _open_in_photo(scope: Scope, photo_id: str) -> list[Record]:
    scope.get(photos, "photo", photo_id)
    return _open(scope.rows(faces, faces.c.photo_id == photo_id))


def _open(rows: Iterable[Record]) -> list[Record]:
    return [face for face in rows if face.state not in listings.STATED and not face.erased]
