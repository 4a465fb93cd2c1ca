"""Running some of the services behind a port."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from whosin_server.assembly import Setup, build_core, build_worker
from whosin_server.library.background import Background
from whosin_server.library.servicer import LibraryServicer
from whosin_server.rpc.host import Host
from whosin_server.rpc.services import Service

GRACE_SECONDS = 20.0
_BACKGROUND_GRACE_SECONDS = 5.0


@contextmanager
def serving(
    services: Collection[Service], setup: Setup, *, data: Path, host: str, port: int
) -> Iterator[str]:
    """Yield the address once every service is ready, and afterwards stop cleanly."""
    server = Host(host, port, services)
    with ExitStack() as cleanup:
        try:
            core = build_core(setup, data, cleanup) if Service.LIBRARY in services else None
            if core:
                background = Background(core)
                cleanup.callback(background.stop, _BACKGROUND_GRACE_SECONDS)
                background.start()
            for service in services:
                if core is None:
                    servicer = build_worker(service, setup)
                elif service == Service.LIBRARY:
                    servicer = LibraryServicer(core)
                else:
                    servicer = getattr(core.workers, service)
                server.serve(service, service.methods_of(servicer))
            yield server.address
        finally:
            server.stop(GRACE_SECONDS)
