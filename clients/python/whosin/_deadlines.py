"""The deadline of the call being served, which the calls that it makes inherit."""

import time
from contextvars import ContextVar

deadline = ContextVar[float]("deadline", default=float("inf"))
"""On the clock of `time.monotonic`."""


def seconds_left() -> float:
    return deadline.get() - time.monotonic()
