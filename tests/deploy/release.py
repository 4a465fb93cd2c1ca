"""The chart installed in a namespace of its own, and what a kubelet would do with its pods."""

import json
import os
import re
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.deploy.cluster import CHART, NODE
from tests.servers import eventually

REQUIRED = {"image": {"repository": "whosin"}, "database": {"secret": "postgres"}}
RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
_SERVER_WARNING = re.compile("Warning: (?!watch ended)|PodSecurity|unknown field")
"""Helm's client also warns, when it ends one of its own watches in the middle of an event."""


class Release:
    def __init__(self, cluster, folder, database_url="postgresql://whosin@127.0.0.1:1/whosin"):
        self._cluster, self._folder = cluster, folder
        self.namespace = f"photos-{os.urandom(3).hex()}"
        self.ask = partial(cluster.ask, namespace=self.namespace)
        self.send = partial(cluster.send, namespace=self.namespace)
        cluster.ask(
            "POST", "namespaces", {"metadata": {"name": self.namespace, "labels": RESTRICTED}}
        )
        self.add_secret("postgres", url=database_url)
        self.migrations = []

    def install(self, **values):
        """Install or upgrade. The migration's pod is kept for the tests, and said to succeed."""
        file = self._folder / "values.json"
        file.write_text(json.dumps(REQUIRED | values))
        command = ["upgrade", "--install", "whosin", CHART, "-n", self.namespace, "-f", file]
        with ThreadPoolExecutor() as pool:
            helm = pool.submit(self._cluster.helm, *command, "--timeout=3m")
            eventually(lambda: self._finish_migration() or helm.done(), seconds=180)
        done = helm.result()
        assert done.returncode == 0, done.stderr
        assert not _SERVER_WARNING.search(done.stderr), done.stderr
        return self

    def add_secret(self, name, **content):
        self.ask("POST", "secrets", {"metadata": {"name": name}, "stringData": content})

    def secret(self, name):
        data = self.ask("GET", f"secrets/{name}")["data"]
        return {key: b64decode(value).decode() for key, value in data.items()}

    def named(self, kind):
        return {each["metadata"]["name"]: each for each in self.ask("GET", kind)["items"]}

    def pods(self, component):
        selector = f"app.kubernetes.io/component={component}"
        return self.ask("GET", "pods", labelSelector=selector)["items"]

    def pod(self, component):
        """Wait for the controllers to make one, which the namespace's level must first admit."""
        return eventually(lambda: self.pods(component))[0]

    def token_of(self, pod):
        account = pod["spec"]["serviceAccountName"]
        return self.ask("POST", f"serviceaccounts/{account}/token", {"spec": {}})["status"]["token"]

    def report(self, pod, **status):
        name = pod["metadata"]["name"]
        self.send(
            "POST", f"pods/{name}/binding", {"metadata": {"name": name}, "target": {"name": NODE}}
        )
        self.ask("PATCH", f"pods/{name}/status", {"status": status})

    def launch_of(self, pod):
        """Return a pod's arguments and variables, with its secret volumes laid out in a folder."""
        (container,) = pod["spec"]["containers"]
        root = self._folder / pod["metadata"]["name"]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
        for path, volume in mounts.items():
            (folder := root / path.lstrip("/")).mkdir(parents=True, exist_ok=True)
            if source := volume.get("secret"):
                content = self.secret(source["secretName"])
                for item in source.get("items", [{"key": key, "path": key} for key in content]):
                    (folder / item["path"]).write_text(content[item["key"]])
        variables = {}
        for variable in container["env"]:
            value = re.sub(r"\$\((\w+)\)", lambda m: variables[m[1]], self._value(variable, pod))
            variables[variable["name"]] = (
                f"{root}{value}" if value.startswith(tuple(mounts)) else value
            )
        return container["args"], variables

    def _value(self, variable, pod):
        match variable.get("valueFrom"):
            case None:
                return variable["value"]
            case {"secretKeyRef": {"name": name, "key": key}}:
                return self.secret(name)[key]
            case {"fieldRef": {"fieldPath": "metadata.name"}}:
                return pod["metadata"]["name"]
            case {"resourceFieldRef": {"resource": resource, "divisor": "1"}}:
                kind, name = resource.split(".")
                return pod["spec"]["containers"][0]["resources"][kind][name]

    def _finish_migration(self):
        for pod in self.pods("migration"):
            if pod["status"]["phase"] == "Pending":
                self.migrations.append(pod)
                self.report(pod, phase="Succeeded")
                return True
        return False
