"""The tables of docs/groups.md: groups beside the peer's, and their cost in large libraries.

python -m benchmarks.grouping [accuracy] [latency] [--seeds N]
"""

import json
import runpy
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from google.protobuf.json_format import MessageToDict

from benchmarks import filling
from benchmarks.accuracy import ALBUMS, Bench, Row, print_tables
from training import conditions
from training.libraries import KnownLibrary, load_library, local_workers
from whosin import Client
from whosin.v1 import library_groups_pb2 as pb
from whosin_server.app.assembly import Setup, build_core
from whosin_server.inference.album import Album, Photos
from whosin_server.inference.grouping import Grouper
from whosin_server.inference.ranking import Ranker
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.jobs.settling import doubtful_in
from whosin_server.transport.services import Service

LATENCY_SIZES = (1_000, 50_000)
_REPEATS = 9


def accuracy(bench: Bench) -> Iterator[Row]:
    yield "Album", "Peer's F", "F", "1 - F over the peer's (worst seed)", "F with no times"
    for album in ALBUMS:
        folders = bench.folders(album)
        pairs = list(zip(folders, bench.libraries(album), strict=True))
        peer = np.array([bench.peer(folder)["groups"] for folder in folders])
        ours = np.array([_b_cubed(bench, folder, each) for folder, each in pairs])
        undated = np.array([_b_cubed(bench, f, conditions.undated(each)) for f, each in pairs])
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


def _b_cubed(bench: Bench, folder: Path, library: KnownLibrary) -> float:
    """Group an album as settling does, with nobody in the address book."""
    photos = {photo_id: library.album.photos.by_id[photo_id] for photo_id in library.scored}
    album, workers = Album(Photos(photos)), local_workers(bench.models)
    ranker = Ranker(workers)
    doubtful = doubtful_in(ranker.rank(album, ranker.settle(album), photos))
    groups = Grouper(workers, ranker).group(album, doubtful)
    group_of = {face_id: group[0] for group in groups for face_id in group}
    with TemporaryDirectory() as scratch, (result := Path(scratch, "ours")).open("w") as lines:
        for photo in photos.values():
            faces = [
                {"box": MessageToDict(f.box), "group": group_of.get(f.id)} for f in photo.faces
            ]
            print(json.dumps({"file": photo.id, "faces": faces}), file=lines, flush=True)
        score = runpy.run_path(str(bench.shared / "tools" / "score.py"))["score"]
        return float(score(folder, result)["groups"])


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
