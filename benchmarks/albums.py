"""Albums whose faces are known, ranked by Whosin and by the face-only peer, and scored alike."""

import argparse
import csv
import json
import runpy
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from google.protobuf.json_format import MessageToDict
from scipy import stats
from threadpoolctl import threadpool_limits

from training.albums import SCENARIOS, compose, lay_out
from training.libraries import KnownLibrary, load_library, local_workers
from whosin.v1.ranking_pb2 import Ranking, Strategy
from whosin_server.common.arrays import Doubles
from whosin_server.inference.groups.members import group_faces
from whosin_server.inference.options import Options
from whosin_server.inference.ranker import Ranker

ROOT = Path(__file__).parent.parent
REAL_FACES = ("ages", "profiles", "phone")
WHOLE_PHOTOS = (*SCENARIOS, "artemis")

Figures = Mapping[str, float]
Row = Sequence[str]


@dataclass(frozen=True)
class Outcome:
    rankings: Mapping[str, Ranking]
    groups: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Bench:
    shared: Path
    work: Path
    models: Path
    split: str
    seeds: int

    def folders(self, album: str, references: int = 2) -> list[Path]:
        data, seeds = self.shared / "data" / album, range(self.seeds)
        if album in REAL_FACES:
            split = "all" if album == "phone" else self.split
            return [lay_out(self.shared, self.work, data, s, split, references) for s in seeds]
        if album == "artemis":
            return [data]
        return [compose(self.shared, self.work, album, s, self.split) for s in seeds]

    def libraries(self, album: str, references: int = 2) -> list[KnownLibrary]:
        return list(map(self.load, self.folders(album, references)))

    def load(self, folder: Path) -> KnownLibrary:
        return load_library(folder, self.work, self.models)

    def peer(self, folder: Path) -> Figures:
        result = self.work / "albums" / f"peer-{folder.name}.jsonl"
        if not result.exists():
            command: list[str | Path]
            command = [sys.executable, self.shared / "tools" / "peer.py", folder / "photos"]
            command += ["--people", folder / "people", "--models", self.models]
            result.write_bytes(subprocess.check_output(command))
        return self._score(folder, result)

    def run(self, library: KnownLibrary, strategy: str = "adaptive", *without: str) -> Outcome:
        """Settle, rank and group an album as a library does."""
        chosen = Strategy.Value(f"STRATEGY_{strategy.upper()}")
        options = Options(chosen, without=frozenset(without))
        album, ranker = library.album, Ranker(local_workers(self.models))
        settled = ranker.settle(album, options)
        rankings = ranker.rank(album, settled, album.photos.by_id, options)
        index = ranker.index_of(album.photos)
        groups = group_faces(index, album.statements, settled, rankings)
        return Outcome(rankings, list(groups.values()))

    def ours(self, library: KnownLibrary, strategy: str = "adaptive", *without: str) -> Figures:
        outcome = self.run(library, strategy, *without)
        group_of = {face_id: group[0] for group in outcome.groups for face_id in group}
        with TemporaryDirectory() as scratch, (result := Path(scratch, "ours")).open("w") as lines:
            for photo_id in library.scored:
                faces = [
                    {
                        "box": MessageToDict(face.box),
                        "group": group_of.get(face.id),
                        "candidates": [
                            {"name": candidate.person_id, "probability": candidate.probability}
                            for candidate in outcome.rankings[face.id].candidates
                        ],
                    }
                    for face in library.album.photos.by_id[photo_id].faces
                ]
                print(json.dumps({"file": photo_id, "faces": faces}), file=lines, flush=True)
            _write_truth(library, Path(scratch, "truth.csv"))
            return self._score(Path(scratch), result)

    @cached_property
    def _score(self) -> Callable[[Path, Path], Figures]:
        tool = runpy.run_path(str(self.shared / "tools" / "score.py"))
        score: Callable[[Path, Path], Figures] = tool["score"]
        return score


def per_cent(runs: Iterable[Figures], measure: str = "error") -> Doubles:
    return np.array([100 * run[measure] for run in runs])


def means(runs: Sequence[Figures], measures: Iterable[str]) -> list[str]:
    """`twice` is a count of photos, and is added up."""
    return [
        f"{sum(run[it] for run in runs)}" if it == "twice" else f"{per_cent(runs, it).mean():.1f}"
        for it in measures
    ]


def interval(values: Doubles) -> str:
    """The mean, with Student's 95 % interval."""
    if len(values) == 1:
        return f"{values[0]:+.1f}"
    reach = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{values.mean():+.2f} ± {reach:.2f}"


def print_tables(description: str | None, *makers: Callable[[Bench], Iterator[Row]]) -> None:
    """Print the tables that the command line asks for."""
    tables = {table.__name__: table for table in makers}
    parser = argparse.ArgumentParser(description=description)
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


def _write_truth(library: KnownLibrary, path: Path) -> None:
    with path.open("w", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(("file", "x", "y", "size", "name", "who", "kind"))
        for photo_id in library.scored:
            faces = library.album.photos.by_id[photo_id].faces
            found = [library.truths[face.id] for face in faces if face.id in library.truths]
            for truth in (*found, *library.missed.get(photo_id, ())):
                name = library.name_of(truth)
                writer.writerow(
                    (photo_id, truth.x, truth.y, truth.size, name, truth.who, truth.kind)
                )
