"""One process on SQLite, which is killed or runs out of room."""

import errno
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager

import psutil
import pytest

import whosin
from tests.faults.replicas import ADMIN_KEY, Replica
from tests.faults.traffic import PATIENCE_SECONDS, Traffic, photo_numbered
from tests.library.conftest import library_service
from tests.scenes import first_names
from tests.servers import eventually
from whosin_server.app.assembly import Setup
from whosin_server.library.db.database import Database
from whosin_server.transport.services import Service


@contextmanager
def served(folder, models, **variables):
    with Replica(Service.LIBRARY, folder, models, **variables) as server:
        server.wait_until_ready()
        with whosin.connect(server.address, token=ADMIN_KEY) as client:
            yield server, client.create_library("home")


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "data").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)


@contextmanager
def filled(disk):
    with closing(sqlite3.connect(disk / "whosin.db", timeout=60)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the log has room to reuse
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):  # noqa: PT012
            while True:
                ballast.write(bytes(2**20))
        try:
            yield
        finally:
            ballast.truncate(0)


@contextmanager
def with_no_file_growing(server):
    process = psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, limits)


def assert_can_be_read(library):
    assert first_names(library.get_photo("photo-1")) == ["Beth", "Ann"]
    assert first_names(library.identify(photo_numbered(100).image)) == ["Ann"]
    assert library.get_crop(library.get_photo("photo-0").faces[0].id)
    assert len(list(library.list_people())) == 2
    assert library.list_changes().changes


def test_kills_lose_and_double_nothing(tmp_path, models, library):
    with served(tmp_path, models) as (server, home):
        traffic = Traffic(home)
        for _ in range(3):
            with traffic.burst():
                server.kill()
                server.start()
        traffic.assert_same_as_undisturbed(library)
    with closing(sqlite3.connect(tmp_path / "data/whosin.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_full_disk_is_named_stops_only_writes_and_loses_nothing(
    small_disk, tmp_path, models, library
):
    with served(tmp_path, models) as (server, home), ExitStack() as shortage:
        traffic = Traffic(home)
        with traffic.burst():
            pass
        with traffic.burst():
            shortage.enter_context(filled(small_disk))
            with traffic.burst(), shortage:
                error = eventually(lambda: traffic.errors, PATIENCE_SECONDS)[0]
                assert (error.reason, "disk is full" in error.message) == ("DISK_FULL", True)
                assert_can_be_read(home)
                server.kill()
                server.start()
                assert_can_be_read(home)
        traffic.assert_same_as_undisturbed(library)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux")
def test_so_is_a_limit_on_the_size_of_files(tmp_path, models, library):
    with served(tmp_path, models) as (server, home), ExitStack() as shortage:
        traffic = Traffic(home)
        with traffic.burst():
            pass
        shortage.enter_context(with_no_file_growing(server))
        with traffic.burst(), shortage:
            assert "limit on file size" in eventually(lambda: traffic.errors)[0].message
            assert_can_be_read(home)
        traffic.assert_same_as_undisturbed(library)


def test_what_a_killed_server_erased_but_left_in_its_log_goes_at_the_next_start(tmp_path, models):
    living, dead, secret = tmp_path / "living", tmp_path / "dead", "Zenobia Quillfeather"
    with closing(Database.open(living)) as database:
        for statement in (
            f"INSERT INTO tombstones (library_id, id_hash) VALUES ('{secret}', '')",
            "DELETE FROM tombstones",
        ):
            with database.writing() as connection:
                connection.exec_driver_sql(statement)
        shutil.copytree(living, dead)

    def lingers():
        return any(secret.encode() in file.read_bytes() for file in dead.glob("whosin.db*"))

    assert lingers()
    with library_service(Setup(models), dead):
        eventually(lambda: not lingers())
