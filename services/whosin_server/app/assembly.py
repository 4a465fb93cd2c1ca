"""Putting the services together: each is built here, or called where it already runs."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whosin import Client, Quota
from whosin.errors import UnauthenticatedError, UnavailableError, WhosinError
from whosin.transport.deadlines import deadline
from whosin.transport.retries import OVERLOADED
from whosin_server.app.local_workers import LocalWorkers
from whosin_server.common.cores import available_cores
from whosin_server.common.workers import Workers
from whosin_server.transport.services import WORKERS, Handler, Methods, Service, as_servicer

if TYPE_CHECKING:
    from whosin_server.library.core import Core

_WORKER_TIMEOUT_SECONDS = 120
_MOST_PROCESSES = 8
"""More would only wait for the library's process, which reads and stores every photo."""

Observer = Callable[[Service, str, Handler], Handler]
"""Wraps a worker's method, given its name."""


@dataclass(frozen=True)
class Setup:
    models: Path | None = None
    """The folder of model files; if None, they come from the hub."""
    recogniser: Path | None = None
    """An operator's own manifest, in place of SFace."""
    addresses: Mapping[Service, str] = field(default_factory=dict)
    """The workers that run elsewhere, each as `balancing.source_for` reads it."""
    worker_secret: str = field(default="", repr=False)
    """What the library shows to workers that run elsewhere, and what they ask of it."""
    ca: Path | None = None
    """The authorities to trust for those workers' certificates; if None, the public ones."""
    parallelism: int = field(default_factory=available_cores)
    other_recognisers: Sequence[Path | None] = ()
    """Manifests to offer beside the default during an upgrade; None stands for SFace."""
    database_url: str = field(default="", repr=False)
    """PostgreSQL, in place of SQLite."""
    crops_url: str = ""
    """An S3 bucket and prefix for crops, in place of the database."""
    quota: Quota = field(default_factory=Quota)
    """For the libraries that have none of their own."""
    provider: str = ""
    """One of ONNX Runtime's execution providers, in place of the CPU."""
    takes_jobs: bool = True
    """Whether a library server does background work, or leaves it to others on its database."""

    @property
    def local_services(self) -> list[Service]:
        return [service for service in WORKERS if service not in self.addresses]

    @cached_property
    def local_workers(self) -> LocalWorkers:
        manifests = self.recogniser, *self.other_recognisers
        return LocalWorkers(self.models, manifests, self.provider)


def reach_worker(
    service: Service, setup: Setup, cleanup: ExitStack, observer: Observer | None = None
) -> Methods:
    if service in setup.addresses:
        methods = _remote_methods(service, setup, cleanup)
    else:
        methods = setup.local_workers.methods(service)
    if observer:
        methods = {name: observer(service, name, call) for name, call in methods.items()}
    return {name: partial(_ask, service, call) for name, call in methods.items()}


def _remote_methods(service: Service, setup: Setup, cleanup: ExitStack) -> Methods:
    from whosin_server.transport.balancing import Balancer, source_for

    balancer = Balancer(
        source_for(setup.addresses[service]),
        timeout=_WORKER_TIMEOUT_SECONDS,
        token=setup.worker_secret,
        ca=setup.ca,
    )
    cleanup.callback(balancer.close)
    return balancer.methods(service.descriptor)


def _ask(service: Service, method: Handler, request: object) -> Any:
    """Call a worker, if the answer is still wanted. Its own troubles are not the caller's fault."""
    deadline.get().check()
    try:
        return method(request)
    except WhosinError as error:
        if isinstance(error, UnavailableError | UnauthenticatedError) or error.reason == OVERLOADED:
            raise UnavailableError(
                f"the {service} worker is unavailable: {error}", reason="WORKER_UNAVAILABLE"
            ) from error
        raise


def build_core(
    setup: Setup, data: Path | None, cleanup: ExitStack, observer: Observer | None = None
) -> "Core":
    """Build the library on PostgreSQL, or else on SQLite in `data`, or else in memory."""
    from whosin_server.common.object_storage import open_bucket
    from whosin_server.library.core import Core
    from whosin_server.library.db.database import Database
    from whosin_server.library.store.quotas import Quotas

    setup.local_workers.download(setup.local_services)
    reached = {s.value: as_servicer(reach_worker(s, setup, cleanup, observer)) for s in WORKERS}
    workers = Workers(**reached)
    if setup.database_url:
        database = cleanup.enter_context(closing(Database.connect(setup.database_url)))
    elif data:
        database = cleanup.enter_context(closing(Database.open(data)))
    else:
        # Never closed, or an interrupted thread could wait for its one connection for ever.
        database = Database.in_memory()
    bucket = open_bucket(setup.crops_url) if setup.crops_url else None
    parallelism = setup.parallelism
    if Service.DETECTION in setup.local_services:
        parallelism = min(parallelism, _MOST_PROCESSES)
    return Core(database, workers, parallelism, bucket=bucket, quotas=Quotas(setup.quota))


def embedded_client(setup: Setup, data: Path | None = None, *, preload: int = 0) -> Client:
    """Return the SDK's client on a library service inside this process, with no gRPC between.

    Nothing runs in the background: call `settle` after writing. `preload` is how many photos are
    about to come: worker processes for them start while the library does.
    """
    if preload:
        setup.local_workers.download(setup.local_services)
        preloading = partial(_try_preloading, setup.local_workers, setup.local_services)
        for _ in range(min(preload, available_cores(), _MOST_PROCESSES)):
            threading.Thread(target=preloading, daemon=True).start()
    from whosin_server.library.api.servicer import LibraryServicer

    with ExitStack() as cleanup:
        servicer = LibraryServicer(build_core(setup, data, cleanup))
        return Client(Service.LIBRARY.methods_of(servicer), cleanup.pop_all().close)


def _try_preloading(workers: LocalWorkers, services: Sequence[Service]) -> None:
    with suppress(WhosinError):  # the first photo meets the same error, and reports it
        workers.preload(services)
