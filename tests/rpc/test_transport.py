"""Readiness, deadlines and overload, on servers inside this process."""

import os
import queue
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_status import rpc_status

import whosin
from tests.http.calls import fetch, post
from tests.scenes import ANN, photo_of
from tests.servers import eventually
from whosin.v1.library_photos_pb2 import AddPhotoRequest
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service

ADD_PHOTO = "/whosin.v1.LibraryService/AddPhoto"
FREE_PORTS = Listening(port=0, http_port=0)
PLACES_OF_ONE_CORE = 8


@pytest.fixture(scope="module")
def listener():
    """Stands where a detection worker would, never answers, and shows each call's context."""
    calls = queue.SimpleQueue()

    def listen(_, context):
        calls.put(context)
        eventually(lambda: not context.is_active())
        return b""

    handlers = {"DetectFaces": grpc.unary_unary_rpc_method_handler(listen)}
    generic = grpc.method_handlers_generic_handler("whosin.v1.DetectionService", handlers)
    server = grpc.server(ThreadPoolExecutor(4), [generic])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}", calls
    server.stop(0).wait()


def small_server(setup, data):
    with serving([Service.LIBRARY], setup, data=data, listening=FREE_PORTS) as running:
        with whosin.connect(running.address, token=running.admin_key) as client:
            client.create_library("album")
        yield running


@pytest.fixture(scope="module")
def stuck(listener, models, tmp_path_factory):
    setup = Setup(models, addresses={Service.DETECTION: listener[0]})
    yield from small_server(setup, tmp_path_factory.mktemp("stuck"))


@pytest.fixture(scope="module")
def one_core(models, tmp_path_factory):
    yield from small_server(Setup(models, parallelism=1), tmp_path_factory.mktemp("one_core"))


def start_adding(channel, running, requests, **options):
    metadata = [("authorization", f"Bearer {running.admin_key}")]
    return channel.stream_unary(ADD_PHOTO).future(requests, metadata=metadata, **options)


def one_request():
    return iter([AddPhotoRequest(library_id="album", image=photo_of(ANN)).SerializeToString()])


def health_of(channel):
    return HealthStub(channel).Check(HealthCheckRequest(), timeout=30, wait_for_ready=True).status


def test_a_server_is_ready_only_once_its_model_is_loaded(models, tmp_path):
    os.mkfifo(manifest := tmp_path / "recogniser.json")  # loading waits until this is written
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    starting = serving(
        [Service.RECOGNITION],
        Setup(models, manifest),
        data=tmp_path,
        listening=Listening(port=port),
    )
    with ThreadPoolExecutor() as pool:
        started = pool.submit(starting.__enter__)
        with manifest.open("w"), grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            assert health_of(channel) == HealthCheckResponse.NOT_SERVING
            with pytest.raises(grpc.RpcError, match="starting"):
                channel.unary_unary("/whosin.v1.RecognitionService/DescribeFaces")(b"")
        assert isinstance(started.exception(), whosin.WhosinError)


def test_a_grpc_deadline_and_cancellation_reach_the_worker(stuck, listener):
    with grpc.insecure_channel(stuck.address) as channel:
        adding = start_adding(channel, stuck, one_request(), timeout=100)
        below = listener[1].get(timeout=30)
        assert 70 < below.time_remaining() < 102
        adding.cancel()
        eventually(lambda: not below.is_active(), seconds=30)


def test_an_http_deadline_and_hanging_up_reach_the_worker(stuck, listener):
    body = AddPhotoRequest(library_id="album", image=b"x").SerializeToString()
    head = (
        f"POST {ADD_PHOTO} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/proto\r\n"
        f"authorization: Bearer {stuck.admin_key}\r\nconnect-timeout-ms: 100000\r\n"
        f"content-length: {len(body)}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", stuck.http_url.rpartition(":")[2])) as connection:
        connection.sendall(head.encode() + body)
        below = listener[1].get(timeout=30)
        assert 70 < below.time_remaining() < 102
    eventually(lambda: not below.is_active(), seconds=30)


def test_the_sdk_gives_up_at_its_timeout(stuck, listener):
    with (
        whosin.connect(stuck.address, token=stuck.admin_key, timeout=3) as client,
        pytest.raises(whosin.DeadlineExceededError),
    ):
        client.library("album").add_photo(photo_of(ANN))
    assert listener[1].get(timeout=30).time_remaining() < 3


def test_a_full_queue_refuses_at_once_and_the_sdk_waits_its_turn(one_core):
    def add_over_http():
        return post(one_core.http_url, "AddPhoto", {}, token=one_core.admin_key)

    with ExitStack() as stack:
        channel = stack.enter_context(grpc.insecure_channel(one_core.address))
        client = stack.enter_context(whosin.connect(one_core.address, token=one_core.admin_key))
        pool = stack.enter_context(ThreadPoolExecutor())
        silence = queue.SimpleQueue()
        stalled = [
            start_adding(channel, one_core, iter(silence.get, None))
            for _ in range(PLACES_OF_ONE_CORE + 1)
        ]
        for _ in stalled:
            stack.callback(silence.put, None)
        (refused,) = eventually(lambda: [call for call in stalled if call.done()])
        assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert b"OVERLOADED" in rpc_status.from_call(refused).details[0].value
        reply = add_over_http()
        assert (reply.status, reply.reason, reply.headers["retry-after"]) == (
            429,
            "OVERLOADED",
            "1",
        )

        patient = pool.submit(client.library("album").add_photo, photo_of(ANN))
        assert health_of(channel) == HealthCheckResponse.SERVING
        assert client.library("album").create_person("Ann").name == "Ann"
        with (
            whosin.connect(one_core.address, token=one_core.admin_key, timeout=0.5) as hasty,
            pytest.raises((whosin.ResourceExhaustedError, whosin.DeadlineExceededError)),
        ):
            hasty.library("album").add_photo(photo_of(ANN))
        assert not patient.done()
        for call in stalled:
            call.cancel()
        assert len(patient.result().faces) == 1


def test_more_streams_than_places_all_finish(one_core):
    with whosin.connect(one_core.address, token=one_core.admin_key) as client:

        def add(shot):
            return list(client.library("album").add_photos([photo_of(ANN, shot=shot), b"no image"]))

        with ThreadPoolExecutor(8) as pool:
            for photo, error in pool.map(add, range(8)):
                assert (len(photo.faces), type(error)) == (1, whosin.InvalidArgumentError)


def test_calls_that_fail_give_their_places_back(one_core):
    options = {"method": "PUT", "token": one_core.admin_key, "library_id": "album"}
    with grpc.insecure_channel(one_core.address) as channel:
        for _ in range(3 * PLACES_OF_ONE_CORE):
            for requests in ([], [b"\xff"]):
                call = start_adding(channel, one_core, iter(requests))
                assert call.code() == grpc.StatusCode.INVALID_ARGUMENT
            assert post(one_core.http_url, "AddPhoto", 1, token=one_core.admin_key).status == 400
            assert fetch(one_core.http_url, "/v1/upload", **options).status == 400


def test_silent_callers_with_no_key_hold_up_no_call_that_has_one(one_core):
    silence, callers = queue.SimpleQueue(), 200
    with grpc.insecure_channel(one_core.address) as channel:
        check = channel.stream_unary("/grpc.health.v1.Health/Check")
        silent = [check.future(iter(silence.get, None)) for _ in range(callers)]
        try:
            assert start_adding(channel, one_core, one_request(), timeout=30).result()
        finally:
            for call in silent:
                call.cancel()
                silence.put(None)
