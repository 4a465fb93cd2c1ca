"""Adding photos to a library, with all that their metadata says."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from whosin import LibraryClient, Photo, WhosinError
from whosin.arguments import path_text
from whosin_server.common.cores import available_cores
from whosin_server.common.streams import parallel_map
from whosin_server.folders import videos
from whosin_server.folders.metadata import metadata_of
from whosin_server.folders.people import PeopleByName
from whosin_server.folders.sidecars import sidecars_of

_In = TypeVar("_In")
_Out = TypeVar("_Out")

Outcome = tuple[Path, Photo | WhosinError]
Report = Callable[[Path, str], None]
"""Hears of what was left out of a file that was otherwise used. Any thread may call it."""

_SPARE_THREADS = 2
"""They fill waits on the disk and on other processes."""
_CODES_ABOUT_ONE_FILE = ("INVALID_ARGUMENT", "ALREADY_EXISTS", "INTERNAL")
_REASONS_ABOUT_ONE_FILE = ("FACE_TAKEN", "DELETED", "PERSON_NOT_FOUND", "PHOTO_NOT_FOUND")
"""Someone may be deleting on the page meanwhile."""


def no_report(path: Path, note: str) -> None:
    pass


def try_each(work: Callable[[_In], _Out], items: Iterable[_In]) -> Iterator[_Out | WhosinError]:
    """Work in parallel, and yield each result or its error. What would stop them all is raised."""

    def attempt(item: _In) -> _Out | WhosinError:
        try:
            return work(item)
        except WhosinError as error:
            if error.code in _CODES_ABOUT_ONE_FILE or error.reason in _REASONS_ABOUT_ONE_FILE:
                return error
            raise

    return parallel_map(attempt, items, available_cores() + _SPARE_THREADS)


def add_photos(
    library: LibraryClient,
    root: Path,
    paths: Sequence[Path],
    report: Report = no_report,
    *,
    with_names: bool = True,
) -> Iterator[Outcome]:
    """Add each file as a photo of its own, to a library that is temporary.

    Ids go by the path within `root`, so that the same folder gives the same results anywhere.
    """
    people, sidecars = PeopleByName(library), sidecars_of(paths)

    def add(path: Path) -> Photo:
        photo_id = hashed_id(os.fsencode(path.relative_to(root)))
        with videos.loaded(path) as image:
            metadata = metadata_of(image, sidecars[path])
            if not with_names:
                metadata = replace(metadata, faces=[], mentions=[], caption="", comments=[])
            new = people.tags_from(metadata).new_photo(
                image,
                photo_id,
                path_text(path),
                caption=metadata.caption,
                comments=metadata.comments,
            )
            photo = library.add_photo(new, strategy=None)
        for note in metadata.notes:
            report(path, note)
        return photo

    return zip(paths, try_each(add, paths), strict=True)


def hashed_id(*parts: bytes) -> str:
    return hashlib.sha256(b":".join(parts)).hexdigest()[:32]
