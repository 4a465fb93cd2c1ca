"""How often context alone has the right name among its first h, on PIPA's real albums."""

import argparse
import time
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from training.context import Family, hide_labels, read_families
from whosin_server.common.arrays import Indices
from whosin_server.inference.album import Photo
from whosin_server.inference.context import SOURCES, Context, Estimate, Presence, Scenes

LIST_LENGTHS = (1, 3, 5, 10)
LABELLED_SHARES = (0.1, 0.5)
LIBRARY_SIZES = (10_000, 100_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--split", choices=("report", "fit"), default="report")
    arguments = parser.parse_args()
    families = read_families(arguments.shared, arguments.split)
    sizes = [family.people_count for family in families]
    print(f"{len(families)} families of {min(sizes)} to {max(sizes)} people")
    for share in LABELLED_SHARES:
        ranks = rank_answers(families, share)
        print(f"\n{share:.0%} labelled, {len(ranks['Weighted'])} questions\n")
        print("| Estimator |", " | ".join(f"h = {h}" for h in LIST_LENGTHS), "|")
        print("|---" * (1 + len(LIST_LENGTHS)) + "|")
        for name, found in ranks.items():
            rates = (f"{100 * np.mean(np.less(found, h)):.1f}" for h in LIST_LENGTHS)
            print(f"| {name} |", " | ".join(rates), "|")
    small, large = (time_indexing(size) for size in LIBRARY_SIZES)
    print(f"\nIndexing {LIBRARY_SIZES[1]} photos: {large:.2f} s, {large / small:.1f} x a tenth's")


def rank_answers(families: list[Family], labelled_share: float) -> dict[str, list[int]]:
    """Return, for each estimator, how many wrong names came before each right one."""
    rng = np.random.default_rng(0)
    ranks = defaultdict(list)
    for family in families:
        labelled, questions = hide_labels(family, labelled_share, rng)
        context = Context(labelled.scenes, labelled.presence, labelled.people_count)
        for question in questions:
            estimate = context.estimate(question.row, question.company)
            for name, order in order_people(estimate, rng).items():
                offered = [person for person in order.tolist() if person not in question.company]
                ranks[name].append(offered.index(question.answer))
    return ranks


def order_people(estimate: Estimate, rng: np.random.Generator) -> dict[str, Indices]:
    # PIPA numbers people album by album, so ties are broken at random.
    shuffled = rng.permutation(len(estimate.weighted))
    counts = {source: seen[shuffled] for source, seen in estimate.counts.items()}
    orders = {
        "Chance": np.arange(len(shuffled)),
        "Popularity": np.argsort(-counts["popularity"] - counts["event"], kind="stable"),
        "Event": np.argsort(-counts["event"], kind="stable"),
        "Company (PeopleRank)": np.argsort(-counts["company"], kind="stable"),
        # The finest source's people first, and then what broader ones add.
        "Padded": np.lexsort([-counts[source] for source in SOURCES]),
        "Weighted": np.argsort(-estimate.weighted[shuffled], kind="stable"),
    }
    return {name: shuffled[order] for name, order in orders.items()}


def time_indexing(size: int) -> float:
    """CPU seconds to find events and places, and to index three faces a photo."""
    rng = np.random.default_rng(0)
    outings = rng.uniform((-60, -180, 0), (60, 180, size), (size // 30, 3))
    shots = outings[rng.integers(len(outings), size=size)] + rng.normal(0, 0.002, (size, 3))
    photos = {
        str(number): Photo(str(number), (), datetime(1900, 1, 1) + timedelta(day), (north, east))
        for number, (north, east, day) in enumerate(shots.tolist())
    }
    rows = np.arange(size).repeat(3)
    presence = Presence(rows, rng.integers(200, size=len(rows)), np.ones(len(rows)))
    start = time.process_time()
    Context(Scenes(photos.values()), presence, 200).estimate(0, {0: 1.0})
    return time.process_time() - start


if __name__ == "__main__":
    main()
