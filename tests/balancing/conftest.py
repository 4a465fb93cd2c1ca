import queue
import threading
from contextlib import ExitStack

import pytest

from whosin.transport.addresses import Address
from whosin.v1.clothing_pb2 import DescribeClothesRequest
from whosin_server.clothing.servicer import ClothingServicer
from whosin_server.transport.access.worker_guard import WorkerGuard
from whosin_server.transport.balancing import Balancer, Endpoint
from whosin_server.transport.gateway import Gateway
from whosin_server.transport.grpc_host import GrpcHost
from whosin_server.transport.listening import Listening
from whosin_server.transport.services import Service

CLOTHING = Service.CLOTHING.descriptor


class Replica:
    """A real clothing worker on loopback, whose calls can be counted and held up."""

    def __init__(self, host="127.0.0.1", port=0, certificate=None, secret="", is_ready=True):
        self.calls = []
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._servicer = ClothingServicer()
        self.gateway, listening = Gateway([CLOTHING], 1), Listening(host=host, port=port)
        self._host = GrpcHost(self.gateway, listening, certificate)
        if is_ready:
            methods = {**Service.CLOTHING.methods_of(self._servicer), "DescribeClothes": self._run}
            self.gateway.start({CLOTHING: methods}, WorkerGuard(secret, listening))
        self.address = Address(host, self._host.port, tls=bool(certificate))
        self.endpoint = Endpoint(self.address, self.address)

    def kill(self):
        self._host.stop(0)

    def _run(self, request):
        self.calls.append(request)
        self.may_answer.wait()
        return self._servicer.describe_clothes(request)


class Roster:
    """An address source that the test writes."""

    def __init__(self, *endpoints):
        self._updates = queue.Queue()
        self._updates.put(set(endpoints))

    def set(self, *endpoints):
        """Return once the balancer has taken the change in."""
        self._updates.put(set(endpoints))
        self._updates.join()

    def updates(self):
        for endpoints in iter(self._updates.get, None):
            yield endpoints
            self._updates.task_done()

    def stop(self):
        self._updates.put(None)

    def __str__(self):
        return "the roster"


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def replica(cleanup):
    def start(*arguments, **options):
        started = Replica(*arguments, **options)
        cleanup.callback(started.may_answer.set)
        cleanup.callback(started.kill)
        return started

    return start


@pytest.fixture
def roster():
    return Roster


@pytest.fixture
def balanced(cleanup):
    """Return a function that makes one call through a balancer on `source`."""

    def start(source, timeout=60, **options):
        balancer = Balancer(source, timeout=timeout, **options)
        cleanup.callback(balancer.close)
        describe = balancer.methods(CLOTHING)["DescribeClothes"]
        return lambda **fields: describe(DescribeClothesRequest(**fields))

    return start
