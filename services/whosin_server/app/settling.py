"""Settling a large library in a child process, so that calls do not wait for Python's lock."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from whosin_server.app.assembly import Setup, build_core
from whosin_server.app.processes import ChildProcess

_NICENESS = 10
"""Calls come first, but on a saturated machine settling still gets a tenth of a core."""


class ChildSettler:
    """The child has this process's access to the database, and gives back its memory by ending."""

    def __init__(self, setup: Setup, data: Path) -> None:
        self._task = partial(_settle, replace(setup, provider=""), data)
        self._child = ChildProcess(os.environ)

    def settle(self, library_id: str) -> None:
        try:
            self._child.run(partial(self._task, library_id))
        finally:
            self.stop()

    def stop(self) -> None:
        self._child.kill()


def _settle(setup: Setup, data: Path, library_id: str) -> bytes:
    os.nice(_NICENESS)
    with ExitStack() as cleanup:
        build_core(setup, data, cleanup).settler.settle(library_id)
    return b""
