"""Following the chart's pods, as its library. Their addresses are only ever compared."""

import threading
import time

import pytest
from kubernetes.config import incluster_config

import whosin
from tests.deploy.release import Release
from tests.servers import eventually
from whosin_server.transport.balancing import source_for


@pytest.fixture(scope="module")
def release(cluster, tmp_path_factory):
    fixed = {"autoscaling": {"enabled": False}, "replicas": 3}
    return Release(cluster, tmp_path_factory.mktemp("discovery")).install(defaults=fixed)


@pytest.fixture
def source(cluster, release, monkeypatch, tmp_path):
    """Open the chart's address of a worker, with what kubelet gives the pod of `service`."""
    sources = []
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", cluster.url.rpartition(":")[2])
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(cluster.ca))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))

    def open_source(worker, service="library"):
        (tmp_path / "token").write_text(release.token_of(release.pod(service)))
        workers = release.launch_of(release.pod("library"))[1]["WHOSIN_WORKERS"].split()
        sources.append(source_for(dict(each.split("=") for each in workers)[worker]))
        return sources[-1]

    yield open_source
    for opened in sources:
        opened.stop()


class Follower:
    def __init__(self, source):
        updates = source.updates()
        self.endpoints = next(updates)
        self.thread = threading.Thread(target=self._follow, args=[updates], daemon=True)
        self.thread.start()

    def wait_for(self, *numbers):
        eventually(lambda: numbers_of(self.endpoints) == set(numbers))

    def _follow(self, updates):
        for endpoints in updates:
            self.endpoints = endpoints


def numbers_of(endpoints):
    return {int(each.address.host.removeprefix("198.51.100.")) for each in endpoints}


def pods_of(release, worker):
    eventually(lambda: len(release.pods(worker)) == 3)
    return release.pods(worker)


def run(release, pod, number, ready=True):
    ip, conditions = f"198.51.100.{number}", [{"type": "Ready", "status": str(ready)}]
    release.report(pod, phase="Running", podIP=ip, podIPs=[{"ip": ip}], conditions=conditions)


def test_pods_are_followed_from_ready_to_terminating(release, source):
    first, second, third = pods_of(release, "detection")
    run(release, pods_of(release, "fusion")[0], 99)
    follower = Follower(opened := source("detection"))
    run(release, third, 3, ready=False)
    run(release, first, 1)
    follower.wait_for(1)
    (endpoint,) = follower.endpoints
    assert str(endpoint.name) == f"whosin-detection.{release.namespace}.svc:50051"
    assert (endpoint.address.port, endpoint.address.tls) == (50051, True)

    start = time.monotonic()
    run(release, second, 2)
    follower.wait_for(1, 2)
    print(f"A ready pod was known after {time.monotonic() - start:.2f} s")

    release.ask("DELETE", f"pods/{first['metadata']['name']}")
    follower.wait_for(2)
    release.ask("DELETE", f"pods/{second['metadata']['name']}")
    follower.wait_for(1, 2)  # with none ready, those that still serve are better than none
    run(release, third, 3)
    follower.wait_for(3)
    opened.stop()
    follower.thread.join(60)
    assert not follower.thread.is_alive()


def add_slice(release, worker, number):
    body = {
        "metadata": {
            "name": f"extra-{number}",
            "labels": {"kubernetes.io/service-name": f"whosin-{worker}"},
        },
        "addressType": "IPv4",
        "endpoints": [{"addresses": [f"198.51.100.{number}"]}],
    }
    release.ask("POST", "endpointslices", body)


def test_changes_come_from_a_watch_and_an_expired_one_gives_way_to_a_list(
    cluster, release, source, caplog
):
    watching, expiring = (source("clothing").updates() for _ in range(2))
    assert next(watching) == next(expiring) == set()
    add_slice(release, "clothing", 10)
    add_slice(release, "clothing", 11)
    release.ask("DELETE", "endpointslices/extra-10")
    assert [numbers_of(next(watching)) for _ in range(3)] == [{10}, {10, 11}, {11}]
    cluster.forget_history()
    assert numbers_of(next(expiring)) == {11}
    assert "410" in caplog.text


def test_the_known_pods_outlive_the_api_server(cluster, release, source, caplog):
    add_slice(release, "recognition", 20)
    follower = Follower(source("recognition"))
    cluster.kill_server()
    try:
        eventually(lambda: "Keeping the known pods" in caplog.text)
        assert numbers_of(follower.endpoints) == {20}
    finally:
        cluster.start_server()
    add_slice(release, "recognition", 21)
    follower.wait_for(20, 21)


def test_an_account_without_the_role_stops_the_start(source):
    with pytest.raises(whosin.FailedPreconditionError, match=r"EndpointSlices of .*403"):
        next(source("fusion", service="detection").updates())
