"""Choosing a replica for each call.

A gRPC connection lasts, so whatever balances connections sends all of a library's calls to one
replica. gRPC's own round robin hears of no new replica until an old one fails.
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

from whosin.errors import UnavailableError, WhosinError
from whosin.transport.channel import WORKER_KEEPALIVE_MS, Channel
from whosin.transport.deadlines import deadline
from whosin.transport.retries import BRIEF_SECONDS, OVERLOADED, UNREACHABLE, Backoff
from whosin_server.common.limits import video_timeout
from whosin_server.transport.balancing.sources import Endpoint, Source
from whosin_server.transport.telemetry.traces import outgoing_headers

_REST_SECONDS = 1.0
"""For this long after it has failed a call, a replica is the last to be asked."""
_OF_ONE_REPLICA = (OVERLOADED, "UNIMPLEMENTED")
"""The second comes from an older release, or from another pod that has taken over the address."""
_OPTIONS = {
    # A replica that hangs, or whose machine has vanished, refuses nothing. These bound the wait.
    "grpc.min_reconnect_backoff_ms": WORKER_KEEPALIVE_MS,  # which is the time to connect
    "grpc.keepalive_time_ms": WORKER_KEEPALIVE_MS,
    "grpc.keepalive_timeout_ms": WORKER_KEEPALIVE_MS,
    "grpc.http2.ping_timeout_ms": WORKER_KEEPALIVE_MS,
    "grpc.enable_http_proxy": 0,  # `no_proxy` lists names, and replicas are dialled by address
}


logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Replica:
    channel: Channel
    is_listed: bool = True
    calls: int = 0
    rests_until: float = 0.0
    # Random at first, so that the library's own replicas do not all take turns in step.
    chosen_at: float = field(default_factory=lambda: -random.random())


class Balancer:
    """Sends each call to the replica with the fewest under way, and on to the next if that fails.

    Workers are pure functions of their requests, so a call may always be made again.
    """

    def __init__(
        self, source: Source, *, timeout: float, token: str = "", ca: Path | None = None
    ) -> None:
        """`timeout`, in seconds, bounds each call with all its attempts."""
        self._source = source
        self._timeout = timeout
        self._open = partial(Channel, timeout=timeout, token=token, ca=ca)
        self._replicas: dict[Endpoint, _Replica] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        updates = source.updates()
        self._update(next(updates))  # here, where a wrong setting stops the start
        threading.Thread(target=self._follow, args=[updates], name="balancer", daemon=True).start()

    def methods(self, service: ServiceDescriptor) -> dict[str, Callable[[Any], Any]]:
        return {method.name: partial(self._call, method) for method in service.methods}

    def close(self) -> None:
        self._source.stop()
        with self._lock:
            self._is_closed = True
            while self._replicas:
                self._replicas.popitem()[1].channel.close()

    def _call(self, method: MethodDescriptor, request: Any) -> Any:
        """A stream's requests must be a `VideoRequests`, which can be sent again."""
        timeout = video_timeout(request.first.size) if method.client_streaming else 0
        end = time.monotonic() + min(self._timeout + timeout, deadline.get().seconds_left())
        backoff = Backoff(overload_seconds=self._timeout, outage_seconds=BRIEF_SECONDS)
        headers = outgoing_headers()
        while True:
            failures: dict[_Replica, WhosinError] = {}
            while replica := self._take(but_not=failures.keys()):
                try:
                    with self._calling(replica) as channel:
                        sent = iter(request) if method.client_streaming else request
                        return channel.call_once(method, sent, end - time.monotonic(), headers)
                except WhosinError as error:
                    if not (isinstance(error, UnavailableError) or error.reason in _OF_ONE_REPLICA):
                        raise
                    replica.rests_until = time.monotonic() + _REST_SECONDS
                    failures[replica] = error
            nobody = UnavailableError(f"no replica of {self._source} is ready", reason=UNREACHABLE)
            # One that is merely busy is worth a longer wait, whatever became of the others.
            backoff.pause_or_raise(
                max(failures.values(), key=lambda error: error.reason == OVERLOADED, default=nobody)
            )

    def _take(self, but_not: Set[_Replica]) -> _Replica | None:
        with self._lock:
            now = time.monotonic()
            replica = min(
                (r for r in self._replicas.values() if r.is_listed and r not in but_not),
                key=lambda r: (r.rests_until > now, r.calls, r.chosen_at),
                default=None,
            )
            if replica:
                replica.calls += 1
                replica.chosen_at = now
            return replica

    @contextmanager
    def _calling(self, replica: _Replica) -> Iterator[Channel]:
        try:
            yield replica.channel
        finally:
            with self._lock:
                replica.calls -= 1
                self._close_drained()

    def _follow(self, updates: Iterator[Set[Endpoint]]) -> None:
        for endpoints in updates:
            try:
                self._update(endpoints)
            except WhosinError as error:  # the CA file is gone; the next update tries again
                logger.error("Cannot use a new replica of %s: %s", self._source, error)

    def _update(self, endpoints: Set[Endpoint]) -> None:
        with self._lock:
            if self._is_closed:
                return
            for new in endpoints - self._replicas.keys():
                options = _OPTIONS | {"grpc.default_authority": new.name.target}
                self._replicas[new] = _Replica(self._open(str(new.address), options=options))
            for endpoint, replica in self._replicas.items():
                replica.is_listed = endpoint in endpoints
            self._close_drained()

    def _close_drained(self) -> None:
        for endpoint in [e for e, r in self._replicas.items() if not (r.is_listed or r.calls)]:
            self._replicas.pop(endpoint).channel.close()
