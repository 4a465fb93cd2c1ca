"""What a change costs as a library grows: in CPU time, in how far lists lag, and in memory."""

import multiprocessing
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

from benchmarks import usage
from benchmarks.filling import Filling
from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Target, p95
from benchmarks.speed.libraries import LIBRARY, moments_after, settled, source_folder
from benchmarks.speed.servers import one_process, peak_mb
from whosin import LibraryClient, NewPhoto
from whosin_server.app.assembly import Setup, embedded_client
from whosin_server.common import runtime

SMALL, LARGE = 1_000, 100_000
_CHANGES, _BURSTS, _BURST_PHOTOS, _GROUP_FACES = 7, 3, 20, 1_000
_STREAM_SECONDS, _POLL_SECONDS = 300, 0.05

_Result = TypeVar("_Result")


def changes(bench: Bench) -> Iterator[Target]:
    sizes = [(SMALL, 200), (LARGE, 200), (LARGE // 10, 200), (LARGE // 10, 5_000)]
    small, large, few, many = (_afresh(bench, _single_changes, *size) for size in sizes)
    for name in ("Adding a photo and settling", "Labelling a face and settling"):
        yield _ratio(f"{name}, 100,000 faces over 1,000", large[name], small[name], 2)
        yield _ratio(f"{name}, 5,000 people over 200", many[name], few[name], 2)
    name = "The first read after a restart"
    yield _ratio(f"{name}, 100,000 faces over 1,000", large[name], small[name], 3)

    faces, taken = _afresh(bench, _naming, LARGE)
    what = f"Naming {faces:,} faces of 100,000 and settling, over a rebuild in 0.1.0"
    yield Target(what, f"{taken:.1f} s", taken / bench.earlier_rebuild, "{:.1%}", at_most=0.03)
    adding, settling = _afresh(bench, _bursts, LARGE)
    what, detail = (
        "Settling's share of the CPU, in bursts of 20",
        f"{settling:.1f} s beside {adding:.1f}",
    )
    yield Target(what, detail, settling / (adding + settling), "{:.0%}", at_most=0.2)


def rebuild(bench: Bench) -> Iterator[Target]:
    taken, peak, same = _afresh(bench, _rebuilding, LARGE)
    what = "Rebuilding 100,000 faces, over 0.1.0"
    yield Target(what, f"{taken:.0f} s", taken / bench.earlier_rebuild, at_most=1 / 3)
    yield Target("Peak MB while rebuilding", "", peak, "{:.0f}", at_most=1000)
    yield Target("Faces named as before the rebuild", "", same, "{:.2%}", at_least=0.995)


def stream(bench: Bench) -> Iterator[Target]:
    """One upload a second. A photo is in the lists once it has an event."""
    paths, lags, resident = photos_of(source_folder(bench)), list[float](), list[float]()
    with settled(bench, LARGE) as (data, sampled), one_process(bench, data) as server:
        library, waiting = server.client.library(LIBRARY), dict[str, float]()
        moments, started = moments_after(sampled), time.monotonic()
        while len(resident) < _STREAM_SECONDS or waiting:
            if len(resident) < min(time.monotonic() - started, _STREAM_SECONDS):
                path, photo_id = paths[len(resident) % len(paths)], f"streamed-{len(resident)}"
                library.add_photo(NewPhoto(path, photo_id=photo_id, taken_at=next(moments)))
                waiting[photo_id] = time.monotonic()
                resident.append(usage.family(server.pid)[0].memory_info().rss / 1e6)
            while (oldest := next(iter(waiting), None)) and _is_listed(library, oldest):
                lags.append(time.monotonic() - waiting.pop(oldest))
            time.sleep(_POLL_SECONDS)
        peak = peak_mb(server.pid)
    what = "Seconds that lists lag, at one upload a second into 100,000 faces: p95"
    yield Target(what, f"median {median(lags):.1f}", p95(lags), "{:.1f}", at_most=3)
    second, last = (median(resident[start : start + 60]) for start in (len(resident) // 5, -61))
    detail = f"{second:.0f} in the second minute, {last:.0f} in the last"
    yield Target("Peak MB of the library's process meanwhile", detail, peak, "{:.0f}", at_most=700)


def _is_listed(library: LibraryClient, photo_id: str) -> bool:
    return bool(library.get_photo(photo_id, strategy=None).event_id)


def _single_changes(bench: Bench, library: LibraryClient, plan: "_Plan") -> dict[str, float]:
    first_read = _cpu(partial(library.get_photo, plan.photo_id))
    paths = photos_of(source_folder(bench))

    def add(number: int) -> None:
        library.add_photo(NewPhoto(paths[number], taken_at=plan.moments[number]))
        library.settle()

    def label(face_id: str, person_id: str) -> None:
        library.label(face_id, person_id)
        library.settle()

    added = [_cpu(partial(add, number)) for number in range(_CHANGES + 1)][1:]
    labelled = [_cpu(partial(label, *each)) for each in plan.labels]
    return {
        "The first read after a restart": first_read,
        "Adding a photo and settling": sum(added) / len(added),
        "Labelling a face and settling": sum(labelled) / len(labelled),
    }


def _naming(_: Bench, library: LibraryClient, plan: "_Plan") -> tuple[int, float]:
    """Make a group of someone by deleting their name, and then name it."""
    library.delete_person(plan.person_id, keep_faces=True)
    library.settle()
    groups = Counter(library.get_face(face, strategy=None).group_id for face in plan.their_faces)
    [(group_id, _count)] = groups.most_common(1)

    def name() -> None:
        sizes.append(library.label_group(group_id, new_person_name="Named").face_count)
        library.settle()

    sizes: list[int] = []
    taken = _cpu(name)
    return sizes[0], taken


def _bursts(bench: Bench, library: LibraryClient, plan: "_Plan") -> tuple[float, float]:
    photos = zip(photos_of(twelve_megapixels(bench)), plan.moments, strict=False)
    new = [NewPhoto(path, taken_at=moment) for path, moment in photos]
    library.add_photo(new.pop())
    library.settle()
    adding = settling = 0.0
    for start in range(0, _BURSTS * _BURST_PHOTOS, _BURST_PHOTOS):
        adding += sum(_cpu(partial(library.add_photo, it)) for it in new[start:][:_BURST_PHOTOS])
        settling += _cpu(library.settle)
    return adding, settling


def _rebuilding(_: Bench, library: LibraryClient, __: "_Plan") -> tuple[float, float, float]:
    before = {face.id: face.person_id for face in library.list_faces()}
    taken, peak = _cpu(partial(library.settle, rebuild=True)), peak_mb("self")
    same = sum(before[face.id] == face.person_id for face in library.list_faces())
    return taken, peak, same / len(before)


class _Plan:
    """What to do to a sampled library, in a form that is small enough to send to a process."""

    def __init__(self, sampled: Filling) -> None:
        rng, truths, album = random.Random(0), sampled.truths, sampled.album
        open_faces = sorted(truths.keys() - album.statements.labels.keys())
        self.labels = [(face, truths[face]) for face in rng.sample(open_faces, _CHANGES)]
        self.photo_id = rng.choice([p.id for p in album.photos.by_id.values() if p.taken_at])
        self.moments = [it for it, _ in zip(moments_after(sampled), range(100), strict=False)]
        sizes = Counter(truths.values())
        self.person_id = min(sizes, key=lambda person: abs(sizes[person] - _GROUP_FACES))
        self.their_faces = [face for face in truths if truths[face] == self.person_id][:50]


def _afresh(
    bench: Bench,
    work: Callable[[Bench, LibraryClient, _Plan], _Result],
    faces: int,
    people: int = 200,
) -> _Result:
    """Work in a new process, so that it starts cold and the peak of its memory is the work's."""
    spawning = multiprocessing.get_context("spawn")
    with (
        settled(bench, faces, people) as (data, sampled),
        ProcessPoolExecutor(1, spawning, runtime.tune) as process,
    ):
        return process.submit(_open_and, work, bench, data, _Plan(sampled)).result()


def _open_and(
    work: Callable[[Bench, LibraryClient, _Plan], _Result], bench: Bench, data: Path, plan: _Plan
) -> _Result:
    with embedded_client(Setup(bench.models), data) as client:
        # A server has loaded its models and its code before it takes a call.
        warm = client.create_library("warm")
        warm.add_photo(photos_of(source_folder(bench))[0])
        warm.settle()
        return work(bench, client.library(LIBRARY), plan)


def _ratio(what: str, large: float, small: float, at_most: float) -> Target:
    return Target(what, f"{large:.2f} s against {small:.2f}", large / small, at_most=at_most)


def _cpu(call: Callable[[], object]) -> float:
    before = usage.cpu_seconds()
    call()
    return usage.cpu_seconds() - before
