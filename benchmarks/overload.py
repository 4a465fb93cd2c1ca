"""Useful throughput and memory of one server, as the load rises to ten times its capacity.

Callers arrive on a fixed schedule and never back off, which is harsher than the SDK.
"""

import asyncio
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import grpc
import numpy as np
import typer
from PIL import Image
from skimage import data as samples

import whosin
from benchmarks import usage
from whosin.v1.library_photos_pb2 import IdentifyPhotoRequest
from whosin_server.common.cores import available_cores
from whosin_server.transport.running import Running, running_on

LOADS = (1, 2, 5, 10)
TARGET_SHARE_OF_PEAK = 0.8

_DEADLINE_SECONDS = 10
"""A later answer is of no use."""
_SAMPLE_SECONDS = 0.25
_PHOTO_SIZE = (2048, 1536)
_GRAIN = 3

Call = Callable[[], Awaitable[object]]


@dataclass(frozen=True)
class Result:
    seconds: float
    cpu_seconds: float
    callers_cpu_seconds: float
    latencies: dict[str, list[float]]
    """By status code, and "health" for health checks."""
    peak_mb: float

    @property
    def per_second(self) -> float:
        return len(self.latencies["OK"]) / self.seconds

    @property
    def per_cpu_second(self) -> float:
        return len(self.latencies["OK"]) / self.cpu_seconds

    @property
    def per_shared_cpu_second(self) -> float:
        """With the callers' time too, as the clock sees it if nothing else uses the cores."""
        return len(self.latencies["OK"]) / (self.cpu_seconds + self.callers_cpu_seconds)

    def median_ms(self, kind: str) -> str:
        times = self.latencies[kind]
        return f"{1000 * statistics.median(times):.0f}" if times else "-"


class Trial:
    """Counts what happens from its creation until `result`."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._latencies: dict[str, list[float]] = defaultdict(list)
        self._peak_mb = 0.0
        self._started = time.monotonic()
        self._cpu_before = usage.cpu_seconds(self._pid)
        self._callers_before = time.process_time()

    async def time(self, call: Call, success: str = "OK") -> None:
        started = time.monotonic()
        try:
            await call()
            outcome = success
        except grpc.aio.AioRpcError as error:
            outcome = error.code().name
        self._latencies[outcome].append(time.monotonic() - started)

    async def watch(self, check_health: Call) -> None:
        while True:
            self._peak_mb = max(self._peak_mb, usage.resident_mb(self._pid))
            await self.time(check_health, "health")
            await asyncio.sleep(_SAMPLE_SECONDS)

    def result(self) -> Result:
        seconds = time.monotonic() - self._started
        cpu_seconds = usage.cpu_seconds(self._pid) - self._cpu_before
        callers = time.process_time() - self._callers_before
        return Result(seconds, cpu_seconds, callers, self._latencies, self._peak_mb)


async def keep_busy(trial: Trial, identify: Call, seconds: float) -> None:
    """Call again as soon as each answer comes, from just enough callers to fill the cores."""
    end = time.monotonic() + seconds

    async def caller() -> None:
        while time.monotonic() < end:
            await trial.time(identify)

    await asyncio.gather(*(caller() for _ in range(2 * available_cores())))


async def offer(trial: Trial, identify: Call, seconds: float, per_second: float) -> None:
    started = time.monotonic()
    async with asyncio.TaskGroup() as calls:
        for number in range(round(seconds * per_second)):
            await asyncio.sleep(started + number / per_second - time.monotonic())
            calls.create_task(trial.time(identify))


async def measure(pid: int, running: Running, seconds: float) -> dict[str, Result]:
    request = IdentifyPhotoRequest(library_id="load", image=_photo()).SerializeToString()
    metadata = (("authorization", f"Bearer {running.admin_key}"),)
    own_connection = [("grpc.use_local_subchannel_pool", 1)]
    async with (
        grpc.aio.insecure_channel(running.address) as channel,
        grpc.aio.insecure_channel(running.address, own_connection) as probe,
    ):
        identify = _call(channel, "/whosin.v1.LibraryService/IdentifyPhoto", request, metadata)
        check_health = _call(probe, "/grpc.health.v1.Health/Check", b"", ())

        async def run(load: Callable[..., Awaitable[None]], *arguments: float) -> Result:
            trial = Trial(pid)
            watching = asyncio.create_task(trial.watch(check_health))
            await load(trial, identify, *arguments)
            watching.cancel()
            return trial.result()

        await run(keep_busy, 1)
        results = {"Capacity": await run(keep_busy, seconds)}
        for load in LOADS:
            results[f"{load}x"] = await run(offer, seconds, load * results["Capacity"].per_second)
    print(f"Each call sends a photo of {len(request) / 1000:.0f} KB.\n")
    return results


def report(results: dict[str, Result]) -> bool:
    counted = ["Calls", "Useful/s", "Useful/CPU s"]
    columns = ["Load", *counted, "Answer ms", "Refusal ms", "Health ms", "Lost", "Peak MB"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for load, result in results.items():
        counts = {kind: len(times) for kind, times in result.latencies.items() if kind != "health"}
        offered = sum(counts.values())
        lost = offered - counts["OK"] - counts.get("RESOURCE_EXHAUSTED", 0)
        cells = [
            load,
            str(offered),
            f"{result.per_second:.1f}",
            f"{result.per_cpu_second:.1f}",
            *map(result.median_ms, ("OK", "RESOURCE_EXHAUSTED", "health")),
            str(lost),
            f"{result.peak_mb:.0f}",
        ]
        print(f"| {' | '.join(cells)} |")

    def share_of_peak(rate: Callable[[Result], float]) -> float:
        return rate(results[f"{max(LOADS)}x"]) / max(map(rate, results.values()))

    of_server = share_of_peak(lambda result: result.per_cpu_second)
    print(f"\nUseful throughput at {max(LOADS)}x, against its peak:")
    print(f"  {of_server:.0%} for each CPU second of the server")
    print(f"  {share_of_peak(lambda r: r.per_shared_cpu_second):.0%} counting the callers' CPU too")
    print(f"  {share_of_peak(lambda r: r.per_second):.0%} by the clock")
    return of_server > TARGET_SHARE_OF_PEAK


def _call(channel: Any, path: str, request: bytes, metadata: object) -> Call:
    return partial(channel.unary_unary(path), request, metadata=metadata, timeout=_DEADLINE_SECONDS)


def _photo() -> bytes:
    """Three faces, with enough grain that the file is as heavy as a camera's."""
    width, height = _PHOTO_SIZE
    canvas = Image.new("RGB", _PHOTO_SIZE, (120, 130, 140))
    for place in range(3):
        canvas.paste(Image.fromarray(samples.astronaut()), (place * width // 3, height // 3))  # type: ignore[no-untyped-call]
    grain = np.random.default_rng(0).normal(0, _GRAIN, (height, width, 1))
    file = io.BytesIO()
    Image.fromarray((np.asarray(canvas) + grain).clip(0, 255).astype(np.uint8)).save(
        file, "JPEG", quality=90
    )
    return file.getvalue()


@contextmanager
def _server(models: Path) -> Iterator[tuple[int, Running]]:
    with tempfile.TemporaryDirectory() as data:
        options = [f"--data={data}", f"--models={models}", "--port=0", "--http-port=0"]
        command = [sys.executable, "-m", "whosin_server", "serve", *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                while not (running := running_on(Path(data))):
                    if process.poll() is not None:
                        sys.exit("The server did not start.")
                    time.sleep(_SAMPLE_SECONDS)
                with whosin.connect(running.address, token=running.admin_key) as client:
                    client.create_library("load")
                yield process.pid, running
            finally:
                process.terminate()


def main(
    models: Annotated[Path, typer.Option(envvar="WHOSIN_MODELS")] = Path(".cache/models"),
    seconds: Annotated[float, typer.Option(min=1, max=60, help="At each load.")] = 8,
) -> None:
    with _server(models) as (pid, running):
        results = asyncio.run(measure(pid, running, seconds))
    if not report(results):
        sys.exit(f"That is not above {TARGET_SHARE_OF_PEAK:.0%}.")


if __name__ == "__main__":
    typer.run(main)
