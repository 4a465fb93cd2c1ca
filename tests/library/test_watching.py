"""WatchChanges, through the SDK."""

import asyncio
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

import whosin
from tests.servers import eventually, free_port
from whosin import aio
from whosin.v1.library_changes_pb2 import WatchChangesRequest
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.library.store import change_feed
from whosin_server.transport.queues import MAX_WATCHES
from whosin_server.transport.services import Service

OFTEN, SELDOM = timedelta(seconds=0.1), timedelta(seconds=60)


@pytest.fixture
def serve(models, tmp_path, new_database):
    """Starts replicas on one database."""
    setup = Setup(models, database_url=new_database())
    return lambda port=0: serving(
        [Service.LIBRARY], setup, data=tmp_path, listening=Listening(port=port, http_port=0)
    )


def connect(running, token=None):
    return whosin.connect(running.address, token=token or running.admin_key)


def next_people(watch):
    """Return the people in the next response that is no heartbeat."""
    return [change.person_id for change in next(page for page in watch if page.changes).changes]


def test_a_watch_gives_the_past_then_the_new_and_resumes_from_a_cursor(client, library):
    library.create_person("Ann", person_id="ann")
    with closing(library.watch_changes(heartbeat=SELDOM)) as watch:
        first = next(watch)
        assert first.changes == library.list_changes().changes
        other = client.create_library(library.id + "-other")
        other.create_person("Cy", person_id="cy")
        library.create_person("Beth", person_id="beth")
        assert next_people(watch) == ["beth"]
    with closing(library.watch_changes(first.cursor, from_now=True)) as watch:
        assert next_people(watch) == ["beth"]
    with closing(client.watch_changes(from_now=True, heartbeat=SELDOM)) as watch:
        assert not next(watch).changes
        other.create_person("Dee", person_id="dee")
        assert next_people(watch) == ["dee"]
    other.delete()


def test_a_long_past_comes_in_pieces_with_no_wait(library, monkeypatch):
    monkeypatch.setattr("whosin_server.library.db.paging.MAX_PAGE_SIZE", 2)
    for name in "abcd":
        library.create_person(name, person_id=name)
    with closing(library.watch_changes(heartbeat=SELDOM)) as watch:
        pieces = [[change.person_id for change in next(watch).changes] for _ in range(3)]
    assert pieces == [["", "a"], ["b", "c"], ["d"]]


def test_an_idle_watch_has_heartbeats_and_reads_the_feed_once(library, monkeypatch):
    reads, read = [], change_feed.read
    monkeypatch.setattr(change_feed, "read", lambda *given: reads.append(given) or read(*given))
    with closing(library.watch_changes(from_now=True, heartbeat=OFTEN)) as watch:
        first, *beats = (next(watch) for _ in range(6))
    assert beats == [first] * 5
    assert len(reads) <= 2  # the poller may still be catching up with the library's creation


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"cursor": "oops"}, "cursor"), ({"heartbeat": timedelta(0)}, "from 0.1 to 60")],
)
def test_a_bad_request_is_refused(library, options, cause):
    with pytest.raises(whosin.InvalidArgumentError, match=cause):
        next(library.watch_changes(**options))


def test_a_key_that_is_revoked_or_expires_hears_no_more(serve):
    with serve() as running, connect(running) as admin:
        library = admin.create_library("home")
        key = admin.access.create_key("mirror", role="read", library_id="home")
        with connect(running, key.secret) as reader:
            watch = reader.library("home").watch_changes(from_now=True, heartbeat=SELDOM)
            next(watch)
            admin.access.revoke_key(key.key.id)
            library.create_person("Ann")
            with pytest.raises(whosin.UnauthenticatedError):
                next_people(watch)

        token = admin.access.create_token("home", role="read", lifetime=timedelta(seconds=1))
        with connect(running, token.secret) as reader, pytest.raises(whosin.UnauthenticatedError):
            list(reader.library("home").watch_changes(heartbeat=OFTEN))


def test_a_watch_hears_another_replica_and_outlives_a_restart(serve):
    port = free_port()
    with serve() as other, connect(other) as writer, ExitStack() as first:
        library, running = writer.create_library("home"), first.enter_context(serve(port))
        with connect(running) as reader:
            watch = reader.library("home").watch_changes(from_now=True, heartbeat=SELDOM)
            raw = reader.api.WatchChanges(WatchChangesRequest(from_now=True))
            next(watch), next(raw)
            library.create_person("Ann", person_id="ann")
            assert next_people(watch) == ["ann"]

            first.close()
            with pytest.raises(whosin.UnavailableError, match="stopping"):  # and not cut off
                list(raw)
            library.create_person("Beth", person_id="beth")
            with serve(port):
                assert next_people(watch) == ["beth"]


def test_hundreds_of_watches_keep_out_no_other_call_and_free_their_places(serve, tmp_path):
    request = WatchChangesRequest(library_id="home", from_now=True, heartbeat=SELDOM)
    with serve() as running, connect(running) as client:
        library = client.create_library("home")
        watches = [client.api.WatchChanges(request) for _ in range(MAX_WATCHES)]
        assert not any(next(watch).changes for watch in watches)
        with (
            whosin.connect(running.address, token=running.admin_key, timeout=0.3) as hasty,
            pytest.raises(whosin.ResourceExhaustedError, match="watches"),
        ):
            next(hasty.api.WatchChanges(request))

        with (tmp_path / "home.zip").open("wb") as archive:
            library.export(archive)
        library.create_person("Ann", person_id="ann")
        assert all(next_people(watch) == ["ann"] for watch in watches)
        watches.pop().close()
        assert eventually(lambda: next(client.api.WatchChanges(request)).cursor)


def test_idle_watches_leave_asyncio_its_threads(serve):
    async def session(running):
        async with aio.connect(running.address, token=running.admin_key) as client:
            library = await client.create_library("home")
            watches = [library.watch_changes(heartbeat=SELDOM) for _ in range(40)]
            await asyncio.gather(*map(anext, watches))
            waiting = asyncio.gather(*map(next_change, watches))
            await asyncio.sleep(0)
            await library.create_person("Ann", person_id="ann")
            assert {change.person_id for change in await waiting} == {"ann"}

    async def next_change(watch):
        while not (page := await anext(watch)).changes:
            pass
        await watch.aclose()
        return page.changes[0]

    with serve() as running:
        asyncio.run(asyncio.wait_for(session(running), 50))
