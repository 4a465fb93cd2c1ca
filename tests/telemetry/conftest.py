from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.requests = []

    def Export(self, request, context):  # noqa: N802
        self.requests.append(request)
        return trace_service_pb2.ExportTraceServiceResponse()

    def spans(self):
        return [
            SimpleNamespace(
                resource=_plain(batch.resource.attributes),
                attributes=_plain(span.attributes),
                name=span.name.rpartition("/")[2],
                trace_id=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent_id=span.parent_span_id.hex(),
                has_failed=span.status.code == span.status.STATUS_CODE_ERROR,
            )
            for request in self.requests[:]
            for batch in request.resource_spans
            for scope in batch.scope_spans
            for span in scope.spans
        ]


def _plain(attributes):
    return {attribute.key: attribute.value.string_value for attribute in attributes}


@pytest.fixture(scope="module")
def collector():
    """An OTLP receiver on loopback."""
    server, collector = grpc.server(ThreadPoolExecutor(2)), Collector()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield collector
    server.stop(None)
