"""What a video of 1080p costs beside 100 photos of 12 MP, and whether memory follows its length."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from PIL import Image, ImageOps

from benchmarks import usage
from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Table, Target, progress
from benchmarks.speed.servers import one_process
from whosin_server.common.arrays import Bytes

_WIDTH, _HEIGHT, _RATE = 1920, 1080, 30
_SHOTS, _SHOT_SECONDS, _FACES = 4, 3, 3
_PHOTOS = 100
_GRAIN = 5
_FLAT = 1.1


@dataclass(frozen=True)
class _Kind:
    name: str
    file: str
    encoder: str
    megabits: int
    key_frame_seconds: int
    options: dict[str, str]
    minutes: Sequence[int] = (1,)


_KINDS = (
    _Kind(
        "H.264 as phones write it", "phone.mp4", "libx264", 16, 1, {"preset": "superfast"}, (1, 10)
    ),
    _Kind("HEVC as phones write it", "phone.mov", "libx265", 8, 1, {"preset": "ultrafast"}),
    _Kind("H.264 with few key frames", "shared.mp4", "libx264", 6, 8, {"preset": "superfast"}),
    _Kind("VP9", "web.webm", "libvpx-vp9", 4, 4, {"deadline": "realtime", "cpu-used": "8"}),
)


@dataclass(frozen=True)
class _Cost:
    cpu_seconds: float
    peak_mb: float
    faces: int


def videos(bench: Bench) -> Iterator[Target | Table]:
    photos = _cost(bench, photos_of(twelve_megapixels(bench))[:_PHOTOS])
    rows, costs = [_row(f"{_PHOTOS} photos of 12 MP", photos)], {}
    for kind in _KINDS:
        for minutes in kind.minutes:
            with TemporaryDirectory() as folder:
                video = _repeated(_clip(bench, kind), minutes, Path(folder) / kind.file)
                costs[minutes] = cost = _cost(bench, [video])
                what = f"{minutes} min of {kind.name}"
                rows.append(_row(f"{what} ({video.stat().st_size / 1e6:,.0f} MB)", cost))
            ratio = cost.cpu_seconds / minutes / photos.cpu_seconds
            yield Target(f"CPU a minute over that of {_PHOTOS} photos", what, ratio, at_most=1)
            if minutes > 1:
                growth = cost.peak_mb / costs[1].peak_mb
                yield Target("Peak memory over that for 1 min", what, growth, at_most=_FLAT)
    yield Table(("Added to a server", "CPU seconds", "Peak MB", "Faces"), rows)


def short_clip(bench: Bench) -> Path:
    return _clip(bench, _KINDS[0])


def _row(what: str, cost: _Cost) -> tuple[str, ...]:
    return what, f"{cost.cpu_seconds:.1f}", f"{cost.peak_mb:.0f}", str(cost.faces)


def _cost(bench: Bench, files: Sequence[Path]) -> _Cost:
    """Count all the processes of a fresh server, from when it has loaded its models."""
    with TemporaryDirectory() as data, one_process(bench, Path(data)) as server:
        library = server.client.create_library("timed")
        library.configure(keep_previews=True)
        library.identify(photos_of(bench.artemis)[0])
        before = usage.cpu_seconds(server.pid)
        faces = sum(len(library.add_photo(file, strategy=None).faces) for file in files)
        return _Cost(usage.cpu_seconds(server.pid) - before, server.peak_mb(), faces)


def _clip(bench: Bench, kind: _Kind) -> Path:
    """Return a short clip, made once."""
    clip = bench.cache / "albums" / "videos" / kind.file
    if not clip.exists():
        progress(f"encoding {kind.name}, once")
        clip.parent.mkdir(parents=True, exist_ok=True)
        draft = clip.with_stem("draft")
        options = kind.options | {"g": str(kind.key_frame_seconds * _RATE)}
        with av.open(str(draft), "w") as output:
            stream = output.add_stream(kind.encoder, _RATE, options=options)
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height = _WIDTH, _HEIGHT
            stream.bit_rate = kind.megabits * 10**6
            for frame in _frames(bench):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
            output.mux(stream.encode())
        draft.rename(clip)
    return clip


def _frames(bench: Bench) -> Iterator[Bytes]:
    """Film photos of three faces with a camera that never rests, so that each second is sampled."""
    with (bench.artemis / "truth.csv").open() as truth:
        counts = Counter(row["file"] for row in csv.DictReader(truth))
    noise = np.random.default_rng(0).integers(0, _GRAIN, (2 * _HEIGHT, _WIDTH, 3), np.uint8)
    for name in [name for name, count in counts.items() if count == _FACES][:_SHOTS]:
        with Image.open(bench.artemis / "photos" / name) as photo:
            still = np.asarray(
                ImageOps.fit(photo.convert("RGB"), (_WIDTH, _HEIGHT), centering=(0.5, 0.2))
            )
        for number in range(_SHOT_SECONDS * _RATE):
            centre, tilt = (_WIDTH / 2, _HEIGHT / 3), 2 * np.sin(number / 9)
            camera = cv2.getRotationMatrix2D(centre, tilt, 1.05 + number / 900)
            frame = cv2.warpAffine(still, camera, (_WIDTH, _HEIGHT))
            yield np.asarray(cv2.add(frame, noise[11 * number :][:_HEIGHT]), np.uint8)


def _repeated(clip: Path, minutes: int, path: Path) -> Path:
    """Copy the clip's packets again and again, which takes no encoding."""
    seconds = _SHOTS * _SHOT_SECONDS
    with av.open(str(clip)) as source, av.open(str(path), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for start in range(0, 60 * minutes, seconds):
            with av.open(str(clip)) as again:
                for packet in again.demux():
                    if packet.pts is not None and packet.dts is not None and packet.time_base:
                        shift = int(start / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        output.mux(packet)
    return path
