"""Where spans go, and how a trace passes from one process to the next."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from whosin.errors import InvalidArgumentError

tracer = trace.get_tracer("whosin")

# Not the global propagator, whose baggage would carry whatever a caller put there.
_PROPAGATOR = TraceContextTextMapPropagator()


def continued_from(headers: Mapping[str, str]) -> Context:
    return _PROPAGATOR.extract(headers, Context())


def outgoing_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    _PROPAGATOR.inject(headers)
    return headers


@contextmanager
def exporting(service_name: str) -> Iterator[None]:
    """Send spans to a collector if the OTEL_* variables name one. They may rename the service."""
    if not _otlp_setting("ENDPOINT") or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        yield
        return
    if (protocol := _otlp_setting("PROTOCOL")) not in ("", "grpc"):
        raise InvalidArgumentError(
            f"traces are sent over gRPC, not {protocol}; set OTEL_EXPORTER_OTLP_PROTOCOL=grpc, "
            "and give the collector's gRPC endpoint, usually on port 4317"
        )
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    ours = Resource.create({"service.name": service_name})
    provider = TracerProvider(
        resource=ours.merge(OTELResourceDetector().detect()), shutdown_on_exit=False
    )
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()


def _otlp_setting(name: str) -> str:
    for_traces = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
    return for_traces or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")
