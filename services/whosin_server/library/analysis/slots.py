"""Taking turns at the workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Slots:
    """A semaphore whose background users wait for as long as any live one does."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._live_waiting = 0
        self._changed = threading.Condition()

    @contextmanager
    def taken(self, *, background: bool = False) -> Iterator[None]:
        with self._changed:
            self._live_waiting += not background
            self._changed.wait_for(lambda: self._free and not (background and self._live_waiting))
            self._live_waiting -= not background
            self._free -= 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()
