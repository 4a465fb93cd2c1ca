"""One HTTP request's way through the gateway, whose calls block and so run in threads."""

import asyncio
import contextvars
import math
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from connectrpc.errors import ConnectError
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from starlette.requests import Request
from starlette.types import Message as Event

from whosin.errors import (
    DeadlineExceededError,
    ResourceExhaustedError,
    UnavailableError,
    error_for,
)
from whosin_server.transport.gateway import Call, Gateway

TOO_LARGE = "TOO_LARGE"

_T = TypeVar("_T")
_SILENCE_SECONDS = 60.0
"""A sender that stalls for this long gives up its place."""


class Exchange:
    _call: Call

    def __init__(
        self, gateway: Gateway, threads: Executor, method: MethodDescriptor, request: Request
    ) -> None:
        self._gateway = gateway
        self._threads = threads
        self._method = method
        self._request = request
        self._max_bytes = math.inf
        self._received_bytes = 0
        self._has_whole_body = False
        self._work: asyncio.Future[Any] | None = None
        self._cleanup = ExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: Any) -> None:
        if self._work:
            # The place is kept for as long as a thread holds the request.
            await asyncio.gather(self._work, return_exceptions=True)
        self._cleanup.__exit__(*failure)

    async def admit(self, *, seconds: float = math.inf, max_bytes: float = math.inf) -> None:
        """Let the call in or refuse it, before any of its body is read."""
        headers = self._request.headers

        def admit() -> None:
            call = self._gateway.admit("http", self._method, headers, seconds)
            self._call = self._cleanup.enter_context(call)

        await self._in_thread(admit)
        self._max_bytes = max_bytes
        self._check_size(int(headers.get("content-length", 0)))

    async def receive(self) -> Event:
        """Read on, as ASGI's `receive` does, within the limits of size and time."""
        try:
            async with asyncio.timeout(None if self._has_whole_body else _SILENCE_SECONDS):
                event = await self._request.receive()
        except TimeoutError:
            raise DeadlineExceededError("the request's body stopped coming") from None
        self._has_whole_body = not event.get("more_body")
        self._received_bytes += len(event.get("body", b""))
        self._check_size(self._received_bytes)
        return event

    async def answer(self, request: Message | AsyncIterator[Message]) -> Any:
        async with _RequestReader(request) as given:
            return await self._working(lambda: self._call.answer(given))

    async def answers(self, request: Message | AsyncIterator[Message]) -> AsyncGenerator[Message]:
        async with _RequestReader(request) as given:
            responses = self._call.answers(given)
            while (response := await self._working(lambda: next(responses, None))) is not None:
                yield response

    async def _working(self, work: Callable[[], _T]) -> _T:
        try:
            return await self._in_thread(work)
        except asyncio.CancelledError:
            self._call.deadline.cancel()
            raise

    async def _in_thread(self, work: Callable[[], _T]) -> _T:
        future = asyncio.get_running_loop().run_in_executor(self._threads, work)
        self._work = future
        return await asyncio.shield(future)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise ResourceExhaustedError(
                f"the request is too large: the limit is {self._max_bytes:,} bytes",
                reason=TOO_LARGE,
            )


class _RequestReader:
    """Lets a thread read a stream of requests. A single request passes as it is."""

    def __init__(self, request: Message | AsyncIterator[Message]) -> None:
        self._request = request
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()
        self._reading: asyncio.Task[Any] | None = None
        self._is_closed = False

    async def __aenter__(self) -> Message | Iterator[Message]:
        return self._request if isinstance(self._request, Message) else self._read(self._request)

    async def __aexit__(self, *_: object) -> None:
        self._is_closed = True
        if self._reading and self._reading.cancel():
            await asyncio.wait([self._reading])

    def _read(self, requests: AsyncIterator[Message]) -> Iterator[Message]:
        def take() -> Message | None:
            # In the request's own context, whichever thread asks.
            start = asyncio.run_coroutine_threadsafe
            return self._context.run(start, self._next(requests), self._loop).result()

        return iter(take, None)

    async def _next(self, requests: AsyncIterator[Message]) -> Message | None:
        hung_up = UnavailableError("the caller hung up")
        if self._is_closed:
            raise hung_up
        self._reading = asyncio.current_task()
        try:
            return await anext(requests, None)
        except ConnectError as error:
            raise error_for(error.code.name, error.message) from error
        except asyncio.CancelledError:
            raise hung_up from None
