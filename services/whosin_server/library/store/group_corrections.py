"""Merging, splitting and telling apart, written as statements so that they last."""

import uuid
from collections.abc import Iterable, Sequence

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1 import library_groups_pb2 as pb
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, Action
from whosin_server.library.db.schema import faces
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import address_book, listings, statements, undo, visibility
from whosin_server.library.store.statements import Kind, Statement


def merge(scope: Scope, request: pb.MergeGroupsRequest) -> Action:
    into_id = request.into_group_id
    members = members_of(scope, {*request.group_ids, into_id})
    statements.refuse_stale(members, request)
    people = sorted({face.person_id for face in members if face.state == FACE_STATE_LABELLED})
    if len(people) > 1:
        raise FailedPreconditionError(
            f"these groups hold faces labelled {people[0]!r} and {people[1]!r}; if those are one "
            "person, call MergePeople",
            reason="DIFFERENT_PEOPLE",
        )
    # The latest word counts, so whatever told these faces apart is taken back.
    said = statements.about_faces(scope, [face.id for face in members])
    sides = {each.subject for each in said if each.kind == Kind.APART}
    outdated = [
        each
        for each in said
        if (each.kind == Kind.APART and _opposite(each.subject) in sides)
        or (each.kind == Kind.NOT_PERSON and each.subject in people)
    ]
    amendment = statements.amend(
        scope, add=statements.saying(members, Kind.GROUP, into_id), remove=outdated
    )
    return undo.record(scope, "merge_groups", amendment)


def split(scope: Scope, request: pb.SplitGroupRequest) -> Action:
    group_id, face_ids = request.group_id, request.face_ids
    members = {face.id: face for face in members_of(scope, {group_id})}
    if absent := set(face_ids) - members.keys():
        raise FailedPreconditionError(
            f"face {min(absent)!r} is not in group {group_id!r}", reason="NOT_IN_GROUP"
        )
    leaving = [members.pop(face_id) for face_id in set(face_ids)]
    statements.refuse_stale(leaving, request)
    if labelled := [face.id for face in leaving if face.state == FACE_STATE_LABELLED]:
        raise FailedPreconditionError(
            f"face {min(labelled)!r} is labelled, so it stays with its person; change its label",
            reason="LABELLED",
        )
    if not members:
        raise InvalidArgumentError(
            "face_ids holds the whole group; leave at least one face in it", reason="WHOLE_GROUP"
        )
    said = splitting(leaving, members.values())
    return undo.record(scope, "split_group", statements.amend(scope, add=said))


def splitting(leaving: Sequence[Record], staying: Iterable[Record]) -> list[Statement]:
    """Say that some faces are not the person of some others. Those with no label form a group."""
    unlabelled = [face for face in leaving if face.state != FACE_STATE_LABELLED]
    return [*statements.saying(unlabelled, Kind.GROUP, _new_id()), *_keep_apart(leaving, staying)]


def dismiss(scope: Scope, request: pb.DismissMergeSuggestionRequest) -> Action:
    one, other = sorted((request.source, request.into), key=lambda side: side.person_id)
    address_book.require(scope, {one.person_id, other.person_id} - {""})
    group_ids = {one.group_id, other.group_id} - {""}
    statements.refuse_stale(members_of(scope, group_ids), request)
    if one.group_id and other.person_id:
        said = statements.saying(_faces_of(scope, one), Kind.NOT_PERSON, other.person_id)
    else:
        said = _keep_apart(_faces_of(scope, one), _faces_of(scope, other))
    return undo.record(scope, "dismiss_merge", statements.amend(scope, add=said))


def _faces_of(scope: Scope, side: pb.MergeSide) -> Sequence[Record]:
    if side.group_id:
        return [face for face in members_of(scope, {side.group_id}) if face.state in listings.OPEN]
    theirs = visibility.listed(scope, faces, references=True).select()
    labelled = scope.run(theirs.filter_by(person_id=side.person_id, state=FACE_STATE_LABELLED))
    return [face for face in labelled if not face.erased]


def members_of(scope: Scope, group_ids: set[str]) -> Sequence[Record]:
    """Return the faces of some groups, but none that the caller was never shown in them."""
    listed = visibility.listed(scope, faces, references=True)
    members = scope.run(listed.select().where(listed.c.group_id.in_(group_ids)))
    if missing := group_ids - {face.group_id for face in members}:
        raise scope.not_found("group", min(missing))
    return members


def _keep_apart(some: Iterable[Record], others: Iterable[Record]) -> list[Statement]:
    side = f"+{_new_id()}"
    return [
        *statements.saying(some, Kind.APART, side),
        *statements.saying(others, Kind.APART, _opposite(side)),
    ]


def _opposite(side: str) -> str:
    return ("-" if side.startswith("+") else "+") + side[1:]


def _new_id() -> str:
    return uuid.uuid4().hex[:16]
