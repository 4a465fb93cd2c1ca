"""Adding a folder's photos and reference photos to a library."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from whosin import LibraryClient, NewPhoto, Photo, WhosinError
from whosin._arguments import path_text
from whosin_server.folders.walking import photos_in

Outcome = tuple[Path, Photo | WhosinError]


def id_of(path: Path, root: Path, role: str) -> str:
    """Make an id from the path within the folder, so that moving the folder changes nothing."""
    within = os.fsencode(path.relative_to(root).as_posix())
    return hashlib.sha256(role.encode() + b":" + within).hexdigest()[:32]


def add_photos(library: LibraryClient, root: Path, paths: Sequence[Path]) -> Iterator[Outcome]:
    photos = (NewPhoto(p, photo_id=id_of(p, root, "photo"), title=path_text(p)) for p in paths)
    return zip(paths, library.add_photos(photos), strict=True)


def enrol(library: LibraryClient, root: Path) -> Iterator[Outcome]:
    """Add a person for each folder in `root`, with the photos in it as their references."""
    portraits = {}
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and not folder.name.startswith("."):
            person_id = id_of(folder, root, "person")
            library.create_person(path_text(folder.name), person_id=person_id)
            for path in photos_in(folder):
                portraits[path] = NewPhoto(
                    path, photo_id=id_of(path, root, "reference"), portrait_of=person_id
                )
    return zip(portraits, library.add_photos(portraits.values()), strict=True)
