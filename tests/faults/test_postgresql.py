"""Two replicas of each service on PostgreSQL, with one part after another taken away."""

import signal
from contextlib import ExitStack, closing

import psycopg
import pytest

import whosin
from tests.faults.replicas import ADMIN_KEY, deployment, one_address_for
from tests.faults.traffic import PATIENCE_SECONDS, Traffic, photo_numbered
from tests.servers import eventually, postgres_server
from whosin_server.library.db.database import Database
from whosin_server.library.db.leases import Leases
from whosin_server.transport.services import Service


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, models, url):
    with deployment(tmp_path_factory.mktemp("logs"), models, copies=2, WHOSIN_DATABASE=url) as all_:
        yield all_


@pytest.fixture
def clients(replicas):
    """Two clients, each of which prefers another of the library's replicas."""
    with ExitStack() as stack:
        orders = replicas[Service.LIBRARY], replicas[Service.LIBRARY][::-1]
        addresses = [stack.enter_context(one_address_for(order)) for order in orders]
        yield [stack.enter_context(whosin.connect(each, token=ADMIN_KEY)) for each in addresses]


@pytest.fixture
def traffic(clients, request):
    library = clients[0].create_library(request.node.name)
    clients[1].library(library.id).describe()
    return Traffic(library, clients[1].library(library.id))


def each_of(replicas):
    return [replica for group in replicas.values() for replica in group]


def test_kills_and_a_database_crash_lose_and_double_nothing(replicas, postgres, traffic, library):
    for replica in each_of(replicas):
        with traffic.burst():
            replica.kill()
            replica.start()
    with traffic.burst():
        postgres.stop()
        with traffic.burst():
            eventually(lambda: "DATABASE" in {error.reason for error in traffic.errors})
            postgres.start()
    traffic.assert_same_as_undisturbed(library)


def test_what_came_while_no_clothing_replica_ran_is_made_good(replicas, traffic, library):
    with traffic.burst():
        for replica in replicas[Service.CLOTHING]:
            replica.kill()
    with traffic.burst():
        pass
    with traffic.burst():
        for replica in replicas[Service.CLOTHING]:
            replica.start()
    traffic.assert_same_as_undisturbed(library)


def test_a_rolling_restart_fails_no_call(replicas, traffic, library):
    for replica in each_of(replicas):
        with traffic.burst():
            replica.terminate()
            replica.start()
    assert traffic.errors == []
    traffic.assert_same_as_undisturbed(library)


def test_jobs_that_a_killed_replica_held_are_finished_by_another(replicas, url, clients):
    doomed, heir = replicas[Service.LIBRARY]
    workers = [*replicas[Service.DETECTION], *replicas[Service.FUSION]]
    heir.kill()
    library = clients[0].create_library("inherited")
    library.add_photo(photo_numbered(0))

    def held():
        with psycopg.connect(url) as connection:
            names = connection.execute("SELECT name FROM leases WHERE library_id = 'inherited'")
            return {name for (name,) in names}

    try:
        for worker in workers:
            worker.process.send_signal(signal.SIGSTOP)
        library.create_person("Ann")
        library.queue_photo(photo_numbered(1))
        eventually(lambda: held() == {"settle 1", "upload:photo-1"}, PATIENCE_SECONDS)
        doomed.kill()
    finally:
        for worker in workers:
            worker.process.send_signal(signal.SIGCONT)
    heir.start()
    eventually(lambda: library.describe().settled, PATIENCE_SECONDS)
    assert len(library.get_photo("photo-1").faces) == 2
    eventually(lambda: not held())
    doomed.start()


def test_an_outage_of_the_database_is_not_held_against_a_photo(postgres, url, clients):
    clients[0].create_library("patient")
    with closing(Database.connect(url)) as database:
        leases = Leases(database)
        with pytest.raises(whosin.UnavailableError), leases.hold("patient", "upload:photo"):
            postgres.stop()
        postgres.start()
        with leases.hold("patient", "upload:photo") as attempt:
            assert attempt == 1
