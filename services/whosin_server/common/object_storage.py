"""Reaching an S3 bucket."""

import os
import re
from datetime import timedelta
from typing import TYPE_CHECKING

from whosin.errors import InvalidArgumentError

if TYPE_CHECKING:
    from obstore.store import S3Store


def open_bucket(
    url: str, *, form: str = "--crops must be s3://BUCKET/PREFIX", seconds: float = 30
) -> "S3Store":
    """The endpoint and credentials come from the usual AWS_* variables.

    `form` starts the error for a bad URL, and `seconds` bounds each request.
    """
    from obstore.exceptions import BaseError
    from obstore.store import S3Store

    for name in ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        if not re.fullmatch(r"https?://\S+", os.environ.get(name, "https://unset")):
            raise InvalidArgumentError(f"{name} must be a URL, such as https://HOST:PORT")
    try:
        return S3Store.from_url(
            url,
            # Only an endpoint that says http:// uses it.
            client_options={"allow_http": True, "timeout": timedelta(seconds=seconds)},
            retry_config={"retry_timeout": timedelta(seconds=5)},
        )
    except (BaseError, ValueError) as error:
        raise InvalidArgumentError(
            f"{form}, with valid AWS_* variables: {cause_of(error)}"
        ) from error


def cause_of(error: Exception) -> str:
    """Keep the storage's code and message. What it says after them may quote credentials."""
    start = re.split("</Message>|Debug source:", str(error))[0]
    return " ".join(re.sub("<.*?>", " ", start).split())
