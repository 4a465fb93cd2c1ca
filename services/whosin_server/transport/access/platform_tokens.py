"""Tokens that the platform signs, checked against the public keys that it publishes."""

from typing import Annotated, Any

import jwt
import msgspec
from sqlalchemy import select

from whosin.arguments import role_name
from whosin.errors import InvalidArgumentError, UnauthenticatedError
from whosin.v1.access_pb2 import Caller
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import libraries
from whosin_server.transport.access.keys import MAX_TOKEN_SECONDS, check_limits, timestamp
from whosin_server.transport.access.permissions import TOKEN_ROLES
from whosin_server.transport.access.public_keys import ALGORITHMS, PublicKeys
from whosin_server.transport.access.settings import Platform

LIBRARY_CLAIM = "whosin_library"
ROLE_CLAIM = "whosin_role"
SUBJECT_CLAIM = "whosin_subject"
ALBUMS_CLAIM = "whosin_albums"

_CLOCK_SKEW_SECONDS = 10
_ALBUMS = Annotated[list[str], msgspec.Meta(min_length=1)]
_ROLES = {role_name(role): role for role in TOKEN_ROLES}


class PlatformTokens:
    def __init__(self, platform: Platform, database: Database) -> None:
        self._platform = platform
        self._database = database
        self._public_keys = PublicKeys(platform.jwks_url)

    def caller_with(self, token: str) -> Caller:
        claims = self._verified(token)
        library_id, role = claims[LIBRARY_CLAIM], _ROLES.get(str(claims[ROLE_CLAIM]))
        issued_at, expires_at = int(claims["iat"]), int(claims["exp"])
        if not (isinstance(library_id, str) and library_id):
            raise _refusal(f"{LIBRARY_CLAIM} must be a library's id")
        if role is None:
            raise _refusal(f"{ROLE_CLAIM} must be one of {', '.join(_ROLES)}")
        if expires_at - issued_at > MAX_TOKEN_SECONDS:
            raise _refusal(f"it may last {MAX_TOKEN_SECONDS} seconds at most")
        with self._database.reading() as connection:
            reused_at = connection.scalar(select(libraries.c.reused_at).filter_by(id=library_id))
        if reused_at is not None and issued_at < int(reused_at):  # `iat` has whole seconds
            raise _refusal("it was signed for an earlier library of this id")
        subject, album_ids = _limits_in(claims)
        return Caller(
            role=role,
            library_id=library_id,
            expires_at=timestamp(expires_at),
            subject=subject,
            album_ids=album_ids,
        )

    def _verified(self, token: str) -> dict[str, Any]:
        try:
            header = jwt.get_unverified_header(token)
            key = self._public_keys.find(header.get("kid", ""), str(header.get("alg")))
            if key is None:
                raise _refusal("the platform publishes no key of its `kid` and `alg`")
            return jwt.decode(
                token,
                key,
                ALGORITHMS,
                {"require": ["exp", "iat", LIBRARY_CLAIM, ROLE_CLAIM]},
                issuer=self._platform.issuer,
                audience=self._platform.audience,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.ExpiredSignatureError as error:
            raise UnauthenticatedError("the token has expired", reason="TOKEN_EXPIRED") from error
        except jwt.PyJWTError as error:
            raise _refusal(str(error)) from error


def _limits_in(claims: dict[str, Any]) -> tuple[str, list[str]]:
    """A claim that is empty or null is refused, since it would limit nothing."""
    try:
        subject = msgspec.convert(claims[SUBJECT_CLAIM], str) if SUBJECT_CLAIM in claims else None
        album_ids = msgspec.convert(claims[ALBUMS_CLAIM], _ALBUMS) if ALBUMS_CLAIM in claims else []
        check_limits(subject, album_ids)
    except (msgspec.ValidationError, InvalidArgumentError, UnicodeError) as error:
        raise _refusal(
            f"{SUBJECT_CLAIM} must be an id, and {ALBUMS_CLAIM} a list of one or more ids"
        ) from error
    return subject or "", album_ids


def _refusal(cause: str) -> UnauthenticatedError:
    return UnauthenticatedError(f"the token is not valid: {cause}", reason="TOKEN_INVALID")
