"""Working on a stream's items in parallel."""

import contextvars
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")

_READ_AHEAD_PER_THREAD = 2


def parallel_map(work: Callable[[_In], _Out], items: Iterable[_In], threads: int) -> Iterator[_Out]:
    """Yield results in order, each as soon as it is ready, reading only a few items ahead.

    `Executor.map` would read the whole stream first, and so stall a sender that waits for answers.
    """
    pool = ThreadPoolExecutor(threads)
    pending = SimpleQueue[Future[_Out] | None]()
    room = threading.Semaphore(_READ_AHEAD_PER_THREAD * threads)
    context = contextvars.copy_context()

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                pending.put(pool.submit(context.copy().run, work, item))
        finally:
            pending.put(None)

    feeder = ThreadPoolExecutor(1)
    fed = feeder.submit(feed)
    try:
        while future := pending.get():
            yield future.result()
            room.release()
        fed.result()
    finally:
        # A feeder that is still running fails at its next submission, and so stops.
        pool.shutdown(wait=False, cancel_futures=True)
        feeder.shutdown(wait=False)
        room.release()
