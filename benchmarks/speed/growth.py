"""Calls over gRPC as a library grows, and as libraries multiply, while the server settles them."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Text, cast, func, select, true

from benchmarks import filling
from benchmarks.filling import Filling
from benchmarks.speed.albums import photos_of
from benchmarks.speed.bench import Bench, Target, in_milliseconds, p95, progress, seconds
from benchmarks.speed.libraries import LIBRARY, fill, moments_after, settled, source, source_folder
from benchmarks.speed.servers import Server, one_process
from whosin import NewPhoto
from whosin.v1.library_photos_pb2 import ListPhotosRequest
from whosin_server.app.assembly import Setup
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database

_ROUNDS = 100
_WARM_UP = 3
_WARMED_EVERY = 300
"""Reading these photos first leaves a server as it is once it has settled the library itself."""
_MAX_GROWTH = 2.0
_MOST_SEEN = 5
_PAGE_SIZE = 20
"""The most seen people fill such a page even in the smallest library."""
_ROUNDS_IN_BURST, _PAUSE_SECONDS = 10, 0.8
"""A pause lets settling start, which the calls after it must then share the machine with."""

Timings = Mapping[str, Sequence[float]]


def growth(bench: Bench) -> Iterator[Target]:
    timings = []
    for faces in (1_000, 100_000):
        with settled(bench, faces) as (data, sampled), one_process(bench, data) as server:
            timings.append(_use(bench, server, [LIBRARY], sampled))
            yield Target(
                f"Server's peak MB with a library of {faces:,} faces",
                "",
                server.peak_mb(),
                "{:.0f}",
            )
    yield from _compared("100,000 faces over 1,000", *timings)


def postgresql(bench: Bench) -> Iterator[Target]:
    sampled, timings = filling.sample(source(bench), 30, people=15), []
    # The tests' own server; as they have no types, it is not imported by name.
    with import_module("tests.servers").postgres_server() as postgres:
        for count in (10, 10_000):
            url = postgres.new_database()
            fill(Setup(bench.models, database_url=url), None, sampled.album)
            library_ids = _multiply(url, count)
            with (
                TemporaryDirectory() as data,
                one_process(bench, Path(data), f"--database={url}") as server,
            ):
                timings.append(_use(bench, server, library_ids, sampled))
    yield from _compared("10,000 libraries over 10", *timings)


def _use(bench: Bench, server: Server, library_ids: Sequence[str], sampled: Filling) -> Timings:
    """Add, label, read and list in turn, so that every read comes right after a write."""
    rng, album = random.Random(0), sampled.album
    open_faces = sorted(sampled.truths.keys() - album.statements.labels.keys())
    photo_ids = [p.id for p in album.photos.by_id.values() if p.faces and not p.is_reference]
    most_seen = [person for person, _ in Counter(sampled.truths.values()).most_common(_MOST_SEEN)]
    paths = photos_of(source_folder(bench))[: _WARM_UP + _ROUNDS]
    for photo_id in photo_ids[::_WARMED_EVERY]:
        server.client.library(library_ids[0]).get_photo(photo_id)
    timings = defaultdict(list)
    for number, (path, moment) in enumerate(zip(paths, moments_after(sampled), strict=False)):
        if number % _ROUNDS_IN_BURST == _WARM_UP:
            time.sleep(_PAUSE_SECONDS)
        library, face_id = server.client.library(rng.choice(library_ids)), rng.choice(open_faces)
        listing = ListPhotosRequest(
            library_id=library.id, person_ids=[rng.choice(most_seen)], page_size=_PAGE_SIZE
        )
        calls: dict[str, Callable[[], object]] = {
            "Adding a photo": partial(library.add_photo, NewPhoto(path, taken_at=moment)),
            "Labelling a face": partial(library.label, face_id, sampled.truths[face_id]),
            "Reading suggestions": partial(library.get_photo, rng.choice(photo_ids)),
            "Listing a person's photos": partial(library.api.ListPhotos, listing),
        }
        for name, call in calls.items():
            timings[name].append(seconds(call))
    return {name: times[_WARM_UP:] for name, times in timings.items()}


def _multiply(url: str, count: int) -> list[str]:
    """Copy the one library, inside the database, until there are `count`."""
    progress(f"making {count:,} libraries")
    numbers = func.generate_series(1, count - 1).table_valued("number").render_derived()
    database = Database.connect(url)
    with database.writing() as connection:
        connection.exec_driver_sql("SET LOCAL session_replication_role = replica")  # no key checks
        for table in schema.metadata.sorted_tables:
            if table is schema.libraries or (
                "archived" in table.info and table is not schema.access_keys
            ):
                key = table.c.id if table is schema.libraries else table.c.library_id
                columns = [cast(numbers.c.number, Text) if c is key else c for c in table.c]
                copies = select(*columns).join_from(numbers, table, true())
                connection.execute(table.insert().from_select(table.c.keys(), copies))
        connection.exec_driver_sql("ANALYZE")
    database.close()
    return [LIBRARY, *map(str, range(1, count))]


def _compared(sizes: str, small: Timings, large: Timings) -> Iterator[Target]:
    for name in small:
        detail = f"{in_milliseconds(large[name])} against {in_milliseconds(small[name])}"
        ratio = p95(large[name]) / p95(small[name])
        yield Target(f"{name}, {sizes}: p95", detail, ratio, at_most=_MAX_GROWTH)
