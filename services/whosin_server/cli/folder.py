"""What the commands that read a folder of photos share."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whosin import LibraryClient, Photo, WhosinError
from whosin_server.cli.options import existing_path
from whosin_server.cli.terminal import counted, one_line, warn, with_progress

if TYPE_CHECKING:
    from whosin_server.folders.import_state import ImportState
    from whosin_server.folders.importing import Outcome
    from whosin_server.folders.walking import Contents

Photos = Annotated[
    Path,
    typer.Argument(callback=existing_path, help="A folder, a Takeout's zip file, or one photo."),
]
People = Annotated[
    Path | None,
    typer.Option(
        callback=existing_path,
        file_okay=False,
        help="Holds a folder of reference photos for each name.",
    ),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help="Leave out a path, or what fits a pattern such as 'Screenshots' or '*.png'. "
        "It may be repeated.",
    ),
]
Library = Annotated[str, typer.Option(help="The library's id.")]

DEFAULT_LIBRARY = "local"

_MOST_PATHS_ON_SCREEN = 20


def find_photos(
    photos: Path, exclude: list[str] | None, *, may_be_empty: bool = False
) -> "Contents":
    """Walk a folder, and say what in it is skipped."""
    from whosin_server.folders.walking import walk

    contents = walk(photos, exclude or ())
    for kind, paths in sorted(contents.skipped.items()):
        report_paths(f"Skipped {counted(len(paths), f'{kind} file')}:", paths)
    if contents.clips:
        warn(f"Passed over {counted(len(contents.clips), 'clip')} of Live Photos or motion photos.")
    for path, note in contents.notes:
        report(path, note)
    if not (contents.photos or contents.failures or may_be_empty):
        raise typer.BadParameter(f"there are no photos in {one_line(photos)}", param_hint="PHOTOS")
    return contents


def hash_files(
    contents: "Contents", state: "ImportState", *, is_quiet: bool = False
) -> tuple[dict[Path, str], dict[Path, WhosinError]]:
    """Return the SHA-256 of each photo that can be read, and the errors of all that cannot."""
    from whosin_server.folders.importing import try_each

    paths = contents.photos
    results = with_progress(
        try_each(state.sha256_of, paths), 0 if is_quiet else len(paths), "Checking"
    )
    found = dict(zip(paths, results, strict=True))
    failures = {path: error for path, error in found.items() if isinstance(error, WhosinError)}
    hashes = {path: sha256 for path, sha256 in found.items() if isinstance(sha256, str)}
    return hashes, {**contents.failures, **failures}


def forget_erased(library: LibraryClient, state: "ImportState") -> None:
    """A server on another machine cannot do this for itself."""
    photos = library.list_photos(visibility="any", include_references=True)
    people = library.list_people(include_hidden=True)
    ids = {photo.id for photo in photos}, {person.id for person in people}
    state.forget_erased(lambda: ids)


def report(path: Path, note: object) -> None:
    warn(one_line(f"{path}: {note}"))


def report_paths(heading: str, paths: Sequence[Path]) -> None:
    named = paths[:_MOST_PATHS_ON_SCREEN] if sys.stderr.isatty() else paths
    lines = [f"  {one_line(path)}" for path in named]
    if rest := len(paths) - len(lines):
        lines.append(f"  and {rest:,} more")
    warn("\n".join([heading, *lines]))


def report_regions(library: LibraryClient, photos: Iterable[tuple[Path, Photo]]) -> None:
    """Say which regions did not fit their photos. That is known only once the library settles."""
    names = {person.id: person.name for person in library.list_people(include_hidden=True)}
    for path, photo in photos:
        for note in photo.region_notes:
            report(path, f"{names.get(note.region.person_id, 'a region')}: {note.message}")


def report_references(outcomes: Iterable["Outcome"]) -> None:
    for path, outcome in outcomes:
        if isinstance(outcome, WhosinError):
            cause = "it was deleted from the library" if outcome.reason == "DELETED" else outcome
            warn(one_line(f"Left out {path}: {cause}"))


def is_failure(error: WhosinError) -> bool:
    """A video in an old codec is reported and skipped, as one in an old container is."""
    return error.reason != "UNSUPPORTED_VIDEO"


def report_failures(failures: Mapping[Path, WhosinError]) -> None:
    for path, error in sorted(failures.items()):
        report(path, error)
    if count := sum(map(is_failure, failures.values())):
        warn(f"{counted(count, 'file')} failed")
