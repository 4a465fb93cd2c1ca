"""Choosing how a worker's replicas are found, from the address that the operator wrote."""

from whosin.transport.addresses import Address
from whosin_server.common.extras import require_extra
from whosin_server.transport.balancing.sources import Hosts, Source

_KUBERNETES = "kubernetes:"


def source_for(text: str) -> Source:
    """Read `kubernetes:ADDRESS`, or addresses with commas between them."""
    if text.startswith(_KUBERNETES):
        require_extra("kubernetes", "Finding workers through Kubernetes")
        from whosin_server.transport.balancing.endpoint_slices import EndpointSlices

        return EndpointSlices(Address.parse(text.removeprefix(_KUBERNETES)))
    return Hosts([Address.parse(part) for part in text.split(",")])
