"""A photo's metadata in a library's terms, with people by their ids."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from whosin import NewPhoto, Region
from whosin.arguments import Image
from whosin_server.folders.rectangles import Rectangle


class Label(NamedTuple):
    person_id: str
    """Empty for a face to ignore."""
    rectangle: Rectangle
    may_be_stale: bool = False

    def repeats(self, other: "Label") -> bool:
        return self.person_id == other.person_id and self.rectangle.is_same_face(other.rectangle)


@dataclass
class Tags:
    labels: list[Label] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    taken_at: str = ""
    position: tuple[float, float] | None = None
    text_hashes: list[str] = field(default_factory=list)
    """Of the caption and the comments."""
    is_dated_by_name: bool = False

    @property
    def person_ids(self) -> set[str]:
        return {*self.mentions, *(label.person_id for label in self.labels)} - {""}

    def without(self, person_ids: set[str]) -> "Tags":
        labels = [label for label in self.labels if label.person_id not in person_ids]
        mentions = [person_id for person_id in self.mentions if person_id not in person_ids]
        return replace(self, labels=labels, mentions=mentions)

    def new_since(self, earlier: "Tags") -> "Tags":
        """To send the rest again would undo what the user has since corrected."""
        return Tags(
            [label for label in self.labels if not any(map(label.repeats, earlier.labels))],
            [person_id for person_id in self.mentions if person_id not in earlier.mentions],
            self.taken_at if self.taken_at != earlier.taken_at else "",
            self.position if self.position != earlier.position else None,
        )

    def added_to(self, earlier: "Tags") -> "Tags":
        """Return both as one, so that a sidecar that was missing for a while is not new."""
        marked = [label.rectangle for label in self.labels]
        kept = [old for old in earlier.labels if not any(map(old.rectangle.is_same_face, marked))]
        return Tags(
            self.labels + kept,
            sorted({*self.mentions, *earlier.mentions}),
            self.taken_at or earlier.taken_at,
            self.position or earlier.position,
            sorted({*self.text_hashes, *earlier.text_hashes}),
            (self if self.taken_at else earlier).is_dated_by_name,
        )

    def new_photo(self, image: Image, photo_id: str, title: str, **details: Any) -> NewPhoto:
        return NewPhoto(
            image,
            photo_id=photo_id,
            title=title,
            taken_at=self.taken_at,
            position=self.position,
            regions=[
                Region(box=rectangle.box, person_id=who, ignored=not who, may_be_stale=may_be_stale)
                for who, rectangle, may_be_stale in self.labels
            ],
            mentions=self.mentions,
            **details,
        )
