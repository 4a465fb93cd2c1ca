"""What `--exclude` leaves out."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from pathspec import GitIgnoreSpec

from whosin.errors import InvalidArgumentError


class Exclusions:
    """Each is a pattern as in `.gitignore` but of any case, or the path of a file or a folder."""

    def __init__(self, root: Path, patterns: Iterable[str]) -> None:
        self._root = root
        self._specs = {pattern: _compiled(pattern) for pattern in patterns}
        self._paths = {p: os.path.realpath(os.path.expanduser(p)) for p in self._specs}  # noqa: PTH111
        self.unused = list(self._specs)
        """Those that have matched nothing so far."""

    def excludes(self, path: Path, *, is_folder: bool = False) -> bool:
        if not self._specs:
            return False
        inner = _key(path.relative_to(self._root).as_posix()) + "/" * is_folder
        real = os.path.realpath(path)
        matching = [
            pattern
            for pattern, spec in self._specs.items()
            if spec.match_file(inner)
            or inner.strip("/") == _key(pattern).strip("/")
            or real == self._paths[pattern]
        ]
        self.unused = [pattern for pattern in self.unused if pattern not in matching]
        return bool(matching)


def _compiled(pattern: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines([_key(pattern)])
    except ValueError as error:
        raise InvalidArgumentError(f"--exclude {pattern!r} is not a pattern") from error


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace(os.sep, "/").removeprefix("./")
