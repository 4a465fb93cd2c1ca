"""Groups beside the peer's, and their cost in large libraries.

python -m benchmarks.grouping [accuracy] [latency] [--seeds N]
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import filling
from benchmarks.albums import REAL_FACES, WHOLE_PHOTOS, Bench, Row, print_tables
from training import conditions
from training.libraries import KnownLibrary, load_library
from whosin import Client
from whosin.v1 import library_groups_pb2 as pb
from whosin_server.app.assembly import Setup, build_core
from whosin_server.inference.album import Album, Statements
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.transport.services import Service

LATENCY_SIZES = (1_000, 50_000)
_REPEATS = 9


def accuracy(bench: Bench) -> Iterator[Row]:
    yield "Album", "Peer's F", "F", "1 - F over the peer's (worst seed)", "F with no times"
    for album in (*REAL_FACES, *WHOLE_PHOTOS):
        folders = bench.folders(album)
        libraries = bench.libraries(album)
        peer = np.array([bench.peer(folder)["groups"] for folder in folders])
        ours = np.array([_b_cubed(bench, each) for each in libraries])
        undated = np.array([_b_cubed(bench, conditions.undated(each)) for each in libraries])
        ratios = (1 - ours.mean()) / (1 - peer.mean()), ((1 - ours) / (1 - peer)).max()
        peer_f, our_f, undated_f = (f"{100 * each.mean():.1f}" for each in (peer, ours, undated))
        yield album, peer_f, our_f, "{:.2f} ({:.2f})".format(*ratios), undated_f


def latency(bench: Bench) -> Iterator[Row]:
    """Median CPU milliseconds. Each call follows a label, so none is answered from a cache."""
    library = load_library(bench.folders("varied")[0], bench.work, bench.models)
    columns = [_time_calls(bench, filling.sample(library, size).album) for size in LATENCY_SIZES]
    yield "Call", *(f"{size:,} faces" for size in LATENCY_SIZES)
    for call in columns[0]:
        yield call, *(f"{1000 * column[call]:.0f}" for column in columns)


def _b_cubed(bench: Bench, library: KnownLibrary) -> float:
    """Group an album with nobody in the address book."""
    photos = (library.album.photos.by_id[photo_id] for photo_id in library.scored)
    return bench.ours(library.with_photos(photos).with_statements(Statements()))["groups"]


def _time_calls(bench: Bench, album: Album) -> dict[str, float]:
    with TemporaryDirectory() as data, ExitStack() as cleanup:
        core = build_core(Setup(bench.models), Path(data), cleanup)
        client = Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        library = client.create_library("timed")
        filling.store(core.database, library.id, album)
        library.settle()
        api, groups = library.api, list(library.list_groups())
        listing = partial(pb.ListGroupsRequest, library_id=library.id)
        face_id = groups[0].sample_face_ids[0]
        calls: dict[str, Callable[[], object]] = {
            "ListGroups": partial(api.ListGroups, listing()),
            "ListGroups, around one": partial(
                api.ListGroups, listing(around_group_id=groups[0].id)
            ),
            "ListMergeSuggestions": partial(
                api.ListMergeSuggestions, pb.ListMergeSuggestionsRequest(library_id=library.id)
            ),
            "FindSimilarFaces": partial(
                api.FindSimilarFaces,
                pb.FindSimilarFacesRequest(library_id=library.id, face_id=face_id),
            ),
            "NextQuestion": library.next_question,
        }
        seconds: dict[str, list[float]] = {name: [] for name in calls}
        for group, name in zip(groups, [*calls] * _REPEATS, strict=False):
            library.label_group(group.id, library.create_person(group.id).id)
            started = time.process_time()
            calls[name]()
            seconds[name].append(time.process_time() - started)
        return {name: float(np.median(times)) for name, times in seconds.items()}


if __name__ == "__main__":
    print_tables(__doc__, latency, accuracy)
