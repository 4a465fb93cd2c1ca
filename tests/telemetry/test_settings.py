"""What is off by default, what a wrong setting says, and what no log format lets through."""

import json
import socket
import sys

import psutil
import pytest

import whosin
from tests.faults.replicas import spare_port
from tests.rpc.processes import launched, ready, run
from tests.scenes import ANN, photo_of
from tests.servers import postgres_server
from tests.telemetry.fetching import fetch
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service

MISHAPS = """
import logging, sys, threading, warnings
from whosin_server.transport.telemetry import logs

logs.configure(logs.LogFormat(sys.argv[1]))
name = sys.argv[2]

def fail():
    try:
        open(f"/nowhere/{name}")
    except OSError:
        raise ValueError(name)

class Doomed:
    def __del__(self):
        fail()

thread = threading.Thread(target=fail)
thread.start()
thread.join()
Doomed()
warnings.warn(name)
logging.getLogger("grpc._server").error(f"Exception calling application: {name}")
logging.getLogger("whosin_server.any").error("%d", name)
logging.getLogger("whosin_server.any").warning("Our own words")
"""


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_other_way_into_the_log_carries_a_name(log_format):
    log = run(sys.executable, "-c", MISHAPS, log_format, "Zenobia").stderr
    assert "Zenobia" not in log
    assert log.count("caused by FileNotFoundError ENOENT") == 2
    assert log.count("(text withheld)") == 2
    assert "Our own words" in log
    if log_format == "json":
        assert len(list(map(json.loads, log.splitlines()))) == 5


def test_by_default_a_server_opens_no_port_for_metrics(tmp_path, models):
    with launched(tmp_path, models, "--service", "clothing") as process:
        port = int(ready(process).address.rpartition(":")[2])
        assert [s.laddr.port for s in psutil.Process(process.pid).net_connections()] == [port]


def test_identify_loads_no_telemetry_library(tmp_path, models):
    (tmp_path / "ann.jpg").write_bytes(photo_of(ANN))
    command = [sys.executable, "-X", "importtime", "-m", "whosin_server", "identify", tmp_path]
    done = run(*command, WHOSIN_MODELS=models)
    assert done.returncode == 0
    assert "whosin_server.library.jobs.uploads" in done.stderr
    assert "prometheus_client" not in done.stderr
    assert "opentelemetry" not in done.stderr


def clothing(tmp_path, **listening):
    return serving(
        [Service.CLOTHING], Setup(), data=tmp_path, listening=Listening(port=0, **listening)
    )


def test_a_metrics_port_that_is_taken_is_named(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(whosin.FailedPreconditionError, match="--metrics-port"),
        clothing(tmp_path, metrics_port=taken.getsockname()[1]),
    ):
        pass


def test_a_protocol_that_is_not_spoken_is_refused(tmp_path, monkeypatch, collector):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
    with pytest.raises(whosin.InvalidArgumentError, match="4317"), clothing(tmp_path):
        pass


def test_metrics_outlive_the_database(tmp_path, models):
    listening = Listening(port=0, http_port=0, metrics_port=spare_port())
    with postgres_server() as postgres:
        setup = Setup(models, database_url=postgres.new_database())
        with serving([Service.LIBRARY], setup, data=tmp_path, listening=listening):
            assert "whosin_database_up 1" in fetch(listening.metrics_port, "/metrics")
            postgres.stop()
            without = fetch(listening.metrics_port, "/metrics")
            postgres.start()
    assert "whosin_database_up 0" in without
    assert "whosin_queue_calls" in without
