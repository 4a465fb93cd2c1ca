"""The options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import platformdirs
import typer

from whosin_server.rpc.services import WORKERS, Service

if TYPE_CHECKING:
    from whosin_server.assembly import Setup

DEFAULT_DATA = platformdirs.user_data_path("whosin")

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
        help="A worker that runs elsewhere. Repeat it for each; the others run in this process.",
    ),
]


def setup_from(
    models: Path | None, recogniser: Path | None, workers: Sequence[str] | None
) -> "Setup":
    from whosin_server.assembly import Setup

    addresses = {}
    for worker in workers or ():
        name, _, address = worker.partition("=")
        if name not in WORKERS or not address:
            raise typer.BadParameter(
                f"{worker!r} is not NAME=HOST:PORT, with NAME one of {', '.join(WORKERS)}",
                param_hint="--worker",
            )
        addresses[Service(name)] = address
    return Setup(models, recogniser, addresses)
