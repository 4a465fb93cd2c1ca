"""What the library has child processes do. Each builds what it needs from the parent's setup."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from whosin import Client
from whosin.v1.detection_pb2 import DetectFacesRequest
from whosin_server.app.assembly import Setup, build_core, embedded_client, reach_workers
from whosin_server.common import processes

if TYPE_CHECKING:
    from whosin_server.library.analysis.analyser import Analyser, Analysis

_PHOTOS_TO_REPAY_A_CHILD = 20
_MOST_CHILDREN = 7
"""More would only wait for their parent, which reads and stores every photo."""
_NICENESS = 10
"""Calls come first, but on a saturated machine settling still gets a tenth of a core."""


@contextmanager
def client_for_photos(count: int, setup: Setup, data: Path | None = None) -> Iterator[Client]:
    """Yield an embedded client that keeps every core busy, while it takes in so many photos."""
    wanted = min(setup.parallelism - 1, count // _PHOTOS_TO_REPAY_A_CHILD, _MOST_CHILDREN)
    if setup.addresses or not wanted:
        with embedded_client(setup, data) as client:
            yield client
        return
    children = processes.Children()
    with children.pool(wanted) as pool, closing(children):
        for _ in range(wanted):  # they load the models while this process does
            processes.start(pool, partial(_prepare, setup.models, setup.recogniser))
        with_a_spare = replace(setup, parallelism=setup.parallelism + 1)
        with embedded_client(with_a_spare, data, partial(_examine_in, pool, setup)) as client:
            yield client


class DistantSettler:
    """Settles each library in a process of its own, at a low priority."""

    def __init__(self, setup: Setup, data: Path) -> None:
        self._errand = partial(_settle, setup, data)
        self._children = processes.Children()

    def settle(self, library_id: str) -> None:
        with self._children.pool(1) as pool:
            processes.run(pool, partial(self._errand, library_id))

    def stop(self) -> None:
        self._children.close()


def _examine_in(
    pool: ProcessPoolExecutor, setup: Setup, request: DetectFacesRequest, recogniser: str
) -> "Analysis":
    errand = partial(_examine, setup.models, setup.recogniser, request, recogniser)
    return processes.run(pool, errand)


# The rest runs in the children.


def _prepare(models: Path | None, manifest: Path | None) -> None:
    _analyser(models, manifest)


def _examine(
    models: Path | None, manifest: Path | None, request: DetectFacesRequest, recogniser: str
) -> "Analysis":
    return _analyser(models, manifest).examine(request, recogniser)


@cache
def _analyser(models: Path | None, manifest: Path | None) -> "Analyser":
    from whosin_server.library.analysis.analyser import Analyser

    return Analyser(reach_workers(Setup(models, manifest), ExitStack()), 1)


def _settle(setup: Setup, data: Path, library_id: str) -> None:
    os.nice(_NICENESS)
    logging.disable()  # errors go to the parent, whose log withholds what they may hold
    with ExitStack() as cleanup:
        build_core(replace(setup, provider=""), data, cleanup).settler.settle(library_id)
