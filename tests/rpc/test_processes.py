"""`whosin serve` as real processes."""

import os
import queue
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import grpc
import psutil
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import whosin
from tests.http.calls import fetch
from tests.rpc.processes import WHOSIN, launched, ready, run
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually
from whosin.transport.addresses import Address
from whosin.transport.channel import Channel
from whosin.v1.clothing_pb2 import DescribeClothesRequest
from whosin.v1.library_pb2_grpc import LibraryServiceStub
from whosin.v1.library_photos_pb2 import AddPhotoRequest
from whosin_server.transport.services import WORKERS, Service

SECRET = "s" * 32


@pytest.fixture(scope="module")
def workers(tmp_path_factory, models):
    """The process and the address of each worker."""
    data = tmp_path_factory.mktemp("workers")
    with ExitStack() as stack:
        processes = {
            worker: stack.enter_context(
                launched(data, models, "--service", worker, WHOSIN_WORKER_SECRET=SECRET)
            )
            for worker in WORKERS
        }
        yield {worker: (process, ready(process).address) for worker, process in processes.items()}
    assert not list(data.iterdir())


@pytest.fixture
def hub(tmp_path, models, workers):
    """Start a library process that calls those workers."""

    def start(*options, **variables):
        remote = [f"--worker={worker}={address}" for worker, (_, address) in workers.items()]
        variables = {"WHOSIN_WORKER_SECRET": SECRET, **variables}
        process = stack.enter_context(launched(tmp_path, models, *remote, *options, **variables))
        return process, ready(process, tmp_path)

    with ExitStack() as stack:
        yield start


def rankings_from(library):
    for person_id, head in (("ann", ANN), ("beth", BETH)):
        library.create_person(person_id.title(), person_id=person_id)
        library.add_portrait(person_id, photo_of(head, shot=99))
    scenes = [(ANN,), (BETH, ANN), (ANN, BETH), (BETH,), ()]
    album = [
        photo_of(*heads, shot=shot, taken_at=f"2024-06-30T18:0{shot}:00")
        for shot, heads in enumerate(scenes)
    ]
    added = list(library.add_photos(album))
    library.settle()
    return [library.get_photo(photo.id) for photo in added]


def test_five_processes_rank_as_one_does(hub, client):
    process, running = hub()
    assert process.stdout.readline() == f"The page is at {running.page_link()}\n"
    with whosin.connect(running.address, token=running.admin_key) as spread:
        of_five = rankings_from(spread.create_library("album"))
    of_one = rankings_from(client.create_library("album"))
    client.library("album").delete()
    assert first_names(of_five[1]) == ["Beth", "Ann"]
    assert [[f.ranking for f in p.faces] for p in of_five] == [
        [f.ranking for f in p.faces] for p in of_one
    ]


@pytest.mark.parametrize("worker", WORKERS)
def test_a_worker_is_healthy_describes_itself_and_listens_on_loopback_alone(workers, worker):
    process, address = workers[worker]
    name = worker.descriptor.full_name
    with grpc.insecure_channel(address) as channel:
        status = HealthStub(channel).Check(HealthCheckRequest(service=name)).status
        services = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert status == HealthCheckResponse.SERVING
    assert [service for service in services if service.startswith("whosin")] == [name]
    sockets = psutil.Process(process.pid).net_connections()
    listening = [s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == "LISTEN"]
    assert listening == ["127.0.0.1"]


@pytest.mark.parametrize("token", [None, "t" * 32])
def test_a_worker_answers_only_the_library(workers, token):
    channel = Channel(workers[Service.CLOTHING][1], timeout=10, token=token)
    with pytest.raises(whosin.UnauthenticatedError):
        channel.methods(Service.CLOTHING.descriptor)["DescribeClothes"](DescribeClothesRequest())
    channel.close()


def test_a_wrong_worker_secret_is_not_blamed_on_the_callers_key(hub):
    _, running = hub(WHOSIN_WORKER_SECRET="t" * 32)
    with (
        whosin.connect(running.address, token=running.admin_key) as client,
        pytest.raises(whosin.UnavailableError, match="WHOSIN_WORKER_SECRET"),
    ):
        client.create_library("album").add_photo(photo_of(ANN))


def test_a_deployed_server_writes_no_key_to_its_logs(hub, capfd):
    key = "k" * 32
    process, _ = hub(WHOSIN_ADMIN_KEY=key)
    url = process.stdout.readline().split()[-1]
    assert fetch(url, "/v1/picture", token=key, key=key).status == 400
    process.terminate()
    assert key not in url + process.stdout.read() + capfd.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets `kill` prefer one thread")
def test_sigterm_is_heard_whichever_thread_it_lands_on(hub):
    process, _ = hub()
    threads = (thread.id for thread in psutil.Process(process.pid).threads())
    os.kill(min(thread for thread in threads if thread != process.pid), signal.SIGTERM)
    assert process.wait(timeout=60) == 0


def test_sigterm_lets_calls_on_both_ports_finish(hub, workers):
    process, running = hub()
    with whosin.connect(running.address, token=running.admin_key) as client:
        client.create_library("album")
    photo, rest_of_upload = photo_of(ANN), queue.SimpleQueue()
    detection = workers[Service.DETECTION][0]
    with grpc.insecure_channel(running.address) as channel, ThreadPoolExecutor() as pool:
        statuses = HealthStub(channel).Watch(HealthCheckRequest())
        assert next(statuses).status == HealthCheckResponse.SERVING
        detection.send_signal(signal.SIGSTOP)
        try:
            adding = LibraryServiceStub(channel).AddPhoto.future(
                AddPhotoRequest(library_id="album", image=photo),
                metadata=[("authorization", f"Bearer {running.admin_key}")],
            )
            rest_of_upload.put(photo[:100])
            options = {"token": running.admin_key, "library_id": "album", "photo_id": "put"}
            body = iter(rest_of_upload.get, None)
            putting = pool.submit(
                fetch, running.http_url, "/v1/upload", method="PUT", body=body, **options
            )
            # Both calls have arrived once the library has a connection for each.
            ports = {
                urlsplit(running.http_url).port,
                Address.parse(workers[Service.DETECTION][1]).port,
            }
            eventually(lambda: ports <= connected_ports(process))
            fetch(running.http_url, "/")
            process.terminate()
            assert next(statuses).status == HealthCheckResponse.NOT_SERVING
            statuses.cancel()
        finally:
            detection.send_signal(signal.SIGCONT)
            rest_of_upload.put(photo[100:])
            rest_of_upload.put(None)
        assert (len(adding.result().faces), putting.result().status) == (1, 202)
    assert process.wait(30) == 0


def connected_ports(process):
    connections = psutil.Process(process.pid).net_connections()
    return {
        end.port for c in connections if c.status == "ESTABLISHED" for end in (c.laddr, c.raddr)
    }


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stream_of_photos_outlives_a_restart(hub, stop):
    process, running = hub()
    ids = [str(number) for number in range(12)]
    photos = (whosin.NewPhoto(photo_of(ANN, shot=int(id_)), photo_id=id_) for id_ in ids)
    gate = queue.SimpleQueue()
    for _ in ids[:8]:
        gate.put(True)

    def restart():
        process.wait()
        return hub("--port", Address.parse(running.address).port)

    with whosin.connect(running.address, token=running.admin_key) as client:
        library = client.create_library("album")
        added = library.add_photos(photo for photo in photos if gate.get())
        first = next(added)
        process.send_signal(stop)
        for _ in ids[8:]:
            gate.put(True)
        with ThreadPoolExecutor() as pool:
            restarting = pool.submit(restart)
            assert [photo.id for photo in (first, *added)] == ids
        assert restarting.result()[0].pid != process.pid
        assert library.describe().photo_count == len(ids)


@pytest.mark.parametrize("option", ["--port", "--http-port"])
def test_a_port_in_use_gives_a_clear_error(running, models, tmp_path, option):
    taken = {"--port": f"//{running.address}", "--http-port": running.http_url}[option]
    free = ["--port", 0, "--http-port", 0, "--data", tmp_path, "--models", models]
    done = run(*WHOSIN, "serve", *free, option, urlsplit(taken).port)
    assert done.returncode == 1
    assert f"if it is in use, choose another {option}" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_worker_process_imports_nothing_of_the_library(models):
    services = [f"--service={worker}" for worker in WORKERS]
    command = [sys.executable, "-X", "importtime", *WHOSIN[1:], "serve", "--port=0", *services]
    with subprocess.Popen(
        [*command, f"--models={models}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        imported = set()
        for line in process.stdout:
            imported.add(line.rpartition("|")[2].strip())
            if line.startswith("Serving"):
                process.terminate()
    assert (process.returncode, "onnxruntime" in imported) == (0, True)
    unwanted = {
        "whosin_server.library.core",
        "sqlalchemy",
        "alembic",
        "starlette",
        "uvicorn",
        "jwt",
    }
    assert not imported & unwanted
