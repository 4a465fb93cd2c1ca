"""The way every call takes, whichever port it came through: a permit, a place, then its turn."""

import contextvars
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Protocol, Self

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message

from whosin.errors import DeadlineExceededError, UnavailableError, WhosinError
from whosin.transport.deadlines import Deadline, deadline
from whosin.transport.retries import OVERLOADED, STARTING, STOPPING
from whosin_server.common.failures import as_whosin_error
from whosin_server.transport.queues import CallQueue, CallQueues
from whosin_server.transport.services import Handler, Methods
from whosin_server.transport.telemetry import metrics, observing

_REFUSING_THREADS = 16
"""For refusals, which must not wait behind the calls that were let in."""


class Guard(Protocol):
    def permit(self, method: MethodDescriptor, secret: str, handler: Handler) -> Handler:
        """Raise if `secret` may not call `method`; else return a handler that checks requests."""


class Call:
    """A call that was let in. It holds a place in its queue until it is closed."""

    def __init__(
        self, handler: Handler, queue: CallQueue, seconds: float, observation: observing.Observation
    ) -> None:
        self.deadline = Deadline(seconds)
        self._handler = handler
        self._queue = queue
        self._observation = observation
        self._context = contextvars.Context()
        self._context.run(deadline.set, self.deadline)
        self._cleanup = ExitStack()
        self._cleanup.enter_context(queue.place())
        self._cleanup.callback(observation.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, WhosinError):  # such as a request that could not be read
            self._observation.fail(error)
        self.deadline.cancel()
        self._cleanup.close()

    def answer(self, request: Message | Iterator[Message]) -> Any:
        return self._queue.in_turn(lambda: self._context.run(self._answer, request))

    def answers(self, request: Message | Iterator[Message]) -> Iterator[Message]:
        """Return a stream's responses. Any thread may take the next one."""
        responses = self._answers(request)
        self._cleanup.callback(self._context.run, responses.close)
        return iter(lambda: self._context.run(lambda: next(responses, None)), None)

    def _answer(self, request: Message | Iterator[Message]) -> Any:
        with self._observation.running(), as_whosin_error():
            self.deadline.check()
            response = self._handler(request)
            observing.note_answer(response)
            return response

    def _answers(self, request: Message | Iterator[Message]) -> Generator[Message]:
        with self._observation.running(), as_whosin_error():
            yield from self._handler(request)


class Gateway:
    def __init__(self, services: Sequence[ServiceDescriptor], cores: int) -> None:
        self.services = services
        self.methods = [method for service in services for method in service.methods]
        self.queues = CallQueues(cores)
        self.threads = sum(queue.places for queue in self.queues.all) + _REFUSING_THREADS
        """How many a port needs, so that no call waits for one."""
        self._queue_of = {method: self.queues.of(method) for method in self.methods}
        self._handlers: Mapping[ServiceDescriptor, Methods] = {}
        self._guard: Guard | None = None
        self._is_stopping = False
        self._until_stopping = Deadline()

    def start(self, handlers: Mapping[ServiceDescriptor, Methods], guard: Guard) -> None:
        self._handlers = handlers
        self._guard = guard

    def drain(self) -> None:
        """End the watches, and read no more from streams. Their callers go on elsewhere."""
        self._is_stopping = True
        self._until_stopping.cancel()

    def admit(
        self, port: str, method: MethodDescriptor, headers: Mapping[str, str], seconds: float
    ) -> Call:
        """Let a call in or refuse it, from its headers alone."""
        queue, observation = self._queue_of[method], observing.incoming(port, method, headers)
        try:
            with observation.preparing():
                queue.refuse_if_full()  # before the key is looked up, so that refusing stays cheap
                handler = self._permitted(method, headers.get("authorization", ""))
                return Call(handler, queue, seconds, observation)
        except WhosinError as error:
            if error.reason == OVERLOADED:
                metrics.REFUSALS.labels(queue.name).inc()
            observation.close()
            raise

    def _permitted(self, method: MethodDescriptor, authorization: str) -> Handler:
        if self._guard is None:
            raise UnavailableError("the server is starting", reason=STARTING)
        scheme, _, secret = authorization.strip().partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        with as_whosin_error():
            handler = self._guard.permit(
                method, secret, self._handlers[method.containing_service][method.name]
            )
        if method.client_streaming and method.server_streaming:
            return lambda requests: handler(self._until_drained(requests))
        if self._queue_of[method] is self.queues.watches:
            return lambda request: self._ended_by_draining(handler(request))
        return handler

    def _until_drained(self, requests: Iterator[Message]) -> Iterator[Message]:
        for request in requests:
            if self._is_stopping:
                raise _stopping()
            yield request

    def _ended_by_draining(self, responses: Iterator[Message]) -> Iterator[Message]:
        try:
            with self._until_stopping.on_cancel(deadline.get().cancel):
                yield from responses
        except DeadlineExceededError:
            if self._is_stopping:
                raise _stopping() from None
            raise


def _stopping() -> UnavailableError:
    return UnavailableError("the server is stopping", reason=STOPPING)
