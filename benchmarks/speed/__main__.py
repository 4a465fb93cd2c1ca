"""Time Whosin beside the face-only peer, and say which targets are met.

python -m benchmarks.speed [SECTION ...] [--repeats N]
"""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.speed.bench import Bench, Target, progress
from benchmarks.speed.throughput import throughput

ROOT = Path(__file__).parents[2]
SECTIONS = {section.__name__: section for section in (throughput,)}
_CORES = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)}; all if none")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--models", type=Path, default=ROOT / ".cache" / "models")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each whole process")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}")
    bench = Bench(args.shared, ROOT / ".cache", args.models, args.repeats)
    if not bench.peer.exists():
        parser.error(f"{bench.peer} is missing: name the folder that has it with --shared")
    # Every process that is started from here inherits the same two cores.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORES])
    targets: list[Target] = []
    for name in args.sections or SECTIONS:
        progress(f"{name} ...")
        targets += SECTIONS[name](bench)
    _print(("What", "Measured", "Figure", "Target", ""), map(Target.row, targets))


def _print(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
