"""`python -m training`: refit what ships, or calibrate a recogniser of your own."""

import shutil
import subprocess
import sys
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits
from typer import Argument, Option

from training import recognition
from whosin.errors import WhosinError
from whosin_server.cli.options import Models
from whosin_server.models.files import sha256_of
from whosin_server.recognition.network import Channels, NetworkSpec


class Stage(StrEnum):
    """Each is a module with a `fit` function, and may rely on the stages before it."""

    DETECTION = "detection"
    RECOGNITION = "recognition"
    CLOTHING = "clothing"
    CONTEXT = "context"
    FUSION = "fusion"


app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def refit(
    context: typer.Context,
    shared: Annotated[Path, Option(help="The folder with data/ and tools/.")] = Path("../shared"),
    work: Annotated[Path, Option(help="For composed albums and their analyses.")] = Path(".cache"),
    models: Annotated[Path, Option(envvar="WHOSIN_MODELS")] = Path(".cache/models"),
    only: Annotated[Stage | None, Option(help="Refit this stage alone.")] = None,
) -> None:
    """Refit every shipped constant, in place."""
    if context.invoked_subcommand:
        return
    if not (shared / "data").is_dir():
        raise typer.BadParameter(f"{shared} has no folder named data", param_hint="--shared")
    if only:
        import_module(f"{__package__}.{only}").fit(shared, work, models)
        return
    for analyses in (work / "detections", work / "descriptors"):
        shutil.rmtree(analyses, ignore_errors=True)
    folders = ["--shared", str(shared), "--work", str(work), "--models", str(models)]
    for stage in Stage:
        typer.echo(f"Fitting {stage}", err=True)
        # A process each, since modules read their constants once, on import.
        done = subprocess.run([sys.executable, "-m", __package__, *folders, "--only", stage])
        if done.returncode:
            raise typer.Exit(done.returncode)


@app.command()
def calibrate(
    network: Annotated[Path, Argument(exists=True, dir_okay=False, help="An ONNX file.")],
    faces: Annotated[Path, Argument(exists=True, file_okay=False, help="A folder a person.")],
    channels: Annotated[Channels, Option(help="The order that the network takes.")] = Channels.RGB,
    mean: Annotated[float, Option(help="Taken from each pixel, of 0 to 255.")] = 127.5,
    deviation: Annotated[float, Option(min=1e-6, help="What is left is divided by this.")] = 127.5,
    models: Models = None,
) -> None:
    """Write a manifest for an ArcFace-style recogniser, beside its file."""
    spec = NetworkSpec(network.name, sha256_of(network), channels, mean, deviation)
    manifest, cllr = recognition.calibrate(spec, network.parent, faces, models)
    typer.echo(f"Cllr on held-out people, with half of the faces spoilt: {cllr:.2f}")
    typer.echo(f"Use it with: --recogniser {manifest}")


if __name__ == "__main__":
    try:
        with threadpool_limits(1):
            app()
    except WhosinError as error:
        sys.exit(error.message)
