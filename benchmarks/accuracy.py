"""The accuracy of strategies and sources, and under hard conditions, beside the face-only peer.

python -m benchmarks.accuracy [strategies] [sources] [stress] [feedback] [--seeds N]
"""

from collections.abc import Callable, Iterator

from benchmarks.albums import (
    REAL_FACES,
    WHOLE_PHOTOS,
    Bench,
    Row,
    interval,
    means,
    per_cent,
    print_tables,
)
from training import conditions
from training.albums import SCENARIOS
from training.libraries import KnownLibrary, load_bystanders

STRATEGIES = ("face", "contest", "reinforce", "adaptive")
MEASURES = ("error", "missed", "auto", "rash", "top3", "ece", "twice")
ABLATED = (
    *("face", "look-alikes", "age", "gender", "clothes", "recurrence", "uniqueness", "popularity"),
    *("event", "company", "detector", "things"),
)


def strategies(bench: Bench) -> Iterator[Row]:
    yield "Album", "Method", *MEASURES, "error / peer's (worst seed)"
    for album in WHOLE_PHOTOS:
        libraries = bench.libraries(album)
        peer = [bench.peer(folder) for folder in bench.folders(album)]
        yield album, "peer", *means(peer, MEASURES), ""
        for strategy in STRATEGIES:
            runs = [bench.ours(library, strategy) for library in libraries]
            ours, theirs = per_cent(runs), per_cent(peer)
            ratio = f"{ours.mean() / theirs.mean():.2f} ({(ours / theirs).max():.2f})"
            yield album, f"`{strategy}`", *means(runs, MEASURES), ratio


def sources(bench: Bench) -> Iterator[Row]:
    """The points of error that each source saves."""
    yield "Source", *REAL_FACES, *WHOLE_PHOTOS
    albums = [bench.libraries(album) for album in (*REAL_FACES, *WHOLE_PHOTOS)]
    whole = [per_cent(map(bench.ours, libraries)) for libraries in albums]
    for source in ABLATED:
        without = [per_cent(bench.ours(each, "adaptive", source) for each in ls) for ls in albums]
        yield f"`{source}`", *(interval(a - b) for a, b in zip(without, whole, strict=True))


def stress(bench: Bench) -> Iterator[Row]:
    yield "Condition", "Album", *MEASURES
    bystanders = load_bystanders(bench.shared, bench.work, bench.models, bench.split)
    changes: dict[str, Callable[[KnownLibrary], KnownLibrary]] = {
        "1,000 absent people": lambda each: conditions.with_absent_people(each, bystanders, 1000),
        "90 % strangers": lambda each: conditions.mostly_strangers(each, 0.9),
        "No times or places": conditions.undated,
        "Bursts": lambda each: conditions.with_bursts(each, 0.4),
        "The first 50 photos": lambda each: conditions.beginning(each, 50),
    }
    for name, change in changes.items():
        for album in WHOLE_PHOTOS:
            runs = [bench.ours(change(library)) for library in bench.libraries(album)]
            yield name, album, *means(runs, MEASURES)


def feedback(bench: Bench) -> Iterator[Row]:
    """Errors on the later half of each album, after a user has reviewed some of the earlier."""
    yield "Library", "Feedback", "Error, not learning", "Error, learning", "Points saved"
    usual = [library for album in SCENARIOS for library in bench.libraries(album)]
    kinds = {"As composed": usual, "Clothes mislead": list(map(conditions.swapped_clothes, usual))}
    reviews = {"None": (0, 0.0), "300 faces": (300, 0.0)}
    reviews |= {"10 wrong labels": (10, 1.0), "30 wrong labels": (30, 1.0)}
    for kind, libraries in kinds.items():
        for name, (count, wrong) in reviews.items():
            reviewed = [conditions.reviewed(library, count, wrong) for library in libraries]
            fixed = per_cent(bench.ours(library, "adaptive", "feedback") for library in reviewed)
            tuned = per_cent(map(bench.ours, reviewed))
            yield kind, name, f"{fixed.mean():.2f}", f"{tuned.mean():.2f}", interval(fixed - tuned)


if __name__ == "__main__":
    print_tables(__doc__, strategies, sources, stress, feedback)
