"""Profiles as they are stored. They belong to no library, so these take a bare connection."""

import hashlib
import secrets
from collections.abc import Mapping
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from whosin.errors import FailedPreconditionError, NotFoundError, ResourceExhaustedError
from whosin_server.library.db.schema import profile_portraits, profiles
from whosin_server.library.db.scope import Condition, Record

DETAILS = ("name", "gender", "birth_date")
MAX_PORTRAITS = 20

_ERASED = b""
"""What is left of a deleted portrait, so that deleting it again is no error."""


class Portrait(msgspec.Struct):
    """It has no descriptor, since each library makes its own, with its own recogniser."""

    width: int
    height: int
    taken_at: str
    detector: str
    detected: bytes
    crop: bytes


def get(connection: Connection, profile_id: str) -> Record:
    if profile := find(connection, profile_id):
        return profile
    raise NotFoundError(f"there is no profile {profile_id!r}", reason="PROFILE_NOT_FOUND")


def find(connection: Connection, profile_id: str) -> Record | None:
    return connection.execute(select(profiles).filter_by(id=profile_id)).first()


def held(connection: Connection, key: str) -> Record | None:
    """Return a profile, even a deleted one, and keep it from changing until this write ends."""
    query = select(profiles).filter_by(key=key).with_for_update(read=True)
    return connection.execute(query).first()


def deleted(connection: Connection, profile_id: str) -> list[Record]:
    """Return what is left of the profiles that once had this id."""
    query = select(profiles).filter_by(id=None, id_hash=_hash(profile_id))
    return list(connection.execute(query))


def create(
    connection: Connection, profile_id: str, details: Mapping[str, Any], *, reuse_deleted_id: bool
) -> None:
    if deleted(connection, profile_id) and not reuse_deleted_id:
        raise FailedPreconditionError(
            f"profile {profile_id!r} was deleted; set reuse_deleted_id to use its id again",
            reason="DELETED",
        )
    row = {"key": secrets.token_hex(16), "id": profile_id, "id_hash": _hash(profile_id)}
    connection.execute(profiles.insert(), {**row, "details": details, "version": 1})


def change(connection: Connection, profile: Record, **columns: object) -> None:
    """Give a profile a new version, which its libraries then lag behind."""
    this = profiles.update().filter_by(key=profile.key)
    connection.execute(this.values(version=profile.version + 1, **columns))


def delete(connection: Connection, profile: Record, request_id: str) -> None:
    change(connection, profile, id=None, details={}, deleted_by=_hash(request_id))
    connection.execute(profile_portraits.delete().filter_by(profile_key=profile.key))


def is_deleted_by(profile: Record, request_id: str) -> bool:
    return bool(request_id and profile.deleted_by == _hash(request_id))


def portrait_ids(connection: Connection, key: str) -> list[str]:
    ids = profile_portraits.c.id
    return list(connection.scalars(select(ids).where(*_kept(key)).order_by(ids)))


def portraits(connection: Connection, key: str) -> dict[str, Portrait]:
    rows = connection.execute(select(profile_portraits).where(*_kept(key)))
    return {row.id: msgspec.msgpack.decode(row.packed, type=Portrait) for row in rows}


def add_portrait(connection: Connection, profile: Record, image: bytes, portrait: Portrait) -> str:
    """Return its id, which says nothing of the file to anyone who lacks the profile's key."""
    portrait_id = hashlib.blake2b(image, key=profile.key.encode(), digest_size=16).hexdigest()
    present = portrait_ids(connection, profile.key)
    if portrait_id in present:
        return portrait_id
    if len(present) >= MAX_PORTRAITS:
        raise ResourceExhaustedError(
            f"profile {profile.id!r} has {MAX_PORTRAITS} portraits; delete one first",
            reason="QUOTA",
        )
    change(connection, profile)
    key = {"profile_key": profile.key, "id": portrait_id}
    connection.execute(profile_portraits.delete().filter_by(**key))
    connection.execute(
        profile_portraits.insert(), {**key, "packed": msgspec.msgpack.encode(portrait)}
    )
    return portrait_id


def delete_portrait(connection: Connection, profile: Record, portrait_id: str) -> None:
    change(connection, profile)
    this = profile_portraits.update().filter_by(profile_key=profile.key, id=portrait_id)
    if not connection.execute(this.values(packed=_ERASED)).rowcount:
        raise NotFoundError(
            f"profile {profile.id!r} has no portrait {portrait_id!r}", reason="PORTRAIT_NOT_FOUND"
        )


def _kept(key: str) -> list[Condition]:
    return [profile_portraits.c.profile_key == key, profile_portraits.c.packed != _ERASED]


def _hash(text: str) -> str:
    return hashlib.sha256(f"profile:{text}".encode()).hexdigest()
