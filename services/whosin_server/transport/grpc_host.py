"""The gRPC port, with health checks and reflection."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.rpc import code_pb2, status_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc
from grpc_status import rpc_status

from whosin.errors import InvalidArgumentError, UnavailableError, WhosinError
from whosin.transport.addresses import host_and_port
from whosin.transport.channel import COMMON_OPTIONS, REASON_TRAILER, WORKER_KEEPALIVE_MS
from whosin_server.transport.errors import error_info, short_message
from whosin_server.transport.gateway import Call, Gateway
from whosin_server.transport.listening import Listening, cannot_listen
from whosin_server.transport.queues import CallQueue
from whosin_server.transport.tls import Certificate

_OPTIONS = [
    *COMMON_OPTIONS,
    ("grpc.so_reuseport", 0),  # or a second server would silently share the first one's calls
    # A call may send only this much before it is let in, however fast the connection is.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 2**16),
    ("grpc.http2.min_ping_interval_without_data_ms", WORKER_KEEPALIVE_MS // 2),
    # A client then connects afresh, and so finds new replicas. Its calls under way are not cut.
    ("grpc.max_connection_age_ms", 60_000),
]
_MAX_OPEN_CALLS = 2_048
_OPEN_THREADS = 8
"""Health and reflection need no key, so they share no thread with the calls that do."""
_REFLECTION_STREAMS = 4
_Status = health_pb2.HealthCheckResponse


class GrpcHost:
    """Listens at once, and reports itself as serving only when told to."""

    def __init__(
        self, gateway: Gateway, listening: Listening, certificate: Certificate | None
    ) -> None:
        self._gateway = gateway
        self._names = [service.full_name for service in gateway.services]
        self._health = health.HealthServicer()
        self._threads = ThreadPoolExecutor(gateway.threads, "grpc")
        self._server = grpc.server(
            ThreadPoolExecutor(_OPEN_THREADS, "health"),
            options=_OPTIONS,
            maximum_concurrent_rpcs=_MAX_OPEN_CALLS,
        )
        for service in gateway.services:
            handlers = {method.name: self._handler(method) for method in service.methods}
            generic = grpc.method_handlers_generic_handler(service.full_name, handlers)
            self._server.add_generic_rpc_handlers([generic])
        self._report(_Status.NOT_SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflector = _Reflection([*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME])
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(reflector, self._server)  # type: ignore[no-untyped-call]
        self.port = self._listen(host_and_port(listening.host, listening.port), certificate)
        self._probed = _health_alone(self._health, listening)
        self._server.start()

    def report_ready(self) -> None:
        self._report(_Status.SERVING)

    def stop(self, grace_seconds: float) -> threading.Event:
        """Take no new calls, and let those under way finish. The event is set once they have."""
        self._health.enter_graceful_shutdown()
        if self._probed:
            self._probed.stop(0)
        return self._server.stop(grace_seconds)

    def _report(self, status: Any) -> None:
        for name in (*self._names, health.OVERALL_HEALTH):
            self._health.set(name, status)

    def _listen(self, address: str, certificate: Certificate | None) -> int:
        try:
            if certificate:
                return self._server.add_secure_port(address, certificate.for_grpc())
            return self._server.add_insecure_port(address)
        except RuntimeError as error:
            raise cannot_listen(address, "--port") from error

    def _handler(self, method: MethodDescriptor) -> Any:
        """Take each request as a stream: gRPC would read a single one before we could refuse."""

        def unary(raw: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
            with _aborting(context), self._admit(method, context) as call:
                return bytes(call.answer(_request_of(method, raw)).SerializeToString())

        def streaming(raw: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            with _aborting(context), self._admit(method, context) as call:
                for response in call.answers(_request_of(method, raw)):
                    yield response.SerializeToString()

        for behaviour in (unary, streaming):
            vars(behaviour)["experimental_thread_pool"] = self._threads
        if method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(streaming)
        return grpc.stream_unary_rpc_method_handler(unary)

    def _admit(self, method: MethodDescriptor, context: grpc.ServicerContext) -> Call:
        headers = {name: str(value) for name, value in context.invocation_metadata()}
        call = self._gateway.admit("grpc", method, headers, context.time_remaining())
        if not context.add_callback(call.deadline.cancel):
            call.deadline.cancel()
        return call


def _health_alone(servicer: health.HealthServicer, listening: Listening) -> grpc.Server | None:
    if listening.health_port is None:
        return None
    server = grpc.server(
        ThreadPoolExecutor(_OPEN_THREADS, "probes"),
        options=[("grpc.so_reuseport", 0)],
        maximum_concurrent_rpcs=_MAX_OPEN_CALLS,
    )
    health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
    address = host_and_port(listening.host, listening.health_port)
    try:
        server.add_insecure_port(address)
    except RuntimeError as error:
        raise cannot_listen(address, "--health-port") from error
    server.start()
    return server


class _Reflection(reflection.ReflectionServicer):
    """Its streams may hold only some of the threads that it shares with health checks."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self._queue = CallQueue(
            "reflections", running=_REFLECTION_STREAMS, places=_REFLECTION_STREAMS
        )

    def ServerReflectionInfo(self, request_iterator: Any, context: Any) -> Any:  # noqa: N802
        with _aborting(context), self._queue.place():
            yield from super().ServerReflectionInfo(request_iterator, context)


def _request_of(method: MethodDescriptor, raw: Iterator[bytes]) -> Message | Iterator[Message]:
    requests = _parsed(method, raw)
    if method.client_streaming:
        return requests
    if (request := next(requests, None)) is None:
        raise InvalidArgumentError("the call holds no request")
    return request


def _parsed(method: MethodDescriptor, raw: Iterator[bytes]) -> Iterator[Message]:
    try:
        yield from map(GetMessageClass(method.input_type).FromString, raw)
    except DecodeError as error:
        raise InvalidArgumentError(f"the request is no {method.input_type.full_name}") from error
    except grpc.RpcError as error:
        raise UnavailableError("the caller hung up") from error


@contextmanager
def _aborting(context: grpc.ServicerContext) -> Iterator[None]:
    """Turn our errors into gRPC's."""
    try:
        yield
    except WhosinError as error:
        rich = status_pb2.Status(code=code_pb2.Code.Value(error.code), message=short_message(error))
        rich.details.add().Pack(error_info(error))
        status = rpc_status.to_status(rich)
        context.set_trailing_metadata((*status.trailing_metadata, (REASON_TRAILER, error.reason)))
        context.abort(status.code, status.details)
