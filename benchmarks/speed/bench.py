"""What every section is given, and what it reports."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Bench:
    shared: Path
    cache: Path
    models: Path
    repeats: int
    """How often a whole process or a batch is run; the quickest run counts."""
    earlier_rebuild: float = 112
    """The CPU seconds in which 0.1.0 settled 100,000 faces, by default on a core with AVX-512."""

    @property
    def runs(self) -> range:
        return range(self.repeats)

    @property
    def artemis(self) -> Path:
        return self.shared / "data" / "artemis"

    @property
    def peer(self) -> Path:
        return self.shared / "tools" / "peer.py"


@dataclass(frozen=True)
class Target:
    """A figure, and the bound that it must keep."""

    what: str
    detail: str
    value: float
    form: str = "{:.2f}x"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return not (too_low or too_high)

    def row(self) -> tuple[str, ...]:
        bounds = {"≥": self.at_least, "≤": self.at_most}
        bound = [f"{sign} {self.form.format(b)}" for sign, b in bounds.items() if b is not None]
        verdict = ("met" if self.is_met else "**missed**") if bound else ""
        return self.what, self.detail, self.form.format(self.value), ", ".join(bound), verdict


@dataclass(frozen=True)
class Table:
    heading: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        lines = (self.heading, ["---"] * len(self.heading), *self.rows)
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def p95(values: ArrayLike) -> float:
    return float(np.percentile(np.asarray(values), 95))


def in_milliseconds(times: ArrayLike) -> str:
    return f"{1000 * p95(times):.0f} ms (median {1000 * np.median(np.asarray(times)):.0f})"


def progress(message: str) -> None:
    print(f"  {message}", file=sys.stderr, flush=True)
