"""Searching by a selfie, in libraries in which nobody is named. Each portrait is one selfie.

python -m benchmarks.search [artemis] [accuracy] [calibration] [--split fit] [--seeds N]
"""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import filling
from benchmarks.albums import REAL_FACES, WHOLE_PHOTOS, Bench, Row, print_tables
from training.libraries import load_library
from whosin.v1.library_settings_pb2 import CreateLibraryRequest
from whosin_server.app.assembly import Setup, build_core
from whosin_server.inference.album import Statements
from whosin_server.library.api.search import DEFAULT_MIN_PROBABILITY
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.reading import group_views

_BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 1.001)
_ALBUMS = [album for album in (*REAL_FACES, *WHOLE_PHOTOS) if album != "artemis"]


class Search(NamedTuple):
    name: str
    listed: int
    """How many faces of theirs the truth file lists, detected or not."""
    matches: list[tuple[float, bool]]
    """For each listed face that was returned: its probability, and whether it is theirs."""

    def found(self, *, right: bool) -> int:
        return sum(p >= DEFAULT_MIN_PROBABILITY and it == right for p, it in self.matches)


def artemis(bench: Bench) -> Iterator[Row]:
    yield "Selfie", "Their listed faces", "Found", "Others' listed faces"
    for search in _searches(bench.shared / "data" / "artemis", bench.work, bench.models):
        found = f"{search.found(right=True)} ({search.found(right=True) / search.listed:.0%})"
        yield search.name, str(search.listed), found, str(search.found(right=False))


def accuracy(bench: Bench) -> Iterator[Row]:
    yield "Album", "Selfies", "Their faces found", "Matches that are theirs"
    for album in _ALBUMS:
        searches = _searches_in(bench, album)
        right, wrong = (sum(each.found(right=it) for each in searches) for it in (True, False))
        found = right / sum(each.listed for each in searches)
        yield album, str(len(searches)), f"{found:.1%}", f"{right / (right + wrong):.1%}"


def calibration(bench: Bench) -> Iterator[Row]:
    yield "Probability", "Matches", "Their mean", "Right"
    searches = [search for album in _ALBUMS for search in _searches_in(bench, album)]
    given, is_right = np.array([match for each in searches for match in each.matches]).T
    for low, high in pairwise(_BANDS):
        if (band := (given >= low) & (given < high)).any():
            means = (f"{each[band].mean():.1%}" for each in (given, is_right))
            yield f"{low:.2f} to {high:.2f}", str(band.sum()), *means


def _searches_in(bench: Bench, album: str) -> list[Search]:
    return [
        s for folder in bench.folders(album) for s in _searches(folder, bench.work, bench.models)
    ]


@cache
def _searches(folder: Path, work: Path, models: Path) -> list[Search]:
    known = load_library(folder, work, models)
    by_id, truths = known.album.photos.by_id, known.truths
    unnamed = known.with_photos(map(by_id.__getitem__, known.scored)).with_statements(Statements())
    with ExitStack() as cleanup:
        core = build_core(Setup(models), None, cleanup)
        LibraryServicer(core).create_library(CreateLibraryRequest(library_id="searched"))
        filling.store(core.database, "searched", unnamed.album)
        core.settler.settle("searched")
        search = group_views.search_in(core.overviews.current("searched"))
    listed = [truth.name for each in (truths.values(), *known.missed.values()) for truth in each]
    searches = []
    for selfie in (photo for photo in by_id.values() if photo.is_reference):
        name, found = (
            known.album.statements.labels[selfie.faces[0].id],
            search.by_picture(selfie, _BANDS[0]),
        )
        scored = found.keys() & truths.keys()
        matches = [(found[face], truths[face].name == name) for face in scored]
        searches.append(Search(name, listed.count(name), matches))
    return searches


if __name__ == "__main__":
    print_tables(__doc__, artemis, accuracy, calibration)
