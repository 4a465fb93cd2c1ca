"""A photo to add, with what the caller knows of it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date

from whosin import arguments
from whosin._scaling import scaled_down
from whosin.arguments import Image, StrategyName, VisibilityName
from whosin.v1.library_photos_pb2 import VISIBILITY_UNSPECIFIED, AddPhotoRequest, Region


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
    taken_at: date | str = ""
    """Overrules the file's own time. It may be partial, such as "1985-07", or "unknown"."""
    position: tuple[float, float] | None = None
    """Latitude and longitude, in degrees."""
    regions: Sequence[Region] = ()
    """Faces already marked. The photo's `region_notes` tell of any that did not fit."""
    mentions: Sequence[str] = ()
    """The ids of people said to be in it, with no box."""
    guesses: Sequence[str] | Mapping[str, float | None] = ()
    """The ids of people whom another program guesses to be in it, with no box. A mapping also
    gives that program's probability for each, where it has one."""
    caption: str = ""
    """The names of people in it count as evidence."""
    comments: Sequence[str] = ()
    """Like the caption, but weaker. Give a spoken comment as its transcript."""
    owner: str = ""
    """Your id of whoever it belongs to."""
    albums: Sequence[str] = ()
    """Your ids of the albums that it is in."""
    visibility: VisibilityName | None = None
    """A hidden photo is evidence and is not listed. An excluded one takes no part at all."""
    camera: str = ""
    """Names its camera, in place of the file's make, model and serial number."""
    portrait_of: str = ""
    """Makes it a reference photo of the person with this id."""
    reuse_deleted_id: bool = False
    """Allows the id of a deleted photo."""
    keep_details: bool = False
    """If the library has this file already, leaves its title and other details as they are."""
    backfill: bool = False
    """Makes it wait for as long as live photos do."""
    max_side: int = 0
    """Sends `scaled_down(image, max_side)` in its place, which is quicker and loses small faces.
    That is then the file which is hashed, and which `draw_face` needs."""

    def request(self, library_id: str, strategy: StrategyName | None) -> AddPhotoRequest:
        """Return the request that adds it, for `library.api`."""
        probabilities = self.guesses if isinstance(self.guesses, Mapping) else {}
        return AddPhotoRequest(
            library_id=library_id,
            photo_id=self.photo_id,
            image=scaled_down(self.image, self.max_side)
            if self.max_side
            else arguments.image_bytes(self.image),
            title=self.title or arguments.title_of(self.image),
            taken_at=arguments.iso(self.taken_at),
            position=arguments.position(self.position),
            regions=self.regions,
            mentioned_person_ids=arguments.listed(self.mentions),
            guessed_person_ids=arguments.listed(self.guesses),
            guess_probabilities={who: p for who, p in probabilities.items() if p is not None},
            caption=self.caption,
            comments=arguments.listed(self.comments),
            owner=self.owner,
            album_ids=arguments.listed(self.albums),
            visibility=arguments.visibility(self.visibility)
            if self.visibility
            else VISIBILITY_UNSPECIFIED,
            camera=self.camera,
            backfill=self.backfill,
            portrait_of=self.portrait_of,
            ranking=arguments.ranking(strategy),
            reuse_deleted_id=self.reuse_deleted_id,
            keep_details=self.keep_details,
            request_id=arguments.new_id() if self.reuse_deleted_id or self.portrait_of else "",
        )


def as_new_photo(photo: Image | NewPhoto) -> NewPhoto:
    return photo if isinstance(photo, NewPhoto) else NewPhoto(photo)
