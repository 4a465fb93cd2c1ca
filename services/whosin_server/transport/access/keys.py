"""Keys and tokens of our own, of which only hashes are kept."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy import Connection, bindparam, select

from whosin.errors import FailedPreconditionError, NotFoundError, UnauthenticatedError
from whosin.v1 import access_pb2 as pb
from whosin_server.common import validation
from whosin_server.library.db import paging
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import access_keys
from whosin_server.library.db.scope import Record
from whosin_server.transport.access.admin_key import FILE_NAME, new_secret

ADMIN_KEY_ID = "admin"
MAX_TOKEN_SECONDS = 24 * 3600

_ID_BYTES = 8
_BY_HASH = select(access_keys).where(access_keys.c.secret_hash == bindparam("hash"))
_IS_KEY = access_keys.c.expires_at.is_(None)


class KeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def caller_with(self, secret: str) -> pb.Caller | None:
        """Look a secret up. Nothing is cached, so a revocation holds at once on every replica."""
        with self._database.reading() as connection:
            row = connection.execute(_BY_HASH, {"hash": _hash(secret)}).first()
        if row is None:
            return None
        if row.expires_at is not None and row.expires_at <= time.time():
            raise UnauthenticatedError("the token has expired", reason="TOKEN_EXPIRED")
        return pb.Caller(
            role=row.role,
            library_id=row.library_id,
            expires_at=row.expires_at and timestamp(row.expires_at),
            key_id=row.made_by or row.id,
            subject=row.subject,
            album_ids=row.album_ids,
        )

    def set_admin_key(self, secret: str, *, may_replace: bool) -> None:
        """Make this the admin key. An earlier one stops working, with the tokens that it made."""
        this = access_keys.c.id == ADMIN_KEY_ID
        with self._database.writing() as connection:
            earlier = connection.scalar(select(access_keys.c.secret_hash).where(this))
            if earlier == _hash(secret):
                return
            if earlier and not may_replace:
                raise FailedPreconditionError(
                    f"the database has another admin key than this server's {FILE_NAME}; "
                    "give all of its servers the same WHOSIN_ADMIN_KEY"
                )
            connection.execute(access_keys.delete().where(this))
            _insert(connection, secret, id=ADMIN_KEY_ID, name="Admin key", role=pb.ROLE_ADMIN)

    def create_key(self, name: str, role: int, library_id: str) -> pb.CreateKeyResponse:
        secret = new_secret()
        if library_id:
            with self._database.write(library_id, unsettles=False) as scope:
                row = _insert(scope.connection, secret, name=name, role=role, library_id=library_id)
        else:
            with self._database.writing() as connection:
                row = _insert(connection, secret, name=name, role=role)
        return pb.CreateKeyResponse(key=_view(row), secret=secret)

    def create_token(
        self, made_by: str, request: pb.CreateTokenRequest, seconds: float
    ) -> pb.Token:
        secret, now = new_secret(), time.time()
        token = {name: getattr(request, name) for name in ("role", "library_id", "subject")}
        token |= {"album_ids": sorted(set(request.album_ids)), "expires_at": now + seconds}
        with self._database.write(request.library_id, unsettles=False) as scope:
            # They stay for a while, so that their holders are told "expired" and not "unknown".
            scope.delete(access_keys, access_keys.c.expires_at < now - MAX_TOKEN_SECONDS)
            _insert(scope.connection, secret, name="", made_by=made_by, **token)
        return pb.Token(secret=secret, expires_at=timestamp(now + seconds))

    def list_keys(self, request: paging.PageRequest) -> tuple[Sequence[pb.Key], str]:
        with self._database.reading() as connection:
            rows, token = paging.page(
                connection, select(access_keys).where(_IS_KEY), [access_keys.c.id], request
            )
        return [_view(row) for row in rows], token

    def revoke(self, key_id: str) -> None:
        if key_id == ADMIN_KEY_ID:
            raise FailedPreconditionError(
                f"the admin key can only be replaced: delete {FILE_NAME} from the data folder, "
                "or change WHOSIN_ADMIN_KEY, and restart the server"
            )
        with self._database.writing() as connection:
            if not connection.execute(
                access_keys.delete().where(access_keys.c.id == key_id, _IS_KEY)
            ).rowcount:
                raise NotFoundError("there is no key of that id", reason="KEY_NOT_FOUND")


def check_limits(subject: str | None, album_ids: Sequence[str]) -> None:
    if subject is not None:
        validation.identifier(subject, "the subject")
    validation.at_most(album_ids, validation.MAX_ALBUMS, "the list of albums")
    for album_id in album_ids:
        validation.identifier(album_id, "an album's id")


def timestamp(seconds: float) -> Timestamp:
    message = Timestamp()
    message.FromDatetime(datetime.fromtimestamp(seconds, UTC))
    return message


def _hash(secret: str) -> str:
    """A fast hash is enough: secrets are random, and too long to guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _insert(connection: Connection, secret: str, **values: object) -> Record:
    row = {"id": secrets.token_hex(_ID_BYTES), "created_at": time.time(), **values}
    inserted = access_keys.insert().values(secret_hash=_hash(secret), **row).returning(access_keys)
    return connection.execute(inserted).one()


def _view(row: Record) -> pb.Key:
    return pb.Key(
        id=row.id,
        name=row.name,
        role=row.role,
        library_id=row.library_id,
        created_at=timestamp(row.created_at),
    )
