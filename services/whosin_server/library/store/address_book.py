"""People as they are stored."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1 import library_changes_pb2 as kinds
from whosin.v1.evidence_pb2 import Gender
from whosin.v1.library_people_pb2 import Person
from whosin_server.common import validation
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import people, tombstones
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import change_feed, erasure, opt_out_templates, removed_people

DETAILS = ("name", "nicknames", "gender", "birth_date", "opted_out")
PREFERENCES = ("hidden", "favourite", "chosen_cover_face_id")
"""How a person is shown. They bear on no ranking, and changing them is no action to undo."""


def checked_details(person: Person, fields: Iterable[str] = DETAILS) -> dict[str, Any]:
    wanted = set(fields)
    validation.at_most(person.nicknames, validation.MAX_NICKNAMES, "person.nicknames")
    validation.choice(person.gender, Gender.DESCRIPTOR, "person.gender")
    details = {
        "name": validation.name(person.name, "person.name") if "name" in wanted else "",
        "nicknames": [validation.name(text, "person.nicknames") for text in person.nicknames],
        "gender": person.gender,
        "birth_date": _birth_date(person.birth_date) if "birth_date" in wanted else "",
        "opted_out": person.opted_out,
    }
    return {field: details[field] for field in wanted}


def _birth_date(text: str) -> str:
    day = validation.day(text, "person.birth_date")
    # Somewhere it is already tomorrow.
    if day > (date.today() + timedelta(days=1)).isoformat():
        raise InvalidArgumentError(
            f"person.birth_date is {day}, which is in the future", reason="FUTURE_DATE"
        )
    return day


def details_of(person: Record) -> dict[str, Any]:
    return {field: getattr(person, field) for field in DETAILS}


def require(scope: Scope, person_ids: Iterable[str]) -> None:
    wanted = set(person_ids)
    if missing := wanted - {person.id for person in scope.rows_among(people, "id", wanted)}:
        raise scope.not_found("person", min(missing))


def merge_mark(scope: Scope, person_id: str) -> Tombstone:
    """Stands beside the tombstone of someone who lives on under another id."""
    return Tombstone.of(scope, "merged person", person_id)


def refuse_merged(scope: Scope, person_id: str) -> None:
    if merge_mark(scope, person_id).exists():
        raise FailedPreconditionError(
            f"person {person_id!r} was merged into another; use the id of that one", reason="MERGED"
        )


def follow_merges(scope: Scope, person_id: str) -> str:
    """Return the id that someone has now, or raise if they were deleted."""
    seen = set()
    while person_id not in seen and (mark := merge_mark(scope, person_id).find()):
        seen.add(person_id)
        person_id = mark.merged_into or person_id
    refuse_merged(scope, person_id)
    Tombstone.of(scope, "person", person_id).refuse()
    return person_id


def reclaim(scope: Scope, person_id: str) -> None:
    """Make the id of someone who was deleted or merged free again."""
    Tombstone.of(scope, "person", person_id).remove()
    merge_mark(scope, person_id).remove()


def put(scope: Scope, person_id: str, details: Mapping[str, Any]) -> None:
    # Folding can lengthen a name past what an index holds.
    sort_key = validation.folded_name(details["name"])[: validation.MAX_NAME_LENGTH]
    if scope.find(people, id=person_id):
        scope.update_each(people, {person_id: {**details, "folded_name": sort_key}})
    else:
        scope.insert(people, [{**details, "id": person_id, "folded_name": sort_key}])
    _note_change(scope)
    if not details["opted_out"]:
        opt_out_templates.drop(scope, person_id)
    change_feed.announce(scope, kinds.CHANGE_KIND_PERSON_STORED, person_id=person_id)


def remove(scope: Scope, person_id: str, removal: removed_people.Removal) -> None:
    """Remove a person of whom nothing is said any more."""
    scope.delete(people, people.c.id == person_id)
    _note_change(scope)
    erasure.withdraw_suggestions(scope, person_id)
    opt_out_templates.drop(scope, person_id, merged_into=removal.merged_into)
    removed_people.record(scope, person_id, removal)
    if removal.merged_into:
        merge_mark(scope, person_id).place(removal.merged_into)
    else:
        scope.update(tombstones, tombstones.c.merged_into == person_id, merged_into="")
    Tombstone.of(scope, "person", person_id).place()
    change_feed.announce(scope, kinds.CHANGE_KIND_PERSON_DELETED, person_id=person_id)


def _note_change(scope: Scope) -> None:
    scope.update_library(people_version=scope.library.people_version + 1)
