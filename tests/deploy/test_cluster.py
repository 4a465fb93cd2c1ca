"""The chart on a real control plane: what it makes, and that its pods' settings run Whosin."""

import subprocess
from contextlib import ExitStack, contextmanager

import grpc
import psycopg
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import whosin
from tests.deploy.release import Release
from tests.rpc.processes import WHOSIN, environment, run
from tests.scenes import ANN, first_names, photo_of
from tests.servers import eventually, free_port, postgres_server
from whosin_server.transport.services import WORKERS, Service

NAMES = {f"whosin-{service}" for service in Service}
MODELS = {"source": "volume", "volume": {"persistentVolumeClaim": {"claimName": "models"}}}
VALUES = {"models": MODELS, "quota": {"max_photos": 1_000_000}}


@pytest.fixture(scope="module")
def database_url():
    with postgres_server() as server:
        yield server.new_database()


@pytest.fixture(scope="module")
def release(cluster, database_url, tmp_path_factory):
    """No pod of this release ever gets an address, so its library has none to dial."""
    return Release(cluster, tmp_path_factory.mktemp("release"), database_url).install(**VALUES)


def test_each_service_has_its_parts_and_its_pods_are_admitted(release):
    for kind in (
        "deployments",
        "horizontalpodautoscalers",
        "poddisruptionbudgets",
        "networkpolicies",
    ):
        assert set(release.named(kind)) == {*NAMES, "whosin-jobs"}
    assert set(release.named("services")) == {*NAMES, "whosin-library-replicas"}
    for pod in [*map(release.pod, [*Service, "jobs"]), *release.migrations]:
        assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


def test_the_namespace_refuses_a_laxer_pod(release):
    spec = release.pod("fusion")["spec"]
    spec["securityContext"].pop("seccompProfile")
    refusal = release.send("POST", "pods", {"metadata": {"name": "lax"}, "spec": spec})
    assert (refusal.status_code, "restricted" in refusal.text) == (403, True)


def test_the_library_may_follow_endpoint_slices_and_nothing_more(cluster, release):
    def rights(token, namespace):
        review = {"spec": {"namespace": namespace}}
        rules = cluster.ask("POST", "selfsubjectrulesreviews", review, token=token)["status"]
        return {
            (verb, resource)
            for rule in rules["resourceRules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            if not resource.startswith("selfsubject")  # which everyone may
        }

    library, worker = (release.token_of(release.pod(name)) for name in ("library", "detection"))
    assert rights(library, release.namespace) == {(v, "endpointslices") for v in ("list", "watch")}
    assert rights(library, "default") == rights(worker, release.namespace) == set()
    assert release.send("GET", "secrets", token=library).status_code == 403
    for service in Service:
        has_token = any("projected" in volume for volume in release.pod(service)["spec"]["volumes"])
        assert has_token == (service == Service.LIBRARY)


@contextmanager
def started(release, service, **changes):
    """Run a pod's command here. Pods have a network each, so these get loopback and free ports."""
    pod = release.pod(service)
    arguments, variables = release.launch_of(pod)
    (container,) = pod["spec"]["containers"]
    probed = {
        container[f"{kind}Probe"]["grpc"]["port"] for kind in ("startup", "readiness", "liveness")
    }
    assert probed == {int(variables["WHOSIN_HEALTH_PORT"])}
    variables |= {name: free_port() for name in variables if name.endswith("_PORT")}
    variables |= {"WHOSIN_HOST": "127.0.0.1", **changes}
    with subprocess.Popen([*WHOSIN, *arguments], env=environment(**variables)) as process:
        try:
            yield process, variables
        finally:
            process.kill()


def await_probe(process, variables):
    """Ask as kubelet does: with no TLS and no key."""

    def is_serving():
        assert process.poll() is None
        with grpc.insecure_channel(f"127.0.0.1:{variables['WHOSIN_HEALTH_PORT']}") as channel:
            check = HealthStub(channel).Check.future(HealthCheckRequest())
            return not check.exception() and check.result().status == HealthCheckResponse.SERVING

    eventually(is_serving, seconds=180)


def client_of(release, variables, folder):
    (ca := folder / "ca.pem").write_text(release.secret("whosin-library-tls")["ca.crt"])
    key = release.secret("whosin-keys")["admin-key"]
    return whosin.connect(f"grpcs://localhost:{variables['WHOSIN_GRPC_PORT']}", token=key, ca=ca)


def test_the_migration_makes_the_tables(release, database_url):
    arguments, variables = release.launch_of(release.migrations[0])
    assert run(*WHOSIN, *arguments, **variables).stdout == "The database is up to date.\n"
    with psycopg.connect(database_url) as connection:
        assert connection.execute("SELECT count(*) FROM alembic_version").fetchone() == (1,)


def test_the_library_starts_with_its_own_account_and_looks_for_pods(cluster, release, tmp_path):
    kubeconfig, data = cluster.kubeconfig(release.token_of(release.pod("library"))), tmp_path / "d"
    with started(release, "library", KUBECONFIG=kubeconfig, WHOSIN_DATA=data) as (
        process,
        variables,
    ):
        await_probe(process, variables)
        nobody = rf"no replica of whosin-\w+\.{release.namespace}\.svc is ready"
        with (
            client_of(release, variables, tmp_path) as client,
            pytest.raises(whosin.UnavailableError, match=nobody),
        ):
            client.create_library("early").add_photo(photo_of(ANN))
    assert not data.exists()  # in a pod, it could not be written


def test_the_pods_settings_name_a_face_over_tls(release, models, tmp_path):
    """Slices refuse loopback, so the library finds its workers in a hosts table of the test's."""
    with ExitStack() as stack:
        workers = {}
        for worker in WORKERS:
            _, variables = release.launch_of(release.pod(worker))
            changes = {"WHOSIN_MODELS": models} if "WHOSIN_MODELS" in variables else {}
            workers[worker] = stack.enter_context(started(release, worker, **changes))
        addresses = release.launch_of(release.pod("library"))[1]["WHOSIN_WORKERS"].split()
        for index, address in enumerate(addresses):
            port = workers[address.partition("=")[0]][1]["WHOSIN_GRPC_PORT"]
            addresses[index] = address.replace("kubernetes:", "").replace(":50051", f":{port}")
        (tmp_path / "sitecustomize.py").write_text(EVERY_NAME_IS_LOOPBACK)
        changes = {"WHOSIN_WORKERS": " ".join(addresses), "PYTHONPATH": tmp_path}
        library, jobs = (
            stack.enter_context(started(release, it, **changes)) for it in ("library", "jobs")
        )
        for process, variables in (*workers.values(), library, jobs):
            await_probe(process, variables)
        with client_of(release, library[1], tmp_path) as client:
            album = client.create_library("album")
            album.create_person("Ann", person_id="ann")
            album.add_portrait("ann", photo_of(ANN, shot=99))
            photo = album.add_photo(photo_of(ANN))
            assert album.settle().suggested_count == 1
        assert first_names(photo) == ["Ann"]
        assert not photo.faces[0].ranking.missing_sources
        for process, _ in (library, jobs, *workers.values()):
            process.terminate()
            assert process.wait(60) == 0


EVERY_NAME_IS_LOOPBACK = """
import socket
look_up = socket.getaddrinfo
socket.getaddrinfo = lambda host, *rest, **options: look_up("127.0.0.1", *rest, **options)
"""


def test_an_upgrade_keeps_the_secrets_unless_a_name_is_added(cluster, tmp_path):
    release = Release(cluster, tmp_path).install()
    secrets = "whosin-keys", "whosin-workers-tls", "whosin-library-tls"
    before = [release.secret(name) for name in secrets]
    release.install(names=["whosin.example.com"])
    assert [release.secret(name) in before for name in secrets] == [True, True, False]
    assert len(release.migrations) == 2


def test_pods_are_admitted_with_every_option_changed(cluster, tmp_path):
    release = Release(cluster, tmp_path).install(
        image={"repository": "whosin", "tag": "7", "pullSecrets": ["pull"]},
        keys={"secret": "ours"},
        tls={"enabled": False},
        origins=["https://photos.example.com"],
        platformTokens={"jwksUrl": "https://photos.example.com/jwks", "issuer": "photos"},
        crops={"url": "s3://crops/whosin", "secret": "storage"},
        models={"source": "image", "recogniser": "/models/own.json", "otherRecognisers": ["sface"]},
        gpu={"services": ["recognition"]},
        telemetry={"otlpEndpoint": "http://collector.example.com:4317"},
        service={"type": "NodePort"},
        networkPolicy={"clients": [], "libraryEgress": [{"ports": [{"port": 5432}]}]},
        defaults={
            "autoscaling": {"enabled": False},
            "replicas": 1,
            "maxUnavailable": "25%",
            "resources": {"limits": {"cpu": None}},
            "env": [{"name": "PGSSLROOTCERT", "value": "/postgres/ca.crt"}],
            "volumes": [{"name": "postgres", "secret": {"secretName": "postgres"}}],
            "volumeMounts": [{"name": "postgres", "mountPath": "/postgres"}],
            "extraIngress": [{"ports": [{"port": 9999}]}],
            "extraEgress": [{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}],
            "podLabels": {"team": "photos"},
            "tolerations": [{"operator": "Exists"}],
        },
    )
    containers = {service: release.pod(service)["spec"]["containers"][0] for service in Service}
    on_gpu = containers.pop("recognition")
    assert (on_gpu["image"], on_gpu["resources"]["limits"]["nvidia.com/gpu"]) == (
        "whosin:7-gpu",
        "1",
    )
    assert {"name": "WHOSIN_PROVIDER", "value": "CUDAExecutionProvider"} in on_gpu["env"]
    for container in containers.values():
        assert (container["image"], set(container["resources"]["limits"])) == (
            "whosin:7",
            {"memory"},
        )
        cores = next(each for each in container["env"] if each["name"] == "WHOSIN_CORES")
        assert cores["valueFrom"]["resourceFieldRef"]["resource"] == "requests.cpu"
    assert not release.named("horizontalpodautoscalers")
    assert not [name for name in release.named("secrets") if name.startswith("whosin")]
