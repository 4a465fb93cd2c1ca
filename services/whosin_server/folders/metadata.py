"""All that a photo's file, its name and its sidecars say of it: who, when, where and what.

Nothing here raises for bad metadata. What cannot be used becomes a note, and the rest is used.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from whosin.errors import InvalidArgumentError
from whosin_server.common import validation
from whosin_server.common.limits import MAX_XMP_BYTES
from whosin_server.common.validation import MAX_COMMENTS, folded_name
from whosin_server.folders import captions, dates, files, regions, xmp
from whosin_server.folders.annotations import Annotations
from whosin_server.folders.embedded import EmbeddedMetadata, embedded_in
from whosin_server.folders.limits import MAX_JSON_BYTES, MAX_NAMES_IN_PHOTO, MAX_PICASA_BYTES
from whosin_server.folders.picasa import PicasaIni
from whosin_server.folders.placeholders import is_placeholder, means_ignored
from whosin_server.folders.rectangles import Rectangle
from whosin_server.folders.sidecars import Sidecars
from whosin_server.folders.takeout import parse_takeout


class MarkedFace(NamedTuple):
    name: str
    """Empty for a face that the user chose to ignore."""
    rectangle: Rectangle
    """Upright."""
    may_be_stale: bool


@dataclass
class PhotoMetadata:
    faces: list[MarkedFace] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    """The names that have no rectangle."""
    taken_at: str = ""
    """Only where a sidecar overrules the file or fills a gap in it; likewise the position."""
    position: tuple[float, float] | None = None
    is_dated_by_name: bool = False
    is_own_date_confirmed: bool = False
    """A sidecar gives the same date as the file."""
    caption: str = ""
    comments: list[str] = field(default_factory=list)
    keywords: list[tuple[str, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    embedded: EmbeddedMetadata | None = None
    """What the file itself says, if it can be opened."""


def metadata_of(content: bytes | Path, sidecars: Sidecars) -> PhotoMetadata:
    try:
        embedded = embedded_in(content)
    except InvalidArgumentError:
        return PhotoMetadata()  # the library will refuse it, and say why
    found = PhotoMetadata(embedded=embedded)
    names, sources = _Names(found), []
    for title, read in _sources(embedded, sidecars):
        with _noting(found, title):
            sources.append(source := read())
            found.notes += (f"ignored {what} in {title}: {why}" for what, why in source.faults)
            names.take(source)
    names.finish(keeps_faces=not embedded.is_video)
    _take_time_and_place(found, sources, embedded, sidecars.photo)
    found.caption = next(filter(None, (captions.as_caption(s.caption) for s in sources)), "")
    comments = (captions.tidy_text(text) for source in sources for text in source.comments)
    found.comments = list(filter(None, comments))[:MAX_COMMENTS]
    found.keywords = [keyword for source in sources for keyword in source.keywords]
    if embedded.is_damaged:
        found.notes.append("ignored its own metadata, which is damaged")
    if sidecars.ambiguous:
        found.notes.append(
            f"ignored {sidecars.ambiguous.name}: several photos go by that name; put its "
            "photo's extension before .xmp"
        )
    found.notes = list(dict.fromkeys(found.notes))
    return found


def _sources(
    own: EmbeddedMetadata, sidecars: Sidecars
) -> Iterator[tuple[str, Callable[[], Annotations]]]:
    """Yield a title and a reader for each source, in order of trust."""

    def read_xmp(path: Path, origin: xmp.Origin) -> Annotations:
        return xmp.parse_packet(files.read(path, MAX_XMP_BYTES), own, origin)

    if takeout := sidecars.takeout:
        clock = own.taken_at or own.scanned_at
        yield takeout.name, lambda: parse_takeout(files.read(takeout, MAX_JSON_BYTES), clock)
    for path in sidecars.xmp:
        yield path.name, partial(read_xmp, path, "sidecar")
    for packet in own.packets:
        yield "its own XMP", partial(xmp.parse_packet, packet, own, "photo")
    if sidecars.raw_twin:
        yield sidecars.raw_twin.name, partial(read_xmp, sidecars.raw_twin, "RAW twin")
    if ini := sidecars.picasa:
        name, stamp = sidecars.photo.name, files.stamp_of([ini])
        yield ini.name, lambda: _picasa_ini(ini, stamp).annotations_of(name, own.orientation)
    keywords = [(keyword,) for keyword in own.iptc_keywords]
    yield "its own IPTC", partial(Annotations, caption=own.iptc_caption, keywords=keywords)


@lru_cache(maxsize=4)
def _picasa_ini(path: Path, stamp: str) -> PicasaIni:
    """Parse it once for all the photos of its folder."""
    return PicasaIni(files.read(path, MAX_PICASA_BYTES))


def _take_time_and_place(
    found: PhotoMetadata, sources: list[Annotations], own: EmbeddedMetadata, path: Path
) -> None:
    def is_usable(date: str) -> bool:
        """Sidecars and names repeat a scanner's clock, as they would a camera's."""
        is_precise = len(date) > len("1985-07")
        return bool(date) and not (
            own.scanned_at and is_precise and dates.repeats(own.scanned_at, date)
        )

    given = [date for source in sources for date in source.dates if is_usable(date)]
    found.taken_at = dates.correction(own.taken_at, given)
    found.is_own_date_confirmed = bool(given) and not found.taken_at
    if not (found.taken_at or own.taken_at):
        found.taken_at = next(filter(is_usable, (source.fallback_date for source in sources)), "")
    if not (found.taken_at or own.taken_at) and is_usable(named := dates.date_in_name(path.stem)):
        found.taken_at = named.partition("T")[0] if own.is_scan else named
        found.is_dated_by_name = True
    if own.is_video and own.taken_at and not found.taken_at:
        found.taken_at = dates.in_zone_of_name(own.taken_at, path.stem)
    positions = [source.position for source in sources]
    positions += (source.fallback_position for source in sources if not own.has_position)
    found.position = next(filter(None, positions), None)


@contextmanager
def _noting(found: PhotoMetadata, what: str) -> Iterator[None]:
    try:
        yield
    except InvalidArgumentError as error:
        found.notes.append(f"ignored {what}: {error}")


class _Names:
    """Takes sources in order of trust: a later one adds to the earlier, and overrules nothing."""

    def __init__(self, found: PhotoMetadata) -> None:
        self._found = found
        self._mentions: dict[str, str] = {}
        self._overruled: set[str] = set()

    def take(self, source: Annotations) -> None:
        notes = self._found.notes
        placed = {folded_name(face.name) for face in self._found.faces if face.name}
        for given in source.names:
            key = folded_name(name := self._checked(given.text))
            if not (name or (given.rectangle and means_ignored(given.text))):
                continue
            if given.is_guess:
                notes.append(f"did not take {name} as a label: it is a guess that Whosin exported")
            elif key in self._overruled:
                notes.append(f"left out {name}: its sidecar says that this name was found wrong")
            elif given.rectangle is None:
                if given.is_broken:
                    notes.append(f"kept {name} without a box: the region is not on the photo")
                self._mention(name)
            elif key not in placed:
                self._add(MarkedFace(name, given.rectangle, given.may_be_stale))
        self._overruled.update(map(folded_name, source.overruled))

    def finish(self, *, keeps_faces: bool) -> None:
        """A region in a video's sidecar does not say in which frame, and so only mentions."""
        while self._found.faces and not keeps_faces:
            if name := self._found.faces.pop(0).name:
                self._mentions.setdefault(folded_name(name), name)
        marked = {folded_name(face.name) for face in self._found.faces}
        self._found.mentions = [name for key, name in self._mentions.items() if key not in marked]

    def _add(self, face: MarkedFace) -> None:
        faces = self._found.faces
        if len(faces) == MAX_NAMES_IN_PHOTO:
            raise regions.too_many_names()
        if not any(face.rectangle.is_same_face(earlier.rectangle) for earlier in faces):
            faces.append(face)

    def _mention(self, name: str) -> None:
        key = folded_name(name)
        if key not in self._mentions and len(self._mentions) == MAX_NAMES_IN_PHOTO:
            raise regions.too_many_names()
        self._mentions.setdefault(key, name)

    def _checked(self, name: str) -> str:
        """Return the name as the library would store it, or "" if it is nobody's or not valid."""
        if not is_placeholder(name):
            with _noting(self._found, "a name"):
                return validation.name(name.encode(errors="replace").decode(), "it")
        return ""
