"""Overviews of a library's groups, brought up to date by reading only what changed."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from whosin_server.inference.album import Album, Statements
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.groups.merges import Merge, suggest_merges
from whosin_server.inference.groups.overview import Overview
from whosin_server.inference.groups.roster import Roster
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.ranker import Ranker
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces, photos, segment_photos
from whosin_server.library.db.scope import Scope
from whosin_server.library.reading import loading
from whosin_server.library.reading.cache import Cache
from whosin_server.library.reading.loading import IS_INCLUDED, Loaded
from whosin_server.library.reading.snapshots import Snapshot, Snapshots
from whosin_server.library.store import segments


@dataclass(frozen=True)
class _Known:
    loaded: Loaded
    overview: Overview
    opted_out: frozenset[str]


class Overviews:
    """Racing threads at worst derive a thing twice."""

    def __init__(
        self, database: Database, snapshots: Snapshots, ranker: Ranker, cache: Cache
    ) -> None:
        self._database, self._snapshots = database, snapshots
        self._ranker, self._cache = ranker, cache
        self._merges: WeakKeyDictionary[Overview, list[Merge]] = WeakKeyDictionary()

    def current(self, library_id: str) -> Overview:
        """Return a library's overview as of every acknowledged write."""
        self._snapshots.current(library_id)
        with self._database.read(library_id) as scope:
            known: _Known | None = self._cache.get(scope.library, "overview")
            version, snapshot = segments.next_version(scope), self._snapshots.of(scope)
            seen = known and (
                known.overview.roster.revision,
                known.overview.roster.settled_revision,
            )
            if known and seen == (scope.revision, version):
                return known.overview
            loaded, opted_out = (
                _photos(scope, known),
                frozenset(snapshot.names.keys() - snapshot.people.keys()),
            )
            said = _statements(
                scope, snapshot, known if known and known.opted_out == opted_out else None
            )
            roster, doubts = _roster(scope, loaded, known, version), segments.doubts(scope)
        settled = SettledState(
            labels={face: label for face, (label, _, _) in doubts.items()},
            look_of={face: look for face, (_, look, _) in doubts.items()},
            doubted={face: probability for face, (_, _, probability) in doubts.items()},
        )
        model = self._ranker.model_of(Album(loaded.photos, said))
        overview = Overview(roster, said, snapshot.names, settled, model)
        known = _Known(loaded, overview, opted_out)
        self._cache.put(scope.library, "overview", known, loaded.size_in_bytes // 2)
        return overview

    def merges(self, overview: Overview) -> list[Merge]:
        if (merges := self._merges.get(overview)) is None:
            merges = self._merges[overview] = suggest_merges(overview)
        return merges


def _photos(scope: Scope, known: _Known | None) -> Loaded:
    """The cache keeps nothing past a deletion, so a photo that is known is still there."""
    if not known:
        return loading.load(scope, loading.revisions_of(scope, IS_INCLUDED), with_clothes=False)
    is_newer = photos.c.revision > known.overview.roster.revision
    revisions = {**known.loaded.revisions, **loading.revisions_of(scope, is_newer)}
    for photo_id in scope.ids(photos, is_newer, ~IS_INCLUDED):
        del revisions[photo_id]
    return loading.load(scope, revisions, known.loaded, with_clothes=False)


def _statements(scope: Scope, snapshot: Snapshot, known: _Known | None) -> Statements:
    if not known:
        return loading.all_statements(scope, snapshot.people)
    touched = loading.touched_since(scope, known.overview.roster.revision)
    return loading.statements_again(scope, touched, known.overview.said, snapshot.people)


def _roster(scope: Scope, loaded: Loaded, known: _Known | None, version: int) -> Roster:
    """Read again only the faces that someone has spoken of, and the segments settled since."""
    query = scope.query(faces, *faces.c["id", "group_id", "person_id", "state", "probability"])
    if not (known and known.loaded is loaded):
        roster = Roster(FaceIndex(loaded.photos.by_id.values()))
        return roster.updated(scope.run(query), scope.revision, version)
    roster = known.overview.roster
    rows = list(scope.run(query.where(faces.c.said_revision > roster.revision)))
    for segment in segments.in_order(scope):
        if segment.version >= roster.settled_revision:
            members = scope.query(segment_photos, segment_photos.c.photo_id)
            is_member = faces.c.photo_id.in_(members.filter_by(segment_id=segment.id))
            rows += scope.run(query.where(is_member))
    return roster.updated(rows, scope.revision, version)
