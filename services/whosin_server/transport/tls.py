"""The server's certificate. It is read for each handshake, so rotation needs no restart."""

import logging
import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from whosin.errors import InvalidArgumentError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Loaded:
    key_and_chain: tuple[bytes, bytes]
    context: ssl.SSLContext


class Certificate:
    def __init__(self, chain: Path, key: Path) -> None:
        self._chain = chain
        self._key = key
        self._is_stale = False
        try:
            self._loaded = self._load()
        except OSError as error:
            raise InvalidArgumentError(
                f"{chain} and {key} are not a PEM certificate and its unencrypted key: {error}"
            ) from error

    def for_grpc(self) -> grpc.ServerCredentials:
        def configuration() -> grpc.ServerCertificateConfiguration:
            return grpc.ssl_server_certificate_configuration([self._current().key_and_chain])

        return grpc.dynamic_ssl_server_credentials(configuration(), configuration)

    def for_http(self) -> ssl.SSLContext:
        def choose(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
            connection.context = self._current().context

        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.sni_callback = choose  # which runs for clients that send no name, too
        return context

    def _current(self) -> _Loaded:
        """Halfway through a rotation the files do not match, and the last good pair serves."""
        try:
            if self._read() != self._loaded.key_and_chain:
                self._loaded = self._load()
            self._is_stale = False
        except OSError as error:
            if not self._is_stale:
                logger.warning(
                    "Keeping the earlier certificate, since the new one fails: %s", error
                )
            self._is_stale = True
        return self._loaded

    def _read(self) -> tuple[bytes, bytes]:
        return self._key.read_bytes(), self._chain.read_bytes()

    def _load(self) -> _Loaded:
        loaded = _Loaded(self._read(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
        loaded.context.load_cert_chain(self._chain, self._key, password="")  # never prompt for one
        return loaded
