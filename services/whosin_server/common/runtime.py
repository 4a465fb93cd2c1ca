"""What every process of ours asks of Python and of the libraries under it, before it loads any."""

import ctypes
import gc
import os
import platform

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
"""Whosin makes many objects and hardly a cycle, and a full collection walks whole libraries."""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_SETTINGS = {
    # Left to itself, glibc keeps each thread's freed pictures for that thread alone.
    _M_ARENA_MAX: 1,
    # The next photo takes the last one's memory, since fresh pages are slow to come by.
    _M_MMAP_THRESHOLD: 32 << 20,
    _M_TRIM_THRESHOLD: 64 << 20,
}


def tune() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin while the rest loads
    if platform.libc_ver()[0] == "glibc":
        for setting in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(*setting)
