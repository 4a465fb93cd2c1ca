"""Reading a library into `Album`s: only the photos that are wanted, and only those that changed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from sqlalchemy import Column, null

from whosin.v1.clothing_pb2 import ClothesDescriptor
from whosin.v1.evidence_pb2 import Gender, MassFunction
from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED
from whosin.v1.photo_pb2 import Box
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.common import clocks
from whosin_server.inference.album import Album, Face, Person, Photo, Photos, Statements
from whosin_server.library.db.schema import descriptors, faces, photos
from whosin_server.library.db.scope import Condition, Record, Scope, batches
from whosin_server.library.store import records
from whosin_server.library.store.pending_erasures import HeldFace, PendingErasure
from whosin_server.library.store.statements import (
    ABOUT_A_PERSON,
    Kind,
    Statement,
    about_photos,
    matching,
)

IS_INCLUDED = photos.c.visibility != VISIBILITY_EXCLUDED

_BYTES_OF_A_PHOTO, _BYTES_OF_A_FACE = 1000, 4000
"""In memory, besides the descriptors, with what ranking derives from them."""


@dataclass(frozen=True)
class Loaded:
    """Some photos, with the revision at which each was read."""

    photos: Photos = field(default_factory=Photos)
    revisions: Mapping[str, int] = field(default_factory=dict)
    size_in_bytes: int = 0


def revisions_of(scope: Scope, *where: Condition, limit: int | None = None) -> dict[str, int]:
    """With a limit, return the photos that changed last."""
    query = scope.query(photos, photos.c.id, photos.c.revision).where(*where)
    if limit:
        query = query.order_by(photos.c.revision.desc(), photos.c.id).limit(limit)
    return dict(map(tuple, scope.run(query)))


def load(
    scope: Scope,
    revisions: Mapping[str, int],
    known: Loaded | None = None,
    *which_faces: Condition,
    with_clothes: bool = True,
) -> Loaded:
    """Return `known` itself if nothing changed."""
    known = known or Loaded()
    if known.revisions == revisions:
        return known
    old = known.photos.by_id
    by_id = {id_: old[id_] for id_, at in revisions.items() if known.revisions.get(id_) == at}
    wanted = revisions.keys() - by_id.keys()
    faces_of = _faces_by_photo(scope, faces.c.photo_id, wanted, which_faces, with_clothes)
    by_id |= _photos(scope, wanted, faces_of)
    found = [face for photo in by_id.values() for face in photo.faces]
    sample = (part for face in found[:16] for part in (face.look, face.clothes) if part)
    each = _BYTES_OF_A_FACE + sum(part.ByteSize() for part in sample) // max(len(found[:16]), 1)
    return Loaded(Photos(by_id), revisions, _BYTES_OF_A_PHOTO * len(by_id) + each * len(found))


def load_faces(scope: Scope, face_ids: Iterable[str]) -> Photos:
    """Return the photos of some faces, with only those faces, and without their clothes."""
    faces_of = _faces_by_photo(scope, faces.c.id, face_ids, (), with_clothes=False)
    return Photos(_photos(scope, faces_of, faces_of))


def _photos(
    scope: Scope, photo_ids: Iterable[str], faces_of: Mapping[str, list[Face]]
) -> dict[str, Photo]:
    query = scope.query(photos, *PHOTO_COLUMNS)
    rows = (
        row for ids in batches(photo_ids) for row in scope.run(query.where(photos.c.id.in_(ids)))
    )
    return {row.id: photo_of(row, faces_of.get(row.id, ())) for row in rows}


PHOTO_COLUMNS = photos.c[
    "id",
    *("file_taken_at", "given_taken_at", "clock_offset", "file_position", "given_position"),
    *("is_reference", "caption", "comments"),
]


def photo_of(row: Record, found: Iterable[Face] = ()) -> Photo:
    return Photo(
        id=row.id,
        faces=_left_to_right(found),
        taken_at=records.moment_of(row),
        position=records.position_of(row),
        is_reference=row.is_reference,
        caption=row.caption,
        comments=tuple(row.comments or ()),
    )


def _faces_by_photo(
    scope: Scope,
    key: Column[Any],
    ids: Iterable[str],
    which: Iterable[Condition],
    with_clothes: bool,
) -> defaultdict[str, list[Face]]:
    library = scope.library
    clothes = descriptors.c.clothes if with_clothes else null().label("clothes")
    columns = faces.c["id", "photo_id", "x", "y", "width", "height", "clothes_model"]
    query = scope.query(faces, *columns, *descriptors.c["detection", "look"], clothes)
    query = query.join(descriptors).where(
        # A face under another model comes in when it has been described again.
        faces.c.recogniser == library.recogniser,
        *which,
    )
    faces_of = defaultdict[str, list[Face]](list)
    for batch in batches(ids, 2000):
        for row in scope.run(query.where(key.in_(batch))):
            faces_of[row.photo_id].append(_face(row, library))
    return faces_of


def _face(row: Record | HeldFace, library: Record) -> Face:
    clothes = row.clothes if row.clothes_model == library.clothes_model else None
    return Face(
        row.id,
        Box(x=row.x, y=row.y, width=row.width, height=row.height),
        MassFunction.FromString(row.detection),
        FaceDescriptor.FromString(row.look),
        None if clothes is None else ClothesDescriptor.FromString(clothes),
    )


def _left_to_right(found: Iterable[Face]) -> tuple[Face, ...]:
    return tuple(sorted(found, key=lambda face: (face.box.x, face.id)))


def _person(person_id: str, row: Record | PendingErasure, *names: str) -> Person:
    period = clocks.parse_period(row.birth_date)
    born = period.start.date() if period else None
    return Person(person_id, Gender.ValueType(row.gender), born, names)


def held_photos(scope: Scope, erased: Iterable[PendingErasure]) -> dict[str, Photo]:
    """Return what is held of some erased people's faces, by photo. Only portraits have a time."""
    faces_of, portraits = defaultdict[str, list[Face]](list), dict[str, str]()
    for held in erased:
        portraits |= held.reference_photos
        for face in (face for face in held.faces if face.recogniser == scope.library.recogniser):
            faces_of[face.photo_id].append(_face(face, scope.library))
    return {
        id_: Photo(
            id_,
            _left_to_right(found),
            records.parse_moment(portraits.get(id_, "")),
            is_reference=id_ in portraits,
        )
        for id_, found in faces_of.items()
    }


def with_erased_people(
    erased: Mapping[str, PendingErasure], held: Mapping[str, Photo], scope: Scope, album: Album
) -> Album:
    """Return an album with some erased people put back under the given ids, with their faces from
    the `held_photos`."""
    by_id, people = dict(album.photos.by_id), dict(album.statements.people)
    said = list(about_photos(scope, by_id))
    for person_id, theirs in erased.items():
        people[person_id] = _person(person_id, theirs)
        said += [each._replace(subject=person_id) for each in theirs.said if each.photo_id in by_id]
    for photo_id in by_id.keys() & held.keys():
        found = {face.id: face for face in (*by_id[photo_id].faces, *held[photo_id].faces)}
        by_id[photo_id] = replace(by_id[photo_id], faces=_left_to_right(found.values()))
    present = {"", *(face.id for photo in by_id.values() for face in photo.faces)}
    absent = {statement.face_id for statement in said} - present
    return Album(Photos(by_id), _gathered(scope, said, people, absent))


def recognisable(people: Iterable[Record]) -> dict[str, Person]:
    return {
        row.id: _person(row.id, row, row.name, *row.nicknames)
        for row in people
        if not row.opted_out
    }


def all_statements(scope: Scope, people: Mapping[str, Person]) -> Statements:
    erased = set(scope.ids(faces, faces.c.erased))
    return _gathered(scope, matching(scope), people, erased)


def statements_about(
    scope: Scope, photo_ids: Collection[str], people: Mapping[str, Person]
) -> Statements:
    said = about_photos(scope, photo_ids)
    spoken_of = batches({each.face_id for each in said})
    gone = {
        face for ids in spoken_of for face in scope.ids(faces, faces.c.id.in_(ids), faces.c.erased)
    }
    return _gathered(scope, said, people, gone)


def touched_since(scope: Scope, revision: int) -> set[str]:
    """Return the photos that have changed, or of which something has been said."""
    return {
        *scope.ids(photos, photos.c.revision > revision),
        *scope.ids(photos, photos.c.said_revision > revision),
    }


def statements_again(
    scope: Scope, touched: Collection[str], before: Statements, people: Mapping[str, Person]
) -> Statements:
    """Read again what is said of the `touched` photos. Nothing may have been erased.

    Return `before` itself if nothing changed, so that what was derived from it stays good.
    """
    news = statements_about(scope, touched, people)
    keys = {*touched, *(face.id for face in scope.rows_among(faces, "photo_id", touched))}

    changes = {}
    for each in fields(Statements):
        old, new = getattr(before, each.name), getattr(news, each.name)
        if each.name not in ("people", "use_gender"):
            new = _patched(old, new, keys)
        if new is not old and new != old:
            changes[each.name] = new
    return replace(before, **changes) if changes else before


def _patched(old: Any, new: Any, keys: set[str]) -> Any:
    """Replace the entries of a set or a mapping that are about `keys`."""
    if isinstance(old, frozenset):
        return old if old & keys == new else old - keys | new
    outdated = {key: old[key] for key in keys if key in old}
    if outdated == new:
        return old
    patched = dict(old)
    for key in outdated:
        del patched[key]
    return patched | new


def _gathered(
    scope: Scope, said: Iterable[Statement], people: Mapping[str, Person], erased: Collection[str]
) -> Statements:
    """Keep what ranking may use: nothing of people who opted out, or of erased faces."""
    subjects = {kind: defaultdict[str, dict[str, float]](dict) for kind in Kind}
    for photo_id, face_id, kind, subject, probability in said:
        if face_id not in erased and (subject in people or kind not in ABOUT_A_PERSON):
            subjects[kind][face_id or photo_id][subject] = probability

    def one(kind: Kind) -> dict[str, str]:
        return {about: min(said) for about, said in subjects[kind].items()}

    def several(kind: Kind) -> dict[str, frozenset[str]]:
        return {about: frozenset(said) for about, said in subjects[kind].items()}

    return Statements(
        people=people,
        labels=one(Kind.PERSON),
        pictures=one(Kind.PICTURE),
        confirmed=frozenset(subjects[Kind.CONFIRMED]),
        rejections=several(Kind.NOT_PERSON),
        strangers=frozenset(subjects[Kind.STRANGER]),
        non_faces=frozenset(subjects[Kind.NOT_A_FACE]),
        mentions=several(Kind.MENTION),
        pins=one(Kind.GROUP),
        cannot_link=several(Kind.APART),
        machine_tags=dict(subjects[Kind.MACHINE_TAG]),
        use_gender=not scope.library.ignore_gender,
    )
