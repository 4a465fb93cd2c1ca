"""Where a server listens, and for whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.transport.addresses import DEFAULT_PORT, is_loopback

DEFAULT_HOST = "127.0.0.1"
DEFAULT_HTTP_PORT = 8051

_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True, kw_only=True)
class Listening:
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    http_port: int = DEFAULT_HTTP_PORT
    """Only a process with the library service opens it."""
    health_port: int | None = None
    """For gRPC health checks alone, and never with TLS, which kubelet's probes do not speak."""
    metrics_port: int | None = None
    """For Prometheus, with neither TLS nor a key."""
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    plaintext: bool = False
    """Allows listening beyond loopback without TLS."""
    lan: bool = False
    """Also serves the HTTP port on the local network, with TLS."""
    names: Sequence[str] = ()
    """The host names by which clients reach the server. Links use the first."""
    origins: Sequence[str] = ()
    """The other websites whose pages may call the HTTP port."""

    def __post_init__(self) -> None:
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise InvalidArgumentError("--tls-certificate and --tls-key go together")
        if self.lan and not self.is_loopback:
            raise InvalidArgumentError("--lan chooses its own address, so leave out --host")
        if not (self.is_loopback or self.tls_key or self.plaintext):
            raise InvalidArgumentError(
                f"on {self.host}, keys and photos would cross the network unencrypted; give "
                "--tls-certificate and --tls-key, or --plaintext if something else encrypts them"
            )

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def public_host(self) -> str:
        """Where a client finds the server. A name counts only where a certificate needs one."""
        if self.tls_key and self.names:
            return self.names[0]
        return _LOOPBACK_OF_WILDCARD.get(self.host, self.host)


def cannot_listen(address: str, option: str) -> FailedPreconditionError:
    return FailedPreconditionError(
        f"cannot listen on {address}; if it is in use, choose another {option}",
        reason="CANNOT_LISTEN",
    )
