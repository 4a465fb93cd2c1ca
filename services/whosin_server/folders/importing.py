"""Adding photos to a library, with all that their metadata says."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from whosin import LibraryClient, Photo, WhosinError
from whosin.arguments import path_text
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.common.cores import available_cores
from whosin_server.common.streams import parallel_map
from whosin_server.folders import files
from whosin_server.folders.details import details_of
from whosin_server.folders.names import Names
from whosin_server.folders.offers import offer_from
from whosin_server.folders.sidecars import sidecars_of

_In = TypeVar("_In")
_Out = TypeVar("_Out")

Outcome = tuple[Path, Photo | WhosinError]
Report = Callable[[Path, str], None]
"""Hears of what was left out of a file that was otherwise used. Any thread may call it."""

_SPARE_THREADS = 2
"""They fill waits on the disk and on other processes."""
_ABOUT_ONE_FILE = ("INVALID_ARGUMENT", "ALREADY_EXISTS", "INTERNAL")
_DELETIONS = ("DELETED", "PERSON_NOT_FOUND", "PHOTO_NOT_FOUND")
"""Someone may be at work on the page meanwhile."""


def ignore(path: Path, note: str) -> None:
    pass


def each(work: Callable[[_In], _Out], items: Iterable[_In]) -> Iterator[_Out | WhosinError]:
    """Work in parallel, and yield each result or its error. What would stop them all is raised."""

    def attempt(item: _In) -> _Out | WhosinError:
        try:
            return work(item)
        except WhosinError as error:
            if error.code in _ABOUT_ONE_FILE or error.reason in _DELETIONS:
                return error
            raise

    return parallel_map(attempt, items, available_cores() + _SPARE_THREADS)


def add_photos(
    library: LibraryClient,
    root: Path,
    paths: Sequence[Path],
    report: Report = ignore,
    *,
    with_names: bool = True,
) -> Iterator[Outcome]:
    """Add each file as a photo of its own, to a library that is not meant to last.

    Ids go by the path within `root`, so that the same folder gives the same results anywhere.
    """
    names, sidecars = Names(library), sidecars_of(paths)

    def add(path: Path) -> Photo:
        image = files.read(path, MAX_PHOTO_BYTES)
        details = details_of(image, sidecars[path])
        if not with_names:
            details.tags, details.mentions = [], []
        offer = offer_from(details, image, library, names)
        photo_id = hashed_id(os.fsencode(path.relative_to(root)))
        photo = library.add_photo(offer.with_photo(image, photo_id, path_text(path)), strategy=None)
        for note in details.notes:
            report(path, note)
        return photo

    return zip(paths, each(add, paths), strict=True)


def hashed_id(*parts: bytes) -> str:
    return hashlib.sha256(b":".join(parts)).hexdigest()[:32]
