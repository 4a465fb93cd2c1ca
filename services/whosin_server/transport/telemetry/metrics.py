"""What is counted, and the port on which Prometheus reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Histogram,
    disable_created_metrics,
    start_http_server,
)

from whosin.transport.addresses import host_and_port
from whosin_server.transport.listening import cannot_listen

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class WorkMetrics(NamedTuple):
    """How one kind of work ends, and how long it takes."""

    outcomes: Counter
    seconds: Histogram

    @classmethod
    def of(cls, noun: str, meaning: str, *labels: str) -> "WorkMetrics":
        return cls(
            Counter(
                f"whosin_{noun}s_total", f"{meaning}, by outcome.", [*labels, "code", "reason"]
            ),
            Histogram(f"whosin_{noun}_seconds", f"{meaning}, by length.", labels, buckets=_SECONDS),
        )


CALLS = WorkMetrics.of("call", "Calls to this process", "port", "method")
WORKER_CALLS = WorkMetrics.of("worker_call", "The library's calls to workers", "worker", "method")
JOBS = WorkMetrics.of("job", "Pieces of background work", "kind")
DEGRADED_ANSWERS = Counter("whosin_degraded_answers_total", "Answers that lack a source.")
REFUSALS = Counter("whosin_queue_refusals_total", "Calls that found a queue full.", ["queue"])


@contextmanager
def exposing(host: str, port: int | None) -> Iterator[CollectorRegistry]:
    """Yield a registry that has the process's metrics, for one server to add its own to."""
    registry = CollectorRegistry()
    registry.register(REGISTRY)
    if port is None:
        yield registry
        return
    disable_created_metrics()  # type: ignore[no-untyped-call]
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise cannot_listen(host_and_port(host, port), "--metrics-port") from error
    with server:
        try:
            yield registry
        finally:
            server.shutdown()
