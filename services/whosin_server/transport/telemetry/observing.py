"""Counting, timing and tracing each call and each piece of background work."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.message import Message
from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from whosin.errors import WhosinError
from whosin.v1.ranking_pb2 import Ranking
from whosin_server.transport.services import Handler, Service
from whosin_server.transport.telemetry import metrics
from whosin_server.transport.telemetry.traces import continued_from, tracer

_FAULTS = ("INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED")
"""The codes that mark a span as failed. The others are answers about the request."""


class Observation:
    """One piece of work, recorded when it is closed."""

    def __init__(self, span: Span, work_metrics: metrics.WorkMetrics, *labels: str) -> None:
        self._span = span
        self._work_metrics = work_metrics
        self._labels = labels
        self._started = time.monotonic()
        self._outcome = ("CANCELLED", "UNANSWERED")

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Do a part of the work. Spans and logs made meanwhile belong to it."""
        try:
            with trace.use_span(self._span, record_exception=False, set_status_on_exception=False):
                yield
        except Exception as error:
            self.fail(error)
            raise

    @contextmanager
    def running(self) -> Iterator[None]:
        """Do the rest of the work."""
        with self.preparing():
            yield
        self._outcome = ("OK", "OK")

    def fail(self, error: Exception) -> None:
        known = error if isinstance(error, WhosinError) else WhosinError("")
        self._outcome = (known.code, known.reason)

    def close(self) -> None:
        code, reason = self._outcome
        self._work_metrics.outcomes.labels(*self._labels, code, reason).inc()
        self._work_metrics.seconds.labels(*self._labels).observe(time.monotonic() - self._started)
        self._span.set_attributes({"whosin.code": code, "whosin.reason": reason})
        if code in _FAULTS:
            self._span.set_status(StatusCode.ERROR, reason)
        self._span.end()


def incoming(port: str, method: MethodDescriptor, headers: Mapping[str, str]) -> Observation:
    span = tracer.start_span(
        _span_name(method), continued_from(headers), SpanKind.SERVER, {"whosin.port": port}
    )
    return Observation(span, metrics.CALLS, port, method.name)


def worker_method(worker: Service, name: str, handler: Handler) -> Handler:
    span_name = _span_name(worker.descriptor.methods_by_name[name])

    def observed(request: Message) -> Any:
        span = tracer.start_span(span_name, kind=SpanKind.CLIENT)
        with closing(Observation(span, metrics.WORKER_CALLS, worker, name)) as call, call.running():
            return handler(request)

    return observed


def job(kind: str, step: Callable[[], bool]) -> bool:
    """Run a step, which says whether it found work. If it found none, nothing is recorded."""
    observation, has_worked = Observation(tracer.start_span(kind), metrics.JOBS, kind), True
    try:
        with observation.running():
            return (has_worked := step())
    finally:
        if has_worked:
            observation.close()


def note_answer(response: Message) -> None:
    if _lacks_a_source(response):
        metrics.DEGRADED_ANSWERS.inc()


def _span_name(method: MethodDescriptor) -> str:
    return f"{method.containing_service.full_name}/{method.name}"


def _lacks_a_source(message: Any) -> bool:
    if isinstance(message, Ranking):
        return bool(message.missing_sources)
    parts = (getattr(message, field.name) for field in _fields_holding_rankings(message.DESCRIPTOR))
    return any(
        _lacks_a_source(part) if isinstance(part, Message) else any(map(_lacks_a_source, part))
        for part in parts
    )


@cache
def _fields_holding_rankings(message: Descriptor) -> Sequence[FieldDescriptor]:
    return [
        field
        for field in message.fields
        if (kind := field.message_type)
        and (kind is Ranking.DESCRIPTOR or _fields_holding_rankings(kind))
    ]
