"""Reading untrusted pictures in a pool of processes that hold no key and no database."""

import os
from contextlib import suppress
from functools import cache

from whosin.errors import InvalidArgumentError
from whosin_server.app.processes import ProcessDiedError, ProcessPool, Task
from whosin_server.common.cores import available_cores

TIMEOUT_SECONDS = 100
"""For one photo. It is less than a library waits for a remote worker, so that it learns why."""

_INHERITED_VARIABLES = (
    *("HOME", "LANG", "LC_ALL", "LC_CTYPE", "PATH", "TMPDIR", "XDG_CACHE_HOME"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONUTF8"),
    *("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
    *("CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH"),
)
"""Enough to find Python, the models and a GPU. Any other variable may be a secret."""


@cache
def shared_pool() -> ProcessPool:
    """One for the whole process, however many services and clients share its cores."""
    inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    return ProcessPool(available_cores(), inherited | {"HF_HUB_OFFLINE": "1"})


def read_untrusted(task: Task, prepare: Task = bytes) -> bytes:
    """Run a task on one photo. If it hangs, or crashes twice, that photo alone is refused.

    `prepare` does the part of the task that needs no photo, so that no photo is blamed for it.
    """
    with shared_pool().borrow() as process:
        try:
            with suppress(ProcessDiedError):  # it may have been killed from outside
                return process.run(task, TIMEOUT_SECONDS)
            process.run(prepare)
            try:
                return process.run(task, TIMEOUT_SECONDS)
            except ProcessDiedError as error:
                raise InvalidArgumentError(
                    f"Reading the photo crashed its process twice ({error.cause}): "
                    "it is damaged, or needs more memory than there is",
                    reason="DECODER_CRASHED",
                ) from None
        except TimeoutError:
            raise InvalidArgumentError(
                f"The photo could not be read within {TIMEOUT_SECONDS} seconds",
                reason="DECODER_TIMED_OUT",
            ) from None
