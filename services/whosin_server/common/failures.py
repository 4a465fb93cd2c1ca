"""Where unexpected exceptions become errors that a caller may see."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from whosin.errors import UnavailableError, WhosinError

logger = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def disk_full(whose: str) -> UnavailableError:
    return UnavailableError(f"{whose} disk is full; make room, and try again", reason="DISK_FULL")


@contextmanager
def as_whosin_error() -> Iterator[None]:
    try:
        yield
    except WhosinError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise disk_full("the server's") from error
        logger.exception("Unexpected failure")
        raise WhosinError(
            f"internal error ({type(error).__name__}); the server's log has the details"
        ) from error
