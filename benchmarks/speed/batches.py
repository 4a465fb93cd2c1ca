"""Ranking many faces, in CPU time beside analysing them."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import filling, usage
from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Target
from benchmarks.speed.libraries import source
from training.libraries import local_workers
from whosin_server.app.assembly import Setup, build_core
from whosin_server.inference.album import Album, Photos
from whosin_server.inference.ranker import Ranker

_EVENT_FACES, _EVENT_PEOPLE, _EVENT_LENGTH = 5_000, 300, timedelta(hours=10)
_SHARE = "{:.1%}"


def batches(bench: Bench) -> Iterator[Target]:
    with threadpool_limits(1):
        a_face = _analysing(bench, twelve_megapixels(bench))
        ranking_a_tenth, ranking = (_rank_event(bench, _EVENT_FACES // n) for n in (10, 1))
    yield Target(
        "Ranking an event's 5,000 faces of 300 people, over analysing them at 12 MP",
        f"{ranking:.1f} s against {a_face * _EVENT_FACES:.0f}",
        ranking / (a_face * _EVENT_FACES),
        _SHARE,
        at_most=0.03,
    )
    detail = f"{ranking:.2f} s against {ranking_a_tenth:.2f}"
    yield Target("Ranking 5,000 faces over 500", detail, ranking / ranking_a_tenth, at_most=12)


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
    """Rank every face, with reasons, from the settled state and nothing else."""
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


def _cpu(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started
