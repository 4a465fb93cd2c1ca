"""All that a photo's file and its sidecars say of it: who, when and where.

Nothing here raises for bad metadata. What cannot be used becomes a note, and the rest is used.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from whosin.errors import InvalidArgumentError
from whosin_server.common import validation
from whosin_server.common.limits import MAX_XMP_BYTES
from whosin_server.common.xmp import parse_xmp
from whosin_server.detection.capture import Metadata
from whosin_server.folders import files
from whosin_server.folders.areas import Area
from whosin_server.folders.header import Header
from whosin_server.folders.limits import MAX_JSON_BYTES, MAX_NAMES_IN_PHOTO
from whosin_server.folders.regions import Mark, marks_in, too_many_names
from whosin_server.folders.sidecars import Sidecars
from whosin_server.folders.takeout import parse_takeout

_SAME_SHAPE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Tag:
    """A named face."""

    name: str
    area: Area
    """Upright."""
    is_sure: bool = True
    """If not, the area counts only where a face is found in it."""
    other_area: Area | None = None
    """Where the face is instead if the writer had applied the orientation."""


@dataclass
class Details:
    tags: list[Tag] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    """The names that have no area."""
    taken_at: datetime | None = None
    """Only where a sidecar overrules the file or fills a gap in it; likewise the position."""
    position: tuple[float, float] | None = None
    notes: list[str] = field(default_factory=list)


def details_of(content: bytes, sidecars: Sidecars) -> Details:
    try:
        header = Header(content)
    except InvalidArgumentError:
        return Details()  # the library will refuse it, and say why
    return _Reader(header).read(sidecars)


class _Reader:
    """Takes sources in order of trust: a later one adds to the earlier, and overrules nothing."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._details = Details()
        self._mentions: dict[str, str] = {}

    def read(self, sidecars: Sidecars) -> Details:
        details = self._details
        if sidecars.takeout:
            with self._noting(sidecars.takeout.name):
                self._take_json(sidecars.takeout)
        for path in sidecars.xmp:
            with self._noting(path.name):
                packet = files.read(path, MAX_XMP_BYTES)
                self._take_marks(packet)
                self._fill_gaps(Metadata(xmp=packet))
        for packet in self._header.packets:
            with self._noting("its own XMP"):
                self._take_marks(packet)
        if self._header.is_damaged:
            details.notes.append("ignored its own metadata, which is damaged")
        if sidecars.contested:
            details.notes.append(
                f"ignored {sidecars.contested.name}: several photos go by that name; put its "
                "photo's extension before .xmp"
            )
        tagged = {validation.folded_name(tag.name) for tag in details.tags}
        details.mentions = [name for key, name in self._mentions.items() if key not in tagged]
        details.notes = list(dict.fromkeys(details.notes))
        return details

    @contextmanager
    def _noting(self, source: str) -> Iterator[None]:
        try:
            yield
        except InvalidArgumentError as error:
            self._details.notes.append(f"ignored {source}: {error}")

    def _take_json(self, path: Path) -> None:
        takeout = parse_takeout(files.read(path, MAX_JSON_BYTES))
        self._details.taken_at = takeout.taken_at(self._header.metadata.taken_at)
        self._details.position = takeout.position
        self._details.notes += (
            f"ignored {key} in {path.name}: it cannot be read" for key in takeout.faults
        )
        for name in filter(None, map(self._checked, takeout.names)):
            self._mention(name)

    def _fill_gaps(self, sidecar: Metadata) -> None:
        details, own = self._details, self._header.metadata
        if not (details.taken_at or own.taken_at):
            details.taken_at = sidecar.taken_at
        if sidecar.position and not (details.position or own.position):
            details.position = sidecar.position.latitude, sidecar.position.longitude

    def _take_marks(self, packet: bytes) -> None:
        tags, notes = self._details.tags, self._details.notes
        # A face is often given twice, by writers that disagree on where it is.
        placed = {validation.folded_name(tag.name) for tag in tags}
        in_mwg = set()
        for mark in marks_in(parse_xmp(packet)):
            if not (name := self._checked(mark.name)):
                continue
            key = validation.folded_name(name)
            if mark.is_guess:
                notes.append(f"did not take {name} as a label: it is a guess that Whosin exported")
            elif mark.area is None:
                if mark.is_broken:
                    notes.append(f"kept {name} without a box: the region is not on the photo")
                self._mention(name)
            elif key not in placed and not (mark.may_be_upright and key in in_mwg):
                self._add(self._tag(replace(mark, name=name), mark.area))
                if not mark.may_be_upright:
                    in_mwg.add(key)

    def _tag(self, mark: Mark, stored: Area) -> Tag:
        orientation = self._header.orientation
        upright = stored.upright(orientation)
        if mark.may_be_upright and orientation != 1:
            return Tag(mark.name, upright, is_sure=False, other_area=stored)
        was_cropped = mark.drawn_on and not _is_same_shape(mark.drawn_on, self._header.size)
        return Tag(mark.name, upright, is_sure=not was_cropped)

    def _add(self, tag: Tag) -> None:
        tags = self._details.tags
        if len(tags) == MAX_NAMES_IN_PHOTO:
            raise too_many_names()
        if not any(tag.area.is_same_face(earlier.area) for earlier in tags):
            tags.append(tag)

    def _mention(self, name: str) -> None:
        key = validation.folded_name(name)
        if key not in self._mentions and len(self._mentions) == MAX_NAMES_IN_PHOTO:
            raise too_many_names()
        self._mentions.setdefault(key, name)

    def _checked(self, name: str) -> str:
        """Return the name as the library would store it, or "" if it would not."""
        if validation.tidy_name(name):
            with self._noting("a name"):
                return validation.name(name.encode(errors="replace").decode(), "it")
        return ""


def _is_same_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Writers disagree on whether a size is that of the stored or the upright photo."""
    shapes = [min(size) / max(size) for size in (first, second)]
    return abs(shapes[0] - shapes[1]) <= _SAME_SHAPE_TOLERANCE
