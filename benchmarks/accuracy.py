"""The tables of docs/accuracy.md, scored by ../shared/tools/score.py beside the face-only peer.

python -m benchmarks.accuracy [strategies] [sources] [stress] [feedback] [--seeds N]
"""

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

from training import conditions
from training.albums import SCENARIOS, compose
from training.libraries import KnownLibrary, load_bystanders, load_library, local_workers
from whosin.v1.ranking_pb2 import Strategy
from whosin_server.inference.ranking import Options, Ranker

ROOT = Path(__file__).parent.parent
ALBUMS = (*SCENARIOS, "artemis")
STRATEGIES = ("face", "contest", "reinforce", "adaptive")
MEASURES = ("error", "missed", "tagged", "top3", "ece", "twice")
ABLATED = (
    *("face", "look-alikes", "clothes", "recurrence", "uniqueness", "popularity"),
    *("event", "place", "company", "gender", "detector"),
)

Figures = Mapping[str, float]
Row = Sequence[str]


@dataclass(frozen=True)
class Bench:
    shared: Path
    work: Path
    models: Path
    split: str
    seeds: int

    def folders(self, album: str) -> list[Path]:
        if album == "artemis":
            return [self.shared / "data" / album]
        return [compose(self.shared, self.work, album, s, self.split) for s in range(self.seeds)]

    def libraries(self, album: str) -> list[KnownLibrary]:
        return [load_library(folder, self.work, self.models) for folder in self.folders(album)]

    def peer(self, folder: Path) -> Figures:
        result = self.work / "albums" / f"peer-{folder.name}.jsonl"
        if not result.exists():
            command: list[str | Path]
            command = [sys.executable, self.shared / "tools" / "peer.py", folder / "photos"]
            command += ["--people", folder / "people", "--models", self.models]
            result.write_bytes(subprocess.check_output(command))
        return self._score(folder, result)

    def ours(self, library: KnownLibrary, strategy: str = "adaptive", *without: str) -> Figures:
        options = Options(
            Strategy.Value(f"STRATEGY_{strategy.upper()}"), without=frozenset(without)
        )
        album, ranker = library.album, Ranker(local_workers(self.models))
        photos = [photo for photo in album.photos.by_id.values() if photo.id in library.scored]
        priors = ranker.settle(album, options)
        rankings = ranker.rank(album, priors, [photo.id for photo in photos], options)
        with TemporaryDirectory() as scratch, (result := Path(scratch, "ours")).open("w") as lines:
            for photo in photos:
                faces = [
                    {
                        "box": MessageToDict(face.box),
                        "candidates": [
                            {"name": candidate.person_id, "probability": candidate.probability}
                            for candidate in rankings[face.id].candidates
                        ],
                    }
                    for face in photo.faces
                ]
                print(json.dumps({"file": photo.id, "faces": faces}), file=lines, flush=True)
            _write_truth(library, Path(scratch, "truth.csv"))
            return self._score(Path(scratch), result)

    @cached_property
    def _score(self) -> Callable[[Path, Path], Figures]:
        tool = runpy.run_path(str(self.shared / "tools" / "score.py"))
        score: Callable[[Path, Path], Figures] = tool["score"]
        return score


def strategies(bench: Bench) -> Iterator[Row]:
    yield "Album", "Method", *MEASURES, "error / peer's (worst seed)"
    for album in ALBUMS:
        libraries = bench.libraries(album)
        peer = [bench.peer(folder) for folder in bench.folders(album)]
        yield album, "peer", *_means(peer), ""
        for strategy in STRATEGIES:
            runs = [bench.ours(library, strategy) for library in libraries]
            ours, theirs = _errors(runs), _errors(peer)
            ratio = f"{ours.mean() / theirs.mean():.2f} ({(ours / theirs).max():.2f})"
            yield album, f"`{strategy}`", *_means(runs), ratio


def sources(bench: Bench) -> Iterator[Row]:
    """The points of error that each source saves."""
    yield "Source", *ALBUMS
    albums = [bench.libraries(album) for album in ALBUMS]
    whole = [_errors(map(bench.ours, libraries)) for libraries in albums]
    for source in ABLATED:
        without = [_errors(bench.ours(each, "adaptive", source) for each in ls) for ls in albums]
        yield f"`{source}`", *(_interval(a - b) for a, b in zip(without, whole, strict=True))


def stress(bench: Bench) -> Iterator[Row]:
    yield "Condition", "Album", "`face` error", *MEASURES
    bystanders = load_bystanders(bench.shared, bench.work, bench.models, bench.split)
    changes: dict[str, Callable[[KnownLibrary], KnownLibrary]] = {
        "1,000 absent people": lambda each: conditions.with_absent_people(each, bystanders, 1000),
        "90 % strangers": lambda each: conditions.mostly_strangers(each, 0.9),
        "No times or places": conditions.undated,
    }
    for name, change in changes.items():
        for album in ALBUMS:
            libraries = [change(library) for library in bench.libraries(album)]
            alone = _errors(bench.ours(library, "face") for library in libraries)
            yield name, album, f"{alone.mean():.1f}", *_means(list(map(bench.ours, libraries)))


def feedback(bench: Bench) -> Iterator[Row]:
    """Errors on the later half of each album, after a user has reviewed some of the earlier."""
    yield "Library", "Feedback", "Error, not learning", "Error, learning", "Points saved"
    usual = [library for album in SCENARIOS for library in bench.libraries(album)]
    kinds = {"As composed": usual, "Clothes mislead": list(map(conditions.swapped_clothes, usual))}
    reviews = {"300 faces": (300, 0.0), "10 wrong labels": (10, 1.0), "30 wrong labels": (30, 1.0)}
    for kind, libraries in kinds.items():
        for name, (count, wrong) in reviews.items():
            reviewed = [conditions.reviewed(library, count, wrong) for library in libraries]
            fixed = _errors(bench.ours(library, "adaptive", "feedback") for library in reviewed)
            tuned = _errors(map(bench.ours, reviewed))
            yield kind, name, f"{fixed.mean():.2f}", f"{tuned.mean():.2f}", _interval(fixed - tuned)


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


def _errors(runs: Iterable[Figures]) -> np.typing.NDArray[np.float64]:
    return np.array([100 * run["error"] for run in runs])


def _means(runs: Sequence[Figures]) -> list[str]:
    shares = [f"{100 * np.mean([run[name] for run in runs]):.1f}" for name in MEASURES[:-1]]
    return [*shares, str(sum(run["twice"] for run in runs))]


def _interval(values: np.typing.NDArray[np.float64]) -> str:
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


if __name__ == "__main__":
    print_tables(__doc__, strategies, sources, stress, feedback)
