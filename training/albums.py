"""Composed and real albums, with their detected faces matched to the truth."""

import csv
import fcntl
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from google.protobuf import proto

from whosin.v1.detection_pb2 import DetectedFace, DetectFacesRequest, DetectFacesResponse
from whosin_server.detection.servicer import DetectionServicer
from whosin_server.models import ModelStore

SCENARIOS = ("varied", "uniform", "changes", "poses")
FIT_SEEDS = range(4)

# How far a detection's centre may lie from a listed face's, in that face's heights.
_REACH = 0.4


@dataclass(frozen=True)
class Truth:
    """One row of an album's truth.csv."""

    x: float
    y: float
    size: float
    name: str
    """In the address book; empty for a stranger."""
    who: str
    kind: str


@dataclass(frozen=True)
class AlbumPhoto:
    path: Path
    found: DetectFacesResponse
    truths: list[Truth | None]
    """For each of `found.faces`; None where the album lists no face."""
    missed: list[Truth]


@dataclass(frozen=True)
class DetectedAlbum:
    photos: list[AlbumPhoto]
    references: list[tuple[str, DetectedFace]]
    """Each reference photo's name and largest face."""


def compose(shared: Path, work: Path, scenario: str, seed: int, split: str = "fit") -> Path:
    """Return the album's folder, composing it unless it is already in `work`."""
    kind = ["--heads", "heads-poses"] if scenario == "poses" else ["--scenario", scenario]
    album = work / "albums" / f"{split}-{scenario}-{seed}"
    return _made(
        album, [shared / "tools" / "make_album.py"], *kind, f"--split={split}", f"--{seed=}"
    )


def lay_out(
    shared: Path, work: Path, faces: Path, seed: int, split: str, references: int = 2
) -> Path:
    """Return the folder of an album made of a set of real faces."""
    album = work / "albums" / f"{split}-{faces.name}-{seed}-{references}"
    tool = [shared / "tools" / "make_library.py", faces]
    return _made(album, tool, f"--split={split}", f"--{seed=}", f"--{references=}")


def heads_of(shared: Path, split: str) -> list[list[Path]]:
    """Return the pictures of each person in a split of the heads that albums are composed from."""
    people = sorted(path for path in (shared / "data" / "heads-lfw").iterdir() if path.is_dir())
    return [sorted(person.glob("*.jpg")) for person in people[split == "fit" :: 2]]


def write_set(work: Path, name: str, files: Iterable[Path]) -> Path:
    """List heads as a set of real faces to lay out, and return its folder."""
    (folder := work / "albums" / name).mkdir(parents=True, exist_ok=True)
    rows = [(file.resolve(), name, file, file.parent.name, "") for file in files]
    with (folder / "index.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("file", "family", "photo", "person", "age"), *rows])
    return folder


def _made(album: Path, tool: list[Path], *options: str) -> Path:
    if not album.exists():
        album.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=album.parent) as scratch:
            draft = Path(scratch) / album.name
            subprocess.run([sys.executable, *tool, draft, *options], check=True, stdout=sys.stderr)
            draft.rename(album)
    return album


def read_truth(album: Path) -> defaultdict[str, list[Truth]]:
    """Return the faces that an album lists, by the name of their file."""
    listed = defaultdict(list)
    with (album / "truth.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            x, y, size = (float(row[key]) for key in ("x", "y", "size"))
            listed[row["file"]].append(Truth(x, y, size, row["name"], row["who"], row["kind"]))
    return listed


def detect_album(album: Path, work: Path, models: Path) -> DetectedAlbum:
    """Detect an album's faces, once for each version of the detector."""
    photos, enrolled = sorted(album.glob("photos/*.jpg")), sorted(album.glob("people/*/*.jpg"))
    found = detect_files([*photos, *enrolled], album.name, work, models)
    listed = read_truth(album)
    return DetectedAlbum(
        [matched(path, found[path], listed[path.name]) for path in photos],
        [(path.parent.name, largest(found[path])) for path in enrolled if found[path].faces],
    )


def detect_files(
    paths: list[Path], name: str, work: Path, models: Path
) -> dict[Path, DetectFacesResponse]:
    """Detect faces in a list of files, or read the results that were saved under its `name`."""
    service = detector(models)
    version = service.detect_faces(DetectFacesRequest(image=paths[0].read_bytes())).model
    saved = work / "detections" / version / name
    saved.parent.mkdir(parents=True, exist_ok=True)
    with saved.open("a+b") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        found = {}
        for path in paths:
            response = proto.parse_length_prefixed(DetectFacesResponse, stream)  # type: ignore[arg-type]
            if response is None:
                response = service.detect_faces(DetectFacesRequest(image=path.read_bytes()))
                proto.serialize_length_prefixed(response, stream)  # type: ignore[arg-type]
            found[path] = response
    return found


@cache
def detector(models: Path | None) -> DetectionServicer:
    return DetectionServicer(ModelStore(models))


def largest(found: DetectFacesResponse) -> DetectedFace:
    return max(found.faces, key=lambda face: face.box.height)


def matched(path: Path, found: DetectFacesResponse, listed: list[Truth]) -> AlbumPhoto:
    boxes = [face.box for face in found.faces]
    centres = np.reshape([(b.x + b.width / 2, b.y + b.height / 2) for b in boxes], (-1, 2))
    truths: list[Truth | None] = [None] * len(boxes)
    missed = []
    for truth in listed:
        distances = abs(centres - (truth.x, truth.y)).max(axis=1)
        if distances.min(initial=np.inf) < _REACH * truth.size:
            truths[distances.argmin()] = truth
        else:
            missed.append(truth)
    return AlbumPhoto(path, found, truths, missed)
