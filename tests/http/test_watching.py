"""WatchChanges as a browser and a terminal see it."""

import base64
import json
import signal
import struct
import subprocess
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from google.protobuf.json_format import MessageToJson, Parse

from tests.http.calls import envelope, from_base64
from tests.rpc.processes import WHOSIN, environment, run
from tests.servers import eventually
from whosin.v1.library_changes_pb2 import WatchChangesRequest, WatchChangesResponse
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service

JSON, TEXT = "application/connect+json", "application/grpc-web-text"


@contextmanager
def watching(running, content_type, token=None, **fields):
    """Yield an iterator of the payloads, as they arrive."""
    request = WatchChangesRequest(**{"from_now": True, "heartbeat": {"seconds": 60}, **fields})
    is_json, is_text = content_type == JSON, content_type == TEXT
    body = envelope(MessageToJson(request).encode() if is_json else request.SerializeToString())
    headers = {
        "content-type": content_type,
        "authorization": f"Bearer {token or running.admin_key}",
    }

    def read(size):
        while len(arrived) < size:
            piece = response.read(4 if is_text else 1)
            assert piece, "the stream broke off"
            arrived.extend(from_base64(piece) if is_text else piece)
        taken = bytes(arrived[:size])
        del arrived[:size]
        return taken

    with closing(HTTPConnection(urlsplit(running.http_url).netloc, timeout=50)) as connection:
        path, arrived = "/whosin.v1.LibraryService/WatchChanges", bytearray()
        connection.request("POST", path, base64.b64encode(body) if is_text else body, headers)
        with connection.getresponse() as response:
            assert (
                response.headers["x-accel-buffering"] == "no" or response.headers["whosin-reason"]
            )
            yield iter(lambda: read(struct.unpack(">BI", read(5))[1]), None)


@pytest.mark.parametrize(
    "content_type", [JSON, "application/connect+proto", "application/grpc-web+proto", TEXT]
)
def test_each_change_arrives_as_it_happens(running, library, content_type):
    def parse(payload):
        if content_type == JSON:
            return Parse(payload, WatchChangesResponse())
        return WatchChangesResponse.FromString(payload)

    with watching(running, content_type, library_id=library.id) as payloads:
        assert parse(next(payloads)).cursor
        for name in ("ann", "beth"):
            library.create_person(name, person_id=name)
            (change,) = next(page.changes for page in map(parse, payloads) if page.changes)
            assert change.person_id == name


def test_a_revoked_key_ends_the_stream_with_its_reason(running, client, library):
    key = client.access.create_key("page", role="read", library_id=library.id)
    fields = {"library_id": library.id, "heartbeat": {"nanos": 10**8}}
    with watching(running, JSON, key.secret, **fields) as payloads:
        next(payloads)
        client.access.revoke_key(key.key.id)
        end = next(message for message in map(json.loads, payloads) if "cursor" not in message)
    assert end["error"]["code"] == "unauthenticated"


def test_hanging_up_frees_the_place_and_stopping_ends_the_stream(models, tmp_path, monkeypatch):
    def is_let_in():
        with watching(running, JSON) as payloads:
            return "cursor" in json.loads(next(payloads))

    monkeypatch.setattr("whosin_server.transport.queues.MAX_WATCHES", 2)
    listening = Listening(port=0, http_port=0)
    with ExitStack() as server:
        running = server.enter_context(
            serving([Service.LIBRARY], Setup(models), data=tmp_path, listening=listening)
        )
        with watching(running, JSON) as payloads:
            next(payloads)
            with watching(running, JSON) as second:
                next(second)
                assert not is_let_in()
            eventually(is_let_in, seconds=50)  # before a heartbeat could find the caller gone
            server.close()
            assert json.loads(next(payloads))["error"]["message"] == "the server is stopping"


def test_the_command_follows_until_interrupted_and_says_where_to_go_on(library, data):
    command = [*WHOSIN, "changes", "--library", library.id, "--data", str(data)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A background job is born deaf to Ctrl-C, and would pass that on.
    hearing = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*command, "--follow"], env=environment(), **pipes) as process:
        signal.signal(signal.SIGINT, hearing)
        try:
            assert process.stdout.readline() == "library-stored\n"
            library.create_person("Ann", person_id="ann")
            assert process.stdout.readline() == "person-stored  ann\n"
            process.send_signal(signal.SIGINT)
            cursor = process.communicate(timeout=50)[1].split("'")[1]
        finally:
            process.kill()
    library.create_person("Beth", person_id="beth")
    later = run(*command, "--cursor", cursor).stdout
    assert later.endswith("person-stored  beth\n")
    assert "library-stored" not in later
