"""Running some of the services behind their ports."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Protocol

from whosin.transport.addresses import Address, host_and_port
from whosin_server.app.assembly import Setup, build_core, reach_worker
from whosin_server.transport.access import admin_key
from whosin_server.transport.access.settings import Access
from whosin_server.transport.access.worker_guard import WorkerGuard
from whosin_server.transport.gateway import Gateway
from whosin_server.transport.grpc_host import GrpcHost
from whosin_server.transport.listening import Listening
from whosin_server.transport.running import Running, announcing
from whosin_server.transport.services import ACCESS, WORKERS, Service, methods_of
from whosin_server.transport.telemetry import metrics, observing, traces
from whosin_server.transport.telemetry.queue_metrics import QueueMetrics
from whosin_server.transport.tls import Certificate

if TYPE_CHECKING:
    from whosin_server.library.core import Core, OnErased

__all__ = ["Listening", "Running", "serving"]

GRACE_SECONDS = 20.0
_BACKGROUND_GRACE_SECONDS = 5.0


class _Host(Protocol):
    def stop(self, grace_seconds: float) -> Event: ...


@contextmanager
def serving(
    services: Collection[Service],
    setup: Setup,
    *,
    data: Path,
    listening: Listening,
    access: Access | None = None,
    on_erased: "OnErased | None" = None,
) -> Iterator[Running]:
    """Listen at once, yield when every service is ready, and afterwards stop cleanly."""
    access = access or Access()
    has_library = Service.LIBRARY in services
    descriptors = [service.descriptor for service in services] + [ACCESS] * has_library
    gateway = Gateway(descriptors, setup.parallelism)
    worker_guard = None if has_library else WorkerGuard(setup.worker_secret, listening)
    chain, key = listening.tls_certificate, listening.tls_key
    certificate = Certificate(chain, key) if chain and key else None
    hosts: list[_Host] = []
    # The ports close first, so that the calls under way still have their database.
    with ExitStack() as cleanup, _stopping(gateway, hosts):
        main_service = Service.LIBRARY if has_library else min(services)
        cleanup.enter_context(traces.exporting(f"whosin-{main_service}"))
        registry = cleanup.enter_context(metrics.exposing(listening.host, listening.metrics_port))
        registry.register(QueueMetrics(gateway.queues.all))
        hosts.append(grpc_host := GrpcHost(gateway, listening, certificate))
        running = Running(str(Address(listening.public_host, grpc_host.port, bool(certificate))))
        local = setup.local_services if has_library else services
        setup.local_workers.download(local)
        setup.local_workers.preload(local)
        if worker_guard:
            workers = {s.descriptor: setup.local_workers.methods(s) for s in services}
            gateway.start(workers, worker_guard)
        else:
            from whosin_server.transport.http.host import HttpHost
            from whosin_server.transport.telemetry.backlog import Backlog

            hosts.append(http_host := HttpHost(gateway, listening, certificate))
            place = host_and_port(listening.public_host, http_host.port)
            core = build_core(setup, data, cleanup, observing.worker_method)
            core.on_erased = on_erased
            registry.register(Backlog(core.database))
            secret = _start_library(gateway, core, services, setup, data, access, cleanup)
            url = f"{'https' if certificate else 'http'}://{place}"
            running = Running(running.address, url, secret)
            if listening.lan:
                running = _also_on_lan(running, gateway, listening, http_host.port, data, hosts)
            if not access.admin_key:
                cleanup.enter_context(announcing(running, data))
        grpc_host.report_ready()
        yield running


def _start_library(
    gateway: Gateway,
    core: "Core",
    services: Collection[Service],
    setup: Setup,
    data: Path,
    access: Access,
    cleanup: ExitStack,
) -> str:
    """Return the admin key. The imports are here so that a process of workers goes without them."""
    from whosin_server.library.api.servicer import LibraryServicer
    from whosin_server.library.scheduler import Scheduler
    from whosin_server.transport.access.guard import LibraryGuard
    from whosin_server.transport.access.keys import KeyStore
    from whosin_server.transport.access.servicer import AccessServicer

    core.crop_store.check_bucket()
    guard = LibraryGuard(core.database, access.platform, gateway.methods)
    keys, secret = KeyStore(core.database), access.admin_key or admin_key.ensure_in(data)
    # A key from one replica's folder must not lock out the callers of the others.
    keys.set_admin_key(secret, may_replace=bool(access.admin_key) or not setup.database_url)
    core.settler.only_waits = not setup.takes_jobs
    scheduler = Scheduler(core, observing.job, takes_jobs=setup.takes_jobs)
    cleanup.callback(scheduler.stop, _BACKGROUND_GRACE_SECONDS)
    scheduler.start()
    offered = {s.descriptor: reach_worker(s, setup, cleanup) for s in services if s in WORKERS}
    offered[ACCESS] = methods_of(ACCESS, AccessServicer(keys))
    offered[Service.LIBRARY.descriptor] = Service.LIBRARY.methods_of(LibraryServicer(core))
    gateway.start(offered, guard)
    return secret


def _also_on_lan(
    running: Running,
    gateway: Gateway,
    listening: Listening,
    port: int,
    data: Path,
    hosts: list[_Host],
) -> Running:
    from whosin_server.transport import local_network
    from whosin_server.transport.http.host import HttpHost

    address = local_network.own_address()
    pem, host = local_network.certificate_for(address, data), str(address)
    lan = replace(
        listening,
        lan=False,
        host=host,
        names=[host],
        http_port=port,
        tls_certificate=pem,
        tls_key=pem,
    )
    hosts.append(HttpHost(gateway, lan, Certificate(pem, pem)))
    url = f"https://{host}:{port}"
    return replace(running, lan_url=url, lan_fingerprint=local_network.fingerprint(pem))


@contextmanager
def _stopping(gateway: Gateway, hosts: list[_Host]) -> Iterator[None]:
    try:
        yield
    finally:
        gateway.drain()
        for stopped in [host.stop(GRACE_SECONDS) for host in hosts]:
            stopped.wait()
