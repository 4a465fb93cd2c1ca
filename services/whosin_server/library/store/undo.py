"""The stack of actions that can be taken back."""

from collections.abc import Sequence

from whosin.errors import FailedPreconditionError
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, Action
from whosin_server.library.db.schema import action_statements, actions, faces, people
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import address_book, erasure, removed_people, statements
from whosin_server.library.store.statements import Amendment, Statement

UNDO_DEPTH = 100


def record(
    scope: Scope,
    kind: str,
    amendment: Amendment,
    *,
    people_before: Sequence[Record] = (),
    drawn_face_id: str = "",
) -> Action:
    action = Action(id=scope.revision, kind=kind, face_count=len(amendment.face_ids))
    row = {
        "id": action.id,
        "kind": kind,
        "face_count": action.face_count,
        "people_before": {person.id: address_book.details_of(person) for person in people_before},
        "drawn_face_id": drawn_face_id,
    }
    scope.insert(actions, [row])
    scope.insert(
        action_statements,
        [
            {**said._asdict(), "action_id": action.id, "added": said in amendment.added}
            for said in amendment.added | amendment.removed
        ],
    )
    newest = scope.query(actions, actions.c.id).order_by(actions.c.id.desc()).limit(UNDO_DEPTH)
    scope.delete(actions, actions.c.id.not_in(newest.correlate(None)))
    return action


def take_back(scope: Scope, expected_id: int) -> Action:
    latest = scope.run(scope.query(actions).order_by(actions.c.id.desc()).limit(1))
    if not latest:
        raise FailedPreconditionError("there is nothing to undo", reason="NOTHING_TO_UNDO")
    action = latest[0]
    if expected_id not in (0, action.id):
        raise FailedPreconditionError(
            f"action {expected_id} is not the latest, which is {action.id}", reason="NOT_LATEST"
        )
    _restore_people(scope, action)
    rows = scope.rows(action_statements, action_statements.c.action_id == action.id)
    added = [Statement.from_row(row) for row in rows if row.added]
    removed = [Statement.from_row(row) for row in rows if not row.added]
    # A label that came with a photo since is on no stack, so nothing could bring it back.
    standing = set(statements.about_photos(scope, {row.photo_id for row in rows})).difference(added)
    statements.amend(scope, add=statements.unopposed(removed, standing), remove=added)
    is_drawn = (faces.c.id == action.drawn_face_id, faces.c.state != FACE_STATE_LABELLED)
    erasure.delete_faces(scope, scope.rows(faces, *is_drawn))
    scope.delete(actions, actions.c.id == action.id)
    return Action(id=action.id, kind=action.kind, face_count=action.face_count)


def forget_all(scope: Scope) -> None:
    scope.delete(actions)


def _restore_people(scope: Scope, action: Record) -> None:
    # Undo must never cancel an opt-out, and a merge's two people share one.
    present = scope.rows_among(people, "id", action.people_before)
    opted_out = any(person.opted_out for person in present)
    for merged_id in action.people_before.keys() - {person.id for person in present}:
        removed_people.forget(scope, merged_id)
    for person_id, details in action.people_before.items():
        address_book.reclaim(scope, person_id)
        address_book.put(scope, person_id, {**details, "opted_out": opted_out})
