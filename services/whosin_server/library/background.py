"""The threads that do a library service's long work. Any replica may do any of it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from sqlalchemy import select

from whosin.errors import NotFoundError, WhosinError
from whosin_server.failures import as_whosin_error
from whosin_server.library import erasure
from whosin_server.library.core import Core
from whosin_server.library.storage.leases import RENEWAL_SECONDS, is_held
from whosin_server.library.storage.schema import IS_UNSETTLED, libraries

logger = logging.getLogger(__name__)

SETTLING_LEASE = "settle"

_POLL_SECONDS = 0.2
_CHORES_POLL_SECONDS = 1.0
_SECONDS_AFTER_FAILURE = 2.0
_SWEEP_SECONDS = 60.0
_SETTLING_THREADS = 2
"""So that a small library is settled while a large one is."""
_REST_PER_SECOND_OF_SETTLING = 3.0
"""While writes keep coming, a library takes at most a quarter of a thread."""


class Background:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._stopping = threading.Event()
        self._choosing = threading.Lock()
        steps = [
            self._renew_leases,
            self._sweep,
            self._upgrade,
            self._tend_objects,
            *[self._settle] * _SETTLING_THREADS,
            *[self._add_queued] * core.parallelism,
        ]
        # Daemons, since all their work is redone after a restart and must not delay a stop.
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], daemon=True) for step in steps
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, grace_seconds: float) -> None:
        self._stopping.set()
        deadline = time.monotonic() + grace_seconds
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(deadline - time.monotonic())

    def _repeat(self, step: Callable[[], float]) -> None:
        """Run a step for ever; it returns how long to pause."""
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                with as_whosin_error():
                    pause = step()
            except WhosinError as error:
                logger.warning("Background work failed, and will be tried again: %s", error.reason)
                pause = _SECONDS_AFTER_FAILURE

    def _renew_leases(self) -> float:
        self._core.leases.renew()
        return RENEWAL_SECONDS

    def _add_queued(self) -> float:
        return 0.0 if self._core.uploads.work_on_one() else _POLL_SECONDS

    def _upgrade(self) -> float:
        return 0.0 if self._core.upgrader.work_a_little() else _CHORES_POLL_SECONDS

    def _tend_objects(self) -> float:
        self._core.vault.delete_unwanted()
        return 0.0 if self._core.vault.move_some_out() else _CHORES_POLL_SECONDS

    def _settle(self) -> float:
        is_rested = libraries.c.settle_after <= time.time()
        due = select(libraries.c.id).where(IS_UNSETTLED, is_rested)
        due = due.where(~is_held(libraries.c.id, SETTLING_LEASE)).order_by(libraries.c.settle_after)
        with suppress(NotFoundError), ExitStack() as lease:
            with self._choosing:
                with self._core.database.reading() as connection:
                    library_id = connection.scalar(due.limit(1))
                if library_id is None:
                    return _POLL_SECONDS
                is_ours = lease.enter_context(self._core.leases.hold(library_id, SETTLING_LEASE))
            if is_ours:
                self._settle_and_rest(library_id)
        return 0.0

    def _settle_and_rest(self, library_id: str) -> None:
        started, least_rest = time.monotonic(), _SECONDS_AFTER_FAILURE
        try:
            self._core.snapshots.current(library_id)  # which fills in missing descriptors
            self._core.settler.settle(library_id)
            least_rest = _POLL_SECONDS
        finally:
            rest = max(least_rest, _REST_PER_SECOND_OF_SETTLING * (time.monotonic() - started))
            with self._core.database.write(library_id, unsettles=False) as scope:
                scope.update_library(settle_after=time.time() + rest)

    def _sweep(self) -> float:
        with self._core.database.reading() as connection:
            has_lifetime = libraries.c.face_lifetime.is_not(None)
            expiring = connection.scalars(select(libraries.c.id).where(has_lifetime)).all()
        for library_id in expiring:
            with suppress(NotFoundError):
                self._expire(library_id)
        for library_id in self._core.snapshots.cached_ids():
            self._core.snapshots.purge(library_id)  # another replica may have erased from it
        return _SWEEP_SECONDS

    def _expire(self, library_id: str) -> None:
        with self._core.database.read(library_id) as scope:
            if not any(erasure.expired(scope)):
                return
        with self._core.database.write(library_id) as scope:
            erasure.erase_expired(scope)
