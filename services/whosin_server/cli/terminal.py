"""Writing for people. Names and paths stay text: they cannot steer the terminal."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO, TypeVar

_T = TypeVar("_T")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def say(text: str) -> None:
    _write(text, sys.stdout)


def warn(text: str) -> None:
    from tqdm import tqdm

    with tqdm.external_write_mode(sys.stderr):  # lifts a progress bar out of the way
        _write(text, sys.stderr)


def show_qr_code(text: str) -> None:
    import segno

    segno.make_qr(text, error="L").terminal(drawing := io.StringIO(), border=2, compact=True)
    # A light theme would turn the code into its negative, which not every phone reads.
    colours, reset = ("\x1b[97;40m", "\x1b[0m") if sys.stdout.isatty() else ("", "")
    for line in drawing.getvalue().splitlines():
        _write_encodable(f"{colours}{line}{reset}\n", sys.stdout)


def one_line(text: object) -> str:
    """Spell out line breaks and other controls, as a file's name may hold them."""
    return _CONTROLS.sub(lambda control: ascii(control[0]).strip("'"), str(text))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def with_progress(items: Iterable[_T], total: int, what: str) -> Iterator[_T]:
    from tqdm import tqdm

    # A log gets a line now and then, where a terminal gets a moving bar.
    interval = 0.1 if sys.stderr.isatty() else 5
    yield from tqdm(items, what, total, unit="photo", mininterval=interval, disable=not total)


def _write(text: str, stream: TextIO) -> None:
    _write_encodable("".join(f"{one_line(line)}\n" for line in text.split("\n")), stream)


def _write_encodable(lines: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(lines.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()
