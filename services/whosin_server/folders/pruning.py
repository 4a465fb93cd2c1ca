"""Finding the photos whose files have gone, and deleting them.

Whatever may only be out of reach has not gone: a wrong guess would erase a user's labels.
"""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from whosin import LibraryClient, NotFoundError, Photo
from whosin.arguments import path_text
from whosin_server.folders import apple, files, zipped
from whosin_server.folders.import_state import FileRecord, ImportState

_ANOTHER_DRIVE = "swapped"


@dataclass
class Missing:
    gone: dict[str, list[Path]] = field(default_factory=dict)
    """The files that each photo had, by its id."""
    out_of_reach: list[Path] = field(default_factory=list)


def mark_swapped_drives(root: Path, hashes: Mapping[Path, str], state: ImportState) -> None:
    """Call it before importing. Where no known file is left, another card is in the slot."""
    by_drive = defaultdict[str, dict[Path, FileRecord]](dict)
    for path, record in state.imported().items():
        if path.is_relative_to(root):
            by_drive[record.drive][path] = record
    contents = set(hashes.values())
    for drive in {state.drive_of(path.parent) for path in hashes}:
        records = by_drive[drive]
        if not any(r.sha256 in contents or files.exists(path) for path, r in records.items()):
            for path, record in records.items():
                state[path] = replace(record, drive=_ANOTHER_DRIVE)


def find_missing(
    root: Path, photos: Iterable[Photo], found_ids: Container[str], state: ImportState
) -> Missing:
    """`found_ids` are those of the photos that the folder holds now."""
    copies = defaultdict[str, dict[Path, FileRecord]](dict)
    for path, record in state.imported().items():
        if not record.is_deleted and record.photo_id not in found_ids:
            copies[record.photo_id][path] = record
    missing = Missing()
    for photo in photos:
        records = copies[photo.id]
        # A photo with another title came in some other way too, or from another machine.
        is_ours = photo.title in map(path_text, records)
        inside = [path for path in records if path.is_relative_to(root)]
        if not (is_ours and inside) or any(map(_is_still_a_photo, records)):
            continue
        if all(apple.is_derived(p) or _has_gone(p, r, state) for p, r in records.items()):
            missing.gone[photo.id] = inside
        else:
            missing.out_of_reach += inside
    return missing


def prune(library: LibraryClient, photo_ids: Iterable[str], state: ImportState) -> None:
    """Unlike a photo that its user deleted, one of these comes back with its file."""
    for photo_id in photo_ids:
        state.set_pruned(photo_id, True)
        with suppress(NotFoundError):
            library.delete_photo(photo_id)


def _is_still_a_photo(path: Path) -> bool:
    """Release 0.1.0 imported the previews in Apple's library too."""
    return files.exists(path) and not apple.is_derived(path)


def _has_gone(path: Path, record: FileRecord, state: ImportState) -> bool:
    """An unplugged drive leaves an empty folder, a dead link, or a folder of another drive."""
    if zipped.archive_of(path):
        return False  # its zip file is there, and may be damaged
    nearest = next(parent for parent in path.parents if os.path.lexists(parent))
    names = {entry.name for entry in files.listing(nearest)}
    if not names or path.relative_to(nearest).parts[0] in names:
        return False
    return record.drive == state.drive_of(nearest) if record.drive else nearest == path.parent
