"""Reading and replacing a user's files safely."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from whosin.errors import InvalidArgumentError


@contextmanager
def opened(path: Path, limit: int) -> Iterator[BufferedReader]:
    """Open a plain file of at most `limit` bytes, or say why not."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidArgumentError("it is not a regular file", reason="UNREADABLE")
        if status.st_size > limit:
            raise InvalidArgumentError(
                f"the file is too large: {status.st_size:,} bytes, and the limit is {limit:,}",
                reason="TOO_LARGE",
            )
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InvalidArgumentError(
            f"the file cannot be read: {error.strerror}", reason="UNREADABLE"
        ) from error


def read(path: Path, limit: int) -> bytes:
    with opened(path, limit) as file:
        return file.read()


def stamp_of(paths: Iterable[Path]) -> str:
    """Sum up some files' state. Editors that keep the time of modification still move `ctime`."""
    stamps = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            stamps.append(f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")
    return " ".join(stamps)


def replace(path: Path, content: bytes) -> None:
    """Write a file whole or not at all. One that exists keeps its permissions, and a link stays."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".whosin-{uuid.uuid4().hex}")
    try:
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
