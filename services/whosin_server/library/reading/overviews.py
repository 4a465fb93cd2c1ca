"""Overviews, kept for as long as the album that they describe."""

from weakref import WeakKeyDictionary

from whosin_server.inference.album import Photos
from whosin_server.inference.groups.merges import Merge, suggest_merges
from whosin_server.inference.groups.overview import Overview
from whosin_server.inference.groups.roster import Roster
from whosin_server.inference.ranker import Ranker
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces
from whosin_server.library.db.scope import Scope
from whosin_server.library.reading.snapshots import Snapshots


class Overviews:
    """Racing threads at worst derive a thing twice."""

    def __init__(self, database: Database, snapshots: Snapshots, ranker: Ranker) -> None:
        self._database, self._snapshots = database, snapshots
        self._ranker = ranker
        self._latest: WeakKeyDictionary[Photos, tuple[tuple[int, int], Overview]]
        self._latest = WeakKeyDictionary()
        self._merges: WeakKeyDictionary[Overview, list[Merge]] = WeakKeyDictionary()

    def current(self, library_id: str) -> Overview:
        """Return a library's overview as of every acknowledged write."""
        snapshot = self._snapshots.current(library_id)
        album, version = snapshot.album, (snapshot.revision, snapshot.settled_revision)
        known_version, known = self._latest.get(album.photos, (None, None))
        if known and known_version == version:
            return known
        roster = known.roster if known else Roster(self._ranker.index_of(album.photos))
        with self._database.read(library_id) as scope:
            roster = _caught_up(roster, scope)
        model = self._ranker.model_of(album)
        overview = Overview(roster, album.statements, snapshot.names, snapshot.settled, model)
        self._latest[album.photos] = version, overview
        return overview

    def merges(self, overview: Overview) -> list[Merge]:
        if (merges := self._merges.get(overview)) is None:
            merges = self._merges[overview] = suggest_merges(overview)
        return merges


def _caught_up(roster: Roster, scope: Scope) -> Roster:
    """Between settlings, only the faces that someone has spoken of are read."""
    query = scope.query(faces, *faces.c["id", "group_id", "person_id", "state", "probability"])
    if scope.library.settled_revision == roster.settled_revision:
        query = query.where(faces.c.said_revision > roster.revision)
    return roster.updated(scope.run(query), scope.revision, scope.library.settled_revision)
