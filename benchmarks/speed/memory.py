"""One server's memory while 10,000 photos of mixed sizes come in, and a face's size on disk."""

import io
import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Target, progress
from benchmarks.speed.libraries import settled, source_folder
from benchmarks.speed.servers import one_process
from whosin import NewPhoto, WhosinError
from whosin_server.app.assembly import Setup, embedded_client

_LIBRARIES, _PHOTOS_IN_EACH = 100, 100
_CROWD, _CROWD_EVERY, _HEAD_SIDE = 200, 10, 150
_FLAT = 1.1
_SAMPLED_FACES = 10_000


def memory(bench: Bench) -> Iterator[Target]:
    rng, crowd = random.Random(0), _crowd(bench)
    composed = photos_of(source_folder(bench))
    mix: list[tuple[int, Sequence[Path | bytes]]] = [
        (5, photos_of(twelve_megapixels(bench))),
        (15, photos_of(bench.artemis)),
        (30, composed),
        (50, [_shrunk(path, 320) for path in composed]),
    ]
    held, face_counts = [], []
    with TemporaryDirectory() as data, one_process(bench, Path(data)) as server:
        for number in range(_LIBRARIES):
            images = [image for count, kind in mix for image in rng.sample(kind, count)]
            if number % _CROWD_EVERY == 0:
                images[-1] = crowd
                progress(f"{number * _PHOTOS_IN_EACH:,} photos: {server.resident_mb():.0f} MB")
            library = server.client.create_library(str(number))
            for photo in library.add_photos(map(NewPhoto, images)):
                if isinstance(photo, WhosinError):
                    raise photo
                face_counts.append(len(photo.faces))
            held.append(server.resident_mb())
        peak = server.peak_mb()
    _, early, *_, late = (float(np.median(fifth)) for fifth in np.array_split(held, 5))
    largest = f"{sum(face_counts):,} faces, up to {max(face_counts)} in a photo"
    yield Target("Peak MB over 10,000 photos", largest, peak, "{:.0f}", at_most=600)
    yield Target(
        "Memory in the last 2,000 photos over the second",
        f"{late:.0f} MB against {early:.0f}",
        late / early,
        at_most=_FLAT,
    )


def storage(bench: Bench) -> Iterator[Target]:
    with TemporaryDirectory() as data:
        with embedded_client(Setup(bench.models), Path(data)) as client:
            library = client.create_library("stored")
            list(library.add_photos(photos_of(twelve_megapixels(bench))))
            counts = library.settle()
        size = _database_kb(Path(data)) / counts.face_count
    detail = f"{counts.face_count / counts.photo_count:.1f} faces a photo"
    yield Target("KB of SQLite for each face of the 12 MP photos", detail, size, "{:.1f}")
    with settled(bench, _SAMPLED_FACES) as (folder, _):
        size = _database_kb(folder) / _SAMPLED_FACES
    yield Target("KB of SQLite for each face, without its crops", "", size, "{:.1f}")


def _database_kb(data: Path) -> float:
    return (data / "whosin.db").stat().st_size / 1000


def _shrunk(path: Path, side: int) -> bytes:
    with Image.open(path) as photo:
        photo.thumbnail((side, side))
        return _jpeg(photo, exif=photo.getexif())


def _crowd(bench: Bench) -> bytes:
    people = sorted(p for p in (bench.shared / "data" / "heads-lfw").iterdir() if p.is_dir())
    columns = math.ceil(math.sqrt(2 * _CROWD))
    canvas = Image.new("RGB", (columns * _HEAD_SIDE, _CROWD // columns * _HEAD_SIDE))
    for place, person in enumerate(people[:_CROWD]):
        row, column = divmod(place, columns)
        with Image.open(min(person.glob("*.jpg"))) as head:
            canvas.paste(head.resize((_HEAD_SIDE,) * 2), (column * _HEAD_SIDE, row * _HEAD_SIDE))
    return _jpeg(canvas)


def _jpeg(picture: Image.Image, **options: object) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=90, **options)
    return file.getvalue()
