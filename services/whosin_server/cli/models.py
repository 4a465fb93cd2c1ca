"""`whosin models`."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin_server.cli import options
from whosin_server.cli.terminal import one_line, say, warn, with_progress

if TYPE_CHECKING:
    from whosin_server.models import ModelStore
    from whosin_server.recognition.fitting.samples import LabelledFace

_DOMINANCE = 1.5
"""A photo's face is its subject only if it is this much taller than any other."""


class _DownloadByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = not args or args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_named else ["download", *args])


models = typer.Typer(
    cls=_DownloadByDefault,
    no_args_is_help=True,
    help="Get the model files, or calibrate a recogniser. `models DIR` is `models download DIR`.",
)


@models.command()
def download(
    folder: Annotated[Path, Argument(file_okay=False, help="Where to put them.")],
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


@models.command()
def calibrate(
    network: Annotated[Path, Argument(exists=True, dir_okay=False, help="An ONNX file.")],
    faces: Annotated[
        Path, Argument(exists=True, file_okay=False, help="Holds a folder of photos a person.")
    ],
    channels: Annotated[Literal["rgb", "bgr"], Option(help="The network's order.")] = "rgb",
    mean: Annotated[float, Option(help="Taken from each pixel, of 0 to 255.")] = 127.5,
    deviation: Annotated[float, Option(min=1e-6, help="What is left is divided by this.")] = 127.5,
    models: options.Models = None,
) -> None:
    """Write a manifest for an ArcFace-style recogniser of your own, beside its file."""
    from whosin_server.models import ModelStore
    from whosin_server.models.files import sha256_of
    from whosin_server.recognition.fitting.manifest import fit_manifest
    from whosin_server.recognition.network import Channels, NetworkSpec

    store = ModelStore(models)
    spec = NetworkSpec(network.name, sha256_of(network), Channels(channels), mean, deviation)
    manifest, cllr = fit_manifest(store, spec, network.parent, _subjects_in(faces, store))
    say(f"Cllr on held-out people, with half of the faces degraded: {cllr:.2f}")
    say(f"Use it with: --recogniser {one_line(manifest)}")


def _subjects_in(folder: Path, store: "ModelStore") -> Iterator["LabelledFace"]:
    from whosin.v1.detection_pb2 import DetectFacesRequest
    from whosin_server.common.arrays import from_pixels
    from whosin_server.detection.servicer import DetectionServicer
    from whosin_server.recognition.fitting.samples import LabelledFace

    detector = DetectionServicer(store)
    files = sorted(path for path in folder.glob("[!.]*/[!.]*") if path.is_file())
    for file in with_progress(files, len(files), "Finding faces"):
        try:
            found = detector.detect_faces(DetectFacesRequest(image=file.read_bytes())).faces
        except (InvalidArgumentError, OSError) as error:
            warn(f"Left out {one_line(file)}: {error}")
            continue
        faces = sorted(found, key=lambda face: -face.box.height)
        if faces and all(it.box.height * _DOMINANCE <= faces[0].box.height for it in faces[1:]):
            yield LabelledFace(from_pixels(faces[0].crop.pixels, "crop"), file.parent.name)
        else:
            warn(f"Left out {one_line(file)}: it has {len(faces)} faces, and no clear subject")
