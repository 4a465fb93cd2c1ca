"""Following the pods behind a Kubernetes Service."""

import logging
import os
import random
import threading
from collections.abc import Iterator, Set
from itertools import chain
from typing import Any

from kubernetes import client, config, watch

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.transport.addresses import Address
from whosin_server.transport.balancing.sources import Endpoint

_WATCH_SECONDS = 20
"""Each watch ends after this long, which bounds how stale one that died silently can get."""
_ANSWER_SECONDS = 5
_SECONDS_BETWEEN_TRIES = 0.5

logger = logging.getLogger(__name__)


class EndpointSlices:
    def __init__(self, name: Address) -> None:
        """`name` is SERVICE.NAMESPACE.svc, with the port on which the pods listen."""
        service, namespace, *_ = *name.host.split("."), ""
        if not namespace or not service[:1].isalpha():
            raise InvalidArgumentError(
                f"{name.host!r} names no Service: write kubernetes:SERVICE.NAMESPACE.svc:PORT"
            )
        self._name = name
        self._query: dict[str, Any] = {
            "namespace": namespace,
            "label_selector": f"kubernetes.io/service-name={service}",
        }
        self._api = client.DiscoveryV1Api(_connect())
        self._watch: Any = watch.Watch()  # type: ignore[no-untyped-call]
        self._stopped = threading.Event()

    def updates(self) -> Iterator[Set[Endpoint]]:
        has_started = is_current = False
        while not self._stopped.is_set():
            try:
                for pods in self._list_and_watch():
                    has_started = is_current = True
                    yield {Endpoint.at(ip, self._name) for ip in _usable(pods)}
            except Exception as error:  # the client lets its HTTP library's errors through
                cause = _cause_of(error)
                if not has_started:
                    raise FailedPreconditionError(
                        f"cannot list the EndpointSlices of {self}: {cause}", reason="DISCOVERY"
                    ) from error
                if is_current and not self._stopped.is_set():
                    logger.warning("Keeping the known pods of %s for now: %s", self, cause)
                is_current = False
            self._stopped.wait(_SECONDS_BETWEEN_TRIES * random.uniform(0.5, 1.5))

    def stop(self) -> None:
        self._stopped.set()
        self._watch.stop()

    def __str__(self) -> str:
        return self._name.host

    def _list_and_watch(self) -> Iterator[list[client.V1Endpoint]]:
        """Start from a whole list each time, so that no missed event or expired version matters."""
        ask = self._api.list_namespaced_endpoint_slice
        listed: Any = ask(**self._query, _request_timeout=_ANSWER_SECONDS)
        pods = {each.metadata.name: each.endpoints or () for each in listed.items}
        yield [*chain(*pods.values())]
        for event in self._watch.stream(
            ask,
            **self._query,
            resource_version=listed.metadata.resource_version,
            timeout_seconds=_WATCH_SECONDS,
            _request_timeout=(_ANSWER_SECONDS, _WATCH_SECONDS + _ANSWER_SECONDS),
        ):
            changed, is_deleted = event["object"], event["type"] == "DELETED"
            pods[changed.metadata.name] = () if is_deleted else changed.endpoints or ()
            yield [*chain(*pods.values())]


def _usable(pods: list[client.V1Endpoint]) -> set[str]:
    """Return the ready pods or, as kube-proxy does if there is none, those that still serve."""
    states = [(pod.addresses[0], pod.conditions or client.V1EndpointConditions()) for pod in pods]
    ready = {ip for ip, state in states if state.ready is not False}  # unset means ready
    return ready or {ip for ip, state in states if state.serving}


def _connect() -> client.ApiClient:
    """Use the pod's service account, or else a file that is named: never whichever is current."""
    settings = client.Configuration()
    settings.retries = 0
    try:
        if path := os.environ.get("KUBECONFIG"):
            config.load_kube_config(path, client_configuration=settings, persist_config=False)  # type: ignore[no-untyped-call]
        else:
            config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
    except config.ConfigException as error:
        raise FailedPreconditionError(
            f"a `kubernetes:` worker needs a pod's service account, or KUBECONFIG: {error}",
            reason="DISCOVERY",
        ) from error
    return client.ApiClient(settings)


def _cause_of(error: Exception) -> str:
    if isinstance(error, client.ApiException):
        return f"{error.status} {error.reason}"
    return str(error)
