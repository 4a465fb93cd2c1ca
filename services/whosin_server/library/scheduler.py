"""The threads that do a library service's long work. Any replica may do any of it."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from sqlalchemy import select

from whosin.errors import NotFoundError, WhosinError
from whosin_server.common.failures import as_whosin_error
from whosin_server.library.core import Core
from whosin_server.library.db.leases import RENEWAL_SECONDS, is_held
from whosin_server.library.db.schema import IS_UNSETTLED, libraries
from whosin_server.library.db.scope import Condition

logger = logging.getLogger(__name__)

SETTLING_LEASE = "settle"

_POLL_SECONDS = 0.2
_SLOW_POLL_SECONDS = 1.0
_SECONDS_AFTER_FAILURE = 2.0
_SWEEP_SECONDS = 60.0
_REST_PER_SECOND_OF_SETTLING = 3.0
"""While writes keep coming, a library takes at most a quarter of a thread."""
_DEFERRAL_SECONDS = 2.0
"""How long a library that is due waits for calls, to any library, to let up."""
_IS_LARGE = libraries.c.photo_count >= 1_000
"""Settling these takes seconds, for which calls should not share Python's lock with it."""
_TURN_SECONDS = 0.0005
"""A call gives up Python's lock dozens of times, and waits this long for settling to yield it."""


class _Job(NamedTuple):
    kind: str
    step: Callable[[], bool]
    """Says whether it found work, and so should run again at once."""
    idle_seconds: float


class ChildSettler(Protocol):
    def settle(self, library_id: str) -> None: ...
    def stop(self) -> None: ...


class Scheduler:
    def __init__(
        self,
        core: Core,
        child: ChildSettler,
        is_busy: Callable[[], bool],
        observe: Callable[[str, Callable[[], bool]], bool],
    ) -> None:
        """`is_busy` says whether calls are coming in."""
        self._core, self._child, self._is_busy = core, child, is_busy
        self._observe = observe
        self._stopping = threading.Event()
        jobs = [
            _Job("leases", self._renew_leases, RENEWAL_SECONDS),
            _Job("sweep", self._sweep, _SWEEP_SECONDS),
            _Job("purge", self._purge_log, _SLOW_POLL_SECONDS),
            _Job("upgrade", core.upgrader.work_a_little, _SLOW_POLL_SECONDS),
            _Job("objects", self._sync_objects, _SLOW_POLL_SECONDS),
            _Job("settle", partial(self._settle, ~_IS_LARGE, core.settler.settle), _POLL_SECONDS),
            _Job("settle", partial(self._settle, _IS_LARGE, self._settle_large), _POLL_SECONDS),
            *[_Job("upload", core.uploads.work_on_one, _POLL_SECONDS)] * core.parallelism,
        ]
        # Daemons, since all their work is redone after a restart and must not delay a stop.
        self._threads = [
            threading.Thread(target=self._repeat, args=[job], daemon=True) for job in jobs
        ]

    def start(self) -> None:
        sys.setswitchinterval(_TURN_SECONDS)
        for thread in self._threads:
            thread.start()

    def stop(self, grace_seconds: float) -> None:
        self._stopping.set()
        self._child.stop()
        deadline = time.monotonic() + grace_seconds
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(deadline - time.monotonic())

    def _repeat(self, job: _Job) -> None:
        step = as_whosin_error()(job.step)
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                pause = 0.0 if self._observe(job.kind, step) else job.idle_seconds
            except WhosinError as error:
                if not self._stopping.is_set():
                    logger.warning("The %s job will be tried again: %s", job.kind, error.reason)
                pause = _SECONDS_AFTER_FAILURE

    def _renew_leases(self) -> bool:
        self._core.leases.renew()
        return False

    def _purge_log(self) -> bool:
        self._core.database.purge_log()
        return False

    def _sync_objects(self) -> bool:
        self._core.crop_store.delete_unwanted()
        return self._core.crop_store.move_some_out()

    def _settle(self, is_of_size: Condition, settle: Callable[[str], None]) -> bool:
        is_rested = libraries.c.settle_after <= time.time() - _DEFERRAL_SECONDS * self._is_busy()
        due = select(libraries.c.id).where(IS_UNSETTLED, is_rested, is_of_size)
        due = due.where(~is_held(libraries.c.id, SETTLING_LEASE)).order_by(libraries.c.settle_after)
        with self._core.database.reading() as connection:
            library_id = connection.scalar(due.limit(1))
        if library_id is None:
            return False
        with suppress(NotFoundError), self._core.leases.hold(library_id, SETTLING_LEASE) as is_ours:
            if is_ours:
                self._settle_and_rest(library_id, settle)
        return True

    def _settle_large(self, library_id: str) -> None:
        self._child.settle(library_id)
        self._core.snapshots.purge(library_id)

    def _settle_and_rest(self, library_id: str, settle: Callable[[str], None]) -> None:
        started, is_done = time.time(), False
        try:
            with self._core.database.read(library_id) as scope:
                library = scope.library
            self._core.reembedder.reembed_stale(library)
            settle(library_id)
            is_done = True
        finally:
            least_rest = _POLL_SECONDS if is_done else _SECONDS_AFTER_FAILURE
            rest = max(least_rest, _REST_PER_SECOND_OF_SETTLING * (time.time() - started))
            with self._core.database.write(library_id, unsettles=False) as scope:
                scope.update_library(settle_after=time.time() + rest)
                if is_done and not scope.library.has_stale_faces:
                    scope.update_library(unsettled_since=started)  # for the writes since

    def _sweep(self) -> bool:
        self._core.granter.sweep()
        self._core.eraser.sweep()
        for library_id in self._core.snapshots.cached_ids():
            self._core.snapshots.purge(library_id)  # another replica may have erased from it
        return False
