"""Whole albums from start to exit, beside the peer."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pillow_heif

from benchmarks.speed import albums
from benchmarks.speed.albums import photos_of
from benchmarks.speed.bench import Bench, Target, progress, seconds
from benchmarks.speed.servers import WHOSIN, five_processes, one_process
from whosin_server.common.cores import available_cores
from whosin_server.detection.photo import decode

Command = Sequence[str]


def throughput(bench: Bench) -> Iterator[Target]:
    """Many small photos."""
    album = albums.many_small(bench)
    ours, peer = _race(bench, _identify(bench, album), _peer(bench, album))
    yield _lead("Over the peer, 760 photos of 1.7 MP", album, ours, peer, 1.5)


def large(bench: Bench) -> Iterator[Target]:
    album = albums.twelve_megapixels(bench)
    finely = _peer(bench, album, "--size=2000")
    ours, peer, fine_peer = _race(bench, _identify(bench, album), _peer(bench, album), finely)
    yield _lead("Over the peer, artemis at 12 MP", album, ours, peer, 1.5)
    yield _lead("Over the peer searching as finely, 12 MP", album, ours, fine_peer, 4)


def faceless(bench: Bench) -> Iterator[Target]:
    album = albums.nobody(bench)
    ours, peer = _race(bench, _identify(bench, album), _peer(bench, album))
    yield _lead("Over the peer, 12 MP with nobody", album, ours, peer, 1.2)


def heic(bench: Bench) -> Iterator[Target]:
    album = albums.iphone(bench)
    (ours,) = _race(bench, _identify(bench, album))
    decoding, libheif = (_decoding_heics(album, read) for read in (_by_whosin, _by_libheif))
    for name, theirs in (("libheif's decoding", libheif), ("our own decoding", decoding)):
        detail = f"{ours:.1f} s against {theirs:.1f} s"
        yield Target(f"Time over that of {name} alone, HEIC", detail, ours / theirs, at_most=1.25)
    detail = f"{decoding:.1f} s against {libheif:.1f} s"
    yield Target("Time of our decoding over libheif's", detail, decoding / libheif, at_most=1)


def roll(bench: Bench) -> Iterator[Target]:
    """The peer reads only JPEG, so it gets copies, and is charged for decoding the HEIC files."""
    album = albums.mixed_roll(bench)
    copies = albums.as_jpeg(bench, album)
    ours, peer = _race(bench, _identify(bench, album), _peer(bench, copies))
    converting = _decoding_heics(album, _by_libheif)
    yield _lead("Over the peer, a mixed roll", album, ours, peer + converting)
    yield _lead("Over the peer on JPEG copies of that roll", album, ours, peer)


def served(bench: Bench) -> Iterator[Target]:
    """The command as the client of a server that is already running, over the command alone."""
    for name, start, kept in (
        ("`serve`", one_process, 0.9),
        ("Five services", five_processes, 0.85),
    ):
        with TemporaryDirectory() as data, start(bench, Path(data)) as server:
            options = f"--server={server.running.address}", f"--data={data}"
            for album in (bench.artemis, albums.twelve_megapixels(bench)):
                commands = _identify(bench, album, *options), _identify(bench, album)
                client, alone = _race(bench, *commands)
                yield _lead(f"{name} over the command, {album.name}", album, client, alone, kept)


def _identify(bench: Bench, album: Path, *options: str) -> Command:
    return [*WHOSIN, "identify", *_inputs(bench, album), "--json", *options]


def _peer(bench: Bench, album: Path, *options: str) -> Command:
    return [sys.executable, str(bench.peer), *_inputs(bench, album), *options]


def _inputs(bench: Bench, album: Path) -> Command:
    return [str(album / "photos"), f"--people={album}/people", f"--models={bench.models}"]


def _lead(what: str, album: Path, ours: float, theirs: float, goal: float | None = None) -> Target:
    count = len(photos_of(album))
    rates = f"{count / ours:.1f} photos a second against {count / theirs:.1f}"
    return Target(what, rates, theirs / ours, at_least=goal)


def _race(bench: Bench, *commands: Command) -> list[float]:
    """Return each one's best time. Taking turns spreads the machine's moods over them all."""
    runs = [[_run(command) for command in commands] for _ in bench.runs]
    return [min(times) for times in zip(*runs, strict=True)]


def _run(command: Command) -> float:
    before = _cpu_of_children()
    taken = seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))
    who = "whosin" if "identify" in command else "peer"
    progress(f"{who}: {taken:.2f} s, and {_cpu_of_children() - before:.2f} s of its own CPU")
    return taken


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _decoding_heics(album: Path, read: Callable[[bytes], object]) -> float:
    """Return how long decoding an album's HEIC files takes, with every core busy."""
    pillow_heif.options.DECODE_THREADS = 1
    cv2.setNumThreads(1)
    started = time.process_time()
    for path in album.glob("photos/*.heic"):
        read(path.read_bytes())
    return (time.process_time() - started) / available_cores()


def _by_whosin(content: bytes) -> object:
    return decode(content, draft=True)


def _by_libheif(content: bytes) -> object:
    return np.asarray(pillow_heif.open_heif(content))
