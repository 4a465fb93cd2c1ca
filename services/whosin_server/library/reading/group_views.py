"""A library's groups as one caller may see them, kept for as long as the overview of them all."""

from copy import copy
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import select

from whosin.errors import FailedPreconditionError
from whosin.v1.library_photos_pb2 import VISIBILITY_HIDDEN
from whosin_server.common.arrays import Bools
from whosin_server.inference.groups.overview import Overview
from whosin_server.inference.groups.search import PersonSearch
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Scope
from whosin_server.library.store import visibility

_MOST_NARROWINGS = 32
"""Of one overview. Each holds a few numbers for every face of the library."""

# Racing threads at worst derive a thing twice. No value may hold its key.
_narrowed = WeakKeyDictionary[Overview, dict[frozenset[str], Overview | None]]()
_searches = WeakKeyDictionary[Overview, PersonSearch]()


def narrowed(scope: Scope, overview: Overview) -> Overview:
    """Leave out the faces of hidden photos, and those outside the caller's albums."""
    known, album_ids = _narrowed.get(overview, {}), scope.viewer.album_ids
    if album_ids not in known:
        is_listed = _listed_rows(scope, overview)
        made = None if is_listed.all() else _only(overview, is_listed)
        known = _narrowed[overview] = {
            **(known if len(known) < _MOST_NARROWINGS else {}),
            album_ids: made,
        }
    return known[album_ids] or overview


def search_in(overview: Overview) -> PersonSearch:
    if (search := _searches.get(overview)) is None:
        search = _searches[overview] = PersonSearch(
            overview.roster, overview.pooling, overview.said, overview.model
        )
    return search


def row_of(database: Database, library_id: str, overview: Overview, face_id: str) -> int:
    if (row := overview.roster.find(face_id)) is not None:
        return row
    with database.read(library_id) as scope:
        is_erased = scope.get(faces, "face", face_id).erased
    cause = "it was erased" if is_erased else "its photo is excluded"
    raise FailedPreconditionError(
        f"face {face_id!r} has no descriptor to compare: {cause}",
        reason="ERASED" if is_erased else "EXCLUDED",
    )


def _listed_rows(scope: Scope, overview: Overview) -> Bools:
    """Read whichever are the fewer: the faces that are listed, or those that are not."""
    roster, has_albums = overview.roster, bool(scope.viewer.album_ids)
    if has_albums:
        query = select(visibility.listed(scope, faces, references=True).c.id)
    else:
        hidden = scope.query(photos, photos.c.id).filter_by(visibility=VISIBILITY_HIDDEN)
        query = scope.query(faces, faces.c.id).where(faces.c.photo_id.in_(hidden))
    rows = [roster.row_of[f] for f in scope.connection.scalars(query) if f in roster.row_of]
    is_listed = np.full(len(roster), not has_albums)
    is_listed[rows] = has_albums
    return is_listed


def _only(overview: Overview, is_listed: Bools) -> Overview:
    """The other faces get no group, person or state, which leaves them out of everything."""
    whole = overview.roster
    roster = copy(whole)
    roster.groups, roster.people = whole.groups * is_listed, whole.people * is_listed
    roster.states, roster.probabilities = whole.states * is_listed, whole.probabilities * is_listed
    said, names, settled = overview.said, overview.names, overview.settled
    return Overview(roster, overview.pooling, said, names, settled, overview.model)
