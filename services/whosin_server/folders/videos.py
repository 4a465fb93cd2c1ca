"""The videos in a folder: handing one to the SDK, and telling it from a Live Photo's clip."""

import io
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from whosin.arguments import path_text
from whosin.errors import InvalidArgumentError
from whosin.limits import MAX_PHOTO_BYTES, MAX_VIDEO_BYTES
from whosin.videos import SIGNATURE_BYTES, is_video
from whosin_server.common import file_rules as rules
from whosin_server.detection.video.tags import read_tags
from whosin_server.folders import files, zipped


def holds_video(path: Path) -> bool:
    with files.opened(path) as file:
        return is_video(file.read(SIGNATURE_BYTES))


@contextmanager
def loaded(path: Path) -> Iterator[bytes | Path]:
    """Yield a photo's bytes, or a path from which the SDK can stream a video."""
    if not holds_video(path):
        yield files.read(path, MAX_PHOTO_BYTES)
    elif not zipped.archive_of(path):
        with _unnamed(path):
            yield path
    else:
        with tempfile.TemporaryDirectory(prefix="whosin-") as folder:
            copy = Path(folder, "video")
            with copy.open("wb") as target, files.opened(path, MAX_VIDEO_BYTES) as source:
                shutil.copyfileobj(source, target)
            with _unnamed(copy):
                yield copy


@contextmanager
def _unnamed(path: Path) -> Iterator[None]:
    """The SDK starts an error about a path with that path, and so does the report."""
    try:
        yield
    except InvalidArgumentError as error:
        message = error.message.removeprefix(f"{path_text(path)}: ")
        raise InvalidArgumentError(message, reason=error.reason) from None


def clips_among(videos: Iterable[Path], stills: Iterable[Path]) -> set[Path]:
    """Return the videos that are the moving part of a Live Photo or a motion photo."""
    by_folder = defaultdict[Path, dict[str, Path]](dict)
    for still in stills:
        by_folder[zipped.unpacked(still.parent)][still.stem.casefold()] = still

    @cache
    def content_ids_in(folder: Path) -> set[bytes]:
        return {each for still in by_folder[folder].values() for each in _content_ids(still)}

    def is_clip(video: Path) -> bool:
        folder, stem = zipped.unpacked(video.parent), video.stem.casefold()
        names = {stem, re.sub(rules.CLIP_ENDING, "", stem), video.name.casefold()}
        is_namesake, is_zipped = bool(names & by_folder[folder].keys()), folder != video.parent
        if is_zipped and not is_namesake:
            return False  # Takeout keeps a pair's names, and unpacking every video is slow
        with suppress(InvalidArgumentError), files.opened(video, rules.LARGEST_CLIP_BYTES) as file:
            # Each step back in a zipped file would unpack it again.
            tags = read_tags(io.BytesIO(file.read(rules.LARGEST_CLIP_BYTES)) if is_zipped else file)
            if is_namesake and 0 < tags.duration <= rules.LONGEST_CLIP_SECONDS:
                return True
            return bool(tags.content_id) and tags.content_id.encode() in content_ids_in(folder)
        return False

    return set(filter(is_clip, videos))


def _content_ids(still: Path) -> list[bytes]:
    with suppress(InvalidArgumentError), files.opened(still) as file:
        return re.findall(rules.CONTENT_ID, file.read(rules.STILL_METADATA_BYTES))
    return []
