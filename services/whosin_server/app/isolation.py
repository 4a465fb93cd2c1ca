"""Reading untrusted pictures in a pool of processes that hold no key and no database."""

import os
from contextlib import nullcontext, suppress
from functools import cache
from typing import IO

from whosin.errors import InvalidArgumentError
from whosin.transport.deadlines import deadline
from whosin_server.app.processes import ProcessDiedError, ProcessPool, Task
from whosin_server.common.cores import available_cores
from whosin_server.common.limits import video_timeout

TIMEOUT_SECONDS = 100
"""For one photo. It is less than a library waits for a remote worker, so that it learns why."""

_INHERITED_VARIABLES = (
    *("HOME", "LANG", "LC_ALL", "LC_CTYPE", "PATH", "TMPDIR", "XDG_CACHE_HOME"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONUTF8"),
    *("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
    *("CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH"),
)
"""Enough to find Python, the models and a GPU. Any other variable may be a secret."""
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""The networks' maps span so many small pages that looking those up slows them."""


@cache
def shared_pool() -> ProcessPool:
    """One for the whole process, however many services and clients share its cores."""
    inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    return ProcessPool(available_cores(), inherited | _HUGE_PAGES | {"HF_HUB_OFFLINE": "1"})


def read_untrusted(task: Task, prepare: Task = bytes, video: IO[bytes] | None = None) -> bytes:
    """Run a task on one photo or video. If it hangs, or crashes twice, that alone is refused.

    `prepare` does the part of the task that needs no photo, so that no photo is blamed for it.
    """
    kind, seconds = "photo", TIMEOUT_SECONDS
    if video:
        kind, seconds = "video", video_timeout(video.seek(0, os.SEEK_END))
    with shared_pool().borrow() as process:

        def attempt() -> bytes:
            # A video may take minutes, which are not spent on a caller who has gone.
            with deadline.get().on_cancel(process.kill) if video else nullcontext():
                return process.run(task, seconds, video)

        try:
            with suppress(ProcessDiedError):  # it may have been killed from outside
                return attempt()
            deadline.get().check()
            process.run(prepare)
            try:
                return attempt()
            except ProcessDiedError as error:
                raise InvalidArgumentError(
                    f"Reading the {kind} crashed its process twice ({error.cause}): "
                    "it is damaged, or needs more memory than there is",
                    reason="DECODER_CRASHED",
                ) from None
        except TimeoutError:
            raise InvalidArgumentError(
                f"The {kind} could not be read within {seconds} seconds", reason="DECODER_TIMED_OUT"
            ) from None
