"""The sampled libraries that are timed."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import filling
from benchmarks.filling import Filling
from benchmarks.speed.bench import Bench, progress, seconds
from training.albums import compose
from training.libraries import KnownLibrary, load_library
from whosin.v1.library_settings_pb2 import CreateLibraryRequest
from whosin_server.app.assembly import Setup, build_core
from whosin_server.inference.album import Album
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.db import schema

LIBRARY = "timed"
_BETWEEN_PHOTOS = timedelta(minutes=1)


def source_folder(bench: Bench) -> Path:
    return compose(bench.shared, bench.cache, "varied", 0, "report")


@cache
def source(bench: Bench) -> KnownLibrary:
    return load_library(source_folder(bench), bench.cache, bench.models)


@contextmanager
def settled(bench: Bench, faces: int, people: int = 200) -> Iterator[tuple[Path, Filling]]:
    """Yield a data folder with one settled library, which is made once and then copied."""
    sampled = filling.sample(source(bench), faces, people=people)
    original = bench.cache / "libraries" / f"{faces}-{people}-{_version(bench)}"
    if not original.exists():
        for outdated in original.parent.glob(f"{faces}-{people}-*"):
            shutil.rmtree(outdated)
        draft = original.with_suffix(".draft")
        fill(Setup(bench.models), draft, sampled.album)
        draft.rename(original)
    with TemporaryDirectory() as scratch:
        yield shutil.copytree(original, Path(scratch, "data")), sampled


def moments_after(sampled: Filling) -> Iterator[datetime]:
    """Yield times for new photos."""
    times = (photo.taken_at for photo in sampled.album.photos.by_id.values())
    moment = max(filter(None, times), key=lambda time: time.replace(tzinfo=None))
    while True:
        yield (moment := moment + _BETWEEN_PHOTOS)


def fill(setup: Setup, data: Path | None, album: Album) -> None:
    with ExitStack() as cleanup:
        core = build_core(setup, data, cleanup)
        LibraryServicer(core).create_library(CreateLibraryRequest(library_id=LIBRARY))
        filling.store(core.database, LIBRARY, album)
        taken = seconds(lambda: core.settler.settle(LIBRARY))
        progress(f"settled {len(album.photos.by_id):,} photos in {taken:.1f} s")


def _version(bench: Bench) -> str:
    """Change with the models, the tables and the sampling."""
    faces = [face for photo in source(bench).album.photos.by_id.values() for face in photo.faces]
    digest = hashlib.sha256(faces[0].look.SerializeToString())
    digest.update(next(face.clothes.model for face in faces if face.clothes).encode())
    for module in (schema, filling):
        digest.update(Path(str(module.__file__)).read_bytes())
    return digest.hexdigest()[:8]
