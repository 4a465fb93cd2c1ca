"""How full the queues of calls are."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from whosin_server.transport.queues import CallQueue
from whosin_server.transport.telemetry.metrics import REFUSALS


class QueueMetrics(Collector):
    def __init__(self, queues: Sequence[CallQueue]) -> None:
        self._queues = queues
        for queue in queues:
            REFUSALS.labels(queue.name)  # from zero, or `rate` would miss the first burst

    def collect(self) -> Iterator[GaugeMetricFamily]:
        taken = GaugeMetricFamily("whosin_queue_calls", "Waiting or running.", labels=["queue"])
        places = GaugeMetricFamily("whosin_queue_places", "The most it holds.", labels=["queue"])
        for queue in self._queues:
            taken.add_metric([queue.name], queue.taken)
            places.add_metric([queue.name], queue.places)
        yield from (taken, places)
