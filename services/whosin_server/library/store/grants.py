"""A library's side of the profiles that are granted to it."""

from collections.abc import Iterable
from contextlib import suppress

from whosin.errors import FailedPreconditionError
from whosin.v1.library_people_pb2 import ErasureReceipt
from whosin_server.library.db.schema import grants, people, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import address_book, erasure

STANDS = grants.c.revoked_at.is_(None)


def photo_id(portrait_id: str) -> str:
    """Name the reference photo that a library makes of a profile's portrait."""
    return f"profile-{portrait_id}"


def standing(scope: Scope, profile_key: str) -> Record | None:
    return next(iter(scope.rows(grants, grants.c.profile_key == profile_key, STANDS)), None)


def person_of(scope: Scope, person_id: str) -> Record | None:
    """Return whoever someone is after any merges, unless they are gone."""
    with suppress(FailedPreconditionError):
        return scope.find(people, id=address_book.follow_merges(scope, person_id))
    return None


def of_person(scope: Scope, person_id: str) -> list[Record]:
    merged = [grant for grant, now in _merged(scope) if now == person_id]
    return [*scope.rows(grants, STANDS, grants.c.person_id == person_id), *merged]


def follow_merges(scope: Scope) -> None:
    """Before a merged id goes to a newcomer, who must not be erased for another's revocation."""
    for grant, now in _merged(scope):
        update(scope, grant.profile_key, person_id=now)


def update(scope: Scope, profile_key: str, **columns: object) -> None:
    scope.update(grants, grants.c.profile_key == profile_key, **columns)


def delete_photos(scope: Scope, portrait_ids: Iterable[str]) -> list[str]:
    """Delete the reference photos that were made of some portraits, and return their ids."""
    photo_ids = [photo.id for photo in scope.rows_among(photos, "id", map(photo_id, portrait_ids))]
    for each in photo_ids:
        erasure.delete_photo(scope, each)
    return photo_ids


def end(scope: Scope, grant: Record) -> None:
    """Part a library from a profile, whose portraits go with it."""
    delete_photos(scope, grant.portrait_ids)
    scope.delete(grants, grants.c.profile_key == grant.profile_key)


def extend_receipt(scope: Scope, profile_key: str, rest: ErasureReceipt) -> None:
    """Add what a revocation erased once the library had been ranked."""
    grant = scope.find(grants, profile_key=profile_key)
    if grant and grant.receipt is not None:
        receipt = erasure.completed(ErasureReceipt.FromString(grant.receipt), rest)
        update(scope, profile_key, receipt=receipt.SerializeToString())


def _merged(scope: Scope) -> list[tuple[Record, str]]:
    """A grant keeps the id of someone who was merged away, since the merge may be undone."""
    absent = scope.rows(grants, STANDS, grants.c.person_id.not_in(scope.query(people, people.c.id)))
    return [(grant, now.id) for grant in absent if (now := person_of(scope, grant.person_id))]
