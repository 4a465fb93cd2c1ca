"""What a photo's metadata offers a library, in the library's own terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from whosin import FaceState, InvalidArgumentError, LibraryClient, NewPhoto, Region
from whosin_server.folders.areas import Area
from whosin_server.folders.details import Details, Tag
from whosin_server.folders.names import Names


class Label(NamedTuple):
    person_id: str
    area: Area

    def repeats(self, other: "Label") -> bool:
        return self.person_id == other.person_id and self.area.is_same_face(other.area)


@dataclass
class Offer:
    labels: list[Label] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    taken_at: str = ""
    position: tuple[float, float] | None = None

    def beyond(self, earlier: "Offer") -> "Offer":
        """Return what is new. To repeat the rest would undo what the user has since corrected."""
        return Offer(
            [label for label in self.labels if not any(map(label.repeats, earlier.labels))],
            [person_id for person_id in self.mentions if person_id not in earlier.mentions],
            self.taken_at if self.taken_at != earlier.taken_at else "",
            self.position if self.position != earlier.position else None,
        )

    def after(self, earlier: "Offer") -> "Offer":
        """Return both as one. A sidecar that is missing for a while then returns as no news."""
        areas = [label.area for label in self.labels]
        kept = [old for old in earlier.labels if not any(map(old.area.is_same_face, areas))]
        return Offer(
            self.labels + kept,
            sorted({*self.mentions, *earlier.mentions}),
            self.taken_at or earlier.taken_at,
            self.position or earlier.position,
        )

    def with_photo(
        self, image: bytes, photo_id: str, title: str, portrait_of: str = ""
    ) -> NewPhoto:
        return NewPhoto(
            image,
            photo_id=photo_id,
            title=title,
            taken_at=self.taken_at,
            position=self.position,
            regions=[Region(box=area.box, person_id=who) for who, area in self.labels],
            mentions=self.mentions,
            portrait_of=portrait_of,
        )


def offer_from(details: Details, image: bytes, library: LibraryClient, names: Names) -> Offer:
    """Find the people and the faces that are meant. What is left out joins `details.notes`."""
    named: list[tuple[str, Area | None]] = [(t.name, t.area) for t in details.tags if t.is_sure]
    if unsure := [tag for tag in details.tags if not tag.is_sure]:
        for tag, area in zip(unsure, _place(unsure, faces_in(image, library)), strict=True):
            named.append((tag.name, area))
            if area is None:
                details.notes.append(f"kept {tag.name} without a box: no face is in the region")
    named += ((name, None) for name in details.mentions)

    taken_at = details.taken_at.isoformat() if details.taken_at else ""
    offer = Offer(taken_at=taken_at, position=details.position)
    for name, area in named:
        try:
            person_id = names.id_for(name)
        except InvalidArgumentError as error:
            details.notes.append(f"left out {name}: {error}")
        else:
            if area:
                offer.labels.append(Label(person_id, area))
            elif person_id not in offer.mentions:
                offer.mentions.append(person_id)
    return offer


def faces_in(image: bytes, library: LibraryClient) -> list[Area]:
    found = library.identify(image, strategy="face").faces
    return [Area.of(face.box) for face in found if face.state != FaceState.FACE_STATE_DOUBTFUL]


def _place(tags: Sequence[Tag], faces: Sequence[Area]) -> list[Area | None]:
    """Take the reading of the areas that lands on more faces. With no faces, trust the file."""
    if not faces:
        return [tag.area for tag in tags]
    readings = (
        [area if any(map(area.is_same_face, faces)) else None for area in areas]
        for areas in ([t.area for t in tags], [t.other_area or t.area for t in tags])
    )
    return min(readings, key=lambda reading: reading.count(None))
