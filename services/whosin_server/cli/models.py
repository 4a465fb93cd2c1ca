"""`whosin models`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from whosin.errors import FailedPreconditionError
from whosin_server.cli import options
from whosin_server.cli.terminal import say


def models(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where to put them.")],
    models: options.Models = None,
) -> None:
    """Put the model files in a folder, for a volume or an image. Sound ones are left alone."""
    from whosin_server.models.files import SFACE, YUNET, locate, sha256_of

    for file in (YUNET, SFACE):
        copy = folder / file.name
        try:
            if not (copy.is_file() and sha256_of(copy) == file.sha256):
                source = locate(file, models)
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
        except OSError as error:
            raise FailedPreconditionError(f"cannot write {copy}: {error.strerror}") from error
        say(str(copy))
