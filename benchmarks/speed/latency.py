"""A 12 MP photo, stored and ranked, beside the peer's time to analyse that same photo."""

import multiprocessing
import runpy
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Target, in_milliseconds, p95, seconds
from benchmarks.speed.libraries import LIBRARY, moments_after, settled
from benchmarks.speed.servers import one_process
from whosin import NewPhoto

_WARM_UP = 3
_USUAL_FACES = 3


def latency(bench: Bench) -> Iterator[Target]:
    paths = photos_of(twelve_megapixels(bench))
    # A process of its own, which has none of our settings.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        theirs, counts = np.array(pool.submit(_time_peer, bench, paths).result())[_WARM_UP:].T
    with settled(bench, 10_000) as (data, sampled), one_process(bench, data) as server:
        add = server.client.library(LIBRARY).add_photo
        times = [
            seconds(partial(add, NewPhoto(path.read_bytes(), taken_at=moment)))
            for path, moment in zip(paths, moments_after(sampled), strict=False)
        ]
    ours = np.array(times[_WARM_UP:])
    for which, chosen in {
        "all": counts >= 0,
        f"those in which it finds {_USUAL_FACES} faces": counts == _USUAL_FACES,
    }.items():
        what = f"A 12 MP photo stored and ranked, over the peer's analysis; {which}"
        detail = f"{in_milliseconds(ours[chosen])} against {in_milliseconds(theirs[chosen])}"
        ratios = ours[chosen] / theirs[chosen]
        yield Target(f"{what}: p95", detail, p95(ratios), at_most=1)
        yield Target(f"{what}: median", f"{len(ratios)} photos", float(np.median(ratios)))


def _time_peer(bench: Bench, paths: Sequence[Path]) -> list[tuple[float, int]]:
    """Return the seconds that each photo takes, and how many faces are found in it."""
    peer, results = runpy.run_path(str(bench.peer)), []
    if not peer["FLOAT_SFACE"].exists():
        peer["to_float"](bench.models / peer["FILES"]["sface"], peer["FLOAT_SFACE"])
    for path in paths:
        started = time.perf_counter()
        faces = peer["analyse"](bench.models, path)
        results.append((time.perf_counter() - started, len(faces)))
    return results
