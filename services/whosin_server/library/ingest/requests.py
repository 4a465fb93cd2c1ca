"""Checking a request to add or change a photo, and telling whether it is a retry."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import IO, Self

from whosin.errors import AlreadyExistsError, FailedPreconditionError, InvalidArgumentError
from whosin.v1.library_photos_pb2 import AddPhotoRequest, Region, UpdatePhotoRequest, Visibility
from whosin_server.common import validation
from whosin_server.common.limits import MAX_FACES_IN_PHOTO
from whosin_server.common.videos import sha256_of
from whosin_server.library.db import idempotency
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces, photos, previews
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest.regions import people_named
from whosin_server.library.store import address_book, removed_people
from whosin_server.library.store.retention import may_come_back

DETAIL_COLUMNS = {
    "title": "title",
    "taken_at": "given_taken_at",
    "position": "given_position",
    **{field: field for field in ("owner", "visibility", "camera", "caption", "comments")},
}


@dataclass(frozen=True)
class NewPhoto:
    """A request that has passed every check that needs neither the database nor a worker."""

    request: AddPhotoRequest
    id: str
    sha256: str
    request_hash: str
    details: Mapping[str, object]
    """The columns for the details that it gives."""

    @classmethod
    def checked(cls, request: AddPhotoRequest, video: IO[bytes] | None = None) -> Self:
        for field in ("regions", "mentioned_person_ids", "guessed_person_ids"):
            validation.at_most(getattr(request, field), MAX_FACES_IN_PHOTO, field)
        for index, region in enumerate(request.regions):
            _check_region(region, f"regions[{index}]")
        for field in ("mentioned_person_ids", "guessed_person_ids"):
            for person_id in getattr(request, field):
                validation.identifier(person_id, f"an id in {field}")
        if not set(request.guess_probabilities) <= set(request.guessed_person_ids):
            raise InvalidArgumentError("guess_probabilities has an id not in guessed_person_ids")
        for probability in request.guess_probabilities.values():
            check_probability(probability, "a value in guess_probabilities")
        details = {
            key: value for key, value in details_in(request, DETAIL_COLUMNS).items() if value
        }
        sha256 = sha256_of(video or request.image)
        photo_id = validation.identifier(request.photo_id or sha256[:32], "photo_id")
        return cls(request, photo_id, sha256, idempotency.addition_hash(request, sha256), details)

    def needs_adding(self, scope: Scope) -> bool:
        is_retry = self.is_retry(scope, scope.find(photos, id=self.id))
        return not is_retry or self.needs_a_second_look(scope)

    def needs_a_second_look(self, scope: Scope) -> bool:
        """Say whether its pixels may restore faces that were discarded when it first came."""
        this = (faces.c.photo_id == self.id, *may_come_back(scope))
        return bool(
            scope.count(faces, *this) and scope.find(photos, id=self.id, sha256=self.sha256)
        )

    def is_retry(self, scope: Scope, stored: Record | None) -> bool:
        """Say whether this very request was already written; raise if it cannot be.

        `stored` is the photo that has its id.
        """
        request = self.request
        if stored and idempotency.was_written(scope, self.request_hash):
            return True
        if not stored and (
            not request.reuse_deleted_id or idempotency.was_written(scope, self.request_hash)
        ):
            Tombstone.of(scope, "photo", self.id).refuse()
        if stored and stored.sha256 != self.sha256:
            raise AlreadyExistsError(
                f"photo {self.id!r} holds another file; use UpdatePhoto to change its pixels"
            )
        if stored and request.keep_details and not _lacks_preview(scope, stored):
            return True
        named = people_in(request)
        removals = removed_people.since_queued(scope, self.id, named)
        address_book.require(scope, named - removals.keys())
        erased = {who for who, removal in removals.items() if removal.is_erased}
        shown = {request.portrait_of, *people_named(request.regions)} - {""}
        if request.portrait_of and not stored and erased >= shown:
            raise FailedPreconditionError(
                "the person whom this reference photo shows was deleted", reason="DELETED"
            )
        return False


def _lacks_preview(scope: Scope, stored: Record) -> bool:
    is_kept = scope.library.keep_previews
    return bool(is_kept and not scope.count(previews, previews.c.photo_id == stored.id))


def details_in(
    request: AddPhotoRequest | UpdatePhotoRequest, fields: Collection[str]
) -> dict[str, object]:
    validation.choice(request.visibility, Visibility.DESCRIPTOR, "visibility")
    validation.at_most(request.comments, validation.MAX_COMMENTS, "comments")
    validation.at_most(request.album_ids, validation.MAX_ALBUMS, "album_ids")
    for album_id in request.album_ids:
        validation.identifier(album_id, "an id in album_ids")
    longest = validation.MAX_CAPTION_LENGTH
    values = {
        "owner": request.owner and validation.identifier(request.owner, "owner"),
        "visibility": request.visibility,
        "camera": request.camera and validation.identifier(request.camera, "camera"),
        "caption": validation.free_text(request.caption, longest, "caption"),
        "comments": [validation.free_text(text, longest, "a comment") for text in request.comments],
        "title": validation.free_text(request.title, validation.MAX_TITLE_LENGTH, "title"),
        "taken_at": validation.moment(request.taken_at, "taken_at"),
        "position": validation.position(request.position),
    }
    return {column: values[field] for field, column in DETAIL_COLUMNS.items() if field in fields}


def people_in(request: AddPhotoRequest) -> set[str]:
    marked = (region.person_id for region in request.regions)
    unmarked = (request.portrait_of, *request.mentioned_person_ids, *request.guessed_person_ids)
    return {*marked, *unmarked} - {""}


def check_probability(value: float, field: str) -> None:
    if not 0 <= value <= 1:
        raise InvalidArgumentError(f"{field} must lie between 0 and 1")


def _check_region(region: Region, field: str) -> None:
    validation.box(region.box, f"{field}.box")
    check_probability(region.probability, f"{field}.probability")
    if region.HasField("probability") and not region.by_machine:
        raise InvalidArgumentError(f"{field}.probability is only for a region that is by_machine")
    if region.ignored and (region.person_id or region.by_machine):
        raise InvalidArgumentError(f"{field} is ignored, so it takes no person_id or by_machine")
