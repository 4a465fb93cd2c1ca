"""Calling a service over gRPC. This is the one place where gRPC's errors become ours."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from whosin._deadlines import seconds_left
from whosin.errors import UnavailableError, error_for
from whosin.limits import MAX_MESSAGE_BYTES

REASON_TRAILER = "whosin-reason"
"""Repeats the ErrorInfo's reason, for clients without Google's status messages."""

SIZE_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
]
_RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.2s",
    "maxBackoff": "2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_OPTIONS = [
    *SIZE_OPTIONS,
    (
        "grpc.service_config",
        json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY_POLICY}]}),
    ),
    ("grpc.per_rpc_retry_buffer_size", MAX_MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class Channel:
    def __init__(self, address: str, *, timeout: float, token: str | None = None) -> None:
        """`timeout`, in seconds, bounds each call that is not a stream."""
        self._address = address
        self._timeout = timeout
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._channel = grpc.insecure_channel(address, _OPTIONS)

    def close(self) -> None:
        self._channel.close()

    def methods(self, service: ServiceDescriptor) -> dict[str, Callable[[Any], Any]]:
        return {method.name: self._bind(method) for method in service.methods}

    def _bind(self, method: MethodDescriptor) -> Callable[[Any], Any]:
        call = getattr(self._channel, shape_of(method))(
            f"/{method.containing_service.full_name}/{method.name}",
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        call = partial(call, metadata=self._metadata)

        def unary(request: Message | Iterator[Message]) -> Any:
            timeout = None if method.client_streaming else min(self._timeout, seconds_left())
            with self._translating():
                return call(request, timeout=timeout)

        def streaming(request: Message | Iterator[Message]) -> Iterator[Message]:
            responses = call(request)
            try:
                with self._translating():
                    yield from responses
            finally:
                responses.cancel()

        return streaming if method.server_streaming else unary

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            trailers: Any = error.trailing_metadata() or ()
            reason = dict(trailers).get(REASON_TRAILER, "")
            if error.code() == grpc.StatusCode.UNAVAILABLE and not reason:
                raise UnavailableError(
                    f"no Whosin service answers at {self._address}; is `whosin serve` running? "
                    f"({error.details()})"
                ) from None
            raise error_for(error.code().name, error.details() or "", reason) from None


def shape_of(method: MethodDescriptor) -> str:
    """Name a method's kind as gRPC does, such as "unary_stream"."""
    sides = (method.client_streaming, method.server_streaming)
    return "_".join("stream" if streams else "unary" for streams in sides)
