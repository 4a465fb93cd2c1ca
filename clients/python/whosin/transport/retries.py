"""Trying again: when, for how long, and which part of a stream."""

import random
import threading
import time
from collections.abc import Iterator
from itertools import count

from google.protobuf.message import Message

from whosin.errors import UnavailableError, WhosinError
from whosin.transport.deadlines import deadline

OVERLOADED = "OVERLOADED"
UNREACHABLE = "UNREACHABLE"
STARTING = "STARTING"
STOPPING = "STOPPING"
ERASURE_PENDING = "ERASURE_PENDING"

BRIEF_SECONDS = 2.0
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 2.0


class Backoff:
    """The pauses after one run of failures. gRPC's own retries stop at five, and skip streams."""

    def __init__(self, *, overload_seconds: float, outage_seconds: float) -> None:
        self._patience = {
            OVERLOADED: overload_seconds,
            **dict.fromkeys((UNREACHABLE, STARTING, STOPPING, ERASURE_PENDING), outage_seconds),
        }
        self._since: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS

    def pause_or_raise(self, error: WhosinError) -> None:
        self._since = self._since or time.monotonic()
        otherwise = BRIEF_SECONDS if isinstance(error, UnavailableError) else 0
        left = self._since + self._patience.get(error.reason, otherwise) - time.monotonic()
        pause = self._pause * random.uniform(0.5, 1.5)
        if pause > left:
            raise error
        deadline.get().sleep(pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)


class Outbox:
    """A stream's requests, each kept until its answer has come, so that it can be sent again."""

    def __init__(self, requests: Iterator[Message]) -> None:
        self._requests = requests
        self._kept: dict[int, Message] = {}
        self._read = self._answered = 0
        # A broken attempt's sender may still be waiting for a request when the next one starts.
        self._reading = threading.Lock()

    def unanswered(self) -> Iterator[Message]:
        indexes = count(self._answered)
        return iter(lambda: self._request(next(indexes)), None)

    def note_answer(self) -> None:
        del self._kept[self._answered]
        self._answered += 1

    def _request(self, index: int) -> Message | None:
        if index == self._read:
            with self._reading:
                if index == self._read and (request := next(self._requests, None)) is not None:
                    self._kept[index] = request
                    self._read += 1
        return self._kept.get(index)
