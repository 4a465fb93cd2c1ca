"""Which of a library's photos each file is.

A photo goes by its content, so copies and moved folders add nothing, and equal names do not
collide. New content at a known path is an edit, unless the old content is still on disk or the
file is plainly another shot, as on a memory card whose numbering started again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from whosin import InvalidArgumentError, Photo
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.folders import files
from whosin_server.folders.dates import date_in_name
from whosin_server.folders.embedded import EmbeddedMetadata, embedded_in
from whosin_server.folders.import_state import FileRecord, ImportState

_TAIL_BYTES = 256


def time_and_tail_hashes(
    image: bytes | Path, embedded: EmbeddedMetadata | None, state: ImportState
) -> tuple[str, str]:
    time = embedded.taken_at if embedded else None
    tail_hash = (
        hashlib.sha256(image[-_TAIL_BYTES:]).hexdigest()[:16] if isinstance(image, bytes) else ""
    )
    return state.hash(time.replace(tzinfo=None).isoformat() if time else ""), tail_hash


def files_by_photo(
    hashes: Mapping[Path, str], stored: Mapping[str, Photo], state: ImportState
) -> dict[str, list[Path]]:
    """Map each photo's id, be it stored, deleted or new, to the files that hold it."""
    _follow_moves(hashes, state)
    state.free_paths_in({path.parent for path in hashes})
    known = state.imported(hashes)
    ids = {e.imported_sha256: e.photo_id for e in known.values() if e.photo_id not in stored}
    ids |= {photo.sha256: photo.id for photo in stored.values() if not photo.is_reference}
    taken = {ids[sha256] for sha256 in hashes.values() if sha256 in ids} | {
        record.photo_id
        for path, record in known.items()
        if path not in hashes and record.stamp and files.stamp_of([path]) == record.stamp
    }
    for path, sha256 in hashes.items():
        record = known.get(path)
        is_free = record and sha256 not in ids and record.photo_id not in taken
        if record and is_free and _is_edit(path, record, state):
            ids[sha256] = record.photo_id
            taken.add(record.photo_id)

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


def _is_edit(path: Path, record: FileRecord, state: ImportState) -> bool:
    """A video that is too large for one message cannot be updated, and so is a new one."""
    try:
        image = files.read(path, MAX_PHOTO_BYTES)
        time, tail = time_and_tail_hashes(image, embedded_in(image), state)
    except InvalidArgumentError:
        return False
    return not (time and record.time_hash) or time == record.time_hash or tail == record.tail_hash


def _follow_moves(hashes: Mapping[Path, str], state: ImportState) -> None:
    """Carry records over to their files' new paths. An edited file moved as its neighbours did."""
    known = state.imported(hashes)
    gone = {p: record for p, record in known.items() if p not in hashes and not files.exists(p)}
    by_content = defaultdict[str, list[Path]](list)
    for path, record in gone.items():
        by_content[record.sha256].append(path)
    origins: dict[Path, Path] = {}

    def move(old: Path, new: Path) -> None:
        seen = state[new]
        state[new] = replace(gone.pop(old), stamp=seen.stamp, sha256=hashes[new], drive=seen.drive)
        del state[old]
        if date_in_name(new.stem) not in ("", date_in_name(old.stem)):
            state[new] = replace(state[new], reader_version=0)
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
        keys = (key for old in before for key in (old, state.hashed_path(old)))
        if old := next(filter(gone.__contains__, keys), None):
            move(old, path)
