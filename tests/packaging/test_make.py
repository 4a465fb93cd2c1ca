"""The README's first commands, in a fresh copy of the repository."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.scenes import ANN, BETH, photo_of

ROOT = Path(__file__).parents[2]
# Without what an outer `make test` passes down.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not re.fullmatch(r"MAKE.*|MFLAGS|PYTHON|PHOTOS|PEOPLE|MODELS|WHOSIN_.*", name)
}
# What a real Python runs at its start, to pass for one that Whosin cannot run on.
UNSUPPORTED = {
    "too old": "import sys; sys.version_info = (3, 10, 13)",
    "ONNX Runtime": "import sys; sys.version_info = (3, 15, 0)",
    "has SQLite 3.34.1": "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1); "
    "sqlite3.sqlite_version = '3.34.1'",
    "without SQLite": "import sys; sys.modules['sqlite3'] = None",
    "no venv module": "import sys; sys.modules['ensurepip'] = None",
}


def run(*command, cwd, **variables):
    environment = ENVIRONMENT | variables
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def copy_repository(folder):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "node_modules", "tests")
    return shutil.copytree(ROOT, folder / "whosin", ignore=ignored)


def write_python(path, start_up):
    """Write a program that runs this Python, after `start_up`."""
    path.parent.mkdir(parents=True)
    path.with_name("sitecustomize.py").write_text(start_up)
    path.write_text(f'#!/bin/sh\nPYTHONPATH="{path.parent}" exec "{sys.executable}" "$@"\n')
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A copy set up over the .venv that an old Python left, by a `python3` that is old too."""
    folder = tmp_path_factory.mktemp("make")
    copy = copy_repository(folder)
    write_python(copy / ".venv/bin/python", UNSUPPORTED["too old"])
    old = write_python(folder / "bin/python3", UNSUPPORTED["too old"])
    old.with_name("python3.14").symlink_to(os.path.realpath(sys.executable))
    done = run("make", "setup", cwd=copy, PATH=f"{old.parent}:{os.environ['PATH']}")
    assert done.returncode == 0, done.stderr
    yield copy
    shutil.rmtree(copy)


@pytest.fixture
def make_run(tmp_path, models):
    """The command and its variables, for a folder with one sound photo and one damaged."""
    photos, people = tmp_path / "Ann's photos", tmp_path / "people"
    photos.mkdir()
    (photos / "party.jpg").write_bytes(photo_of(ANN, BETH))
    (photos / "damaged.jpg").write_bytes(photo_of(ANN)[:400])
    (people / "Ann").mkdir(parents=True)
    (people / "Ann/a.jpg").write_bytes(photo_of(ANN, shot=99))
    command = ["make", "run", f"PHOTOS={photos}", f"PEOPLE={people}", f"MODELS={models}"]
    ports = {"WHOSIN_GRPC_PORT": "0", "WHOSIN_HTTP_PORT": "0"}
    return command, {"WHOSIN_DATA": str(tmp_path / "data"), **ports}


@pytest.mark.parametrize("complaint", UNSUPPORTED)
def test_an_unsupported_python_stops_the_setup_with_what_to_install(complaint, tmp_path):
    copy = copy_repository(tmp_path)
    python = write_python(tmp_path / "a folder/python", UNSUPPORTED[complaint])
    done = run("make", "setup", f"PYTHON={python}", cwd=copy)
    assert done.returncode != 0
    assert "needs Python 3.11 to 3.14" in done.stderr
    assert re.search(f"{re.escape(str(python))}: it .*{complaint}", done.stderr)
    assert not (copy / ".venv").exists()


def test_the_setup_takes_700_mb_at_most(installed):
    assert int(run("du", "-sm", ".venv", cwd=installed).stdout.split()[0]) <= 700


def test_a_command_whose_extra_is_missing_says_what_to_install(installed, models, tmp_path):
    done = run(".venv/bin/whosin", "evaluate", tmp_path, cwd=installed)
    assert done.returncode == 1
    assert f'{installed}/.venv/bin/python -m pip install ".[plots]"' in done.stderr

    worker = ("--service", "library", "--worker", "detection=kubernetes:detection:50051")
    options = ("--data", tmp_path, "--models", models, "--port=0", "--http-port=0", *worker)
    done = run(".venv/bin/whosin", "serve", *options, cwd=installed)
    assert done.returncode == 1
    assert 'pip install ".[kubernetes]"' in done.stderr


def test_every_command_loads_without_the_extras(installed):
    done = run(".venv/bin/whosin", "--help", cwd=installed)
    assert (done.returncode, done.stderr) == (0, "")


def test_make_run_on_a_terminal_ends_with_the_page_up(installed, make_run):
    command, variables = make_run
    terminal, device = pty.openpty()
    streams = {"stdin": device, "stdout": device, "stderr": device}
    make = subprocess.Popen(
        command, cwd=installed, env=ENVIRONMENT | variables, start_new_session=True, **streams
    )
    os.close(device)
    with make, os.fdopen(terminal, "rb", buffering=0) as screen:
        try:
            shown = read_until(screen, "Ctrl-C")
            assert "damaged.jpg" in shown
            link = re.search(r"The page is at (http://\S+)/#\S*key=([\w-]+)", shown)
            assert link, shown
            assert "<title>Whosin" in httpx2.get(link[1]).text
            listed = httpx2.post(
                f"{link[1]}/whosin.v1.LibraryService/ListPeople",
                headers={"authorization": f"Bearer {link[2]}"},
                json={"libraryId": "local"},
            )
            assert [person["name"] for person in listed.json()["people"]] == ["Ann"]
            assert make.poll() is None
        finally:
            os.killpg(make.pid, signal.SIGINT)  # as Ctrl-C does
        assert "make: ***" not in read_until(screen, None)


def test_make_run_in_a_script_names_the_damaged_photo_and_succeeds(installed, make_run):
    command, variables = make_run
    done = run(*command, cwd=installed, **variables)
    assert done.returncode == 0, done.stderr
    assert "Ann" in done.stdout
    assert "damaged.jpg" in done.stderr


def read_until(screen, text):
    """Return what a terminal shows, until `text` appears or the last writer has gone."""
    shown = b""
    with suppress(OSError):  # which is how Linux ends a terminal's output
        while (text is None or text.encode() not in shown) and (more := screen.read(4096)):
            shown += more
    return shown.decode(errors="replace")
