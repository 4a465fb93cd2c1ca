"""Child processes, for work that would otherwise queue for Python's lock."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import TypeVar

from whosin.errors import UnavailableError
from whosin_server.common import runtime

_T = TypeVar("_T")
_SPAWN = multiprocessing.get_context("spawn")


class Children:
    """Makes pools whose processes end at once when this is closed, or this process dies."""

    def __init__(self) -> None:
        self._their_end, self._lifeline = _SPAWN.Pipe(duplex=False)

    def pool(self, count: int) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(count, _SPAWN, _follow, (self._their_end,))

    def close(self) -> None:
        self._lifeline.close()


def start(pool: ProcessPoolExecutor, errand: Callable[[], _T]) -> Future[_T]:
    """A process that this starts never hears Ctrl-C, which is for its parent to act on."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return pool.submit(errand)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def run(pool: ProcessPoolExecutor, errand: Callable[[], _T]) -> _T:
    try:
        return start(pool, errand).result()
    except BrokenExecutor as error:
        raise UnavailableError(
            "a child process was killed, perhaps for want of memory", reason="CHILD_KILLED"
        ) from error


def _follow(lifeline: Connection) -> None:
    def exit_when_cut() -> None:
        lifeline.poll(None)
        os._exit(0)

    runtime.tune()
    threading.Thread(target=exit_when_cut, daemon=True).start()
