"""What a caller may see. `listed` is for lists and counts, and `seen_ids` for what is asked by id.

A caller who acts for the whole library may see everything. A limited one sees the shown photos and
their own, in their albums if they have any, and a guest only what their searches found.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, Literal

from sqlalchemy import (
    Column,
    ColumnElement,
    FromClause,
    Subquery,
    Table,
    and_,
    false,
    func,
    select,
    true,
    union,
)

from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED, VISIBILITY_HIDDEN, VISIBILITY_SHOWN
from whosin_server.library.db.schema import (
    faces,
    guest_matches,
    people,
    photo_albums,
    photos,
    statements,
    uploads,
)
from whosin_server.library.db.scope import Condition, Query, Scope, batches
from whosin_server.library.store import guests

Noun = Literal["photo", "face", "person"]

ANY = (VISIBILITY_SHOWN, VISIBILITY_HIDDEN, VISIBILITY_EXCLUDED)

_SMALL_SHARE = 1 / 8
"""Albums with up to this share of a library's photos are read first, and then sorted or counted."""


def listed(
    scope: Scope,
    table: Table,
    *where: Condition,
    album_id: str = "",
    visibilities: Collection[int] = (VISIBILITY_SHOWN,),
    references: bool = False,
) -> Subquery:
    """Return the photos, or the rows about photos, that the caller may have in a list or count.

    Conditions that an index could serve belong on the result, and not in `where`.
    """
    rows: FromClause = scope.query(table).where(*where).subquery()
    key = "id" if table is photos else "photo_id"
    allowed = scope.viewer.album_ids
    is_foreign = album_id and allowed and album_id not in allowed
    conditions: list[Condition] = [false()] if is_foreign else []
    if album_ids := [album_id] if album_id else allowed:
        members = _members(scope, album_ids)
        if _is_small(scope, members):
            # Otherwise the database may walk the whole library in the order of some index.
            rows = select(rows).where(rows.c[key].in_(members)).cte().prefix_with("MATERIALIZED")
        else:
            conditions.append(members.where(photo_albums.c.photo_id == rows.c[key]).exists())
    if table is photos:
        conditions += [~reason for reason in _left_out(scope, rows, visibilities, references)]
    else:
        for reason in _left_out(scope, photos, visibilities, references):
            conditions.append(rows.c[key].not_in(scope.query(photos, photos.c.id).where(reason)))
    return select(rows).where(*conditions).subquery()


def listed_counts(scope: Scope, column: Column[int], *where: Condition) -> Counter[int]:
    """Count the listed rows of a table by a column that has an index."""
    table = column.table

    def counted(rows: FromClause) -> Counter[int]:
        value = rows.c[column.name]
        return Counter(dict(map(tuple, scope.run(select(value, func.count()).group_by(value)))))

    if scope.viewer.album_ids:
        return counted(listed(scope, table, *where))
    # The index alone counts them all, and few are left out.
    reasons = _left_out(scope, photos, (VISIBILITY_SHOWN,), references=False)
    unlisted = union(*(scope.query(photos, photos.c.id).where(reason) for reason in reasons))
    rows, key = scope.query(table).where(*where), table.c["id" if table is photos else "photo_id"]
    left_out = rows.where(key.in_(unlisted)).cte().prefix_with("MATERIALIZED")
    counts = counted(rows.subquery())
    return counts - counted(left_out) if counts else counts


def sees_photo(scope: Scope, photo_id: ColumnElement[Any]) -> Condition:
    """Whether the caller may have a photo when asking for it by its id."""
    viewer, photo = scope.viewer, photos.alias()
    if not viewer.is_limited:
        return true()
    found = select(photo.c.id).filter_by(library_id=scope.library_id, id=photo_id)
    conditions = [found.where(~_is_private(scope, photo)).exists()]
    if viewer.album_ids:
        members = _members(scope, viewer.album_ids)
        conditions.append(members.where(photo_albums.c.photo_id == photo_id).exists())
    if viewer.is_guest:
        conditions.append(_matches(scope).filter_by(photo_id=photo_id).exists())
    return and_(*conditions)


def sees_person(scope: Scope) -> Condition:
    """A caller with albums knows only of those who are suggested or spoken of in them."""
    if scope.viewer.is_guest:
        return false()
    if not scope.viewer.album_ids:
        return true()
    seen, said = (listed(scope, t, visibilities=ANY, references=True) for t in (faces, statements))
    is_shown = select(seen.c.id).where(seen.c.person_id == people.c.id).exists()
    return is_shown | select(said.c.kind).where(said.c.subject == people.c.id).exists()


def seen_ids(scope: Scope, noun: Noun, ids: Iterable[str]) -> set[str]:
    """Return those of some ids that exist, and that the caller may have."""
    wanted = list(batches(each for each in ids if "\0" not in each))
    columns = _seen(scope, noun) if wanted else []
    return {
        found
        for query, column in columns
        for batch in wanted
        for found in scope.connection.scalars(query.where(column.in_(batch)))
    }


def _seen(scope: Scope, noun: Noun) -> list[tuple[Query, ColumnElement[Any]]]:
    def ids(table: Table, column: str, *where: Condition) -> tuple[Query, ColumnElement[Any]]:
        return scope.query(table, table.c[column]).where(*where), table.c[column]

    if noun == "person":
        return [ids(people, "id", sees_person(scope))]
    if noun == "face":
        is_match = _matches(scope).filter_by(photo_id=faces.c.photo_id, face_id=faces.c.id).exists()
        is_theirs = is_match if scope.viewer.is_guest else true()
        return [ids(faces, "id", sees_photo(scope, faces.c.photo_id), is_theirs)]
    stored = ids(photos, "id", sees_photo(scope, photos.c.id))
    # A queued photo may have the id of a stored one, which is what counts then.
    is_new = ~scope.query(photos).filter_by(id=uploads.c.photo_id).exists()
    return [stored, ids(uploads, "photo_id", uploads.c.owner == scope.viewer.subject, is_new)]


def _left_out(
    scope: Scope, table: FromClause, visibilities: Collection[int], references: bool
) -> list[Condition]:
    """Return the reasons to leave a photo out. Each holds of few photos, and has an index."""
    reasons: list[Condition] = [] if references else [table.c.is_reference.is_(True)]
    if unwanted := [each for each in ANY if each not in visibilities]:
        reasons.append(table.c.visibility.in_(unwanted))
    if scope.viewer.is_limited and set(visibilities) != {VISIBILITY_SHOWN}:
        reasons.append(_is_private(scope, table))
    return reasons


def _is_private(scope: Scope, table: FromClause) -> Condition:
    is_unshown = table.c.visibility.in_([VISIBILITY_HIDDEN, VISIBILITY_EXCLUDED])
    return is_unshown & (table.c.owner != scope.viewer.subject)


def _members(scope: Scope, album_ids: Collection[str]) -> Query:
    members = scope.query(photo_albums, photo_albums.c.photo_id)
    return members.where(photo_albums.c.album_id.in_(album_ids))


def _is_small(scope: Scope, members: Query) -> bool:
    most = int(scope.library.photo_count * _SMALL_SHARE)
    return not scope.run(members.offset(most).limit(1))


def _matches(scope: Scope) -> Query:
    is_fresh = guest_matches.c.searched_at > time.time() - guests.MATCH_SECONDS
    return scope.query(guest_matches).filter_by(subject=scope.viewer.subject).where(is_fresh)
