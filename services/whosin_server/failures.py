"""Where unexpected exceptions become errors that a caller may see."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from whosin.errors import WhosinError

logger = logging.getLogger(__name__)


@contextmanager
def as_whosin_error() -> Iterator[None]:
    try:
        yield
    except WhosinError:
        raise
    except Exception as error:
        logger.exception("Unexpected failure")
        raise WhosinError(
            f"internal error ({type(error).__name__}); the server's log has the details"
        ) from error
