"""The address book."""

import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, func

from whosin.errors import AlreadyExistsError, FailedPreconditionError, InvalidArgumentError
from whosin.v1 import library_people_pb2 as pb
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, FACE_STATE_SUGGESTED, Action
from whosin_server.common import validation
from whosin_server.library.api.erasing import ErasingMethods
from whosin_server.library.db import idempotency, paging
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces, people
from whosin_server.library.db.scope import Query, Record, Scope
from whosin_server.library.store import (
    address_book,
    person_erasure,
    statements,
    undo,
)
from whosin_server.library.store.removed_people import Removal
from whosin_server.library.store.statements import Amendment, Kind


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
                address_book.put(scope, person_id, details)
            elif not is_repeat and address_book.details_of(existing) != details:
                raise AlreadyExistsError(f"person {person_id!r} exists, with other details")
            return _person(scope, person_id)

    def get_person(self, request: pb.GetPersonRequest) -> pb.Person:
        with self._database.read(request.library_id) as scope:
            if request.follow_merges:
                return _person(scope, address_book.follow_merges(scope, request.person_id))
            return _person(scope, request.person_id)

    def list_people(self, request: pb.ListPeopleRequest) -> pb.ListPeopleResponse:
        with self._database.read(request.library_id) as scope:
            query = scope.query(people)
            if request.name:
                query = query.where(people.c.id.in_(_called(scope, request.name)))
            order = [people.c.folded_name, people.c.id]
            rows, token = paging.page(scope.connection, query, order, request)
            return pb.ListPeopleResponse(people=_views(scope, rows), next_page_token=token)

    def update_person(self, request: pb.UpdatePersonRequest) -> pb.Person:
        person_id = request.person.id
        fields = validation.fields_to_update(
            request.person, request.update_mask, address_book.DETAILS
        )
        details = address_book.checked_details(request.person, fields)
        with self._database.write(request.library_id) as scope:
            before = scope.get(people, "person", person_id)
            if not idempotency.is_repeat(scope, request, request.request_id):
                if details.get("opted_out"):
                    person_erasure.erase_likeness(scope, person_id, ())
                address_book.put(scope, person_id, address_book.details_of(before) | details)
                if fields - {"opted_out"}:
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
    address_book.reclaim(scope, person_id)


def _merge(scope: Scope, request: pb.MergePeopleRequest) -> Action:
    goes = scope.get(people, "person", request.person_id)
    stays = scope.get(people, "person", request.into_person_id)
    if goes.opted_out != stays.opted_out:
        raise FailedPreconditionError(
            "only one of the two has opted out; make that the same for both first"
        )
    theirs = statements.about_person(scope, goes.id)
    # Where a face is one of the two and not the other, the label stands.
    labels = {s.face_id for s in statements.about_person(scope, stays.id) if s.kind == Kind.PERSON}
    moved = [s._replace(subject=stays.id) for s in theirs if s.face_id not in labels]
    amendment = statements.amend(scope, add=moved, remove=theirs)
    address_book.put(scope, stays.id, _merged_details(goes, stays))
    address_book.remove(scope, goes.id, Removal(merged_into=stays.id))
    return undo.record(scope, "merge_people", amendment, people_before=[goes, stays])


def _merged_details(goes: Record, stays: Record) -> dict[str, Any]:
    names = {
        validation.folded_name(name): name
        for name in (*stays.nicknames, goes.name, *goes.nicknames)
    }
    names.pop(stays.folded_name, None)
    return address_book.details_of(stays) | {
        "nicknames": list(names.values())[: validation.MAX_NICKNAMES],
        "gender": stays.gender or goes.gender,
        "birth_date": stays.birth_date or goes.birth_date,
    }


def _called(scope: Scope, name: str) -> list[str]:
    wanted = validation.folded_name(name)
    return [
        person.id
        for person in scope.rows(people)
        if wanted in map(validation.folded_name, (person.name, *person.nicknames))
    ]


def _person(scope: Scope, person_id: str) -> pb.Person:
    return _views(scope, [scope.get(people, "person", person_id)])[0]


def _views(scope: Scope, rows: Sequence[Record]) -> list[pb.Person]:
    def faces_in(state: int, *columns: ColumnElement[Any]) -> Query:
        return scope.query(faces, *columns).filter_by(person_id=people.c.id, state=state)

    largest = faces_in(FACE_STATE_LABELLED, faces.c.id).where(~faces.c.erased)
    details = scope.query(
        people,
        people.c.id,
        faces_in(FACE_STATE_LABELLED, func.count()).scalar_subquery().label("labelled"),
        faces_in(FACE_STATE_SUGGESTED, func.count()).scalar_subquery().label("suggested"),
        largest.order_by(faces.c.height.desc(), faces.c.id).limit(1).label("cover"),
    )
    found = {row.id: row for row in scope.run(details.where(people.c.id.in_([p.id for p in rows])))}
    return [
        pb.Person(
            id=person.id,
            **address_book.details_of(person),
            labelled_count=found[person.id].labelled,
            suggested_count=found[person.id].suggested,
            cover_face_id=found[person.id].cover or "",
        )
        for person in rows
    ]
