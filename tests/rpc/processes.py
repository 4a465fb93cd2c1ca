"""Real `whosin` processes on free ports."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from whosin_server.transport.running import Running, running_on

ROOT = Path(__file__).parents[2]
WHOSIN = [sys.executable, "-m", "whosin_server"]


def environment(**variables):
    ours = {name: value for name, value in os.environ.items() if not name.startswith("WHOSIN_")}
    return ours | {name: str(value) for name, value in variables.items()}


def run(*command, **variables):
    return subprocess.run(
        list(map(str, command)), env=environment(**variables), capture_output=True, text=True
    )


def tool(name):
    """Find a program that CI installs. Elsewhere, its tests are optional."""
    found = shutil.which(name, path=f"{ROOT / '.cache/tools/bin'}:{os.environ['PATH']}")
    return found or missing(name)


def missing(what):
    pytest.skip(f"needs {what}")


@contextmanager
def launched(data, models, *options, **variables):
    command = [*WHOSIN, "serve", "--data", data, "--models", models, "--port", 0, "--http-port", 0]
    with subprocess.Popen(
        list(map(str, [*command, *options])),
        env=environment(**variables),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ready(process, data=None):
    """Wait for a server to say that it serves. With `data`, also find its page and its key."""
    address = re.search(r"over gRPC at (\S+)", process.stdout.readline())[1]
    return running_on(data) if data else Running(address)


def working_children(process):
    return psutil.Process(process.pid).children()


def has_ended(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
