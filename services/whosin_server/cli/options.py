"""The options that several commands share."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import platformdirs
import typer

from whosin import Client, connect
from whosin.errors import FailedPreconditionError
from whosin.transport.addresses import DEFAULT_PORT, Address
from whosin_server.cli.terminal import one_line
from whosin_server.common.cores import available_cores
from whosin_server.transport.access.settings import checked_secret
from whosin_server.transport.listening import DEFAULT_HOST, DEFAULT_HTTP_PORT
from whosin_server.transport.running import Running, running_on
from whosin_server.transport.services import WORKERS, Service

if TYPE_CHECKING:
    from whosin_server.app.assembly import Setup

__all__ = ["DEFAULT_HOST", "DEFAULT_HTTP_PORT", "DEFAULT_PORT", "running_on"]

_URL = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)
"""As a path, it has lost one of its two slashes."""

DEFAULT_DATA = platformdirs.user_data_path("whosin")
_PHOTOS_PER_CORE_WHEN_WAITING = 4
"""A library whose models run elsewhere mostly waits, and must keep several replicas busy."""

Data = Annotated[
    Path, typer.Option(envvar="WHOSIN_DATA", file_okay=False, help="The folder of the database.")
]
Models = Annotated[
    Path | None,
    typer.Option(
        envvar="WHOSIN_MODELS", help="A folder with the model files, in place of the hub."
    ),
]
Recogniser = Annotated[
    Path | None,
    typer.Option(
        envvar="WHOSIN_RECOGNISER", exists=True, dir_okay=False, help="Your own model's manifest."
    ),
]
RemoteWorkers = Annotated[
    list[str] | None,
    typer.Option(
        "--worker",
        envvar="WHOSIN_WORKERS",
        metavar="NAME=HOST:PORT",
        help="A worker that runs elsewhere. Repeat it for each worker, or each replica of one.",
    ),
]

Host = Annotated[str, typer.Option(envvar="WHOSIN_HOST", help="Where to listen.")]
Port = Annotated[
    int,
    typer.Option(envvar="WHOSIN_GRPC_PORT", min=0, max=65535, help="For gRPC; 0 takes a free one."),
]
HttpPort = Annotated[
    int,
    typer.Option(
        envvar="WHOSIN_HTTP_PORT",
        min=0,
        max=65535,
        help="For the page and HTTP; 0 takes a free one.",
    ),
]

# The SDK reads the variables for these two, and pairs WHOSIN_TOKEN with WHOSIN_SERVER alone.
Server = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="The gRPC address of a running Whosin to use."),
]
Token = Annotated[
    str | None, typer.Option(help="A key for that server; or set WHOSIN_SERVER and WHOSIN_TOKEN.")
]


def client_from(data: Path, server: str | None, token: str | None) -> Client:
    """Reach `server`, or WHOSIN_SERVER, or else the one that runs on `data`.

    The folder's admin key goes only to the server that runs on it, and only if no token is given.
    """
    usual = os.environ.get("WHOSIN_SERVER")
    address = server or usual or require_running(data).address
    has_token = usual and _is_same_server(address, usual) and "WHOSIN_TOKEN" in os.environ
    if token is None and not has_token and (running := running_at(address, data)):
        token = running.admin_key or None
    return connect(address, token=token)


def running_at(address: str, data: Path) -> Running | None:
    """Return the server that runs on `data`, if it is the one at `address`."""
    running = running_on(data)
    return running if running and _is_same_server(address, running.address) else None


def _is_same_server(first: str, second: str) -> bool:
    return Address.parse(first).is_same_server(Address.parse(second))


def existing_path(path: Path | None) -> Path | None:
    """Check an argument, as its `callback`."""
    if path is None or os.path.exists(path):  # noqa: PTH110 - Path.exists may raise
        return path
    if _URL.match(str(path)):
        raise typer.BadParameter(
            "this is a URL, and Whosin fetches none; download it, and give the file or folder"
        )
    raise typer.BadParameter(f"{one_line(path)} does not exist")


def require_running(data: Path) -> Running:
    if running := running_on(data):
        return running
    raise FailedPreconditionError(
        f"no server runs on {data}; start `whosin serve`, or name one with --data or --server",
        reason="NOT_RUNNING",
    )


def secret_from(variable: str) -> str:
    """Read a secret from the environment. It has no option, since anyone can see command lines."""
    return checked_secret(os.environ[variable], variable) if variable in os.environ else ""


def setup_from(
    models: Path | None, recogniser: Path | None, workers: Sequence[str] | None
) -> "Setup":
    from whosin_server.app.assembly import Setup

    replicas: dict[Service, list[str]] = {}
    for worker in workers or ():
        name, _, address = worker.partition("=")
        if name not in WORKERS or not address:
            raise typer.BadParameter(
                f"{worker!r} is not NAME=HOST:PORT, with NAME one of {', '.join(WORKERS)}",
                param_hint="--worker",
            )
        replicas.setdefault(Service(name), []).append(address)
    ca = os.environ.get("WHOSIN_CA")
    is_waiting = {Service.DETECTION, Service.RECOGNITION} <= replicas.keys()
    return Setup(
        models,
        recogniser,
        {service: ",".join(addresses) for service, addresses in replicas.items()},
        worker_secret=secret_from("WHOSIN_WORKER_SECRET"),
        ca=Path(ca) if ca else None,
        parallelism=available_cores() * (_PHOTOS_PER_CORE_WHEN_WAITING if is_waiting else 1),
    )
