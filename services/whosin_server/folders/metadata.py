"""All that a photo's file and its sidecars say of it: who, when and where.

Nothing here raises for bad metadata. What cannot be used becomes a note, and the rest is used.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from math import isclose
from pathlib import Path
from typing import NamedTuple

from whosin.errors import InvalidArgumentError
from whosin_server.common import validation
from whosin_server.common.limits import MAX_XMP_BYTES
from whosin_server.common.validation import folded_name
from whosin_server.common.xmp import parse_xmp
from whosin_server.detection.capture import Metadata
from whosin_server.folders import files, regions
from whosin_server.folders.embedded import EmbeddedMetadata, embedded_in
from whosin_server.folders.limits import MAX_JSON_BYTES, MAX_NAMES_IN_PHOTO
from whosin_server.folders.placeholders import is_placeholder, means_ignored
from whosin_server.folders.rectangles import Rectangle
from whosin_server.folders.sidecars import Sidecars
from whosin_server.folders.takeout import parse_takeout

_SHAPE_TOLERANCE = 0.03


class MarkedFace(NamedTuple):
    name: str
    """Empty for a face that the user chose to ignore."""
    rectangle: Rectangle
    """Upright."""
    may_be_stale: bool
    """The photo's shape has changed since, or the writer may have applied the orientation."""


@dataclass
class PhotoMetadata:
    faces: list[MarkedFace] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    """The names that have no rectangle."""
    taken_at: datetime | None = None
    """Only where a sidecar overrules the file or fills a gap in it; likewise the position."""
    position: tuple[float, float] | None = None
    notes: list[str] = field(default_factory=list)
    embedded: EmbeddedMetadata | None = None
    """What the file itself says, if it can be opened."""


def metadata_of(content: bytes, sidecars: Sidecars) -> PhotoMetadata:
    try:
        embedded = embedded_in(content)
    except InvalidArgumentError:
        return PhotoMetadata()  # the library will refuse it, and say why
    return _Reader(embedded).read(sidecars)


class _Reader:
    """Takes sources in order of trust: a later one adds to the earlier, and overrules nothing."""

    def __init__(self, embedded: EmbeddedMetadata) -> None:
        self._embedded = embedded
        self._found = PhotoMetadata(embedded=embedded)
        self._mentions: dict[str, str] = {}
        self._overruled: set[str] = set()

    def read(self, sidecars: Sidecars) -> PhotoMetadata:
        found = self._found
        if sidecars.takeout:
            with self._noting(sidecars.takeout.name):
                self._read_takeout(sidecars.takeout)
        for path in sidecars.xmp:
            with self._noting(path.name):
                packet = files.read(path, MAX_XMP_BYTES)
                self._read_regions(packet)
                self._fill_gaps(Metadata(xmp=packet))
        for packet in self._embedded.packets:
            with self._noting("its own XMP"):
                self._read_regions(packet)
        if self._embedded.is_damaged:
            found.notes.append("ignored its own metadata, which is damaged")
        if sidecars.ambiguous:
            found.notes.append(
                f"ignored {sidecars.ambiguous.name}: several photos go by that name; put its "
                "photo's extension before .xmp"
            )
        marked = {folded_name(face.name) for face in found.faces}
        found.mentions = [name for key, name in self._mentions.items() if key not in marked]
        found.notes = list(dict.fromkeys(found.notes))
        return found

    @contextmanager
    def _noting(self, source: str) -> Iterator[None]:
        try:
            yield
        except InvalidArgumentError as error:
            self._found.notes.append(f"ignored {source}: {error}")

    def _read_takeout(self, path: Path) -> None:
        takeout = parse_takeout(files.read(path, MAX_JSON_BYTES))
        self._found.taken_at = takeout.taken_at(self._embedded.taken_at)
        self._found.position = takeout.position
        self._found.notes += (
            f"ignored {key} in {path.name}: it cannot be read" for key in takeout.faults
        )
        for name in filter(None, map(self._checked, takeout.names)):
            self._mention(name)

    def _fill_gaps(self, sidecar: Metadata) -> None:
        found, own = self._found, self._embedded
        if not (found.taken_at or own.taken_at):
            found.taken_at = sidecar.taken_at
        if sidecar.position and not (found.position or own.has_position):
            found.position = sidecar.position.latitude, sidecar.position.longitude

    def _read_regions(self, packet: bytes) -> None:
        root, notes, orientation = parse_xmp(packet), self._found.notes, self._embedded.orientation
        width, height = size = self._embedded.stored_size
        old_width, old_height = regions.dimensions_of(root) or size
        was_reshaped = not isclose(width * old_height, height * old_width, rel_tol=_SHAPE_TOLERANCE)
        # A face is often given twice, by writers that disagree on where it is.
        placed = {folded_name(face.name) for face in self._found.faces if face.name}
        in_mwg = set()
        for region in regions.regions_in(root):
            name, is_microsoft = self._checked(region.name), region.standard == "Microsoft"
            key = folded_name(name)
            if not (name or (region.rectangle and means_ignored(region.name))):
                continue
            if region.is_guess:
                notes.append(f"did not take {name} as a label: it is a guess that Whosin exported")
            elif key in self._overruled:
                notes.append(f"left out {name}: its sidecar says that this name was found wrong")
            elif region.rectangle is None:
                if region.is_broken:
                    notes.append(f"kept {name} without a box: the region is not on the photo")
                self._mention(name)
            elif key not in placed and not (is_microsoft and key in in_mwg):
                may_be_stale = orientation != 1 if is_microsoft else was_reshaped
                self._add(MarkedFace(name, region.rectangle.upright(orientation), may_be_stale))
                if not is_microsoft:
                    in_mwg.add(key)
        self._overruled.update(map(folded_name, regions.texts_of(root, regions.OVERRULED)))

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
            with self._noting("a name"):
                return validation.name(name.encode(errors="replace").decode(), "it")
        return ""
