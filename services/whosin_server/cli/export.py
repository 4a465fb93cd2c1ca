"""`whosin export`."""

import io
import sys
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from whosin import Photo, WhosinError
from whosin.arguments import path_text
from whosin_server.cli import folder, options
from whosin_server.cli.connection import Connection
from whosin_server.cli.terminal import counted, one_line, say, warn, with_progress

if TYPE_CHECKING:
    from whosin_server.folders.import_state import ImportState
    from whosin_server.folders.selection import Selection
    from whosin_server.folders.sidecar_export import SidecarExport
    from whosin_server.folders.walking import Contents

Format = Literal["xmp", "csv", "jsonl"]


def export(
    photos: Annotated[
        Path | None,
        typer.Argument(
            callback=options.existing_path, help="The folder of photos. A table can do without it."
        ),
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", help="Sidecars beside the photos, or a table.")
    ] = "xmp",
    output: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The table's file; else standard output.")
    ] = None,
    guesses: Annotated[
        bool, typer.Option("--guesses", help="Add the suggested names, marked as guesses.")
    ] = False,
    min_probability: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out guesses less probable than this.")
    ] = 0.9,
    exclude: folder.Exclude = None,
    library: folder.Library = folder.DEFAULT_LIBRARY,
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
) -> None:
    """Write a library's names as XMP sidecars, CSV or JSON Lines. Photos are never changed."""
    from whosin_server.folders.people import PeopleByName
    from whosin_server.folders.selection import Selection
    from whosin_server.folders.sidecar_export import SidecarExport

    _check(form, photos, output)
    selection = Selection(min_probability if guesses else None)
    connection = Connection(data, server, token, models, recogniser)
    with connection.client() as client:
        opened = client.library(library)
        if guesses:
            opened.settle()
        stored = list(opened.list_photos(visibility="any", include_references=photos is not None))
        names = {person.id: person.name for person in opened.list_people(include_hidden=True)}
        if photos is None:
            by_title = sorted(((photo.title, photo) for photo in stored), key=lambda pair: pair[0])
            _write_table(by_title, names, selection, form, output)
            return

        contents = folder.find_photos(photos.resolve(), exclude)
        with connection.import_state(library) as state:
            found, failures = _match_files(contents, stored, state)
            if form == "xmp":
                kinds = (contents.videos, contents.clips, *contents.skipped.values())
                others = {path.with_suffix("") for path in chain(*kinds)}
                people = PeopleByName(opened, state)
                writer = SidecarExport(names, people, selection, state, others, folder.report)
                failures |= _write_sidecars(writer, found)
            else:
                files = ((path_text(path), photo) for path, photo in found.items())
                _write_table(files, names, selection, form, output)
            folder.forget_erased(opened, state)
    folder.report_failures(failures)
    raise typer.Exit(bool(failures))


def _check(form: Format, photos: Path | None, output: Path | None) -> None:
    from whosin_server.folders.walking import has_photo_suffix

    if form == "xmp" and photos is None:
        raise typer.BadParameter("sidecars need the folder of photos", param_hint="PHOTOS")
    if form == "xmp" and output:
        raise typer.BadParameter("it needs --format csv or jsonl", param_hint="--output")
    if output and has_photo_suffix(output):
        raise typer.BadParameter("that is a photo's name", param_hint="--output")


def _match_files(
    contents: "Contents", stored: Iterable[Photo], state: "ImportState"
) -> tuple[dict[Path, Photo], dict[Path, WhosinError]]:
    """Match files to photos by content, since boxes fit only the pixels that they were drawn on."""
    references_first = sorted(stored, key=lambda photo: not photo.is_reference)
    by_content = {photo.sha256: photo for photo in references_first}
    hashes, failures = folder.hash_files(contents, state)
    found = {path: by_content[sha256] for path, sha256 in hashes.items() if sha256 in by_content}
    if unknown := [path for path in hashes if path not in found]:
        warn(
            f"Skipped {counted(len(unknown), 'photo')} that the library does not hold in this "
            f"version, such as {unknown[0]}; `whosin import` takes in new and edited files."
        )
    return found, failures


def _write_sidecars(
    writer: "SidecarExport", found: Mapping[Path, Photo]
) -> dict[Path, WhosinError]:
    from whosin_server.folders.files import is_read_only
    from whosin_server.folders.importing import try_each
    from whosin_server.folders.sidecars import sidecars_of

    if closed := {path for path in found if is_read_only(path.parent)}:
        warn(
            f"Wrote no sidecar for {counted(len(closed), 'photo')} in zip files or in Apple's "
            f"photo library, such as {one_line(min(closed))}; --format csv lists their names."
        )
        found = {path: photo for path, photo in found.items() if path not in closed}
    sidecars = sidecars_of(found)
    writing = try_each(lambda path: writer.write(path, found[path], sidecars[path]), found)
    results = dict(zip(found, with_progress(writing, len(found), "Exporting"), strict=True))
    written = sum(result is True for result in results.values())
    say(f"Wrote {counted(written, 'sidecar')} for {counted(len(found), 'photo')}.")
    return {path: error for path, error in results.items() if isinstance(error, WhosinError)}


def _write_table(
    photos: Iterable[tuple[str, Photo]],
    names: Mapping[str, str],
    selection: "Selection",
    form: Format,
    output: Path | None,
) -> None:
    from whosin_server.folders import files, table_export

    rows = (
        row for file, photo in photos for row in table_export.rows_of(file, photo, names, selection)
    )
    text = io.StringIO(newline="")
    (table_export.write_csv if form == "csv" else table_export.write_json_lines)(rows, text)
    if output:
        # Excel reads a CSV as UTF-8 only if it starts with a byte order mark.
        files.replace(output, text.getvalue().encode("utf-8-sig" if form == "csv" else "utf-8"))
    else:
        sys.stdout.buffer.write(text.getvalue().encode())
        sys.stdout.buffer.flush()
