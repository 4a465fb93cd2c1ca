"""Ranking, grouping and settling many faces, in CPU time beside analysing them."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import filling, usage
from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Target
from benchmarks.speed.libraries import LIBRARY, settled, source
from benchmarks.speed.servers import peak_mb
from training.libraries import local_workers
from whosin_server.app.assembly import Setup, build_core, embedded_client
from whosin_server.common import runtime
from whosin_server.inference.album import Album, Photos
from whosin_server.inference.ranker import Ranker

_EVENT_FACES, _EVENT_PEOPLE, _EVENT_LENGTH = 5_000, 300, timedelta(hours=10)
_SETTLED_FACES, _GROUPED_FACES = (1_000, 10_000, 100_000), 100_000
_SHARE = "{:.1%}"


def batches(bench: Bench) -> Iterator[Target]:
    with threadpool_limits(1):
        a_face = _analysing(bench, twelve_megapixels(bench))
        ranking_a_tenth, ranking = (_rank_event(bench, _EVENT_FACES // n) for n in (10, 1))
    with _fresh_process() as pool:
        (grouping_a_tenth, _), (grouping, peak) = pool.map(
            _group, [bench] * 2, (_GROUPED_FACES // 10, _GROUPED_FACES)
        )

    def share(what: str, taken: float, faces: int, at_most: float) -> Target:
        detail = f"{taken:.1f} s against {a_face * faces:.0f}"
        what += ", over analysing them at 12 MP"
        return Target(what, detail, taken / (a_face * faces), _SHARE, at_most=at_most)

    yield share("Ranking an event's 5,000 faces of 300 people", ranking, _EVENT_FACES, 0.03)
    yield _tenfold("Ranking 5,000 faces over 500", ranking, ranking_a_tenth)
    yield share("Grouping 100,000 faces", grouping, _GROUPED_FACES, 0.05)
    yield _tenfold("Grouping 100,000 faces over 10,000", grouping, grouping_a_tenth)
    yield Target("Peak MB while grouping 100,000 faces", "", peak, "{:.0f}", at_most=2000)


def settling(bench: Bench) -> Iterator[Target]:
    """Settle again after one new photo, in a process of its own as a server does."""
    taken = {}
    for faces in _SETTLED_FACES:
        with settled(bench, faces) as (data, _), _fresh_process() as process:
            taken[faces], peak = process.submit(_settle, bench, data).result()
        yield Target(f"Seconds to settle {faces:,} faces", f"{peak:.0f} MB", taken[faces], "{:.1f}")
    for tenth, whole in pairwise(_SETTLED_FACES):
        yield _tenfold(f"Settling {whole:,} faces over {tenth:,}", taken[whole], taken[tenth])


def _tenfold(what: str, large: float, small: float) -> Target:
    return Target(what, f"{large:.2f} s against {small:.2f}", large / small, at_most=12)


def _fresh_process() -> ProcessPoolExecutor:
    """So that the peak of its memory is the work's."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), runtime.tune)


def _analysing(bench: Bench, album: Path) -> float:
    """Return the seconds for each face."""
    with ExitStack() as cleanup:
        analyse = build_core(Setup(bench.models), None, cleanup).analyser.analyse
        files = [path.read_bytes() for path in photos_of(album)[::3]]
        analyse(files[0], "")  # the first call also loads what later ones find ready
        before = usage.cpu_seconds()
        faces = sum(len(analyse(file, "").faces) for file in files)
        return (usage.cpu_seconds() - before) / faces


def _rank_event(bench: Bench, faces: int) -> float:
    """Rank every face, with reasons, from settled settled_state and nothing else."""
    album = filling.sample(source(bench), faces, people=_EVENT_PEOPLE).album
    shots = [photo for photo in album.photos.by_id.values() if not photo.is_reference]
    start, step = datetime(2020, 6, 20, 12), _EVENT_LENGTH / len(shots)
    event = {
        photo.id: replace(photo, taken_at=start + number * step, position=None)
        for number, photo in enumerate(shots)
    }
    album = Album(Photos({**album.photos.by_id, **event}), album.statements)
    workers = local_workers(bench.models)
    settled_state = Ranker(workers).settle(album)
    return min(_cpu(lambda: Ranker(workers).rank(album, settled_state, event)) for _ in bench.runs)


def _settle(bench: Bench, data: Path) -> tuple[float, float]:
    with embedded_client(Setup(bench.models), data) as client:
        library = client.library(LIBRARY)
        library.add_photo(photos_of(bench.artemis)[0], strategy=None)
        return _cpu(library.settle), peak_mb("self")


def _group(bench: Bench, faces: int) -> tuple[float, float]:
    album = filling.sample(source(bench), faces, labelled=0).album
    workers = local_workers(bench.models)
    taken = [_cpu(lambda: Ranker(workers).settle(album)) for _ in bench.runs]
    return min(taken), peak_mb("self")


def _cpu(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started
