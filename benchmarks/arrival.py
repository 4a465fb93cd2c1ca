"""What is lost by settling an album as its photos arrive, in random order, and not all at once.

python -m benchmarks.arrival ALBUM... [--segment-faces N] [--photos-at-once N]
"""

import random
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import filling
from training.libraries import KnownLibrary, load_library
from whosin.v1.library_settings_pb2 import CreateLibraryRequest
from whosin_server.app.assembly import Setup, build_core
from whosin_server.inference import cutting
from whosin_server.inference.album import Album, Photos, Statements
from whosin_server.inference.options import FIRST_ONLY
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.core import Core
from whosin_server.library.db.schema import faces

_LIBRARY = "arriving"
_CACHE = Path(__file__).parents[1] / ".cache"


def main(
    albums: list[Path],
    models: Path = _CACHE / "models",
    segment_faces: Annotated[
        int, typer.Option(help="Lower it to cut a small album into several segments.")
    ] = cutting.SEGMENT_FACES,
    photos_at_once: int = 1,
) -> None:
    print("| Album | Faces | Error, whole | As photos arrive | Rebuilt |\n|---|---|---|---|---|")
    usual = cutting.SEGMENT_FACES
    for folder in albums:
        known = load_library(folder, _CACHE, models)
        with ExitStack() as cleanup:
            core = build_core(Setup(models), None, cleanup)
            cutting.SEGMENT_FACES = usual
            album, ranker = known.album, core.ranker
            ranked = ranker.rank(album, ranker.settle(album), album.photos.by_id, FIRST_ONLY)
            outcomes = [{face: it.candidates[0].person_id for face, it in ranked.items()}]
            cutting.SEGMENT_FACES = segment_faces
            _add_in_random_order(core, known.album, photos_at_once)
            outcomes.append(_listed(core))
            core.settler.settle(_LIBRARY, rebuild=True)
            outcomes.append(_listed(core))
        errors = " | ".join(f"{_error(known, names):.1%}" for names in outcomes)
        print(f"| {folder.name} | {len(known.truths)} | {errors} |", flush=True)


def _add_in_random_order(core: Core, album: Album, at_once: int) -> None:
    LibraryServicer(core).create_library(CreateLibraryRequest(library_id=_LIBRARY))
    photos = sorted(album.photos.by_id.values(), key=lambda photo: photo.id)
    random.Random(0).shuffle(photos)
    said = album.statements
    for start in range(0, len(photos), at_once):
        some = Photos({photo.id: photo for photo in photos[start : start + at_once]})
        filling.store(core.database, _LIBRARY, Album(some, said))
        core.settler.settle(_LIBRARY)
        said = Statements(labels=said.labels)


def _listed(core: Core) -> dict[str, str]:
    with core.database.read(_LIBRARY) as scope:
        return {face.id: face.person_id for face in scope.rows(faces)}


def _error(known: KnownLibrary, names: dict[str, str]) -> float:
    """Return the share of the faces found whose first candidate is wrong."""
    wrong = [names[face] != (known.name_of(truth) or "") for face, truth in known.truths.items()]
    return sum(wrong) / len(wrong)


if __name__ == "__main__":
    typer.run(main)
