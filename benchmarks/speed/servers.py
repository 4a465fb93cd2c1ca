"""Whosin as real processes, on loopback."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import whosin
from benchmarks import usage
from benchmarks.speed.bench import Bench
from whosin_server.transport.running import Running, running_on
from whosin_server.transport.services import WORKERS

WHOSIN = (sys.executable, "-m", "whosin_server")


@dataclass(frozen=True)
class Server:
    data: Path
    running: Running
    client: whosin.Client
    pid: int
    """Of the process with the library."""

    def resident_mb(self) -> float:
        return usage.resident_mb(self.pid)

    def peak_mb(self) -> float:
        """The sum of each process's own peak, which is more than they ever held together."""
        return sum(peak_mb(process.pid) for process in usage.family(self.pid))


def peak_mb(process: int | str) -> float:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


@contextmanager
def one_process(bench: Bench, data: Path, *options: str) -> Iterator[Server]:
    with _serve(bench, f"--data={data}", "--http-port=0", *options) as process:
        _address_of(process)
        running = running_on(data)
        assert running
        with whosin.connect(running.address, token=running.admin_key) as client:
            yield Server(data, running, client, process.pid)


@contextmanager
def five_processes(bench: Bench, data: Path) -> Iterator[Server]:
    with ExitStack() as stack:
        workers = {w: stack.enter_context(_serve(bench, f"--service={w}")) for w in WORKERS}
        options = [f"--worker={name}={_address_of(each)}" for name, each in workers.items()]
        yield stack.enter_context(one_process(bench, data, *options))


@contextmanager
def _serve(bench: Bench, *options: str) -> Iterator["subprocess.Popen[str]"]:
    command = [*WHOSIN, "serve", f"--models={bench.models}", "--port=0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def _address_of(process: "subprocess.Popen[str]") -> str:
    """Wait until the server is ready."""
    assert process.stdout
    if found := re.search(r"over gRPC at (\S+)", process.stdout.readline()):
        return found[1]
    sys.exit("A server did not start.")
