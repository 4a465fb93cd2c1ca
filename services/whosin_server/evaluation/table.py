"""Reading a CSV file as people and spreadsheets save it."""

import csv
import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from whosin.errors import InvalidArgumentError
from whosin_server.common.validation import folded_name, tidy_name

MAX_BYTES = 100_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 50


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]
    """By the lower-case name of their column."""

    def error(self, problem: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"{self.path}, line {self.line}: {problem}")


def read_rows(path: Path, required: Collection[str], optional: Collection[str]) -> Iterator[Row]:
    """Yield the rows below the first line that names the required columns, less empty ones."""
    lines = io.StringIO(_read_text(path), newline=None).readlines()
    start, delimiter, header = _find_header(path, lines, required)
    wanted = [column for column in header if column in {*required, *optional}]
    if len(set(wanted)) < len(wanted):
        twice = max(wanted, key=wanted.count)
        raise Row(path, start + 1, {}).error(f"there are two columns named {twice!r}")

    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in reader:
            cells = [tidy_name(cell) for cell in raw]
            if not any(cells) or list(map(folded_name, cells)) == header:
                continue
            by_column = dict.fromkeys(wanted, "") | dict(zip(header, cells, strict=False))
            row = Row(path, start + 1 + reader.line_num, by_column)
            if any(cells[len(header) :]):
                raise row.error(
                    f"it has more cells than the header; quote any cell that holds {delimiter!r}"
                )
            yield row
    except csv.Error as error:
        raise Row(path, start + 1 + reader.line_num, {}).error(str(error)) from error


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InvalidArgumentError(f"{path} is over the limit of {MAX_BYTES:,} bytes")
        content = path.read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"{path} cannot be read: {error.strerror}") from error
    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise InvalidArgumentError(f"{path} is not text; save it as CSV, in UTF-8")
    return str(text)


def _find_header(
    path: Path, lines: list[str], required: Collection[str]
) -> tuple[int, str, list[str]]:
    candidates = [
        (number, delimiter, [folded_name(cell).strip('"') for cell in line.split(delimiter)])
        for number, line in enumerate(lines[:_MAX_TITLE_LINES])
        for delimiter in _DELIMITERS
    ]
    best = max(candidates, key=lambda found: len({*required} & {*found[2]}), default=(0, ",", []))
    if missing := [column for column in required if column not in best[2]]:
        raise InvalidArgumentError(
            f"{path} has no column {missing[0]!r}; its header must name {', '.join(required)}"
        )
    number, delimiter, _ = best
    [header] = csv.reader([lines[number]], delimiter=delimiter, skipinitialspace=True)
    return number, delimiter, [folded_name(cell) for cell in header]
