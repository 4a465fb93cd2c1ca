"""The threads that add queued photos and settle libraries."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import select

from whosin.errors import NotFoundError, WhosinError
from whosin_server.failures import as_whosin_error
from whosin_server.library.core import Core
from whosin_server.library.storage.schema import libraries

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_SECONDS_AFTER_FAILURE = 2.0
_SWEEP_SECONDS = 60.0
_REST_PER_SECOND_OF_SETTLING = 3.0
"""While writes keep coming, settling takes at most a quarter of a thread."""


class Background:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._stopping = threading.Event()
        self._next_sweep = 0.0
        steps = [self._settle, *[self._add_queued] * core.parallelism]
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
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                with as_whosin_error():
                    pause = step()
            except WhosinError as error:
                logger.warning("Background work failed, and will be tried again: %s", error.reason)
                pause = _SECONDS_AFTER_FAILURE

    def _add_queued(self) -> float:
        return 0.0 if self._core.uploads.work_on_one() else _POLL_SECONDS

    def _settle(self) -> float:
        started = time.monotonic()
        is_due = libraries.c.revision > libraries.c.settled_revision
        if started >= self._next_sweep:
            self._next_sweep = started + _SWEEP_SECONDS
            is_due |= libraries.c.face_lifetime.is_not(None)
            for library_id in self._core.snapshots.cached_ids():
                self._core.snapshots.purge(library_id)  # another process may have erased from it
        with self._core.database.reading() as connection:
            due = connection.scalars(select(libraries.c.id).where(is_due)).all()
        failure = None
        for library_id in due:
            try:
                with suppress(NotFoundError), as_whosin_error():
                    self._core.settler.settle(library_id)
            except WhosinError as error:
                failure = error  # one library's trouble must not hold up the others
        if failure:
            raise failure
        return max(_POLL_SECONDS, _REST_PER_SECOND_OF_SETTLING * (time.monotonic() - started))
