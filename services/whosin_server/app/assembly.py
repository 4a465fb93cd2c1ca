"""Putting the services together: each is built here, or called where it already runs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from whosin import Client, Quota
from whosin.errors import UnauthenticatedError, UnavailableError, WhosinError
from whosin.transport.deadlines import deadline
from whosin.transport.retries import OVERLOADED
from whosin_server.common.cores import available_cores
from whosin_server.common.workers import Workers
from whosin_server.transport.services import WORKERS, Handler, Methods, Service, as_servicer

if TYPE_CHECKING:
    from whosin_server.library.analysis.analyser import Examine
    from whosin_server.library.core import Core

_WORKER_TIMEOUT_SECONDS = 120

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


def build_worker(service: Service, setup: Setup) -> Any:
    """Import and load a worker. Each process pays only for the services that it hosts."""
    from whosin_server.models import ModelStore

    threadpool_limits(1)  # calls run side by side, so each gets one thread
    match service:
        case Service.DETECTION:
            from whosin_server.detection.servicer import DetectionServicer

            return DetectionServicer(ModelStore(setup.models, setup.provider))
        case Service.RECOGNITION:
            from whosin_server.recognition.router import RecognitionRouter
            from whosin_server.recognition.servicer import RecognitionServicer

            store = ModelStore(setup.models, setup.provider)
            manifests = setup.recogniser, *setup.other_recognisers
            return RecognitionRouter([RecognitionServicer(store, each) for each in manifests])
        case Service.CLOTHING:
            from whosin_server.clothing.servicer import ClothingServicer

            return ClothingServicer()
        case _:
            from whosin_server.fusion.servicer import FusionServicer

            return FusionServicer()


def reach_workers(setup: Setup, cleanup: ExitStack, observer: Observer | None = None) -> Workers:
    def reach(service: Service) -> Any:
        if service in setup.addresses:
            methods = _remote_methods(service, setup, cleanup)
        else:
            methods = service.methods_of(build_worker(service, setup))
        if observer:
            methods = {name: observer(service, name, call) for name, call in methods.items()}
        return as_servicer({name: partial(_ask, service, call) for name, call in methods.items()})

    return Workers(**{service.value: reach(service) for service in WORKERS})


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
    setup: Setup,
    data: Path | None,
    cleanup: ExitStack,
    observer: Observer | None = None,
    *,
    elsewhere: "Examine | None" = None,
) -> "Core":
    """Build the library on PostgreSQL, or else on SQLite in `data`, or else in memory."""
    from whosin_server.library.core import Core
    from whosin_server.library.db.database import Database
    from whosin_server.library.store.crop_store import open_bucket
    from whosin_server.library.store.quotas import Quotas

    workers = reach_workers(setup, cleanup, observer)
    if setup.database_url:
        database = cleanup.enter_context(closing(Database.connect(setup.database_url)))
    elif data:
        database = cleanup.enter_context(closing(Database.open(data)))
    else:
        # Never closed, or an interrupted thread could wait for its one connection for ever.
        database = Database.in_memory()
    bucket = open_bucket(setup.crops_url) if setup.crops_url else None
    return Core(
        database,
        workers,
        setup.parallelism,
        bucket=bucket,
        quotas=Quotas(setup.quota),
        elsewhere=elsewhere,
    )


def embedded_client(
    setup: Setup, data: Path | None = None, elsewhere: "Examine | None" = None
) -> Client:
    """Return the SDK's client on a library service inside this process, with no gRPC between.

    Nothing runs in the background: call `settle` after writing.
    """
    from whosin_server.library.api.servicer import LibraryServicer

    with ExitStack() as cleanup:
        servicer = LibraryServicer(build_core(setup, data, cleanup, elsewhere=elsewhere))
        return Client(Service.LIBRARY.methods_of(servicer), cleanup.pop_all().close)
