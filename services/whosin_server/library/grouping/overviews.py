"""Overviews, kept for as long as the album that they describe."""

from weakref import WeakKeyDictionary

from whosin_server.library.album import Photos
from whosin_server.library.grouping.merges import Merge, suggest_merges
from whosin_server.library.grouping.overview import Overview
from whosin_server.library.grouping.roster import Roster
from whosin_server.library.ranking import Ranker
from whosin_server.library.snapshots import Snapshots
from whosin_server.library.storage.database import Database
from whosin_server.workers import Recognition


class Overviews:
    """Racing threads at worst derive a thing twice."""

    def __init__(
        self, database: Database, snapshots: Snapshots, ranker: Ranker, recognition: Recognition
    ) -> None:
        self._database, self._snapshots = database, snapshots
        self._ranker, self._recognition = ranker, recognition
        self._latest: WeakKeyDictionary[Photos, tuple[tuple[int, int], Overview]]
        self._latest = WeakKeyDictionary()
        self._merges: WeakKeyDictionary[Overview, list[Merge]] = WeakKeyDictionary()

    def current(self, library_id: str) -> Overview:
        """Return a library's overview as of every acknowledged write."""
        snapshot = self._snapshots.current(library_id)
        album, version = snapshot.album, (snapshot.revision, snapshot.priors_revision)
        known_version, known = self._latest.get(album.photos, (None, None))
        if known and known_version == version:
            return known
        roster = known.roster if known else Roster(self._ranker.indexes_of(album.photos).gallery)
        with self._database.read(library_id) as scope:
            roster = roster.caught_up(scope)
        overview = Overview(roster, album.statements, snapshot.names)
        self._latest[album.photos] = version, overview
        return overview

    def merges(self, overview: Overview) -> list[Merge]:
        if (merges := self._merges.get(overview)) is None:
            merges = self._merges[overview] = suggest_merges(overview, self._recognition)
        return merges
