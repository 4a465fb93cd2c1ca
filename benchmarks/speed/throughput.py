"""A whole album from start to exit, beside the peer."""

import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Target, progress, seconds
from benchmarks.speed.servers import WHOSIN, five_processes

_LEAD_ON_ARTEMIS = 1.5
_LEAD_AT_12_MP = 2.0
_KEPT_BY_FIVE = 0.85


def throughput(bench: Bench) -> Iterator[Target]:
    """`whosin identify`, start-up included, alone and as the client of five running processes."""
    albums = {"artemis": bench.artemis, "12 MP": twelve_megapixels(bench)}
    with TemporaryDirectory() as data, five_processes(bench, Path(data)) as five:
        served = [f"--server={five.running.address}", f"--data={data}"]
        for name, album in albums.items():
            inputs = [str(album / "photos"), f"--people={album}/people", f"--models={bench.models}"]
            commands = {
                "peer": [sys.executable, str(bench.peer), *inputs],
                "one": [*WHOSIN, "identify", *inputs, "--json"],
                "five": [*WHOSIN, "identify", *inputs, "--json", *served],
            }
            # Taking turns spreads the machine's moods over all three.
            runs = [
                [_run(f"{name}, {who}", command) for who, command in commands.items()]
                for _ in bench.runs
            ]
            peer, one, spread = (len(photos_of(album)) / min(ts) for ts in zip(*runs, strict=True))
            rates = f"{one:.1f} against {peer:.1f}"
            what = f"Photos a second over the peer's, {name}"
            if album == bench.artemis:
                yield Target("`identify` no slower than the peer", rates, one / peer, at_least=1)
            lead = _LEAD_ON_ARTEMIS if album == bench.artemis else _LEAD_AT_12_MP
            yield Target(what, rates, one / peer, at_least=lead)
            yield Target(
                f"Five processes over one, {name}",
                f"{spread:.1f} against {one:.1f}",
                spread / one,
                at_least=_KEPT_BY_FIVE,
            )


def _run(name: str, command: Sequence[str]) -> float:
    before = _cpu_of_children()
    taken = seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))
    progress(f"{name}: {taken:.2f} s, and {_cpu_of_children() - before:.2f} s of its own CPU")
    return taken


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
