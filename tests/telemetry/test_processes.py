"""The metrics, traces and logs of five real processes."""

import base64
import json
import os
import re
import signal
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import grpc
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import whosin
from tests.faults.replicas import ADMIN_KEY, LOOPBACK, WORKER_SECRET, deployment
from tests.scenes import ANN, BETH, photo_of
from tests.servers import ROOT, eventually
from tests.telemetry.fetching import fetch
from whosin.v1.library_pb2_grpc import LibraryServiceStub
from whosin.v1.library_photos_pb2 import AddPhotoRequest, AddPhotosRequest
from whosin_server.transport.services import Service

LIBRARY_ID, PERSON_ID, PHOTO_ID = "xylophone-house", "zq-person-77", "wombat-picnic"
NAME, TITLE = "Zenobia Quillfeather", "Marzipan Lighthouse"
CALLERS_SPAN = "00f067aa0ba902b7"
AUTHORIZATION = ("authorization", f"Bearer {ADMIN_KEY}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("telemetry")


@pytest.fixture(scope="module")
def servers(folder, models, collector):
    variables = {
        "WHOSIN_LOG_FORMAT": "json",
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint,
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=test",
        "OTEL_BSP_SCHEDULE_DELAY": 200,
    }
    with deployment(folder, models, copies=1, **variables) as replicas:
        yield {service: replica for service, (replica,) in replicas.items()}


@pytest.fixture(scope="module")
def hub(servers):
    return servers[Service.LIBRARY]


@pytest.fixture(scope="module")
def home(hub):
    with whosin.connect(hub.address, token=ADMIN_KEY) as client:
        library = client.create_library(LIBRARY_ID)
        library.create_person(NAME, person_id=PERSON_ID)
        library.add_portrait(PERSON_ID, photo_of(ANN, shot=99))
        party = photo_of(ANN, BETH, taken_at="2024-05-01T12:00:00")
        library.add_photo(whosin.NewPhoto(party, photo_id=PHOTO_ID, title=TITLE))
        yield library


@pytest.fixture
def stub(hub):
    with grpc.insecure_channel(hub.address) as channel:
        yield LibraryServiceStub(channel)


def post(hub, method, request, **headers):
    headers |= dict([AUTHORIZATION, ("content-type", "application/json")])
    path = f"/whosin.v1.LibraryService/{method}"
    return json.loads(fetch(hub.http_port, path, json.dumps(request), **headers))


def samples_of(server):
    families = text_string_to_metric_families(fetch(server.metrics_port, "/metrics"))
    return [sample for family in families for sample in family.samples]


def metric(server, name, **labels):
    samples = samples_of(server)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def new_trace():
    trace_id = os.urandom(16).hex()
    return trace_id, f"00-{trace_id}-{CALLERS_SPAN}-01"


def addition(shot):
    image = photo_of(ANN, shot=shot, taken_at=f"2024-05-01T12:{shot:02}:00")
    return AddPhotoRequest(library_id=LIBRARY_ID, image=image)


@contextmanager
def paused(*servers):
    with ExitStack() as stack:
        for server in servers:
            server.process.send_signal(signal.SIGSTOP)
            stack.callback(server.process.send_signal, signal.SIGCONT)
        yield


@pytest.mark.parametrize("port", ["grpc", "http"])
def test_a_callers_trace_goes_on_through_five_processes(home, hub, stub, collector, port):
    trace_id, parent = new_trace()
    if port == "grpc":
        stub.AddPhoto(addition(1), metadata=[AUTHORIZATION, ("traceparent", parent)])
    else:
        request = {"libraryId": LIBRARY_ID, "image": base64.b64encode(addition(2).image).decode()}
        assert post(hub, "AddPhoto", request, traceparent=parent)["faces"]

    def whole_trace():
        spans = [span for span in collector.spans() if span.trace_id == trace_id]
        is_connected = {s.parent_id for s in spans} - {s.id for s in spans} == {CALLERS_SPAN}
        services = {span.resource["service.name"] for span in spans}
        return is_connected and services == {f"whosin-{s}" for s in Service} and spans

    (root,) = (span for span in eventually(whole_trace) if span.parent_id == CALLERS_SPAN)
    assert (root.name, root.attributes["whosin.port"]) == ("AddPhoto", port)
    assert root.resource["deployment.environment.name"] == "test"


def test_a_streams_photos_and_a_queued_one_are_traced_to_the_workers(home, stub, collector):
    trace_id, parent = new_trace()
    requests = iter([AddPhotosRequest(photo=addition(3))])
    list(stub.AddPhotos(requests, metadata=[AUTHORIZATION, ("traceparent", parent)]))
    home.queue_photo(photo_of(ANN, shot=4))

    def traces_with(name):
        return {span.trace_id for span in collector.spans() if span.name == name}

    eventually(lambda: trace_id in traces_with("DetectFaces") & traces_with("AddPhotos"))
    eventually(lambda: traces_with("upload") & traces_with("DetectFaces"))
    assert len(traces_with("upload")) == 1, "looking for work must leave no span"


def test_calls_are_counted_and_timed_by_port_method_and_outcome(home, hub, servers):
    home.get_person(PERSON_ID)
    with pytest.raises(whosin.NotFoundError):
        home.get_person("nobody")
    post(hub, "GetPerson", {"libraryId": "nowhere", "personId": "nobody"})
    stranger = whosin.connect(hub.address, token="wrong")
    with stranger, pytest.raises(whosin.UnauthenticatedError):
        stranger.library(LIBRARY_ID).get_person(PERSON_ID)

    eventually(lambda: metric(hub, "whosin_call_seconds_count", method="GetPerson") == 4)
    counted = {
        (s.labels["port"], s.labels["code"], s.labels["reason"]): s.value
        for s in samples_of(hub)
        if s.name == "whosin_calls_total" and s.labels["method"] == "GetPerson"
    }
    assert counted == {
        ("grpc", "OK", "OK"): 1,
        ("grpc", "NOT_FOUND", "PERSON_NOT_FOUND"): 1,
        ("grpc", "UNAUTHENTICATED", "TOKEN_INVALID"): 1,
        ("http", "NOT_FOUND", "LIBRARY_NOT_FOUND"): 1,
    }
    eventually(lambda: home.describe().settled)
    sent = metric(hub, "whosin_worker_calls_total", worker="detection", code="OK")
    assert sent == metric(servers[Service.DETECTION], "whosin_calls_total", code="OK") >= 2


def test_a_full_queue_and_its_refusals_show(home, hub, stub, servers):
    places = int(metric(hub, "whosin_queue_places", queue="analyses"))
    assert metric(hub, "whosin_queue_refusals_total") == 0
    with paused(servers[Service.DETECTION]):
        request = addition(5)
        calls = [stub.AddPhoto.future(request, metadata=[AUTHORIZATION]) for _ in range(places + 3)]
        eventually(lambda: metric(hub, "whosin_queue_refusals_total", queue="analyses") == 3)
        assert metric(hub, "whosin_queue_calls", queue="analyses") == places
        for call in calls:
            call.cancel()
    eventually(lambda: metric(hub, "whosin_queue_calls") == 0)


def test_waiting_photos_and_libraries_show_with_their_age(home, hub, servers):
    def backlog():
        is_backlog = re.compile("whosin_(queued_|unsettled_|backlog)").match
        samples = [s for s in samples_of(hub) if is_backlog(s.name)]
        return {s.name: s.value for s in samples if s.labels.get("kind") != "backfill"}

    eventually(lambda: home.describe().settled)
    with paused(servers[Service.DETECTION], servers[Service.FUSION]):
        home.queue_photo(photo_of(ANN, shot=6))
        home.create_person("Someone")
        first = backlog()
        home.create_person("Someone else")
        later = backlog()
    assert later["whosin_queued_photos"] == later["whosin_unsettled_libraries"] == 1
    assert later["whosin_backlog"] >= 2
    for age in ("whosin_queued_age_seconds", "whosin_unsettled_age_seconds"):
        assert later[age] > first[age] > 0
    eventually(lambda: not any(backlog().values()))


def test_answers_without_clothing_are_counted(home, hub, servers):
    home.get_photo(PHOTO_ID)
    assert metric(hub, "whosin_degraded_answers_total") == 0
    servers[Service.CLOTHING].kill()
    photo = home.add_photo(addition(7).image)
    home.get_face(photo.faces[0].id)
    home.get_photo(photo.id, strategy=None)
    servers[Service.CLOTHING].start()
    assert metric(hub, "whosin_degraded_answers_total") == 2
    assert metric(hub, "whosin_worker_calls_total", worker="clothing", code="UNAVAILABLE") >= 1


def test_metrics_are_served_only_on_the_servers_host(hub):
    sockets = psutil.Process(hub.process.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.laddr.port == hub.metrics_port} == {LOOPBACK}


def test_the_manual_names_every_metric_and_no_other(home, hub):
    manual = (ROOT / "docs/operations.md").read_text()
    named = set(re.findall(r"\b(?:whosin|process)_[a-z_]+", manual))
    offered = {sample.name for sample in samples_of(hub)}
    declared = set(re.findall(r"# TYPE (\w+)", fetch(hub.metrics_port, "/metrics")))
    assert named <= offered | declared
    assert {name for name in declared if name.startswith("whosin_")} <= named


def test_nothing_personal_is_told_even_by_an_exception(home, hub, servers, folder, collector):
    crop = home.get_crop(home.get_photo(PHOTO_ID).faces[0].id)
    with pytest.raises(whosin.NotFoundError, match=NAME):
        home.get_photo(NAME)
    trace_id, parent = new_trace()
    with closing(sqlite3.connect(folder / "data/whosin.db", timeout=60)) as database:
        quoting = f"SELECT RAISE(ABORT, '{NAME} {crop.hex()}')"
        database.execute(f"CREATE TRIGGER fault BEFORE INSERT ON people BEGIN {quoting}; END")
        request = {"libraryId": LIBRARY_ID, "person": {"name": NAME}}
        answer = post(hub, "CreatePerson", request, traceparent=parent, baggage=f"id={PERSON_ID}")
        database.execute("DROP TRIGGER fault")
    assert answer["code"] == "internal"

    (span,) = eventually(lambda: [s for s in collector.spans() if s.trace_id == trace_id])
    logs = "".join(server.log.read_text() for server in servers.values())
    records = [json.loads(line) for line in logs.splitlines() if line.startswith("{")]
    (record,) = (record for record in records if record.get("trace_id") == trace_id)
    assert span.has_failed
    assert (record["level"], record["span_id"]) == ("ERROR", span.id)
    assert "caused by sqlite3.IntegrityError" in record["exception"]
    assert any("address_book.py" in frame for frame in record["exception"])

    metrics = "".join(fetch(server.metrics_port, "/metrics") for server in servers.values())
    told = logs + metrics + "".join(map(str, collector.requests))
    secrets = [LIBRARY_ID, PERSON_ID, PHOTO_ID, ADMIN_KEY, WORKER_SECRET, crop.hex()[:64]]
    assert [word for word in (*secrets, *NAME.split(), *TITLE.split()) if word in told] == []
