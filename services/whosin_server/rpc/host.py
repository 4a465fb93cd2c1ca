"""A gRPC server for any of the services, with health checks and reflection."""

import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.rpc import code_pb2, error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from grpc_status import rpc_status

from whosin._channel import REASON_TRAILER, SIZE_OPTIONS, shape_of
from whosin._deadlines import deadline
from whosin.errors import FailedPreconditionError, UnavailableError, WhosinError
from whosin_server.failures import as_whosin_error
from whosin_server.rpc.services import Methods, Service

_THREADS = 64
_MAX_ERROR_CHARACTERS = 500
"""An error travels in trailers, twice, and clients refuse more than 8 KB of those."""
_Status = health_pb2.HealthCheckResponse


class Host:
    """Listens at once, and reports each service as serving only when it has been given."""

    def __init__(self, host: str, port: int, services: Collection[Service]) -> None:
        self._services = services
        self._ready: dict[Service, Methods] = {}
        self._health = health.HealthServicer()
        # With port reuse, a second server would silently share the first one's calls.
        options = [*SIZE_OPTIONS, ("grpc.so_reuseport", 0)]
        self._server = grpc.server(ThreadPoolExecutor(_THREADS), options=options)
        names = [service.descriptor.full_name for service in services]
        for service in services:
            handlers = {m.name: self._handler(service, m) for m in service.descriptor.methods}
            generic = grpc.method_handlers_generic_handler(service.descriptor.full_name, handlers)
            self._server.add_generic_rpc_handlers([generic])
        for name in (health.OVERALL_HEALTH, *names):
            self._health.set(name, _Status.NOT_SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names += [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        self.address = self._listen(f"[{host}]" if ":" in host else host, port)
        self._server.start()

    def serve(self, service: Service, methods: Methods) -> None:
        self._ready[service] = methods
        self._health.set(service.descriptor.full_name, _Status.SERVING)
        if len(self._ready) == len(self._services):
            self._health.set(health.OVERALL_HEALTH, _Status.SERVING)

    def stop(self, grace_seconds: float) -> None:
        """Take no new calls, and let those under way finish."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace_seconds).wait()

    def _listen(self, host: str, port: int) -> str:
        try:
            return f"{host}:{self._server.add_insecure_port(f'{host}:{port}')}"
        except RuntimeError as error:
            raise FailedPreconditionError(
                f"cannot listen on {host}:{port}; if it is in use, choose another --port"
            ) from error

    def _handler(self, service: Service, method: MethodDescriptor) -> Any:
        def call(request: Message | Iterator[Message]) -> Any:
            if service not in self._ready:
                raise UnavailableError(f"the {service} service is starting", reason="STARTING")
            return self._ready[service][method.name](request)

        def unary(request: Message | Iterator[Message], context: grpc.ServicerContext) -> Any:
            with _serving(context):
                return call(request)

        def streaming(
            request: Message | Iterator[Message], context: grpc.ServicerContext
        ) -> Iterator[Message]:
            with _serving(context):
                yield from call(request)

        return getattr(grpc, f"{shape_of(method)}_rpc_method_handler")(
            streaming if method.server_streaming else unary,
            request_deserializer=GetMessageClass(method.input_type).FromString,
            response_serializer=GetMessageClass(method.output_type).SerializeToString,
        )


@contextmanager
def _serving(context: grpc.ServicerContext) -> Iterator[None]:
    """Pass the call's deadline down, and turn our errors into gRPC's."""
    deadline.set(time.monotonic() + context.time_remaining())
    try:
        with as_whosin_error():
            try:
                yield
            except grpc.RpcError as error:
                raise UnavailableError("the caller hung up") from error
    except WhosinError as error:
        message = error.message[:_MAX_ERROR_CHARACTERS]
        rich = status_pb2.Status(code=code_pb2.Code.Value(error.code), message=message)
        rich.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain="whosin"))
        status = rpc_status.to_status(rich)
        context.set_trailing_metadata((*status.trailing_metadata, (REASON_TRAILER, error.reason)))
        context.abort(status.code, status.details)
