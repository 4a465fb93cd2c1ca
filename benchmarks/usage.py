"""What a process uses, together with its worker processes."""

import psutil


def family(pid: int | None = None) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_seconds(pid: int | None = None) -> float:
    """Children that have ended count too."""
    return sum(sum(process.cpu_times()[:4]) for process in family(pid))


def resident_mb(pid: int) -> float:
    """Libraries that several of the processes have loaded count once for each."""
    return sum(process.memory_info().rss for process in family(pid)) / 1e6
