"""The one exception tree. The services raise it, and the SDK raises the same again."""

from typing import ClassVar


class WhosinError(Exception):
    """A failure with a message for people, and a stable `reason` for programs."""

    code: ClassVar[str] = "INTERNAL"
    """The name of the canonical gRPC status code."""

    def __init__(self, message: str, *, reason: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.reason = reason or self.code


class InvalidArgumentError(WhosinError):
    """The request is wrong, and sending it again will not help."""

    code = "INVALID_ARGUMENT"


class NotFoundError(WhosinError):
    """No such library, person, photo or face."""

    code = "NOT_FOUND"


class AlreadyExistsError(WhosinError):
    """The id is taken by something different."""

    code = "ALREADY_EXISTS"


class FailedPreconditionError(WhosinError):
    """Something must be put right before this can work; the message says what."""

    code = "FAILED_PRECONDITION"


class UnauthenticatedError(WhosinError):
    """The token is missing, unknown, revoked or expired."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(WhosinError):
    """The token does not allow this."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(WhosinError):
    """The server is out of room for this, or the message is too large."""

    code = "RESOURCE_EXHAUSTED"


class UnavailableError(WhosinError):
    """A service cannot be reached or is not ready. Trying again is safe."""

    code = "UNAVAILABLE"


class DeadlineExceededError(WhosinError):
    """The call ran out of time. Trying again is safe."""

    code = "DEADLINE_EXCEEDED"


def error_for(code: str, message: str, reason: str = "") -> WhosinError:
    """Rebuild the error that a status code's name stands for."""
    kinds = {kind.code: kind for kind in WhosinError.__subclasses__()}
    return kinds.get(code, WhosinError)(message, reason=reason or code)
