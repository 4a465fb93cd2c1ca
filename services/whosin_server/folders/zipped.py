"""Reading a Google Takeout in its zip files.

A file in one has the path `takeout.zip/Takeout/...`. Google spreads a folder over several zip
files, so a folder's listing draws on all those that lie side by side.
"""

import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

from whosin.errors import InvalidArgumentError
from whosin_server.folders.limits import MAX_FILES_IN_ZIP, MAX_ZIP_EXPANSION

_TOP = "Takeout"
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""zipfile unpacks the others with no limit on memory."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


def archive_of(path: Path) -> Path | None:
    """Return the zip file that a path leads into, if it does."""
    for index, name in enumerate(path.parts[:-1]):
        if path.parts[index + 1] == _TOP and name.lower().endswith(".zip"):
            archive = Path(*path.parts[: index + 1])
            if os.path.isfile(archive):  # noqa: PTH113 - Path.is_file raises where it may not look
                return archive
    return None


def unpacked(path: Path) -> Path:
    """Return where a path would lie if its zip file were unpacked."""
    archive = archive_of(path)
    return archive.parent / path.relative_to(archive) if archive else path


def files_in(archive: Path) -> list[Path]:
    """A zip file that is no Takeout has none."""
    return [archive / folder / name for folder, names in _index(archive).items() for name in names]


def listing(archive: Path, folder: Path) -> list[Path]:
    """Return a folder's files. Of two with one name, the nearer archive's is taken."""
    inner, found = folder.relative_to(archive), dict[str, Path]()
    for other in _neighbours(archive):
        with suppress(InvalidArgumentError):  # the walk reports it
            for name in _index(other).get(inner, ()):
                found.setdefault(name, other / inner / name)
    return list(found.values())


def entry_of(archive: Path, path: Path) -> zipfile.ZipInfo:
    if entry := _index(archive).get(path.parent.relative_to(archive), {}).get(path.name):
        return entry
    raise FileNotFoundError(0, "it is not in its zip file")


@contextmanager
def opened(archive: Path, path: Path) -> Iterator[IO[bytes]]:
    entry = entry_of(archive, path)
    if entry.compress_type not in _BOUNDED_METHODS or entry.flag_bits & 1:
        raise InvalidArgumentError(
            "it is encrypted, or packed as no Takeout is; unpack its zip file", reason="UNREADABLE"
        )
    with _reporting_damage(), _open(archive).open(entry) as file:
        yield file


def forget() -> None:
    """Close the zip files, and read them afresh when they are next needed."""
    for cached in (_open, _index, _neighbours):
        cached.cache_clear()


@lru_cache(maxsize=16)
def _open(archive: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(archive)


@cache
def _index(archive: Path) -> dict[Path, dict[str, zipfile.ZipInfo]]:
    with _reporting_damage():
        entries = [e for e in _open(archive).infolist() if e.filename.startswith(f"{_TOP}/")]
        room = MAX_ZIP_EXPANSION * archive.stat().st_size
    if len(entries) > MAX_FILES_IN_ZIP or sum(entry.file_size for entry in entries) > room:
        raise InvalidArgumentError(
            f"the zip file is past the limits of {MAX_FILES_IN_ZIP:,} files and of unpacking to "
            f"{MAX_ZIP_EXPANSION} times its size",
            reason="TOO_LARGE",
        )
    index = defaultdict[Path, dict[str, zipfile.ZipInfo]](dict)
    for entry in entries:
        path = Path(entry.filename)
        if not entry.is_dir() and len(path.parts) > 1 and ".." not in path.parts:
            index[path.parent][path.name] = entry
    return index


@cache
def _neighbours(archive: Path) -> list[Path]:
    """The parts of one Takeout have names that start alike."""
    found = sorted(
        p for p in archive.parent.iterdir() if p.suffix.lower() == ".zip" and p.is_file()
    )
    return sorted(found, key=lambda p: -len(os.path.commonprefix([p.name, archive.name])))  # noqa: RUF071


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is cut short or damaged"
        raise InvalidArgumentError(
            f"the zip file cannot be read: {cause}", reason="UNREADABLE"
        ) from error
