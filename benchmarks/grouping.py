"""The tables of docs/groups.md: groups beside the peer's, and their cost in large libraries.

python -m benchmarks.grouping [accuracy] [scale] [latency] [--seeds N]
"""

import argparse
import json
import resource
import runpy
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from google.protobuf.json_format import MessageToDict
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import ALBUMS, ROOT, Bench, Row
from whosin import Box, Client, FaceState
from whosin.v1 import library_groups_pb2 as pb
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.assembly import Setup, build_core, embedded_client
from whosin_server.fitting import conditions
from whosin_server.fitting.libraries import KnownLibrary, load_library, local_workers
from whosin_server.library.album import Album, Photo, Photos
from whosin_server.library.core import Core
from whosin_server.library.grouping import Grouper
from whosin_server.library.ranking import Ranker
from whosin_server.library.servicer import LibraryServicer
from whosin_server.library.settling import doubtful_in
from whosin_server.library.storage import schema
from whosin_server.rpc.services import Service

SIZES = (1_000, 10_000, 100_000)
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


def scale(bench: Bench) -> Iterator[Row]:
    yield "Faces", "People", "Groups", "CPU ms a face", "Share of analysing", "Process's peak MB"
    [folder, *_], workers = bench.folders("varied"), local_workers(bench.models)
    analysing = _seconds_to_analyse_a_face(bench, folder)
    for size in SIZES:
        album, people = _sampled(load_library(folder, bench.work, bench.models), size)
        started = time.process_time()
        groups = Grouper(workers, Ranker(workers)).group(album)
        seconds = (time.process_time() - started) / sum(map(len, groups))
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        counts = (f"{count:,}" for count in (size, people, len(groups)))
        yield *counts, f"{1000 * seconds:.2f}", f"{seconds / analysing:.1%}", f"{peak / 1e6:.0f}"


def latency(bench: Bench) -> Iterator[Row]:
    """Median CPU milliseconds. Each call follows a label, so none is answered from a cache."""
    library = load_library(bench.folders("varied")[0], bench.work, bench.models)
    columns = [_time_calls(bench, _sampled(library, size)[0]) for size in LATENCY_SIZES]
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


def _seconds_to_analyse_a_face(bench: Bench, folder: Path) -> float:
    with embedded_client(Setup(bench.models, parallelism=1)) as client:
        library, started = client.create_library("timed"), time.process_time()
        paths = sorted(folder.glob("photos/*.jpg"))[:60]
        faces = sum(len(library.add_photo(path, strategy=None).faces) for path in paths)
        return (time.process_time() - started) / faces


def _sampled(library: KnownLibrary, size: int) -> tuple[Album, int]:
    """Repeat an album year after year, with embeddings sampled at its faces' qualities. A third of
    its people come back every year, and the rest are new. Also return the number of people."""
    rng, photos = np.random.default_rng(0), dict[str, Photo]()
    regulars = set(sorted({truth.who for truth in library.truths.values()})[::3])
    ideals = dict[object, np.typing.NDArray[np.float64]]()
    while size > 0:
        year, place = divmod(len(photos), len(library.scored))
        photo, faces = library.album.photos.by_id[library.scored[place]], []
        for face in photo.faces:
            who = library.truths[face.id].who if face.id in library.truths else face.id
            fresh, noise = rng.normal(size=(2, len(face.look.embedding) // 4))
            ideal = ideals.setdefault(who if who in regulars else (who, year), fresh)
            quality = face.look.quality
            vector = quality * ideal + np.sqrt(1 - quality**2) * noise
            embedding = (vector / np.linalg.norm(vector)).astype("<f4").tobytes()
            look = FaceDescriptor(model=face.look.model, embedding=embedding, quality=quality)
            faces.append(replace(face, id=f"{year}/{face.id}", look=look))
        taken_at = photo.taken_at and photo.taken_at + timedelta(days=400 * year)
        photo = replace(photo, id=f"{year}/{photo.id}", faces=tuple(faces), taken_at=taken_at)
        photos[photo.id], size = photo, size - len(faces)
    return Album(Photos(photos)), len(ideals)


def _time_calls(bench: Bench, album: Album) -> dict[str, float]:
    with TemporaryDirectory() as data, ExitStack() as cleanup:
        core = build_core(Setup(bench.models), Path(data), cleanup)
        client = Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        library = client.create_library("timed")
        _store(core, library.id, album)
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


def _store(core: Core, library_id: str, album: Album) -> None:
    """Write sampled faces as if they had been analysed."""
    models, photos = core.snapshots.current(library_id).describers, album.photos.by_id.values()
    faces = [(photo, face) for photo in photos for face in photo.faces]
    with core.database.write(library_id) as scope:
        common = {"model": "", "sha256": "", "width": 1, "height": 1, "added_at": time.time()}
        dated = [(photo.id, str(photo.taken_at or "")) for photo in photos]
        scope.insert(
            schema.photos,
            [{**common, "id": i, "file_taken_at": t, "revision": scope.revision} for i, t in dated],
        )
        common = {**models._asdict(), "drawn": False, "erased": False}
        common["state"] = FaceState.FACE_STATE_UNNAMED
        scope.insert(
            schema.faces,
            [{**common, **_sides(f.box), "id": f.id, "photo_id": p.id} for p, f in faces],
        )
        scope.insert(
            schema.descriptors,
            [
                {
                    "face_id": face.id,
                    "detection": face.detection.SerializeToString(),
                    "look": face.look.SerializeToString(),
                    "clothes": face.clothes and face.clothes.SerializeToString(),
                }
                for _, face in faces
            ],
        )


def _sides(box: Box) -> dict[str, float]:
    return {side: getattr(box, side) for side in ("x", "y", "width", "height")}


def main() -> None:
    tables = {table.__name__: table for table in (scale, latency, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"some of {', '.join(tables)}; all if none")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--models", type=Path, default=ROOT / ".cache" / "models")
    parser.add_argument("--split", choices=("report", "fit"), default="report")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    if unknown := set(args.tables) - set(tables):
        parser.error(f"there is no table {min(unknown)!r}")
    bench = Bench(args.shared, ROOT / ".cache", args.models, args.split, args.seeds)
    with threadpool_limits(1):
        for name in args.tables or tables:
            print(f"\n## {name}\n")
            for number, row in enumerate(tables[name](bench)):
                print("|", " | ".join(row), "|", flush=True)
                if number == 0:
                    print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
