"""Bringing all that is inferred level with a library's writes, one stale piece at a time.

Any number of processes may take steps on one library at once. Leases only spare them from doing
the same step twice: a step stores nothing that a faster one has overtaken.
"""

import time
from contextlib import suppress
from functools import partial

from sqlalchemy import func

from whosin.errors import NotFoundError, UnavailableError
from whosin.transport.deadlines import deadline
from whosin_server.common.workers import Clothing
from whosin_server.library.analysis.reembedding import MOST_FACES_IN_A_CALL, Reembedder
from whosin_server.library.db import idempotency
from whosin_server.library.db.database import Database
from whosin_server.library.db.leases import Leases, held_names
from whosin_server.library.db.schema import faces, pending_erasures, stale_segments
from whosin_server.library.db.scope import Scope
from whosin_server.library.jobs import clocks
from whosin_server.library.jobs.erasing import Eraser
from whosin_server.library.jobs.planning import Planner
from whosin_server.library.jobs.region_review import RegionReviewer
from whosin_server.library.jobs.segment_settling import SegmentSettler
from whosin_server.library.jobs.upgrades import Upgrader
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.store import guests, retention, segments
from whosin_server.library.store.segments import PLACES, REBUILD

_PLAN = 0
_POLL_SECONDS = 0.05


class Settler:
    def __init__(
        self,
        database: Database,
        leases: Leases,
        snapshots: Snapshots,
        reembedder: Reembedder,
        planner: Planner,
        segment_settler: SegmentSettler,
        eraser: Eraser,
        regions: RegionReviewer,
        upgrader: Upgrader,
        clothing: Clothing,
    ) -> None:
        self._database, self._leases, self._snapshots = database, leases, snapshots
        self._reembedder, self._planner, self._segments = reembedder, planner, segment_settler
        self._eraser, self._regions, self._clothing = eraser, regions, clothing
        self._upgrader = upgrader
        self.only_waits = False
        """Whether `settle` leaves the steps to other processes."""

    def settle(self, library_id: str, *, rebuild: bool = False) -> None:
        """Return once every write made before the call is reflected."""
        self._snapshots.current(library_id)  # which notices a change of models
        self._eraser.erase_due(library_id)
        if rebuild:
            with self._database.write(library_id) as scope:
                segments.mark_stale(scope, [REBUILD], scope.revision)
        with self._database.read(library_id) as scope:
            are_clocks_due = clocks.are_due(scope)
        self._wait(library_id)
        if are_clocks_due:
            clocks.correct_clocks(self._database, self._clothing, library_id)
            self._wait(library_id)

    def settle_if_small(self, library_id: str) -> None:
        """Leave a large library, or one whose workers are down, to the background."""
        with self._database.read(library_id) as scope:
            is_small = scope.count(faces) <= MOST_FACES_IN_A_CALL
        if is_small:
            with suppress(UnavailableError):
                self.settle(library_id)

    def step(self, library_id: str) -> bool:
        """Do one piece of a library's work; return False if none is free to be taken."""
        if self._snapshots.current(library_id).is_outdated:
            return self._upgrader.work_a_little(library_id)
        with self._database.read(library_id) as scope:
            library, tasks, held = scope.library, _tasks(scope), held_names(scope)
        if self._reembedder.can_describe(library):
            tasks = [_PLAN]
        for task in (task for task in tasks if _lease(task) not in held):
            with self._leases.hold(library_id, _lease(task)) as is_ours:
                if is_ours:
                    self._do(library_id, task)
                    self._note_progress(library_id)
                    return True
        return not tasks and self._note_progress(library_id)

    def correct_clocks(self, library_id: str) -> None:
        clocks.correct_clocks(self._database, self._clothing, library_id)

    def remove_erased(self, library_id: str) -> None:
        """Take what was erased out of the stored sums, without waiting for a settling."""
        with suppress(NotFoundError), self._database.write(library_id, unsettles=False) as scope:
            self._planner.remove_erased(scope, self._snapshots.of(scope).people)

    def _wait(self, library_id: str) -> None:
        wanted = None
        while True:
            with self._database.read(library_id) as scope:
                library = scope.library
            wanted = library.revision if wanted is None else wanted
            is_described = not self._reembedder.can_describe(library)
            if is_described and library.settled_revision >= min(wanted, library.revision):
                return
            if not is_described:
                wanted = None  # describing faces is a write too
            deadline.get().check()
            if self.only_waits or not self.step(library_id):
                deadline.get().sleep(_POLL_SECONDS)

    def _do(self, library_id: str, task: int) -> None:
        work = {_PLAN: self._plan, PLACES: self._segments.find_places, REBUILD: self._rebuild}
        work.get(task, partial(self._segments.settle, segment_id=task))(library_id)

    def _plan(self, library_id: str) -> None:
        """First do what may itself write to the library."""
        self._eraser.erase_due(library_id)
        with self._database.read(library_id) as scope:
            library = scope.library
        if library.has_stale_faces:
            self._reembedder.reembed_stale(library)
        has_written = True
        while has_written:
            with self._database.read(library_id) as scope:
                revision = scope.revision
            has_written = self._regions.review(library_id)
            has_written |= bool(self._eraser.finish_pending(library_id))
        with self._database.write(library_id, unsettles=False) as scope:
            if not scope.count(pending_erasures, pending_erasures.c.id <= revision):
                people = self._snapshots.of(scope).people
                self._planner.remove_erased(scope, people)
                self._planner.plan(scope, people, min(revision, scope.revision))

    def _rebuild(self, library_id: str) -> None:
        """Nobody else settles a segment meanwhile, so the order of the steps is always the same."""
        with self._database.read(library_id) as scope:
            marks = scope.rows(stale_segments, stale_segments.c.segment_id == REBUILD)
        if not (marks and self._segments.start_afresh(library_id, min(m.revision for m in marks))):
            return
        latest = max(mark.revision for mark in marks)
        while True:
            with self._database.read(library_id) as scope:
                tasks = _stale(scope, latest)
            if not (task := next((each for each in tasks if each != REBUILD), None)):
                break
            self._do(library_id, task)
        with self._database.write(library_id, unsettles=False) as scope:
            segments.unmark(scope, REBUILD, [mark.id for mark in marks])

    def _note_progress(self, library_id: str) -> bool:
        with self._database.write(library_id, unsettles=False) as scope:
            revision = segments.reflected_revision(scope)
            if revision <= scope.library.settled_revision:
                return False
            scope.update_library(settled_revision=revision, unsettled_since=time.time())
            retention.mark_unenrolled(scope)
            idempotency.drop_old_receipts(scope)
            guests.forget_old(scope)
        return True


def _tasks(scope: Scope) -> list[int]:
    is_planned = segments.planned_revision(scope) >= scope.revision
    stale = _stale(scope)
    if REBUILD in stale:
        marks = scope.rows(stale_segments, stale_segments.c.segment_id == REBUILD)
        is_ready = segments.planned_revision(scope) >= min(mark.revision for mark in marks)
        return [REBUILD] if is_ready else [_PLAN]
    # What is already known to be stale comes first, or steady writes would keep it waiting.
    return stale if is_planned else [*stale[:1], _PLAN, *stale[1:]]


def _stale(scope: Scope, up_to: int | None = None) -> list[int]:
    """Return first what a write touched itself, and of that what has waited longest."""
    marks = stale_segments.c
    query = scope.query(stale_segments, marks.segment_id).group_by(marks.segment_id)
    query = query.order_by(func.min(marks.revision), func.min(marks.hops), marks.segment_id)
    query = query if up_to is None else query.where(marks.revision <= up_to)
    return list(scope.connection.scalars(query))


def _lease(task: int) -> str:
    return f"settle {task}"
