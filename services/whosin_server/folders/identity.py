"""Which of a library's photos each file is.

A photo goes by its content, so copies and moved folders add nothing, and equal names do not
collide. New content at a known path is an edit, unless the old content is still on disk or the
file is plainly another shot, as on a memory card whose numbering started again.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from whosin import InvalidArgumentError, Photo
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.folders import files
from whosin_server.folders.header import Header
from whosin_server.folders.ledger import Entry, Ledger, stamp_of

_ENDING_BYTES = 256


def traits_of(image: bytes) -> tuple[str, str]:
    """Return a file's `clock` and `ending`, as the ledger keeps them."""
    clock = None
    with suppress(InvalidArgumentError):
        clock = Header(image).metadata.taken_at
    ending = hashlib.sha256(image[-_ENDING_BYTES:]).hexdigest()[:16]
    return (clock.replace(tzinfo=None).isoformat() if clock else ""), ending


def files_by_photo(
    hashes: Mapping[Path, str], stored: Mapping[str, Photo], ledger: Ledger
) -> dict[str, list[Path]]:
    """Map each photo's id, be it stored, deleted or new, to the files that hold it."""
    _follow_moves(hashes, ledger)
    known = ledger.imported()
    ids = {e.imported_sha256: e.photo_id for e in known.values() if e.photo_id not in stored}
    ids |= {photo.sha256: photo.id for photo in stored.values() if not photo.is_reference}
    taken = {ids[sha256] for sha256 in hashes.values() if sha256 in ids} | {
        entry.photo_id
        for path, entry in known.items()
        if path not in hashes and stamp_of([path]) == entry.stamp
    }
    for path, sha256 in hashes.items():
        entry = known.get(path)
        if entry and sha256 not in ids and entry.photo_id not in taken and _is_edit(path, entry):
            ids[sha256] = entry.photo_id
            taken.add(entry.photo_id)

    found = defaultdict[str, list[Path]](list)
    for path, sha256 in hashes.items():
        found[ids.get(sha256) or _new_id(sha256, stored, taken)].append(path)
    return found


def _new_id(sha256: str, stored: Mapping[str, Photo], taken: set[str]) -> str:
    """Take the id that an upload would get, unless an edited version of this file has it."""
    photo_id = sha256[:32]
    while photo_id in stored or photo_id in taken:
        photo_id += "+"
    return photo_id


def _is_edit(path: Path, entry: Entry) -> bool:
    try:
        clock, ending = traits_of(files.read(path, MAX_PHOTO_BYTES))
    except InvalidArgumentError:
        return False
    return not (clock and entry.clock) or clock == entry.clock or ending == entry.ending


def _follow_moves(hashes: Mapping[Path, str], ledger: Ledger) -> None:
    """Carry entries over to their files' new paths. An edited file moved as its neighbours did."""
    known = ledger.imported()
    gone = {p: entry for p, entry in known.items() if p not in hashes and not os.path.lexists(p)}
    by_content = defaultdict[str, list[Path]](list)
    for path, entry in gone.items():
        by_content[entry.sha256].append(path)
    origins: dict[Path, Path] = {}

    def move(old: Path, new: Path) -> None:
        ledger[new] = replace(gone.pop(old), stamp=ledger[new].stamp, sha256=hashes[new])
        del ledger[old]
        while old.name and old.name == new.name:
            old, new = old.parent, new.parent
        origins[new] = old

    unmatched = []
    for path in (path for path in hashes if gone and path not in known):
        if candidates := by_content[hashes[path]]:
            move(candidates.pop(0), path)
        else:
            unmatched.append(path)
    for path in unmatched:
        before = (origins[up] / path.relative_to(up) for up in path.parents if up in origins)
        if old := next((old for old in before if old in gone), None):
            move(old, path)
