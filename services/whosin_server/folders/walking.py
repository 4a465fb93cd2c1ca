"""Finding the photos in a folder, and accounting for everything else in it."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from whosin.errors import InvalidArgumentError
from whosin_server.detection.formats import readable_format

_PHOTO, _VIDEO, _RAW, _JPEG_XL, _OTHER = "photo", "video", "RAW", "JPEG XL", "other"

_KIND_BY_SUFFIX = {
    f".{suffix}": kind
    for kind, suffixes in {
        _PHOTO: "avif bmp gif heic heif hif jfif jpe jpeg jpg mpo png tif tiff webp",
        _VIDEO: "3g2 3gp avi flv insv lrv m2ts m4v mkv mov mp mp4 mpeg mpg mts vob webm wmv",
        _RAW: "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf raw "
        "rw2 rwl sr2 srf srw x3f",
        _JPEG_XL: "jxl",
    }.items()
    for suffix in suffixes.split()
}
_KIND_BY_REFUSAL = {
    "UNSUPPORTED_VIDEO": _VIDEO,
    "UNSUPPORTED_RAW": _RAW,
    "UNSUPPORTED_JPEG_XL": _JPEG_XL,
}
_HEAD_BYTES = 2**16
_BARE_SIGNATURE_BYTES = 12
"""A HEIC cut this short starts just as a video does."""

# What operating systems, storage servers and photo managers keep for themselves.
_HOUSEKEEPING_NAMES = {
    *("@eadir", "@__thumb", "thumbnails", "thumbs", "thumbs.db", "desktop.ini", "__macosx"),
    *("#recycle", "#snapshot", "@recycle", "$recycle.bin"),
    *("lost+found", "system volume information"),
}
_HOUSEKEEPING_SUFFIXES = (".lrdata", ".thm", ".xmp", ".json", ".aae")


@dataclass
class Contents:
    photos: list[Path] = field(default_factory=list)
    """Sorted. Broken ones are among them, so that they fail in the open."""
    skipped: defaultdict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    """By kind: "video", "RAW", "JPEG XL" or "other"."""
    failures: dict[Path, InvalidArgumentError] = field(default_factory=dict)
    """The folders that could not be read."""


def photos_in(root: Path) -> list[Path]:
    return walk(root).photos


def walk(root: Path) -> Contents:
    """Sort out all that lies below a folder. A file that is named by itself is taken as a photo."""
    if not os.path.isdir(root):  # noqa: PTH112 - Path.is_dir raises where it may not look
        return Contents([root])
    contents = Contents()
    for path in sorted(_files_below(root, contents.failures)):
        kind = _kind_of(path)
        (contents.photos if kind == _PHOTO else contents.skipped[kind]).append(path)
    return contents


def entries_of(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return a folder's folders and its files, less the hidden ones and the housekeeping."""
    try:
        paths = sorted(path for path in folder.iterdir() if not _is_housekeeping(path.name))
    except OSError as error:
        raise InvalidArgumentError(
            f"the folder cannot be read: {error.strerror}", reason="UNREADABLE"
        ) from error
    folders = dict.fromkeys(filter(os.path.isdir, paths))
    return list(folders), [path for path in paths if path not in folders]


def has_photo_suffix(path: Path) -> bool:
    return _KIND_BY_SUFFIX.get(path.suffix.lower()) == _PHOTO


def _is_housekeeping(name: str) -> bool:
    name = name.lower()
    return name[0] == "." or name in _HOUSEKEEPING_NAMES or name.endswith(_HOUSEKEEPING_SUFFIXES)


def _files_below(root: Path, failures: dict[Path, InvalidArgumentError]) -> Iterator[Path]:
    """Visit each folder once: by its own name if it has one below the root, else by a link."""
    visited = set(root.resolve().parents)  # a link back up would bring in the root's neighbours
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        if (real := folder.resolve()) in visited:
            continue
        visited.add(real)
        try:
            folders, files = entries_of(folder)
        except InvalidArgumentError as error:
            failures[folder] = error
            continue
        waiting.extend(path for path in folders if path.is_symlink())
        waiting.extendleft(path for path in folders if not path.is_symlink())
        yield from files


def _kind_of(path: Path) -> str:
    """Go by what the file holds, and by its extension where that says nothing."""
    by_name = _KIND_BY_SUFFIX.get(path.suffix.lower(), _OTHER)
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return by_name
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        format_name = readable_format(head)
    except OSError:
        return by_name if path.suffix else _PHOTO
    except InvalidArgumentError as refusal:
        is_clear = len(head) > _BARE_SIGNATURE_BYTES
        return _KIND_BY_REFUSAL.get(refusal.reason, by_name) if is_clear else by_name
    return _RAW if format_name == "TIFF" and by_name == _RAW else _PHOTO
