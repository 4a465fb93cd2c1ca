"""Overviews of a library's groups, brought up to date by reading only what changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import case

from whosin_server.common.arrays import Indices
from whosin_server.inference.album import Photos, Statements
from whosin_server.inference.groups.merges import Merge, suggest_merges
from whosin_server.inference.groups.overview import Overview
from whosin_server.inference.groups.pooling import Pooling
from whosin_server.inference.groups.roster import Roster
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.ranker import Ranker
from whosin_server.inference.segments.totals import Totals
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import UNDATED, faces, photos
from whosin_server.library.db.scope import Condition, Record, Scope, batches
from whosin_server.library.reading import loading
from whosin_server.library.reading.cache import Cache
from whosin_server.library.reading.excerpts import Excerpts
from whosin_server.library.reading.loading import IS_INCLUDED
from whosin_server.library.reading.snapshots import Snapshot, Snapshots
from whosin_server.library.store import segments
from whosin_server.library.store.segments import Segment

_BYTES_OF_A_ROW = 400


@dataclass(frozen=True)
class _Known:
    overview: Overview
    stored: Sequence[Segment]
    opted_out: frozenset[str]


class Overviews:
    """An overview rests on the faces' rows and the segments' sums. Racing threads at worst derive
    a thing twice."""

    def __init__(
        self,
        database: Database,
        snapshots: Snapshots,
        excerpts: Excerpts,
        ranker: Ranker,
        cache: Cache,
    ) -> None:
        self._database, self._snapshots, self._excerpts = database, snapshots, excerpts
        self._ranker, self._cache = ranker, cache
        self._merges: WeakKeyDictionary[Overview, list[Merge]] = WeakKeyDictionary()

    def current(self, library_id: str) -> Overview:
        """Return a library's overview as of every acknowledged write."""
        self._snapshots.current(library_id)
        with self._database.read(library_id) as scope:
            known: _Known | None = self._cache.get(library := scope.library, "overview")
            stored, snapshot = segments.in_order(scope), self._snapshots.of(scope)
            if known and (known.overview.roster.revision, known.stored) == (scope.revision, stored):
                return known.overview
            if known and known.overview.roster.revision > scope.revision:
                known = None  # a later reader has overtaken this one
            opted_out = frozenset(snapshot.names.keys() - snapshot.people.keys())
            said = _statements(
                scope, snapshot, known if known and known.opted_out == opted_out else None
            )
            roster, doubts = self._roster(scope, known, stored), segments.doubts(scope)
            totals = self._excerpts.totals(scope, stored)
        settled = SettledState(
            labels={face: label for face, (label, _, _) in doubts.items()},
            look_of={face: look for face, (_, look, _) in doubts.items()},
            doubted={face: probability for face, (_, _, probability) in doubts.items()},
        )
        parts = totals.summaries_of_parts if totals else None
        read = partial(self._read_faces, library)
        pooling = Pooling(roster, parts, _part_of(roster, stored, totals), read)
        model = self._ranker.model_for(library.recogniser if len(roster) else None, said)
        overview = Overview(roster, pooling, said, snapshot.names, settled, model)
        size = _BYTES_OF_A_ROW * len(roster) + 2 * pooling.sums.vectors.nbytes
        self._cache.put(library, "overview", _Known(overview, stored, opted_out), size)
        return overview

    def merges(self, overview: Overview) -> list[Merge]:
        if (merges := self._merges.get(overview)) is None:
            merges = self._merges[overview] = suggest_merges(overview)
        return merges

    def _roster(self, scope: Scope, known: _Known | None, stored: Sequence[Segment]) -> Roster:
        """The cache keeps nothing past a deletion, so a face that is known is still there."""
        roster = known.overview.roster if known else Roster()
        fresh = set(stored).difference(known.stored if known else ())
        settled = self._excerpts.settled(scope, list(fresh))
        part_of = {
            each.version: settled[each.id].state.look_of
            for each in fresh
            if settled[each.id].parts.summaries
        }
        if not known:
            return roster.updated(_rows(scope), (), part_of, scope.revision)
        changed = scope.ids(photos, photos.c.revision > roster.revision)
        touched = batches(loading.touched_since(scope, roster.revision))
        wanted = [*map(photos.c.id.in_, touched), *(segments.is_in(scope, s.id) for s in fresh)]
        rows = [row for which in wanted for row in _rows(scope, which)]
        return roster.updated(rows, changed, part_of, scope.revision)

    def _read_faces(self, library: Record, face_ids: Sequence[str]) -> Photos:
        with self._database.read(library.id) as scope:
            is_same = (scope.library.epoch, scope.library.recogniser) == (
                library.epoch,
                library.recogniser,
            )
            return loading.load_faces(scope, face_ids if is_same else ())


def _rows(scope: Scope, *where: Condition) -> Sequence[Record]:
    """Return the faces that can be compared, in order of time."""
    columns = faces.c["id", "photo_id", "group_id", "person_id", "state", "probability"]
    is_described = ~faces.c.erased, faces.c.recogniser == scope.library.recogniser
    query = scope.query(photos, *columns).join(faces).where(IS_INCLUDED, *is_described, *where)
    time = case((photos.c.wall_clock == UNDATED, -UNDATED), else_=photos.c.wall_clock)
    return scope.run(query.order_by(time, photos.c.id, faces.c.x))


def _part_of(roster: Roster, stored: Sequence[Segment], totals: Totals | None) -> Indices:
    """Return each face's place among the parts of all segments, or -1."""
    if not totals:
        return np.full(len(roster), -1)
    firsts = {s.version: totals.firsts[s.id] for s in stored if s.id in totals.firsts}
    versions, version_of = np.unique(roster.segments, return_inverse=True)
    first = np.array([firsts.get(each, -1) for each in versions.tolist()], np.intp)[version_of]
    return np.where(first < 0, -1, first + roster.parts)


def _statements(scope: Scope, snapshot: Snapshot, known: _Known | None) -> Statements:
    if not known:
        return loading.all_statements(scope, snapshot.people)
    touched = loading.touched_since(scope, known.overview.roster.revision)
    return loading.statements_again(scope, touched, known.overview.said, snapshot.people)
