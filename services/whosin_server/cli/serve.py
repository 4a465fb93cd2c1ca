"""`whosin serve`."""

import logging
import signal
import threading
from typing import Annotated

import typer

from whosin._client import DEFAULT_PORT
from whosin_server.cli import options
from whosin_server.cli.terminal import say
from whosin_server.rpc.services import Service


def serve(
    service: Annotated[
        list[Service] | None,
        typer.Option(
            envvar="WHOSIN_SERVICES",
            help="A service to offer; repeat it for several. By default, library and fusion.",
        ),
    ] = None,
    data: options.Data = options.DEFAULT_DATA,
    host: Annotated[str, typer.Option(envvar="WHOSIN_HOST", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="WHOSIN_GRPC_PORT", min=0, max=65535, help="0 takes a free one.")
    ] = DEFAULT_PORT,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
    worker: options.RemoteWorkers = None,
) -> None:
    """Serve Whosin over gRPC: all of it in one process, or only some services."""
    from whosin_server.serving import serving

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    services = sorted(set(service or (Service.LIBRARY, Service.FUSION)))
    setup = options.setup_from(models, recogniser, worker)
    with serving(services, setup, data=data, host=host, port=port) as address:
        say(f"Serving {', '.join(services)} over gRPC at {address}")
        stopping.wait()
