"""People as the API shows them, counted and pictured by the faces that the caller may see."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Subquery, func, select

from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, FACE_STATE_SUGGESTED
from whosin.v1.library_people_pb2 import Person
from whosin_server.library.db.schema import faces, people, photos
from whosin_server.library.db.scope import Condition, Record, Scope
from whosin_server.library.store import address_book, visibility


def person_with_id(scope: Scope, person_id: str) -> Person:
    return people_of(scope, [scope.get(people, "person", person_id)])[0]


def people_of(scope: Scope, rows: Sequence[Record]) -> list[Person]:
    shown = visibility.listed(scope, faces)
    with_references = visibility.listed(scope, faces, references=True)
    reference_ids = scope.query(photos, photos.c.id).where(photos.c.is_reference.is_(True))
    details = scope.query(
        people,
        people.c.id,
        _count(shown, "person_id", shown.c.state == FACE_STATE_LABELLED).label("labelled"),
        _count(shown, "person_id", shown.c.state == FACE_STATE_SUGGESTED).label("suggested"),
        tag_count(shown).label("tagged"),
        _count(
            with_references,
            "person_id",
            with_references.c.state == FACE_STATE_LABELLED,
            with_references.c.photo_id.in_(reference_ids),
        ).label("portraits"),
        _cover(scope, with_references).label("cover"),
    )
    found = {row.id: row for row in scope.run(details.where(people.c.id.in_([p.id for p in rows])))}
    return [_person(person, found[person.id]) for person in rows]


def tag_count(listed: Subquery) -> ColumnElement[int]:
    """Count a person's labelled faces, and the suggested ones that are over the threshold."""
    return _count(listed, "tagged_person_id")


def _count(listed: Subquery, column: str, *where: Condition) -> ColumnElement[int]:
    theirs = select(func.count()).select_from(listed).where(listed.c[column] == people.c.id)
    return theirs.where(*where).scalar_subquery()


def _cover(scope: Scope, listed: Subquery) -> ColumnElement[Any]:
    face = listed.c
    theirs = select(face.id).where(face.person_id == people.c.id, face.erased.is_not(True))
    clearest = theirs.order_by(face.is_picture, face.clarity.desc(), face.height.desc(), face.id)
    choices = [
        theirs.where(face.id == people.c.chosen_cover_face_id),
        clearest.where(face.state == FACE_STATE_LABELLED),
    ]
    if scope.viewer.album_ids:  # their labels may all be in other albums
        choices.append(clearest.where(face.tagged_person_id != ""))
    return func.coalesce(*(choice.limit(1).scalar_subquery() for choice in choices), "")


def _person(person: Record, found: Record) -> Person:
    over_threshold = found.tagged - found.labelled
    return Person(
        id=person.id,
        **address_book.details_of(person),
        hidden=person.hidden,
        favourite=person.favourite,
        labelled_count=found.labelled,
        suggested_count=over_threshold,
        unsure_count=found.suggested - over_threshold,
        reference_count=found.portraits,
        cover_face_id=found.cover,
        chosen_cover_face_id=found.cover if found.cover == person.chosen_cover_face_id else "",
    )
