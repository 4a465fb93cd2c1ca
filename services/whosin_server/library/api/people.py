"""The address book."""

import re
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, case

from whosin.errors import AlreadyExistsError, FailedPreconditionError, InvalidArgumentError
from whosin.v1 import library_people_pb2 as pb
from whosin.v1.library_faces_pb2 import Action
from whosin.v1.library_photos_pb2 import VISIBILITY_SHOWN
from whosin_server.common import validation
from whosin_server.library.api.erasing import ErasingMethods
from whosin_server.library.db import idempotency, paging
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces, people, photos
from whosin_server.library.db.scope import Condition, Record, Scope
from whosin_server.library.reading import people_views
from whosin_server.library.store import (
    address_book,
    grants,
    person_erasure,
    statements,
    undo,
    visibility,
)
from whosin_server.library.store.removed_people import Removal
from whosin_server.library.store.statements import Amendment, Kind

_STROKES = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)
"""The letters that Unicode does not part into a plain one and an accent."""


class PeopleMethods(ErasingMethods):
    def create_person(self, request: pb.CreatePersonRequest) -> pb.Person:
        details = address_book.checked_details(request.person)
        made_up = idempotency.request_hash(request)[:32] if request.request_id else uuid.uuid4().hex
        person_id = validation.identifier(request.person.id or made_up, "person.id")
        with self._database.write(request.library_id) as scope:
            is_repeat = idempotency.is_repeat(scope, request, request.request_id)
            existing = scope.find(people, id=person_id)
            if existing is None:
                _claim_id(scope, person_id, reuse=request.reuse_deleted_id and not is_repeat)
                self._core.quotas.admit_person(scope)
                shown_as = _checked_preferences(scope, request.person, ("hidden", "favourite"))
                address_book.put(scope, person_id, details | shown_as)
            elif not is_repeat and address_book.details_of(existing) != details:
                raise AlreadyExistsError(f"person {person_id!r} exists, with other details")
            return people_views.person_with_id(scope, person_id)

    def get_person(self, request: pb.GetPersonRequest) -> pb.Person:
        with self._database.read(request.library_id) as scope:
            if request.follow_merges:
                return people_views.person_with_id(
                    scope, address_book.follow_merges(scope, request.person_id)
                )
            return people_views.person_with_id(scope, request.person_id)

    def list_people(self, request: pb.ListPeopleRequest) -> pb.ListPeopleResponse:
        validation.choice(request.order, pb.PeopleOrder.DESCRIPTOR, "order")
        with self._database.read(request.library_id) as scope:
            order: list[ColumnElement[Any]] = [people.c.folded_name, people.c.id]
            if request.order == pb.PEOPLE_ORDER_COUNT:
                tags = people_views.tag_count(visibility.listed(scope, faces))
                order[:0] = [
                    case((people.c.favourite, 0), else_=1).label("rank"),
                    (-tags).label("n"),
                ]
            query = scope.query(people, *people.c, *order[:-2]).where(*_conditions(scope, request))
            rows, token = paging.page(scope.connection, query, order, request)
            shown = people_views.people_of(scope, rows)
        return pb.ListPeopleResponse(people=shown, next_page_token=token)

    def update_person(self, request: pb.UpdatePersonRequest) -> pb.Person:
        person_id = request.person.id
        fields = validation.fields_to_update(
            request.person, request.update_mask, (*address_book.DETAILS, *address_book.PREFERENCES)
        )
        details = address_book.checked_details(request.person, fields & {*address_book.DETAILS})
        with self._database.write(request.library_id) as scope:
            before = scope.get(people, "person", person_id)
            if not idempotency.is_repeat(scope, request, request.request_id):
                if details.get("opted_out"):
                    person_erasure.erase_likeness(scope, person_id, ())
                changes = details | _checked_preferences(scope, request.person, fields)
                address_book.put(scope, person_id, address_book.details_of(before) | changes)
                if details.keys() - {"opted_out"}:
                    undo.record(scope, "update_person", Amendment(), people_before=[before])
        if details.get("opted_out"):
            self._finish_erasing(scope, pb.ErasureReceipt())
            self._core.after_erasing(request.library_id)  # it raises if copies are left
        return self.get_person(
            pb.GetPersonRequest(library_id=scope.library_id, person_id=person_id)
        )

    def merge_people(self, request: pb.MergePeopleRequest) -> Action:
        if request.person_id == request.into_person_id:
            raise InvalidArgumentError("person_id and into_person_id are the same person")
        with self._database.write(request.library_id) as scope:
            return idempotency.once(
                scope, request, request.request_id, Action, lambda: _merge(scope, request)
            )


def _claim_id(scope: Scope, person_id: str, *, reuse: bool) -> None:
    if not reuse:
        address_book.refuse_merged(scope, person_id)
        Tombstone.of(scope, "person", person_id).refuse()
        return
    if address_book.merge_mark(scope, person_id).exists():
        undo.forget(scope)  # undoing the merge would overwrite the newcomer
        grants.follow_merges(scope)
    address_book.reclaim(scope, person_id)


def _merge(scope: Scope, request: pb.MergePeopleRequest) -> Action:
    goes = scope.get(people, "person", request.person_id)
    stays = scope.get(people, "person", request.into_person_id)
    if goes.opted_out != stays.opted_out:
        raise FailedPreconditionError(
            "only one of the two has opted out; make that the same for both first",
            reason="ONE_OPTED_OUT",
        )
    theirs = statements.about_person(scope, goes.id)
    author_of = statements.authors_in(scope, {said.photo_id for said in theirs})
    # Where a face is one of the two and not the other, the label stands.
    labels = {s.face_id for s in statements.about_person(scope, stays.id) if s.kind == Kind.PERSON}
    moved = {s._replace(subject=stays.id): author_of[s] for s in theirs if s.face_id not in labels}
    amendment = statements.amend(scope, add=list(moved), remove=theirs, authors=moved)
    address_book.put(scope, stays.id, _merged_details(goes, stays))
    address_book.remove(scope, goes.id, Removal(merged_into=stays.id))
    return undo.record(scope, "merge_people", amendment, people_before=[goes, stays])


def _merged_details(goes: Record, stays: Record) -> dict[str, Any]:
    names = {
        validation.folded_name(name): name
        for name in (*stays.nicknames, goes.name, *goes.nicknames)
    }
    names.pop(validation.folded_name(stays.name), None)
    return address_book.details_of(stays) | {
        "nicknames": list(names.values())[: validation.MAX_NICKNAMES],
        "gender": stays.gender or goes.gender,
        "birth_date": stays.birth_date or goes.birth_date,
    }


def _checked_preferences(scope: Scope, person: pb.Person, fields: Iterable[str]) -> dict[str, Any]:
    chosen = {name: getattr(person, name) for name in address_book.PREFERENCES if name in fields}
    if face_id := chosen.get("chosen_cover_face_id"):
        face = scope.get(faces, "face", face_id)
        is_shown = scope.get(photos, "photo", face.photo_id).visibility == VISIBILITY_SHOWN
        if face.person_id != person.id or face.erased or not is_shown:
            raise FailedPreconditionError(
                "a cover must be a face of this person that has a crop, in a photo that is shown",
                reason="BAD_COVER",
            )
    return chosen


def _conditions(scope: Scope, request: pb.ListPeopleRequest) -> Iterator[Condition]:
    yield visibility.sees_person(scope)
    if not (request.include_hidden or request.name):
        yield ~people.c.hidden
    if request.favourites_only:
        yield people.c.favourite
    if name := validation.folded_name(request.name) or request.name:
        yield _called(scope, lambda each: validation.folded_name(each) == name)
    if prefix := _plain_words(request.prefix).rstrip() or request.prefix.strip():
        yield _called(scope, lambda each: prefix in _plain_words(each))


def _called(scope: Scope, is_wanted: Callable[[str], bool]) -> Condition:
    everyone = scope.run(scope.query(people, *people.c["id", "name", "nicknames"]))
    return people.c.id.in_([p.id for p in everyone if any(map(is_wanted, (p.name, *p.nicknames)))])


def _plain_words(name: str) -> str:
    """Return a name with no case, accents or punctuation, and with a space before each word."""
    letters = unicodedata.normalize("NFKD", validation.folded_name(name)).translate(_STROKES)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "".join(f" {word}" for word in re.findall(r"\w+", plain))
