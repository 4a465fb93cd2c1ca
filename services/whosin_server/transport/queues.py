"""Bounded queues. Each kind of call has its own, so that photos cannot crowd out a label."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from google.protobuf.descriptor import Descriptor, MethodDescriptor

from whosin.errors import ResourceExhaustedError
from whosin.transport.retries import OVERLOADED
from whosin_server.transport.services import WORKERS

_T = TypeVar("_T")
_ANALYSES_PER_CORE = 8
_STREAMS_PER_CORE = 4
MAX_WATCHES = 500


class CallQueue:
    """Holds up to `places` calls, from before their requests are read; `running` work at once."""

    def __init__(self, name: str, *, running: int, places: int) -> None:
        self.name = name
        self.places = places
        self.taken = 0
        self._lock = threading.Lock()
        self._runners = ThreadPoolExecutor(running, name)

    def refuse_if_full(self) -> None:
        if self.taken >= self.places:
            raise ResourceExhaustedError(
                f"the server is busy with {self.places} {self.name}; try again shortly",
                reason=OVERLOADED,
            )

    @contextmanager
    def place(self) -> Iterator[None]:
        with self._lock:
            self.refuse_if_full()
            self.taken += 1
        try:
            yield
        finally:
            with self._lock:
                self.taken -= 1

    def in_turn(self, work: Callable[[], _T]) -> _T:
        return self._runners.submit(work).result()


class CallQueues:
    def __init__(self, cores: int) -> None:
        streams = _STREAMS_PER_CORE * cores
        # One more runs than there are cores, so that storing overlaps with analysing.
        self._analyses = CallQueue("analyses", running=cores + 1, places=_ANALYSES_PER_CORE * cores)
        self._streams = CallQueue("streams", running=streams, places=streams)
        self._uploads = CallQueue("uploads", running=2, places=16)
        self._others = CallQueue("calls", running=16, places=64)
        self.watches = CallQueue("watches", running=MAX_WATCHES, places=MAX_WATCHES)
        """For the streams that never end by themselves, and mostly wait."""
        self.all = (self._analyses, self._streams, self._uploads, self._others, self.watches)

    def of(self, method: MethodDescriptor) -> CallQueue:
        if method.name == "WatchChanges":
            return self.watches
        if method.client_streaming or method.server_streaming:
            return self._streams
        if method.name == "QueuePhoto":
            return self._uploads
        return self._analyses if is_bulky(method) else self._others


def is_bulky(method: MethodDescriptor) -> bool:
    """Say whether a method's requests carry photos, archives or a worker's batches."""
    of_worker = method.containing_service.name in {worker.proto_name for worker in WORKERS}
    return of_worker or _has_bytes(method.input_type)


def _has_bytes(message: Descriptor) -> bool:
    return any(
        field.type == field.TYPE_BYTES or (field.message_type and _has_bytes(field.message_type))
        for field in message.fields
    )
