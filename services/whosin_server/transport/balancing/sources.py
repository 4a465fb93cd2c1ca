"""Where the addresses of a worker's replicas come from."""

import socket
import threading
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple, Protocol

from whosin.transport.addresses import Address

_SECONDS_BETWEEN_LOOKUPS = 1.0


class Endpoint(NamedTuple):
    address: Address
    """What is dialled."""
    name: Address
    """What the operator wrote, and so what the replica's certificate must name."""

    @classmethod
    def at(cls, ip: str, name: Address) -> "Endpoint":
        return cls(replace(name, host=ip), name)


class Source(Protocol):
    def updates(self) -> Iterator[Set[Endpoint]]:
        """Yield the replicas at once, and again when they may have changed, until stopped.

        Only the first step may raise. After it, a failure leaves the last answer standing.
        """

    def stop(self) -> None: ...


class Hosts:
    """A fixed list. Each name in it stands for all the IP addresses that it has at the moment."""

    def __init__(self, names: Sequence[Address]) -> None:
        self._found: dict[Address, set[Endpoint]] = {name: set() for name in names}
        self._stopped = threading.Event()

    def updates(self) -> Iterator[Set[Endpoint]]:
        while not self._stopped.is_set():
            self._found = {name: _resolve(name) or known for name, known in self._found.items()}
            yield set().union(*self._found.values())
            self._stopped.wait(_SECONDS_BETWEEN_LOOKUPS)

    def stop(self) -> None:
        self._stopped.set()

    def __str__(self) -> str:
        return ", ".join(name.target for name in self._found)


def _resolve(name: Address) -> set[Endpoint]:
    try:
        answers = socket.getaddrinfo(name.host, name.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return set()
    return {Endpoint.at(str(address[0]), name) for *_, address in answers}
