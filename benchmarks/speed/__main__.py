"""Time Whosin beside the face-only peer, and say which targets are met.

python -m benchmarks.speed [SECTION ...] [--repeats N]
"""

import argparse
import compileall
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed.batches import batches
from benchmarks.speed.bench import Bench, Table, Target, progress
from benchmarks.speed.growth import growth, postgresql
from benchmarks.speed.latency import latency
from benchmarks.speed.memory import memory, storage
from benchmarks.speed.operations import operations
from benchmarks.speed.settling import changes, rebuild, stream
from benchmarks.speed.sharing import sharing
from benchmarks.speed.stages import stages
from benchmarks.speed.throughput import faceless, heic, large, roll, served, throughput
from benchmarks.speed.videos import videos
from whosin_server.common import runtime

ROOT = Path(__file__).parents[2]
SECTIONS: dict[str, Callable[[Bench], Iterator[Target | Table]]] = {
    section.__name__: section
    for section in (
        throughput,
        large,
        faceless,
        heic,
        roll,
        served,
        stages,
        latency,
        growth,
        postgresql,
        batches,
        changes,
        rebuild,
        stream,
        memory,
        storage,
        operations,
        sharing,
        videos,
    )
}
_CORES = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)}; all if none")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--models", type=Path, default=ROOT / ".cache" / "models")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each album or batch")
    parser.add_argument(
        "--earlier-rebuild",
        type=float,
        default=Bench.earlier_rebuild,
        help="the CPU seconds in which 0.1.0 settles 100,000 faces on this machine",
    )
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}")
    bench = Bench(args.shared, ROOT / ".cache", args.models, args.repeats, args.earlier_rebuild)
    if not bench.peer.exists():
        parser.error(f"{bench.peer} is missing: name the folder that has it with --shared")
    # Every process that is started from here inherits the same two cores.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORES])
    runtime.tune()
    for source in ("clients", "services"):  # as installing does; else each start would compile them
        compileall.compile_dir(ROOT / source, quiet=1)
    targets = []
    for name in args.sections or SECTIONS:
        started = time.monotonic()
        for result in SECTIONS[name](bench):
            if isinstance(result, Table):
                print(result, flush=True)
            else:
                targets.append(result.row())
                progress(" | ".join(result.row()))
        progress(f"{name} took {time.monotonic() - started:.0f} s")
    if targets:
        print(Table(("What", "Measured", "Figure", "Target", ""), targets))


if __name__ == "__main__":
    main()
