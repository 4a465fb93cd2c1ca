"""Every test of the library runs on SQLite, and on PostgreSQL behind PgBouncer."""

from contextlib import contextmanager

import pytest

import whosin
from tests.servers import postgres_server
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server, server.behind_pgbouncer():
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request):
    """Makes an empty database and returns its URL, which for SQLite is empty."""
    return (
        request.getfixturevalue("postgres").new_database if request.param == "postgresql" else str
    )


@contextmanager
def library_service(setup, data):
    listening = Listening(port=0, http_port=0)
    with (
        serving([Service.LIBRARY], setup, data=data, listening=listening) as running,
        whosin.connect(running.address, token=running.admin_key) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def data(tmp_path_factory, new_database):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="session")
def database_url(new_database):
    return new_database()


@pytest.fixture(scope="session")
def client(models, data, database_url):
    with library_service(Setup(models, database_url=database_url), data) as connected:
        yield connected


@pytest.fixture
def start(models, tmp_path, new_database):
    """Starts library services on one database of this test's own. Each is a context manager."""
    url = new_database()
    return lambda **options: library_service(Setup(models, database_url=url, **options), tmp_path)
