"""`python -m training`: refit the numbers that Whosin ships."""

import shutil
import subprocess
import sys
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits
from typer import Option

from whosin.errors import WhosinError
from whosin_server.common.extras import require_extra


class Stage(StrEnum):
    """Each is a module with a `fit` function, and may rely on the stages before it."""

    DETECTION = "detection"
    RECOGNITION = "recognition"
    CLOTHING = "clothing"
    CONTEXT = "context"
    PEOPLE = "people"
    FUSION = "fusion"


app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def refit(
    shared: Annotated[Path, Option(help="The folder with data/ and tools/.")] = Path("../shared"),
    work: Annotated[Path, Option(help="For composed albums and their analyses.")] = Path(".cache"),
    models: Annotated[Path, Option(envvar="WHOSIN_MODELS")] = Path(".cache/models"),
    only: Annotated[Stage | None, Option(help="Refit this stage alone.")] = None,
) -> None:
    """Refit every shipped constant, in place."""
    require_extra("training", "`python -m training`")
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


if __name__ == "__main__":
    try:
        with threadpool_limits(1):
            app()
    except WhosinError as error:
        sys.exit(error.message)
