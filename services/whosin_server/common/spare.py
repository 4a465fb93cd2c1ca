"""A second thread for a call that finds a core idle. Under load, each call keeps to one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")

is_free = ContextVar("is_free", default=False)
"""Whether the call being served may use the spare thread."""

_thread = ThreadPoolExecutor(1, "spare")


def soon(work: Callable[[], _Out]) -> Callable[[], _Out]:
    """Start some work if the thread is free, and return what to call, once, for its result."""
    if not is_free.get():
        return work
    started = _thread.submit(work)
    return lambda: work() if started.cancel() else started.result()


def shared_map(work: Callable[[_In], _Out], items: Sequence[_In]) -> list[_Out]:
    half = (len(items) + 1) // 2
    rest = soon(lambda: list(map(work, items[half:])))
    return [*map(work, items[:half]), *rest()]
