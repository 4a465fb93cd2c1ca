"""What backups, other processes and slow transactions may do to a server's database."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

import whosin
from tests.library.conftest import library_service
from tests.scenes import ANN, photo_of
from tests.servers import eventually
from whosin_server.app.assembly import Setup, embedded_client
from whosin_server.library.db.database import Database
from whosin_server.library.store import change_feed

SECRET = "Zenobia Quillfeather"
PERSON_STORED = whosin.ChangeKind.CHANGE_KIND_PERSON_STORED


@contextmanager
def backup_of(folder):
    """Another process reads one state of the database for as long as this lasts."""
    script = (
        "import sqlite3, sys; reader = sqlite3.connect(sys.argv[1]); reader.execute('BEGIN');"
        "print(reader.execute('SELECT count(*) FROM libraries').fetchall(), flush=True);"
        "sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, folder / "whosin.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdout.readline()
        yield


def is_on_disk(folder):
    # In another process: closing a file here would drop this process's SQLite locks on it.
    return subprocess.run(["grep", "-rqsF", SECRET, folder]).returncode == 0


@pytest.mark.parametrize(
    "erase", [lambda library: library.delete(), lambda library: library.delete_photo("photo")]
)
def test_an_erasure_during_a_backup_says_that_it_is_pending_and_ends_with_it(
    models, tmp_path, erase
):
    with embedded_client(Setup(models), tmp_path) as command:
        doomed = command.create_library("doomed")
        doomed.add_photo(whosin.NewPhoto(photo_of(ANN), photo_id="photo", title=SECRET))
    with library_service(Setup(models), tmp_path) as client:
        with backup_of(tmp_path):
            # Another process erases and ends, which leaves the rest to the server.
            with (
                embedded_client(Setup(models), tmp_path) as command,
                pytest.raises(whosin.UnavailableError, match="backup") as refusal,
            ):
                erase(command.library("doomed"))
            assert refusal.value.reason == "ERASURE_PENDING"
            with pytest.raises(whosin.NotFoundError):
                client.library("doomed").get_photo("photo")
            assert client.create_library("other").create_person("Ann").name == "Ann"
            assert is_on_disk(tmp_path)
        eventually(lambda: not is_on_disk(tmp_path), seconds=30)
        erase(client.library("doomed"))


def test_no_other_process_writes_or_checkpoints_during_a_write(tmp_path):
    script = (
        "import sys, filelock; lock = filelock.FileLock(sys.argv[1]); lock.acquire(blocking=False)"
    )

    def is_locked():
        command = [sys.executable, "-c", script, tmp_path / "whosin.db-lock"]
        return b"Timeout" in subprocess.run(command, capture_output=True).stderr

    with closing(Database.open(tmp_path)) as database:
        with database.writing():
            assert is_locked()
        with database.reading():
            assert not is_locked()


def test_too_old_an_sqlite_is_refused_with_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    for open_database in (lambda: Database.open(tmp_path), Database.in_memory):
        with pytest.raises(whosin.FailedPreconditionError, match=r"3\.34\.1.*3\.35.*uv python"):
            open_database()


def test_a_slow_write_lets_the_feed_neither_skip_a_change_nor_hold_up_others(
    postgres, models, tmp_path
):
    url = postgres.new_database()
    with (
        library_service(Setup(models, database_url=url), tmp_path) as client,
        closing(Database.connect(url)) as database,
        ThreadPoolExecutor() as threads,
    ):
        client.create_library("slow")
        quick = client.create_library("quick")
        cursor = client.list_changes().cursor
        with database.write("slow") as scope:
            for _ in range(2):
                change_feed.announce(scope, PERSON_STORED, person_id="first")
            polls = []
            for person_id in ("second", "third"):
                polls.append(threads.submit(client.list_changes, cursor))
                threads.submit(quick.create_person, "Ann", person_id=person_id).result(timeout=60)
            polls.append(threads.submit(client.list_changes, cursor))
            assert [poll.result(timeout=60).cursor for poll in polls] == [cursor] * 3
        changes = client.list_changes(cursor).changes
    assert [c.person_id for c in changes if c.kind == PERSON_STORED] == ["first", "second", "third"]


def test_a_transaction_brings_its_settings_and_leaves_nothing_in_its_session(postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET synchronous_commit = off")
        connection.execute("SET synchronous_commit = off")
    with closing(Database.connect(url)) as database:
        for _ in range(10):
            with database.writing() as connection:
                assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
        with database.reading() as connection:
            connection.exec_driver_sql("COMMIT")
            assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "off"
            assert not connection.exec_driver_sql("SELECT * FROM pg_prepared_statements").all()
