"""How many cores this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from whosin.errors import InvalidArgumentError


def available_cores(root: Path = Path("/")) -> int:
    """Return WHOSIN_CORES, or else the cores that the affinity and the cgroup's quota allow.

    A container sees all of its machine's cores, and a thread for each would only get it throttled.
    """
    if chosen := os.environ.get("WHOSIN_CORES", "").strip():
        if not chosen.isdecimal() or not int(chosen):
            raise InvalidArgumentError(f"WHOSIN_CORES is {chosen!r}, not a whole number from 1 up")
        return int(chosen)
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([visible or 1, *_quotas(root)])


def _quotas(root: Path) -> Iterator[int]:
    """Yield the limit, rounded up, of each cgroup that holds this process and has one."""
    for group in _cgroups(root):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
            with suppress(OSError):
                quota, period = " ".join((group / name).read_text() for name in files).split()
                if quota.isdecimal():  # no limit is "max" or -1
                    yield math.ceil(int(quota) / int(period))


def _cgroups(root: Path) -> Iterator[Path]:
    with suppress(OSError):  # only Linux has them
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / g for g in (own, *own.parents))
