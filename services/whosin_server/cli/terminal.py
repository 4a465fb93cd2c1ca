"""Writing for people. Names and paths stay text: they cannot steer the terminal."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str) -> None:
    print(_printable(text), flush=True)


def warn(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def with_progress(items: Iterable[_T], total: int, what: str) -> Iterator[_T]:
    from tqdm import tqdm

    # A log gets a line now and then, where a terminal gets a moving bar.
    interval = 0.1 if sys.stderr.isatty() else 5
    yield from tqdm(items, what, total, unit="photo", mininterval=interval, disable=not total)


def _printable(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0]).strip("'"), text)
