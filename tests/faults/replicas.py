"""Real `whosin serve` processes that keep their ports through a restart."""

import os
import random
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.rpc.processes import WHOSIN, environment
from whosin_server.transport.services import WORKERS, Service

ADMIN_KEY = "admin-" + os.urandom(16).hex()
WORKER_SECRET = "worker-" + os.urandom(16).hex()
LOOPBACK = "127.0.0.1"

# Below the ports that the system hands out, so that none is taken while its replica is down.
_ports = iter(random.SystemRandom().sample(range(10_000, 32_000), 1_000))


def spare_port():
    for port in _ports:
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise AssertionError("no port is free")


class Replica:
    def __init__(self, service, folder, models, **variables):
        self.service = service
        self.port, self.http_port, self.metrics_port = (spare_port() for _ in range(3))
        self.address = f"{LOOPBACK}:{self.port}"
        self.log = folder / f"{service}-{self.port}.log"
        self.process = None
        self.is_ready = False
        self._variables = {
            "WHOSIN_SERVICES": service,
            "WHOSIN_DATA": folder / "data",
            "WHOSIN_MODELS": models,
            "WHOSIN_GRPC_PORT": self.port,
            "WHOSIN_HTTP_PORT": self.http_port,
            "WHOSIN_METRICS_PORT": self.metrics_port,
            "WHOSIN_ADMIN_KEY": ADMIN_KEY,
            "WHOSIN_WORKER_SECRET": WORKER_SECRET,
            **variables,
        }

    def __enter__(self):
        self.launch()
        return self

    def __exit__(self, *_):
        self.kill()

    def launch(self):
        ours = {k: v for k, v in environment().items() if not k.startswith("OTEL_")}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*WHOSIN, "serve"],
                env=ours | {name: str(value) for name, value in self._variables.items()},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def wait_until_ready(self):
        assert "over gRPC" in self.process.stdout.readline(), self.log.read_text()
        self.is_ready = True

    def start(self):
        self.launch()
        self.wait_until_ready()

    def kill(self):
        with self.process:
            self.process.kill()
        self.is_ready = False

    def terminate(self):
        with self.process:
            self.process.terminate()
            assert self.process.wait() == 0, self.log.read_text()
        self.is_ready = False


@contextmanager
def deployment(folder, models, *, copies, **variables):
    """Yield the replicas of each of the five services."""
    with ExitStack() as stack:

        def launch(service, **more):
            return [
                stack.enter_context(Replica(service, folder, models, **variables, **more))
                for _ in range(copies)
            ]

        replicas = {worker: launch(worker) for worker in WORKERS}
        workers = [replica for group in replicas.values() for replica in group]
        addresses = " ".join(f"{worker.service}={worker.address}" for worker in workers)
        replicas[Service.LIBRARY] = launch(Service.LIBRARY, WHOSIN_WORKERS=addresses)
        for replica in (*workers, *replicas[Service.LIBRARY]):
            replica.wait_until_ready()
        yield replicas


@contextmanager
def one_address_for(replicas):
    """Pass each new connection to the first replica that takes it, as a load balancer would."""

    class Forwarder(BaseRequestHandler):
        def handle(self):
            for replica in filter(lambda replica: replica.is_ready, replicas):
                with suppress(OSError), socket.create_connection((LOOPBACK, replica.port)) as back:
                    answering = threading.Thread(target=_copy, args=[back, self.request])
                    answering.start()
                    _copy(self.request, back)
                    return answering.join()
            return None

    with ThreadingTCPServer((LOOPBACK, 0), Forwarder) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


def _copy(source, target):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
