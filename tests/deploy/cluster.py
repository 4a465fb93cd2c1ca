"""A real Kubernetes control plane on loopback. It has no kubelet, so the tests play that part."""

import json
import os
import ssl
import subprocess
from contextlib import ExitStack, contextmanager

import httpx2
import trustme

from tests.servers import ROOT, eventually, find_program, free_port

CHART = ROOT / "deploy/helm/whosin"
NODE = "node"
_CONTROLLERS = "deployment,replicaset,job,endpointslice,serviceaccount"
_GROUPS = {
    "deployments": "apis/apps/v1",
    "endpointslices": "apis/discovery.k8s.io/v1",
    "horizontalpodautoscalers": "apis/autoscaling/v2",
    "networkpolicies": "apis/networking.k8s.io/v1",
    "poddisruptionbudgets": "apis/policy/v1",
    "selfsubjectrulesreviews": "apis/authorization.k8s.io/v1",
}


@contextmanager
def _running(folder, program, *arguments):
    command = [find_program(program), *map(str, arguments)]
    with (
        (folder / f"{program}.log").open("a") as log,
        subprocess.Popen(command, env={}, stdout=log, stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder, cleanup):
        self._folder = folder
        self._port, self._token = free_port(), os.urandom(16).hex()
        self._etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.url, self.ca = f"https://127.0.0.1:{self._port}", folder / "ca.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        issued = authority.issue_cert("127.0.0.1")
        issued.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        self._kubeconfig = self.kubeconfig(self._token)
        trust = ssl.create_default_context(cafile=self.ca)
        self._http = cleanup.enter_context(
            httpx2.Client(base_url=self.url, verify=trust, trust_env=False, timeout=60)
        )
        etcd = _running(
            *(folder, "etcd", f"--data-dir={folder / 'etcd'}", "--unsafe-no-fsync"),
            *(f"--listen-client-urls={self._etcd}", f"--advertise-client-urls={self._etcd}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
            f"--initial-cluster=default={peers}",
        )
        cleanup.enter_context(etcd)
        self._server = cleanup.enter_context(ExitStack())
        self.start_server()
        self.ask("POST", "nodes", {"metadata": {"name": NODE}})

    def start_server(self):
        pem = self._folder / "server.pem"
        server = _running(
            *(self._folder, "kube-apiserver", f"--etcd-servers={self._etcd}"),
            *("--bind-address=127.0.0.1", f"--secure-port={self._port}"),
            *("--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *(f"--tls-cert-file={pem}", f"--tls-private-key-file={pem}"),
            *(f"--service-account-key-file={pem}", f"--service-account-signing-key-file={pem}"),
            *(f"--service-account-issuer={self.url}", "--service-cluster-ip-range=192.0.2.0/24"),
            *(f"--token-auth-file={self._folder / 'tokens.csv'}", "--authorization-mode=RBAC"),
            "--watch-cache=false",  # with conda-forge's etcd, cached watches end in 504
        )
        self._server.enter_context(server)
        eventually(self._is_ready, seconds=180)
        controllers = _running(
            *(self._folder, "kube-controller-manager", f"--kubeconfig={self._kubeconfig}"),
            *(f"--controllers={_CONTROLLERS}", "--leader-elect=false", "--secure-port=0"),
        )
        self._server.enter_context(controllers)

    def kill_server(self):
        self._server.close()

    def forget_history(self):
        """Compact etcd, after which no watch can start from an earlier version."""
        revision = self.ask("GET", "nodes")["metadata"]["resourceVersion"]
        compact = [find_program("etcdctl"), f"--endpoints={self._etcd}", "compact", revision]
        subprocess.run(compact, env={}, check=True, capture_output=True)

    def send(self, method, path, body=None, *, namespace=None, token=None, **query):
        group = _GROUPS.get(path.partition("/")[0], "api/v1")
        headers = {
            "authorization": f"Bearer {token or self._token}",
            "content-type": f"application/{'merge-patch+' * (method == 'PATCH')}json",
        }
        url = f"/{group}/{f'namespaces/{namespace}/' if namespace else ''}{path}"
        return self._http.request(method, url, json=body, headers=headers, params=query)

    def ask(self, *arguments, **options):
        response = self.send(*arguments, **options)
        assert response.is_success, response.text
        return response.json()

    def kubeconfig(self, token):
        path = self._folder / f"kubeconfig-{os.urandom(4).hex()}"
        cluster = {"server": self.url, "certificate-authority": str(self.ca)}
        settings = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(settings))
        return path

    def helm(self, *arguments):
        return subprocess.run(
            [find_program("helm"), *map(str, arguments)],
            env={"KUBECONFIG": self._kubeconfig, "HOME": self._folder},
            capture_output=True,
            text=True,
        )

    def _is_ready(self):
        try:
            headers = {"authorization": f"Bearer {self._token}"}
            return self._http.get("/readyz", headers=headers).is_success
        except httpx2.TransportError:
            return False
