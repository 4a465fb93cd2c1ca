"""Where a service is, and whether the way there is encrypted."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from whosin.errors import InvalidArgumentError

DEFAULT_PORT = 50051
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read HOST:PORT, which means TLS beyond loopback; grpc:// or grpcs:// overrules that."""
        try:
            parts = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
            host, port = parts.hostname, parts.port or DEFAULT_PORT
            if not host or parts.scheme not in ("", "grpc", "grpcs") or parts.path.strip("/"):
                raise ValueError(text)
        except ValueError:
            raise InvalidArgumentError(
                f"{text.partition('#')[0]!r} is no gRPC address: "
                "write HOST:PORT, grpcs://HOST:PORT for TLS, or grpc://HOST:PORT for none"
            ) from None
        return cls(host, port, parts.scheme == "grpcs" if parts.scheme else not is_loopback(host))

    @property
    def target(self) -> str:
        return host_and_port(self.host, self.port)

    def __str__(self) -> str:
        if self.tls != is_loopback(self.host):
            return self.target
        return f"{'grpcs' if self.tls else 'grpc'}://{self.target}"

    def is_same_server(self, other: "Address") -> bool:
        aliases = {self.host, other.host} <= {"localhost", "127.0.0.1"}
        return (self.host == other.host or aliases) and (
            (self.port, self.tls) == (other.port, other.tls)
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
