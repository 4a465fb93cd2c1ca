"""How full the queues of calls are."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from whosin_server.transport.lanes import Lane
from whosin_server.transport.telemetry.metrics import REFUSALS


class Queues(Collector):
    def __init__(self, lanes: Sequence[Lane]) -> None:
        self._lanes = lanes
        for lane in lanes:
            REFUSALS.labels(lane.name)  # from zero, or `rate` would miss the first burst

    def collect(self) -> Iterator[GaugeMetricFamily]:
        taken = GaugeMetricFamily("whosin_queue_calls", "Waiting or running.", labels=["queue"])
        places = GaugeMetricFamily("whosin_queue_places", "The most it holds.", labels=["queue"])
        for lane in self._lanes:
            taken.add_metric([lane.name], lane.taken)
            places.add_metric([lane.name], lane.places)
        yield from (taken, places)
