"""The guard of a process of workers, which serves only the library."""

import hmac

from google.protobuf.descriptor import MethodDescriptor

from whosin.errors import InvalidArgumentError, UnauthenticatedError
from whosin_server.transport.listening import Listening
from whosin_server.transport.services import Handler


class WorkerGuard:
    """Asks for the secret shared with the library. Workers hold no data, so loopback needs none."""

    def __init__(self, secret: str, listening: Listening) -> None:
        if not (secret or listening.is_loopback):
            raise InvalidArgumentError(
                f"on {listening.host}, anyone could use this worker; "
                "set the same WHOSIN_WORKER_SECRET for it and for the library"
            )
        self._secret = secret.encode()

    def permit(self, method: MethodDescriptor, secret: str, handler: Handler) -> Handler:
        if self._secret and not hmac.compare_digest(secret.encode(errors="replace"), self._secret):
            raise UnauthenticatedError(
                "a worker answers only a library with the same WHOSIN_WORKER_SECRET",
                reason="TOKEN_INVALID",
            )
        return handler
