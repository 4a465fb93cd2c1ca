"""Finding the photos in a folder, and accounting for everything else in it."""

import errno
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from whosin.errors import InvalidArgumentError
from whosin.videos import is_video
from whosin_server.common import file_rules as rules
from whosin_server.detection.formats import readable_format
from whosin_server.folders import apple, files, zipped
from whosin_server.folders.excluding import Exclusions
from whosin_server.folders.videos import clips_among

_TIFF_DIRECTORY_BYTES = 2**16


@dataclass
class Contents:
    photos: list[Path] = field(default_factory=list)
    """Sorted, with the videos. Broken ones are among them, so that they fail in the open."""
    videos: set[Path] = field(default_factory=set)
    clips: set[Path] = field(default_factory=set)
    """The videos that belong to a still, and are not among the photos."""
    skipped: defaultdict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    """By kind: "unsupported video", "RAW", "JPEG XL" or "other"."""
    failures: dict[Path, InvalidArgumentError] = field(default_factory=dict)
    """The folders that could not be read, zip files among them."""
    notes: list[tuple[Path, str]] = field(default_factory=list)


def walk(root: Path, exclude: Iterable[str] = ()) -> Contents:
    """Sort out all that lies below a folder or in a Takeout. Another file is taken as a photo."""
    zipped.forget()
    contents, exclusions = Contents(), Exclusions(root, exclude)
    if os.path.isdir(root):  # noqa: PTH112 - Path.is_dir raises where it may not look
        paths = _files_below(root, exclusions, contents)
    elif _is_takeout(root):
        paths = _files_in_takeout(root, exclusions, contents)
    else:
        return Contents([root])
    for path in sorted(paths):
        contents.skipped[_kind_of(path)].append(path)
    stills, videos = contents.skipped.pop(rules.PHOTO, []), contents.skipped.pop(rules.VIDEO, [])
    contents.clips = clips_among(videos, stills)
    contents.videos = set(videos) - contents.clips
    contents.photos = sorted([*stills, *contents.videos])
    contents.notes += ((root, f"nothing matches --exclude {p}") for p in exclusions.unused)
    return contents


def entries_of(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return a folder's folders and its files, less the hidden ones and the housekeeping."""
    try:
        paths = sorted(path for path in folder.iterdir() if not _is_housekeeping(path))
    except OSError as error:
        is_guarded = error.errno == errno.EPERM or apple.is_in_library(folder)
        advice = f"; on macOS, {apple.PERMISSION_ADVICE}" if is_guarded else ""
        raise InvalidArgumentError(
            f"the folder cannot be read: {error.strerror}{advice}", reason="UNREADABLE"
        ) from error
    folders = dict.fromkeys(filter(os.path.isdir, paths))
    return list(folders), [path for path in paths if path not in folders]


def has_photo_suffix(path: Path) -> bool:
    return rules.KIND_BY_SUFFIX.get(path.suffix.lower()) == rules.PHOTO


def has_video_suffix(path: Path) -> bool:
    return rules.KIND_BY_SUFFIX.get(path.suffix.lower()) == rules.VIDEO


def has_raw_suffix(path: Path) -> bool:
    return rules.KIND_BY_SUFFIX.get(path.suffix.lower()) == rules.RAW


def _is_housekeeping(path: Path) -> bool:
    name = path.name.lower()
    is_listed = name in rules.HOUSEKEEPING_NAMES or name.endswith(rules.HOUSEKEEPING_SUFFIXES)
    return name[0] == "." or is_listed or apple.is_derived(path)


def _files_below(root: Path, exclusions: Exclusions, contents: Contents) -> Iterator[Path]:
    """Visit each folder once: by its own name if it has one below the root, else by a link."""
    visited = set(root.resolve().parents)  # a link back up would bring in the root's neighbours
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        if (real := folder.resolve()) in visited or apple.is_derived(real):
            continue
        visited.add(real)
        if folder != root and exclusions.excludes(folder, is_folder=True):
            continue
        if folder != root and os.path.lexists(folder / rules.NO_MEDIA):
            contents.notes.append((folder, f"passed over, since it holds a {rules.NO_MEDIA} file"))
            continue
        try:
            folders, paths = entries_of(folder)
        except InvalidArgumentError as error:
            contents.failures[folder] = error
            continue
        waiting.extend(path for path in folders if path.is_symlink())
        waiting.extendleft(path for path in folders if not path.is_symlink())
        for path in filterfalse(exclusions.excludes, paths):
            yield from (
                _files_in_takeout(path, exclusions, contents) if _is_takeout(path) else [path]
            )


def _is_takeout(path: Path) -> bool:
    """One that cannot be read goes by its name, so that it fails in the open."""
    try:
        return path.suffix.lower() == ".zip" and path.is_file() and bool(zipped.files_in(path))
    except (InvalidArgumentError, OSError):
        return path.name.lower().startswith("takeout")


def _files_in_takeout(archive: Path, exclusions: Exclusions, contents: Contents) -> Iterator[Path]:
    try:
        paths = zipped.files_in(archive)
    except InvalidArgumentError as error:
        contents.failures[archive] = error
        return
    for path in filterfalse(exclusions.excludes, paths):
        if not any(_is_housekeeping(Path(name)) for name in path.relative_to(archive).parts):
            yield path


def _kind_of(path: Path) -> str:
    """Go by what the file holds, and by its extension where that says nothing."""
    by_name, head = rules.KIND_BY_SUFFIX.get(path.suffix.lower(), rules.OTHER), b""
    try:
        with files.opened(path) as file:
            head = file.read(rules.SIGNATURE_BYTES)
            if is_video(head) and len(head) > rules.BARE_SIGNATURE_BYTES:
                # Sound files and cameras' small copies of their videos start in the same way.
                return (
                    rules.VIDEO
                    if by_name in (rules.VIDEO, rules.PHOTO) or not path.suffix
                    else by_name
                )
            if readable_format(head) != "TIFF":
                return rules.PHOTO
            readable_format(head + file.read(_TIFF_DIRECTORY_BYTES))
    except InvalidArgumentError as refusal:
        if refusal.reason == "UNREADABLE" and not path.suffix and os.path.isfile(path):  # noqa: PTH113
            return rules.PHOTO
        is_clear = len(head) > rules.BARE_SIGNATURE_BYTES
        return rules.KIND_BY_REFUSAL.get(refusal.reason, by_name) if is_clear else by_name
    return rules.RAW if by_name == rules.RAW else rules.PHOTO
