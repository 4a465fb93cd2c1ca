"""What every process of ours asks of Python and of the libraries under it, before it loads any."""

import ctypes
import gc
import os
import platform

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
"""Whosin makes many objects and hardly a cycle, and a full collection walks whole libraries."""
_M_ARENA_MAX, _ARENAS = -8, 2
"""Left to itself, glibc keeps each thread's freed pictures for that thread alone."""


def tune() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin while the rest loads
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)
