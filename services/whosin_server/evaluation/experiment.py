"""Analysing an album once, then ranking it by each strategy and without each source."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from whosin import Client, LibraryClient, Photo, explain
from whosin.errors import InvalidArgumentError, WhosinError
from whosin.v1.ranking_pb2 import Strategy
from whosin_server.app.assembly import Setup, build_core
from whosin_server.common.validation import folded_name
from whosin_server.evaluation.scores import Answer, Guess, Scores
from whosin_server.evaluation.truth import Spot, Truth, read_truth
from whosin_server.folders import importing, references, walking
from whosin_server.inference.options import SOURCES, Options
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.ranker import Ranker
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.reading.snapshots import Snapshot
from whosin_server.transport.services import Service

DEFAULT_STRATEGY = "adaptive"
STRATEGIES = ("face", "contest", "reinforce", DEFAULT_STRATEGY)
LONGEST_LIST = 10
# Room for "nobody known" and "not a face" beside the names.
_CANDIDATES = LONGEST_LIST + 2

_T = TypeVar("_T")


class Progress(Protocol):
    def __call__(self, items: Iterable[_T], total: int, what: str, /) -> Iterable[_T]: ...


@dataclass(frozen=True)
class KnownAlbum:
    """A folder with photos/, people/ and truth.csv."""

    folder: Path
    photos: list[Path]
    names: Mapping[str, str]
    """From folded to as written."""
    truth: Truth

    @classmethod
    def read(cls, folder: Path) -> "KnownAlbum":
        for part in ("photos", "people"):
            if not (folder / part).is_dir():
                raise InvalidArgumentError(
                    f"{folder} has no folder {part}/; an album holds photos/, people/ and truth.csv"
                )
        photos = walking.walk(folder / "photos").photos
        names = [path.name for path in walking.entries_of(folder / "people")[0]]
        truth = read_truth(folder / "truth.csv", photos, names)
        return cls(folder, photos, {folded_name(name): name for name in names}, truth)


@dataclass(frozen=True)
class Findings:
    album: KnownAlbum
    model: str
    strategies: Mapping[str, Scores]
    without: Mapping[str, Scores]
    """The default strategy, with one source switched off."""
    portraits: Mapping[str, bytes]
    """A JPEG for each folded name that has a reference."""
    failures: Mapping[Path, WhosinError]
    """The photos that could not be read."""
    unused_references: Mapping[Path, WhosinError]

    @property
    def default(self) -> Scores:
        return self.strategies[DEFAULT_STRATEGY]


def run_experiment(
    album: KnownAlbum, setup: Setup, progress: Progress, sources: Iterable[str] = SOURCES
) -> Findings:
    with ExitStack() as cleanup:
        core = build_core(setup, None, cleanup)
        client = Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        library = client.create_library("evaluation")
        enrolled = dict(references.enrol(library, album.folder / "people"))
        adding = importing.add_photos(
            library, album.folder / "photos", album.photos, with_names=False
        )
        added = dict(progress(adding, len(album.photos), "Analysing"))
        photos = {path: photo for path, photo in added.items() if isinstance(photo, Photo)}
        snapshot = core.snapshots.current(library.id)
        scorer = _Scorer(core.ranker, snapshot, photos, album.truth)
        settled = core.ranker.settle(snapshot.album)
        return Findings(
            album,
            model=next((photo.model for photo in photos.values()), ""),
            strategies={name: scorer.by_strategy(name, settled) for name in STRATEGIES},
            without={source: scorer.without(source) for source in sources},
            portraits=_fetch_portraits(library, snapshot),
            failures=_errors(added),
            unused_references=_errors(enrolled),
        )


@dataclass(frozen=True)
class _Scorer:
    ranker: Ranker
    snapshot: Snapshot
    photos: Mapping[Path, Photo]
    truth: Truth

    def by_strategy(self, name: str, settled: SettledState) -> Scores:
        return self._score(
            settled, Options(Strategy.Value(f"STRATEGY_{name.upper()}"), _CANDIDATES)
        )

    def without(self, source: str) -> Scores:
        options = Options(max_candidates=_CANDIDATES, without=frozenset({source}))
        # Settled anew, or the source would linger in what the other faces believe.
        return self._score(self.ranker.settle(self.snapshot.album, options), options)

    def _score(self, settled: SettledState, options: Options) -> Scores:
        album = self.snapshot.album
        rankings = self.ranker.rank(album, settled, [p.id for p in self.photos.values()], options)
        names = {person: folded_name(name) for person, name in self.snapshot.names.items()}
        answers: dict[Path, list[Answer]] = {path: [] for path in self.photos}
        for path, photo in self.photos.items():
            for face in album.photos.by_id[photo.id].faces:
                ranked = rankings[face.id].candidates
                guesses = [Guess(names.get(c.person_id, ""), c.probability) for c in ranked]
                box = face.box
                spot = Spot(path, box.x + box.width / 2, box.y + box.height / 2, box.height)
                answers[path].append(Answer(spot, guesses, explain(ranked[0])))
        return Scores(self.truth, answers)


def _fetch_portraits(library: LibraryClient, snapshot: Snapshot) -> dict[str, bytes]:
    labels = snapshot.album.statements.labels
    looks = sorted(
        (face.look.quality, face.id)
        for photo in snapshot.album.photos.by_id.values()
        for face in photo.faces
        if face.id in labels
    )
    clearest = {folded_name(snapshot.names[labels[face_id]]): face_id for _, face_id in looks}
    return {name: library.get_crop(face_id) for name, face_id in clearest.items()}


def _errors(outcomes: Mapping[Path, object]) -> dict[Path, WhosinError]:
    return {path: error for path, error in outcomes.items() if isinstance(error, WhosinError)}
