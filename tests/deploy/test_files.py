"""What the chart and the Compose file say, with no server."""

import json
import math
import os
import subprocess

import pytest
import yaml

from tests.deploy.cluster import CHART
from tests.rpc.processes import launched, ready
from tests.servers import ROOT, find_program
from whosin import Quota
from whosin_server.cli.options import setup_from
from whosin_server.library.db.engines import POSTGRES_CONNECTIONS
from whosin_server.transport.services import WORKERS, Service

REQUIRED = "--set=image.repository=whosin,database.secret=postgres"
SECRETS = dict.fromkeys(["WHOSIN_ADMIN_KEY", "WHOSIN_WORKER_SECRET", "POSTGRES_PASSWORD"], "s" * 32)


def helm(*arguments):
    command = [find_program("helm"), *arguments]
    return subprocess.run(command, env={"KUBECONFIG": os.devnull}, capture_output=True, text=True)


def rendered(kind, *options, release="whosin"):
    done = helm("template", release, CHART, REQUIRED, *options)
    assert done.returncode == 0, done.stderr
    objects = filter(None, yaml.safe_load_all(done.stdout))
    return {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] == kind}


def test_the_chart_passes_its_linter_and_knows_every_quota():
    done = helm("lint", "--strict", CHART, REQUIRED)
    assert done.returncode == 0, done.stdout
    schema = json.loads((CHART / "values.schema.json").read_text())
    assert set(schema["properties"]["quota"]["properties"]) == set(Quota.DESCRIPTOR.fields_by_name)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("image.repository=", "image.repository"),
        ("database.secret=", "database.secret"),
        ("services.detecton.replicas=3", "detecton"),
        ("services.fusion.autoscaling.minReplicas=0", "minReplicas"),
        ("models.source=volume", "volume"),
        ("models.volume.emptyDir.medium=Memory", "volume"),
        ("gpu.services={clothing}", "gpu"),
        ("telemetry.otlpEndpoint=http://collector", "otlpEndpoint"),
        ("quota.max_fotos=1", "max_fotos"),
    ],
)
def test_a_wrong_value_is_named(setting, named):
    done = helm("template", CHART, REQUIRED, f"--set={setting}")
    assert (done.returncode, named in done.stderr) == (1, True)


def test_one_service_can_differ_from_the_rest():
    options = "--set=services.fusion.autoscaling.enabled=false,services.fusion.replicas=7"
    assert len(rendered("HorizontalPodAutoscaler", options)) == 5
    replicas = {name: d.get("replicas") for name, d in rendered("Deployment", options).items()}
    assert replicas == {f"whosin-{s}": 7 if s == "fusion" else None for s in (*Service, "jobs")}


def test_any_release_name_gives_valid_service_names():
    names = rendered("Service", release="9." + "x" * 51)
    assert len(names) == 6
    assert all(len(name) <= 63 and name[0].isalpha() and "." not in name for name in names)


def test_only_the_library_calls_workers_and_they_reach_only_what_they_need():
    def ways_out(*options):
        policies = rendered("NetworkPolicy", *options)
        ports = {}
        for worker in WORKERS:
            policy = policies[f"whosin-{worker}"]
            assert policy["policyTypes"] == ["Ingress", "Egress"]
            (rule,) = (r for r in policy["ingress"] if r["ports"] != [{"port": "metrics"}])
            peers = [peer["podSelector"]["matchLabels"] for peer in rule["from"]]
            assert [each["app.kubernetes.io/component"] for each in peers] == ["library", "jobs"]
            ports[worker] = {p["port"] for r in policy.get("egress", ()) for p in r["ports"]}
        return list(ports.values())

    assert ways_out() == [{53, 443}, {53, 443}, set(), set()]
    assert ways_out("--set=models.source=image") == [set()] * 4
    traced = "--set=models.source=image,telemetry.otlpEndpoint=http://collector:4317"
    assert ways_out(traced) == [{53, 4317}] * 4


def ports_of(rule):
    return {port["port"] for port in rule.get("ports", ())}


def test_behind_a_mesh_proxies_reach_their_control_plane_and_tunnel_only_for_callers():
    options = "--set=tls.enabled=false,models.source=image"
    policies = rendered(
        "NetworkPolicy", options, "--set=networkPolicy.libraryEgress[0].ports[0].port=5432"
    )
    for name, policy in policies.items():
        assert any(53 in ports_of(rule) for rule in policy["egress"])
        assert "istio-system" in json.dumps(policy["egress"])
        assert {} not in policy["egress"]
        tunnels = [ports_of(rule) for rule in policy["ingress"] if 15008 in ports_of(rule)]
        assert ["grpc" in ports for ports in tunnels] == [True] * (name != "whosin-jobs")
        assert [ports_of(rule) for rule in policy["ingress"] if "from" not in rule] == [{"health"}]
    assert {"grpc", 15008, 4143} in map(ports_of, policies["whosin-library"]["egress"])
    assert "15008" not in json.dumps(rendered("NetworkPolicy"))


def test_a_service_takes_extra_rules():
    rule = {"ports": [{"port": 8443}]}
    settings = json.dumps({"extraIngress": [rule], "extraEgress": [rule]})
    policies = rendered("NetworkPolicy", f"--set-json=services.fusion={settings}")
    for direction in ("ingress", "egress"):
        having = [name for name, policy in policies.items() if rule in policy.get(direction, ())]
        assert having == ["whosin-fusion"]


def test_the_most_replicas_during_an_upgrade_fit_postgresqls_default_connections():
    most = rendered("HorizontalPodAutoscaler")["whosin-library"]["maxReplicas"]
    surge = rendered("Deployment")["whosin-library"]["strategy"]["rollingUpdate"]["maxSurge"]
    pods = math.ceil(most * (1 + int(surge.removesuffix("%")) / 100))
    jobs = rendered("HorizontalPodAutoscaler")["whosin-jobs"]["maxReplicas"]
    threads_of_jobs, reserved = 10, 3
    assert pods * POSTGRES_CONNECTIONS + jobs * threads_of_jobs <= 100 - reserved


def test_jobs_run_apart_with_the_librarys_settings_and_scale_on_their_backlog():
    variable = {"name": "PGSSLMODE", "value": "require"}
    pods = rendered("Deployment", f"--set-json=services.library.env={json.dumps([variable])}")
    library, jobs = (
        pods[f"whosin-{it}"]["template"]["spec"]["containers"][0] for it in ("library", "jobs")
    )
    assert ("--no-jobs" in library["args"], jobs["args"]) == (
        True,
        ["serve", "--service", "library"],
    )
    assert variable in jobs["env"]
    assert len(rendered("NetworkPolicy")["whosin-jobs"]["ingress"]) == 1  # for its metrics
    assert len(rendered("HorizontalPodAutoscaler")["whosin-jobs"]["metrics"]) == 1
    scalers = rendered("HorizontalPodAutoscaler", "--api-versions=external.metrics.k8s.io/v1beta1")
    assert scalers["whosin-jobs"]["metrics"][1]["external"]["metric"] == {"name": "whosin_backlog"}


def test_no_clients_means_nobody_and_not_everybody():
    policies = rendered("NetworkPolicy", "--set-json=networkPolicy.clients=[]")
    assert [rule["ports"] for rule in policies["whosin-library"]["ingress"]] == [
        [{"port": "metrics"}]
    ]


def compose(variables):
    command = [find_program("docker-compose"), "--env-file", os.devnull, "config", "--format=json"]
    return subprocess.run(
        command, cwd=ROOT / "deploy", env=variables, capture_output=True, text=True
    )


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    done = compose({name: value for name, value in SECRETS.items() if name != missing})
    assert (done.returncode != 0, missing in done.stderr) == (True, True)


def test_compose_publishes_only_loopback_and_starts_a_worker(tmp_path, models):
    services = json.loads(compose(SECRETS).stdout)["services"]
    published = {p["host_ip"] for each in services.values() for p in each.get("ports", ())}
    assert published == {"127.0.0.1"}
    workers = services["library"]["environment"]["WHOSIN_WORKERS"].split()
    assert setup_from(None, None, workers).addresses == {w: f"grpc://{w}:50051" for w in WORKERS}
    assert all(services[service]["command"][1:3] == ["--service", service] for service in Service)
    variables = services["clothing"]["environment"] | {"WHOSIN_HOST": "127.0.0.1"}
    with launched(tmp_path, models, *services["clothing"]["command"][1:], **variables) as process:
        assert ready(process).address
