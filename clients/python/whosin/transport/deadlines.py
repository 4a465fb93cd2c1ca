"""How long the call being served is still wanted. The calls that it makes inherit this."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from whosin.errors import DeadlineExceededError


class Deadline:
    """Ends when its time is up, or earlier if the caller hangs up."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() + seconds
        self._cancelled = threading.Event()
        self._listeners: set[Callable[[], object]] = set()

    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        """Raise if nobody waits for the answer any more."""
        if self._cancelled.is_set() or self.seconds_left() <= 0:
            raise DeadlineExceededError("the caller no longer waits for the answer")

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(min(seconds, self.seconds_left()))
        self.check()

    def cancel(self) -> None:
        self._cancelled.set()
        for listener in self._listeners.copy():
            listener()

    @contextmanager
    def on_cancel(self, listener: Callable[[], object]) -> Iterator[None]:
        self._listeners.add(listener)
        try:
            self.check()
            yield
        finally:
            self._listeners.remove(listener)


_NEVER = Deadline()
deadline = ContextVar("deadline", default=_NEVER)
