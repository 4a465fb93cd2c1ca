"""Reading and replacing a user's files safely. A path may lead into a Takeout's zip file."""

import errno
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from whosin.errors import InvalidArgumentError
from whosin_server.folders import apple, zipped

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CHUNK_BYTES = 2**20


@contextmanager
def opened(path: Path, limit: float = float("inf")) -> Iterator[IO[bytes]]:
    """Open a plain file of at most `limit` bytes, or say why not."""
    try:
        if (size := size_of(path)) > limit:
            raise InvalidArgumentError(
                f"the file is too large: {size:,} bytes, and the limit is {limit:,}",
                reason="TOO_LARGE",
            )
        archive = zipped.archive_of(path)
        with zipped.opened(archive, path) if archive else path.open("rb") as file:
            yield file
    except OSError as error:
        raise InvalidArgumentError(
            f"the file cannot be read: {error.strerror}", reason="UNREADABLE"
        ) from error


def size_of(path: Path) -> int:
    if archive := zipped.archive_of(path):
        return zipped.entry_of(archive, path).file_size
    if not stat.S_ISREG((status := path.stat()).st_mode):  # opening a pipe would wait for ever
        raise InvalidArgumentError("it is not a regular file", reason="UNREADABLE")
    return status.st_size


def read(path: Path, limit: int) -> bytes:
    with opened(path, limit) as file:
        return file.read(size_of(path) + 1)  # with no size, zipfile unpacks past the stated one


def sha256_of(path: Path, limit: int) -> str:
    digest = hashlib.sha256()
    with opened(path, limit) as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def text_of(content: bytes) -> str:
    import charset_normalizer

    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise InvalidArgumentError("it is not text")
    return str(text)


def listing(folder: Path) -> list[Path]:
    """Return all that a folder holds, or nothing if it cannot be read."""
    with suppress(OSError):
        archive = zipped.archive_of(folder)
        return sorted(zipped.listing(archive, folder) if archive else folder.iterdir())
    return []


def exists(path: Path) -> bool:
    """A dead link does."""
    return bool(stamp_of([path])) or os.path.lexists(path)


def stamp_of(paths: Iterable[Path]) -> str:
    """Sum up some files' state. Editors that keep the time of modification still move `ctime`."""
    stamps = []
    for path in paths:
        with suppress(OSError, InvalidArgumentError):
            if archive := zipped.archive_of(path):
                entry = zipped.entry_of(archive, path)
                stamps.append(f"{entry.file_size}:{entry.CRC}")
            else:
                status = path.stat()
                stamps.append(f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")
    return " ".join(stamps)


def is_read_only(path: Path) -> bool:
    """Say whether a path lies where Whosin never writes."""
    return bool(zipped.archive_of(path)) or apple.is_in_library(path)


def replace(path: Path, content: bytes) -> None:
    """Write a file whole or not at all. One that exists keeps its permissions, and a link stays."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".whosin-{uuid.uuid4().hex}")
    try:
        if is_read_only(target):
            raise PermissionError(errno.EACCES, "it is in a zip file or in Apple's photo library")
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidArgumentError(
            f"the file cannot be written: {error.strerror}", reason="UNWRITABLE"
        ) from error
