"""The guard of the library's ports."""

import math
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from google.protobuf.descriptor import MethodDescriptor

from whosin.arguments import role_name
from whosin.errors import PermissionDeniedError, UnauthenticatedError
from whosin.v1.access_pb2 import ROLE_UPLOAD, Caller
from whosin.v1.library_photos_pb2 import AddPhotosRequest, QueuePhotoRequest
from whosin_server.library.db.database import Database
from whosin_server.transport.access import uploaders
from whosin_server.transport.access.admin_key import KEY_PREFIX
from whosin_server.transport.access.keys import KeyStore
from whosin_server.transport.access.permissions import Reach, permission_for
from whosin_server.transport.access.platform_tokens import PlatformTokens
from whosin_server.transport.access.settings import Platform
from whosin_server.transport.services import Handler

current_caller = ContextVar[Caller]("current_caller")
"""Who made the call being served."""

FRESH_SECONDS = 0.1
"""A request that comes later than this after its headers, or in a stream, has its key looked up
again, since it may have been revoked meanwhile."""


class LibraryGuard:
    def __init__(
        self, database: Database, platform: Platform | None, methods: Iterable[MethodDescriptor]
    ) -> None:
        self._database = database
        self._keys = KeyStore(database)
        self._platform_tokens = PlatformTokens(platform, database) if platform else None
        self._permissions = {method: permission_for(method) for method in methods}

    def permit(self, method: MethodDescriptor, secret: str, handler: Handler) -> Handler:
        caller, permission = self._authenticate(secret), self._permissions[method]
        if caller.role not in permission.roles:
            raise PermissionDeniedError(
                f"the role {role_name(caller.role)!r} does not allow {method.name}",
                reason="WRONG_ROLE",
            )
        is_confined = caller.library_id and permission.reach != Reach.NO_LIBRARY
        if is_confined and permission.reach == Reach.ALL_LIBRARIES:
            raise _only_one_library(caller)
        if caller.role == ROLE_UPLOAD:
            handler = uploaders.confined(method, handler, self._database)
        fresh_until = -math.inf if method.client_streaming else time.monotonic() + FRESH_SECONDS

        def checked(request: Any) -> Any:
            if time.monotonic() > fresh_until:
                self._authenticate(secret)
            if is_confined and _library_of(request) != caller.library_id:
                raise _only_one_library(caller)
            return request

        def serve(request: Any) -> Any:
            current_caller.set(caller)
            if method.client_streaming:
                return handler(map(checked, request))
            response = handler(checked(request))
            return self._while_valid(secret, response) if method.server_streaming else response

        return serve

    def _while_valid(self, secret: str, responses: Iterator[Any]) -> Iterator[Any]:
        for response in responses:
            self._authenticate(secret)
            yield response

    def _authenticate(self, secret: str) -> Caller:
        if not secret:
            raise UnauthenticatedError(
                "this call needs a key: send it as `Authorization: Bearer KEY`, or pass `token` to "
                "whosin.connect. On the server's machine, `whosin keys admin` prints one",
                reason="TOKEN_MISSING",
            )
        if caller := self._keys.caller_with(secret):
            return caller
        if self._platform_tokens and not secret.startswith(KEY_PREFIX):
            return self._platform_tokens.caller_with(secret)
        raise UnauthenticatedError(
            "this server does not know the key; it may have been revoked", reason="TOKEN_INVALID"
        )


def _library_of(request: Any) -> str:
    is_wrapper = isinstance(request, AddPhotosRequest | QueuePhotoRequest)
    return str((request.photo if is_wrapper else request).library_id)


def _only_one_library(caller: Caller) -> PermissionDeniedError:
    return PermissionDeniedError(
        f"this key opens only library {caller.library_id!r}", reason="WRONG_LIBRARY"
    )
