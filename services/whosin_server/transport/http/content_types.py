"""What connectrpc leaves out: gRPC-Web's text form, and a reason for refusing a content type."""

import base64
import binascii
import re
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whosin.errors import InvalidArgumentError
from whosin_server.transport.http.errors import error_response

_TEXT, _BINARY = "application/grpc-web-text", "application/grpc-web"
_PADDED_PIECE = re.compile(rb"[^=]+=*|=+")


class GrpcWebText:
    """Browsers' gRPC-Web clients by default send and expect the binary form in base64."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not Headers(scope=scope).get("content-type", "").startswith(_TEXT):
            return await self._app(scope, receive, send)
        left_over = b""

        async def receive_decoded() -> Message:
            nonlocal left_over
            event = await receive()
            text = left_over + event.get("body", b"")
            end = len(text) - len(text) % 4 if event.get("more_body") else len(text)
            left_over = text[end:]
            return {**event, "body": _decoded(text[:end])}

        async def send_encoded(event: Message) -> None:
            if event["type"] == "http.response.start":
                _relabel(event, _BINARY, _TEXT)
            await send({**event, "body": base64.b64encode(event.get("body", b""))})

        _relabel(scope, _TEXT, _BINARY)
        return await self._app(scope, receive_decoded, send_encoded)


class ExplainedRefusals:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given, is_refused = Headers(scope=scope).get("content-type", ""), False

        async def send_unless_refused(event: Message) -> None:
            nonlocal is_refused
            is_refused |= event.get("status") == HTTPStatus.UNSUPPORTED_MEDIA_TYPE
            if not is_refused:
                await send(event)

        await self._app(scope, receive, send_unless_refused)
        if is_refused:
            response = error_response(
                InvalidArgumentError(
                    f"the content type is {given!r:.80}. Send application/json or "
                    "application/proto; to a streaming method, application/connect+json or "
                    f"application/connect+proto; or to either, {_BINARY} or {_TEXT}"
                )
            )
            response.status_code = HTTPStatus.UNSUPPORTED_MEDIA_TYPE
            await response(scope, receive, send)


def _relabel(message: Message, old: str, new: str) -> None:
    headers = MutableHeaders(scope=message)
    headers["content-type"] = headers.get("content-type", "").replace(old, new)
    del headers["content-length"]


def _decoded(text: bytes) -> bytes:
    """Each message may be encoded by itself, so there may be padding in the middle."""
    try:
        pieces = _PADDED_PIECE.findall(text)
        return b"".join(base64.b64decode(piece, validate=True) for piece in pieces)
    except binascii.Error as error:
        raise InvalidArgumentError(f"the body is not base64: {error}") from error
