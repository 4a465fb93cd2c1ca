"""Any method over Connect, gRPC-Web and JSON, built from its descriptor."""

import math
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from typing import Any

from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request
from starlette.types import Message as Event
from starlette.types import Receive, Scope, Send

from whosin.errors import WhosinError
from whosin.limits import MAX_MESSAGE_BYTES
from whosin.transport.channel import path_of, shape_of
from whosin_server.transport.http.errors import as_connect_error, headers_for
from whosin_server.transport.http.exchange import Exchange
from whosin_server.transport.queues import is_bulky

MAX_PLAIN_REQUEST_BYTES = 4 * 2**20
"""For a request with no photo in it."""

OpenExchange = Callable[[MethodDescriptor, Request], Exchange]
_Context = RequestContext[Any, Any]

_SHAPES: dict[str, tuple[StreamType, Callable[..., Any]]] = {
    "unary_unary": (StreamType.UNARY, Endpoint.unary),
    "stream_unary": (StreamType.CLIENT_STREAM, Endpoint.client_stream),
    "unary_stream": (StreamType.SERVER_STREAM, Endpoint.server_stream),
    "stream_stream": (StreamType.BIDI_STREAM, Endpoint.bidi_stream),
}
# A mistyped field must not pass for an absent one, which may mean "no filter".
_CODECS = [google_protobuf_binary_codec(), google_protobuf_json_codec(ignore_unknown_fields=False)]

_exchange = ContextVar[Exchange]("exchange")
_context = ContextVar[_Context]("context")


class ConnectMethod(ConnectASGIApplication[None]):
    def __init__(self, method: MethodDescriptor, open_exchange: OpenExchange) -> None:
        self._method = method
        self._open_exchange = open_exchange
        max_bytes = MAX_MESSAGE_BYTES if is_bulky(method) else MAX_PLAIN_REQUEST_BYTES
        super().__init__(
            service=None,
            endpoints=lambda _: {self.path: _endpoint(method)},
            interceptors=[_Admission(math.inf if method.client_streaming else max_bytes)],
            read_max_bytes=max_bytes,
            codecs=_CODECS,
        )

    @property
    def path(self) -> str:
        return path_of(self._method)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_within_limits() -> Event:
            with _translating(_context.get()):
                return await exchange.receive()

        async with self._open_exchange(self._method, Request(scope, receive)) as exchange:
            _exchange.set(exchange)
            await super().__call__(scope, receive_within_limits, send)


class _Admission:
    """An interceptor of the kind that runs before the body is read."""

    def __init__(self, max_bytes: float) -> None:
        self._max_bytes = max_bytes

    async def on_start(self, ctx: _Context) -> None:
        _context.set(ctx)
        seconds = math.inf if ctx.timeout_ms is None else ctx.timeout_ms / 1000
        with _translating(ctx):
            await _exchange.get().admit(seconds=seconds, max_bytes=self._max_bytes)

    async def on_end(self, token: None, ctx: _Context, error: Exception | None) -> None:
        """The exchange ends itself, once the response is sent."""


def _endpoint(method: MethodDescriptor) -> Any:
    stream_type, make_endpoint = _SHAPES[shape_of(method)]
    info = MethodInfo(
        name=method.name,
        service_name=method.containing_service.full_name,
        input=GetMessageClass(method.input_type),
        output=GetMessageClass(method.output_type),
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=stream_type,
    )
    return make_endpoint(info, _answers if method.server_streaming else _answer)


async def _answer(request: Message | AsyncIterator[Message], context: _Context) -> Any:
    with _translating(context):
        return await _exchange.get().answer(request)


async def _answers(
    request: Message | AsyncIterator[Message], context: _Context
) -> AsyncIterator[Message]:
    context.response_headers["x-accel-buffering"] = "no"  # or nginx would hold responses back
    with _translating(context):
        async with aclosing(_exchange.get().answers(request)) as responses:
            async for response in responses:
                yield response


@contextmanager
def _translating(context: _Context) -> Iterator[None]:
    try:
        yield
    except WhosinError as error:
        context.response_headers.update(headers_for(error))
        raise as_connect_error(error) from None
