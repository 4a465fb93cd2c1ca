"""Calling a service over gRPC. This is the one place where gRPC's errors become ours."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from whosin.errors import (
    DeadlineExceededError,
    InvalidArgumentError,
    UnavailableError,
    WhosinError,
    error_for,
)
from whosin.limits import MAX_MESSAGE_BYTES
from whosin.transport.addresses import Address
from whosin.transport.deadlines import deadline
from whosin.transport.retries import BRIEF_SECONDS, UNREACHABLE, Backoff, Outbox

REASON_TRAILER = "whosin-reason"
"""Repeats the ErrorInfo's reason, for clients without Google's status messages."""

KEEPALIVE_MS = 60_000
WORKER_KEEPALIVE_MS = 5_000
"""A library has other replicas to turn to, so it asks sooner whether one is still there."""
COMMON_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    # Pings end a call whose other side has vanished, which a stream has no deadline to do.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
]
_OPTIONS: dict[str, object] = {
    **dict(COMMON_OPTIONS),
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.lb_policy_name": "round_robin",  # over all the addresses of a name
}
# A server that is stopping cancels the calls that it has not yet taken up.
_CONNECTION_CODES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class Channel:
    def __init__(
        self,
        address: str,
        *,
        timeout: float,
        token: str | None = None,
        ca: Path | None = None,
        outage_seconds: float = BRIEF_SECONDS,
        options: Mapping[str, object] | None = None,
    ) -> None:
        """`timeout`, in seconds, bounds each call that is not a stream.

        A server that has answered before is waited for, for up to `outage_seconds`.
        `options` are gRPC's own.
        """
        self._address = Address.parse(address)
        self._timeout = timeout
        self._outage_seconds = outage_seconds
        self._has_answered = self._is_closed = False
        self._metadata = _credentials(token) if token else ()
        self._channel = _open(self._address, ca, {**_OPTIONS, **(options or {})})

    def close(self) -> None:
        self._is_closed = True
        self._channel.close()

    def methods(self, service: ServiceDescriptor) -> dict[str, Callable[[Any], Any]]:
        return {method.name: self._bind(method) for method in service.methods}

    def call_once(
        self, method: MethodDescriptor, request: Message, seconds: float, headers: Mapping[str, str]
    ) -> Any:
        """Make a call that is not a stream, and leave trying again to the caller."""
        start = partial(self._starter(method), metadata=(*self._metadata, *headers.items()))
        with self._following(start(request, timeout=seconds)) as call:
            return call.result()

    def _bind(self, method: MethodDescriptor) -> Callable[[Any], Any]:
        return partial(getattr(self, f"_{shape_of(method)}"), self._starter(method))

    def _starter(self, method: MethodDescriptor) -> Callable[..., Any]:
        call = getattr(self._channel, shape_of(method))(
            path_of(method),
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        return partial(call if method.server_streaming else call.future, metadata=self._metadata)

    def _unary_unary(self, start: Callable[..., Any], request: Message) -> Any:
        end = time.monotonic() + min(self._timeout, deadline.get().seconds_left())
        backoff, cause = self._backoff(), None
        while True:
            left = end - time.monotonic()
            try:
                with self._following(start(request, timeout=left)) as call:
                    return call.result()
            except WhosinError as error:
                # A last try that had hardly any time must not hide why the others failed.
                if cause and left < BRIEF_SECONDS and isinstance(error, DeadlineExceededError):
                    raise cause from None
                backoff.pause_or_raise(cause := error)

    def _stream_unary(self, start: Callable[..., Any], requests: Iterable[Message]) -> Any:
        backoff = self._backoff()
        while True:
            try:
                with self._following(start(iter(requests))) as call:
                    return call.result()
            except WhosinError as error:
                if isinstance(requests, Iterator):
                    raise  # what was sent cannot be read again
                backoff.pause_or_raise(error)

    def _unary_stream(self, start: Callable[..., Any], request: Message) -> Iterator[Message]:
        backoff, response = self._backoff(), None
        while True:
            try:
                with self._following(start(request)) as call:
                    for response in call:
                        self._has_answered = True
                        yield response
                return
            except WhosinError as error:
                if response is not None:
                    raise  # starting again would repeat what was already yielded
                backoff.pause_or_raise(error)

    def _stream_stream(
        self, start: Callable[..., Any], requests: Iterator[Message]
    ) -> Iterator[Message]:
        """Serve a method that answers each request in order, resending what a break left open."""
        backoff, outbox = self._backoff(), Outbox(requests)
        while True:
            try:
                with self._following(start(outbox.unanswered())) as call:
                    for response in call:
                        self._has_answered = True
                        backoff = self._backoff()
                        outbox.note_answer()
                        yield response
                return
            except WhosinError as error:
                backoff.pause_or_raise(error)

    def _backoff(self) -> Backoff:
        # A server that never answered is more likely a wrong address than a restart.
        outage = self._outage_seconds if self._has_answered else BRIEF_SECONDS
        return Backoff(overload_seconds=self._timeout, outage_seconds=min(outage, self._timeout))

    @contextmanager
    def _following(self, call: Any) -> Iterator[Any]:
        """Cancel the call along with the one being served, and translate its failure."""
        try:
            with deadline.get().on_cancel(call.cancel):
                yield call
            self._has_answered = True
        except grpc.FutureCancelledError:
            raise DeadlineExceededError("the call was cancelled") from None
        except grpc.RpcError as error:
            raise self._translated(error) from None
        finally:
            call.cancel()

    def _translated(self, error: grpc.RpcError) -> WhosinError:
        trailers: Any = error.trailing_metadata() or ()
        reason = dict(trailers).get(REASON_TRAILER, "")
        if error.code() in _CONNECTION_CODES and not reason and not self._is_closed:
            how = "with TLS" if self._address.tls else "without TLS"
            return UnavailableError(
                f"no Whosin service answers at {self._address.target} {how}; "
                f"is `whosin serve` running? ({error.details()})",
                reason=UNREACHABLE,
            )
        return error_for(error.code().name, error.details() or "", reason)


def shape_of(method: MethodDescriptor) -> str:
    """Name a method's kind as gRPC does, such as "unary_stream"."""
    sides = (method.client_streaming, method.server_streaming)
    return "_".join("stream" if streams else "unary" for streams in sides)


def path_of(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def _credentials(token: str) -> tuple[tuple[str, str], ...]:
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise InvalidArgumentError("the token holds a space, or a character that no token has")
    return (("authorization", f"Bearer {token.strip()}"),)


def _open(address: Address, ca: Path | None, options: dict[str, object]) -> grpc.Channel:
    target = f"dns:///{address.target}"
    if not address.tls:
        # A proxy named in the environment would see the token.
        return grpc.insecure_channel(target, [*(options | {"grpc.enable_http_proxy": 0}).items()])
    try:
        trusted = ca.read_bytes() if ca else None
    except OSError as error:
        raise InvalidArgumentError(f"cannot read the CA file {ca}: {error.strerror}") from error
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(trusted), [*options.items()])
