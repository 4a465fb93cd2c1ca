"""The guard of the library's ports."""

import hashlib
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from whosin.arguments import role_name
from whosin.errors import PermissionDeniedError, UnauthenticatedError
from whosin.v1.access_pb2 import ROLE_GUEST, ROLE_TAG, ROLE_UPLOAD, Caller
from whosin.v1.library_photos_pb2 import AddPhotosRequest, QueuePhotoRequest
from whosin_server.library.db.database import Database
from whosin_server.library.db.scope import Scope
from whosin_server.library.db.viewer import Viewer, current_viewer
from whosin_server.transport.access import limited_answers, limited_requests, uploaders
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
        viewer = _viewer_of(caller, secret)
        if caller.role == ROLE_UPLOAD:
            handler = uploaders.confined(method, handler, self._database, viewer)
        if viewer.is_limited and permission.reach != Reach.NO_LIBRARY:
            handler = self._limited(method, handler, viewer)
        fresh_until = -math.inf if method.client_streaming else time.monotonic() + FRESH_SECONDS

        def checked(request: Any) -> Any:
            if time.monotonic() > fresh_until:
                self._authenticate(secret)
            if is_confined and _library_of(request) != caller.library_id:
                raise _only_one_library(caller)
            return request

        def serve(request: Any) -> Any:
            current_caller.set(caller)
            current_viewer.set(viewer)
            if method.client_streaming:
                return handler(map(checked, request))
            response = handler(checked(request))
            return self._while_valid(secret, response) if method.server_streaming else response

        return serve

    def _limited(self, method: MethodDescriptor, handler: Handler, viewer: Viewer) -> Handler:
        """Pass each request and each answer through the viewer's limits."""
        if not self._permissions[method].is_scoped:
            raise PermissionDeniedError(
                f"{method.name} is only for a key or token that acts for the whole library",
                reason="OUT_OF_SCOPE",
            )
        library_id = ""

        def passed(check: Callable[[Scope, Message], None], message: Message) -> Message:
            with self._database.read(library_id) as scope:
                scope.viewer = viewer  # any thread may read a stream
                check(scope, message)
            return message

        def admitted(request: Message) -> Message:
            nonlocal library_id
            library_id = _library_of(request)
            return passed(limited_requests.admit, request)

        def serve(request: Any) -> Any:
            asked = map(admitted, request) if method.client_streaming else admitted(request)
            redacted, answer = partial(passed, limited_answers.redact), handler(asked)
            return map(redacted, answer) if method.server_streaming else redacted(answer)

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


def _viewer_of(caller: Caller, secret: str) -> Viewer:
    subject = caller.subject
    if not subject and (caller.album_ids or caller.role in (ROLE_TAG, ROLE_GUEST)):
        signed = secret.rsplit(".", 1)[0]  # a platform's signature can be spelt in several ways
        subject = f"token-{hashlib.sha256(signed.encode()).hexdigest()[:16]}"
    return Viewer(subject, frozenset(caller.album_ids), is_guest=caller.role == ROLE_GUEST)


def _library_of(request: Any) -> str:
    is_wrapper = isinstance(request, AddPhotosRequest | QueuePhotoRequest)
    return str((request.photo if is_wrapper else request).library_id)


def _only_one_library(caller: Caller) -> PermissionDeniedError:
    return PermissionDeniedError(
        f"this key opens only library {caller.library_id!r}", reason="WRONG_LIBRARY"
    )
