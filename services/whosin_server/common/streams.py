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
    pending = SimpleQueue[Future[_Out] | Exception | None]()
    room = threading.Semaphore(_READ_AHEAD_PER_THREAD * threads)
    context = contextvars.copy_context()

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                pending.put(pool.submit(context.copy().run, work, item))
            pending.put(None)
        except Exception as error:  # noqa: BLE001 - raised again in the reader's thread
            pending.put(error)

    # A daemon, since it may wait for ever on a sender or a reader that has gone.
    threading.Thread(target=feed, daemon=True).start()
    try:
        while future := pending.get():
            if isinstance(future, Exception):
                raise future
            yield future.result()
            room.release()
    finally:
        # A feeder that is still running fails at its next submission, and so stops.
        pool.shutdown(wait=False, cancel_futures=True)
        room.release()
