"""A photo to add, with what the caller knows of it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime

from whosin import arguments
from whosin.arguments import Image, StrategyName
from whosin.v1.library_photos_pb2 import AddPhotoRequest, Region


@dataclass(frozen=True)
class NewPhoto:
    """A photo to add, with what you know of it."""

    image: Image
    """Its bytes, or the path of its file."""
    _: KW_ONLY
    photo_id: str = ""
    """If empty, a hash of the file."""
    title: str = ""
    """If empty, the file's name."""
    taken_at: datetime | str = ""
    """Overrules the file's own time."""
    position: tuple[float, float] | None = None
    """Latitude and longitude, in degrees."""
    regions: Sequence[Region] = ()
    """Faces already marked. The photo's `region_notes` tell of any that did not fit."""
    mentions: Sequence[str] = ()
    """The ids of people said to be in it, with no box."""
    guesses: Sequence[str] | Mapping[str, float | None] = ()
    """The ids of people whom another program guesses to be in it, with no box. A mapping also
    gives that program's probability for each, where it has one."""
    portrait_of: str = ""
    """Makes it a reference photo of the person with this id."""
    reuse_deleted_id: bool = False
    """Allows the id of a deleted photo."""
    backfill: bool = False
    """Makes it wait for as long as live photos do."""

    def request(self, library_id: str, strategy: StrategyName | None) -> AddPhotoRequest:
        """Return the request that adds it, for `library.api`."""
        probabilities = self.guesses if isinstance(self.guesses, Mapping) else {}
        return AddPhotoRequest(
            library_id=library_id,
            photo_id=self.photo_id,
            image=arguments.image_bytes(self.image),
            title=self.title or arguments.title_of(self.image),
            taken_at=arguments.iso(self.taken_at),
            position=arguments.position(self.position),
            regions=self.regions,
            mentioned_person_ids=arguments.listed(self.mentions),
            guessed_person_ids=arguments.listed(self.guesses),
            guess_probabilities={who: p for who, p in probabilities.items() if p is not None},
            backfill=self.backfill,
            portrait_of=self.portrait_of,
            ranking=arguments.ranking(strategy),
            reuse_deleted_id=self.reuse_deleted_id,
            request_id=arguments.new_id() if self.reuse_deleted_id or self.portrait_of else "",
        )


def as_new_photo(photo: Image | NewPhoto) -> NewPhoto:
    return photo if isinstance(photo, NewPhoto) else NewPhoto(photo)
