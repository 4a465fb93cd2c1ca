"""The threads that do a library service's long work. Any replica may do any of it."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import select

from whosin.errors import NotFoundError, WhosinError
from whosin_server.common.failures import as_whosin_error
from whosin_server.library.core import Core
from whosin_server.library.db.leases import RENEWAL_SECONDS
from whosin_server.library.db.schema import IS_UNSETTLED, libraries

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_SLOW_POLL_SECONDS = 1.0
_SECONDS_AFTER_FAILURE = 2.0
_SWEEP_SECONDS = 60.0
_TURN_SECONDS = 0.0005
"""A call gives up Python's lock dozens of times, and waits this long for settling to yield it."""


class _Job(NamedTuple):
    kind: str
    step: Callable[[], bool]
    """Says whether it found work, and so should run again at once."""
    idle_seconds: float


class Scheduler:
    def __init__(
        self, core: Core, observe: Callable[[str, Callable[[], bool]], bool], *, takes_jobs: bool
    ) -> None:
        """Unless it `takes_jobs`, it only looks after this process's own leases and memory."""
        self._core, self._observe = core, observe
        self._stopping = threading.Event()
        jobs = [
            _Job("leases", self._renew_leases, RENEWAL_SECONDS),
            _Job("purge", self._purge_log, _SLOW_POLL_SECONDS),
            _Job("sweep", self._purge_memory, _SWEEP_SECONDS),
        ]
        if takes_jobs:
            jobs += [
                _Job("sweep", self._sweep, _SWEEP_SECONDS),
                _Job("upgrade", core.upgrader.work_a_little, _SLOW_POLL_SECONDS),
                _Job("objects", self._sync_objects, _SLOW_POLL_SECONDS),
                _Job("settle", self._settle, _POLL_SECONDS),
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

    def _settle(self) -> bool:
        """Take one step for the library that has been due the longest, which then goes last."""
        due = select(libraries.c.id).where(IS_UNSETTLED, libraries.c.settle_after <= time.time())
        with self._core.database.reading() as connection:
            library_id = connection.scalar(due.order_by(libraries.c.settle_after).limit(1))
        if library_id is None:
            return False
        rest = _SECONDS_AFTER_FAILURE
        with suppress(NotFoundError):
            try:
                rest = 0.0 if self._core.settler.step(library_id) else _POLL_SECONDS
                self._core.settler.correct_clocks(library_id)
            finally:
                with self._core.database.write(library_id, unsettles=False) as scope:
                    turn = max(scope.library.settle_after, time.time() + rest)
                    scope.update_library(settle_after=turn)
        return True

    def _sweep(self) -> bool:
        self._core.granter.sweep()
        self._core.eraser.sweep()
        return False

    def _purge_memory(self) -> bool:
        for library_id in self._core.cache.library_ids():
            self._core.snapshots.purge(library_id)  # another replica may have erased from it
        return False
