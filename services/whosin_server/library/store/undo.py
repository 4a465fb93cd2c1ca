"""Each author's stack of actions that can be taken back. Erasing is never one of them."""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import func

from whosin.errors import FailedPreconditionError, PermissionDeniedError
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, Action, UndoRequest
from whosin_server.library.db.schema import (
    action_statements,
    actions,
    descriptors,
    faces,
    people,
    photos,
)
from whosin_server.library.db.scope import Condition, Query, Record, Scope, batches
from whosin_server.library.store import (
    address_book,
    erasure,
    removed_people,
    statements,
    visibility,
)
from whosin_server.library.store.statements import ABOUT_A_PERSON, Amendment, Kind, Statement

UNDO_DEPTH = 100

_WORDS_FOR_ACTIONS = {
    "draw_face": "drawing a face",
    "merge_groups": "merging groups of {faces}",
    "split_group": "moving faces to a new group",
    "dismiss_merge": "keeping two apart",
    "merge_people": "merging {names}",
    "update_person": "changing the details of {names}",
}
_WORDS_FOR_LABELS = {
    Kind.PICTURE: "marking {faces} as a picture of {names}",
    Kind.PERSON: "naming {faces} {names}",
    Kind.CONFIRMED: "confirming {faces} as {names}",
    Kind.NOT_PERSON: "marking {faces} as not {names}",
    Kind.STRANGER: "ignoring {faces}",
    Kind.NOT_A_FACE: "marking {faces} as not a face",
}
"""An action that added several kinds of statement is described by the first of them here."""


class Drawn(NamedTuple):
    """A face that an action drew. Its fields are columns of the action's row."""

    drawn_face_id: str = ""
    detection_before: bytes | None = None
    """What the detector had said, if it had found the face but doubted it."""


NOTHING_DRAWN = Drawn()


def record(
    scope: Scope,
    kind: str,
    amendment: Amendment,
    *,
    people_before: Sequence[Record] = (),
    drawn: Drawn = NOTHING_DRAWN,
    new_person_id: str = "",
) -> Action:
    """Put an action on its author's stack, or raise if it overrules what is not theirs to."""
    _refuse_overruling(scope, amendment)
    action = Action(id=scope.revision, kind=kind, face_count=len(amendment.face_ids))
    row = {
        "id": action.id,
        "kind": kind,
        "face_count": action.face_count,
        "people_before": {person.id: address_book.details_of(person) for person in people_before},
        **drawn._asdict(),
        "new_person_id": new_person_id,
        "author": scope.viewer.subject,
        "made_at": time.time(),
    }
    scope.insert(actions, [row])
    scope.insert(
        action_statements,
        [
            said._asdict()
            | {"action_id": action.id, "added": said in amendment.added, "author": author}
            for said, author in amendment.authors.items()
        ],
    )
    newest = _own_actions(scope).with_only_columns(actions.c.id).limit(UNDO_DEPTH)
    scope.delete(actions, _is_own(scope), actions.c.id.not_in(newest.correlate(None)))
    return action


def latest(scope: Scope, request: UndoRequest) -> Action:
    """Return the action that a request would take back, with its description."""
    found = scope.run(_own_actions(scope).limit(1))
    if not found:
        raise FailedPreconditionError("there is nothing to undo", reason="NOTHING_TO_UNDO")
    row, amendment = found[0], _amendment_of(scope, found[0].id)
    _refuse_unseen(scope, amendment)
    words = _describe(scope, row, amendment)
    if request.action_id not in (0, row.id):
        raise FailedPreconditionError(
            f"action {request.action_id} is not the latest, which is {row.id}: {words}",
            reason="NOT_LATEST",
        )
    if row.is_before_erasure and not (request.action_id or request.dry_run):
        raise FailedPreconditionError(
            f"the last change erased something, which cannot be undone; to undo {words}, "
            f"which came before it, ask for action {row.id}",
            reason="ERASED_SINCE",
        )
    if _is_overtaken(scope, row):
        raise FailedPreconditionError(
            f"{words} cannot be undone, since someone else has changed the same faces since",
            reason="STALE",
        )
    return Action(
        id=row.id,
        kind=row.kind,
        face_count=len(amendment.face_ids),
        description=words,
    )


def take_back(scope: Scope, action_id: int) -> None:
    (action,) = scope.rows(actions, actions.c.id == action_id)
    _restore_people(scope, action)
    done = _amendment_of(scope, action_id)
    # A label that came with a photo since is on no stack, so nothing could bring it back.
    standing = statements.authors_in(scope, {said.photo_id for said in done.authors})
    own = {said for said in done.added if standing.get(said) == done.authors[said]}
    # Another author may have merged a person away since.
    present = {p.id for p in scope.rows_among(people, "id", {s.subject for s in done.removed})}
    earlier = [s for s in done.removed if s.subject in present or s.kind not in ABOUT_A_PERSON]
    restored = statements.unopposed(earlier, standing.keys() - own)
    statements.amend(scope, add=restored, remove=own, authors=done.authors)
    _undraw(scope, action)
    newcomer = scope.find(people, id=action.new_person_id)
    if newcomer and not statements.about_person(scope, newcomer.id):
        address_book.remove(scope, newcomer.id, removed_people.Removal())
    scope.delete(actions, actions.c.id == action_id)


def _undraw(scope: Scope, action: Record) -> None:
    is_drawn = (faces.c.id == action.drawn_face_id, faces.c.state != FACE_STATE_LABELLED)
    drawn = scope.rows(faces, *is_drawn)
    if action.detection_before is None:
        erasure.delete_faces(scope, drawn)
        return
    for face in drawn:
        scope.update(faces, faces.c.id == face.id, drawn=False)
        scope.update(
            descriptors, descriptors.c.face_id == face.id, detection=action.detection_before
        )
        scope.update(photos, photos.c.id == face.photo_id, revision=scope.revision)


def note_erasure(scope: Scope) -> None:
    """Whoever asks to undo now may mean the erasure, so earlier actions must be asked for by id."""
    scope.update(actions, _is_own(scope), is_before_erasure=True)


def forget(scope: Scope, *where: Condition) -> None:
    scope.delete(actions, *where)


def forget_actions_on(scope: Scope, face_ids: Collection[str]) -> None:
    for batch in batches(face_ids):
        _forget_back_from(scope, action_statements.c.face_id.in_(batch))


def forget_replaced_labels(scope: Scope, person_id: str) -> None:
    """Once someone has opted out, bringing back a label of theirs would erase that face."""
    said = action_statements.c
    _forget_back_from(scope, (said.kind == Kind.PERSON) & (said.subject == person_id) & ~said.added)


def _forget_back_from(scope: Scope, is_affected: Condition) -> None:
    """An action is undone whole, and only after all later ones, so all earlier ones go with it."""
    newest = scope.query(action_statements, func.max(action_statements.c.action_id))
    forget(scope, actions.c.id <= (scope.connection.scalar(newest.where(is_affected)) or 0))


def _is_own(scope: Scope) -> Condition:
    return actions.c.author == scope.viewer.subject


def _own_actions(scope: Scope) -> Query:
    return scope.query(actions).where(_is_own(scope)).order_by(actions.c.id.desc())


def _refuse_overruling(scope: Scope, amendment: Amendment) -> None:
    """A token with a subject may take away only its own word, or what is said of its own photos."""
    subject = scope.viewer.subject
    photo_ids = {
        said.photo_id
        for said in amendment.removed
        if subject and amendment.authors[said] != subject and said.kind != Kind.MACHINE_TAG
    }
    if any(photo.owner != subject for photo in scope.rows_among(photos, "id", photo_ids)):
        raise PermissionDeniedError(
            "someone else has said otherwise, which only they or the photo's owner can change",
            reason="NOT_YOURS",
        )


def _refuse_unseen(scope: Scope, amendment: Amendment) -> None:
    photo_ids = {said.photo_id for said in amendment.authors if scope.viewer.is_limited}
    if photo_ids - visibility.seen_ids(scope, "photo", photo_ids):
        raise PermissionDeniedError(
            "your latest action is about photos that this token cannot see", reason="OUT_OF_SCOPE"
        )


def _is_overtaken(scope: Scope, action: Record) -> bool:
    """Say whether a later action, which must be another author's, is about the same faces."""
    said = action_statements.c
    about = scope.query(action_statements, said.face_id).where(said.face_id != "")
    later = about.where(said.action_id > action.id)
    return bool(scope.connection.scalar(about.where(said.action_id == action.id).intersect(later)))


def _amendment_of(scope: Scope, action_id: int) -> Amendment:
    rows = scope.rows(action_statements, action_statements.c.action_id == action_id)
    return Amendment(
        added={Statement.from_row(row) for row in rows if row.added},
        removed={Statement.from_row(row) for row in rows if not row.added},
        authors={Statement.from_row(row): row.author for row in rows},
    )


def _describe(scope: Scope, action: Record, amendment: Amendment) -> str:
    names = sorted(details["name"] for details in action.people_before.values())
    count = len(amendment.face_ids)
    words = "resetting {faces}" if amendment.removed else "a label that changed nothing"
    for kind, label_words in _WORDS_FOR_LABELS.items() if action.kind == "label" else ():
        if said := [each for each in amendment.added if each.kind == kind]:
            names = [person.name for person in scope.rows_among(people, "id", [said[0].subject])]
            count, words = len(said), label_words
            break
    return _WORDS_FOR_ACTIONS.get(action.kind, words).format(
        faces=f"{count:,} face{'s' * (count != 1)}", names=" and ".join(names)
    )


def _restore_people(scope: Scope, action: Record) -> None:
    # Undo must never cancel an opt-out, and a merge's two people share one.
    present = scope.rows_among(people, "id", action.people_before)
    opted_out = any(person.opted_out for person in present)
    for merged_id in action.people_before.keys() - {person.id for person in present}:
        removed_people.forget(scope, merged_id)
    for person_id, details in action.people_before.items():
        address_book.reclaim(scope, person_id)
        address_book.put(scope, person_id, {**details, "opted_out": opted_out})
