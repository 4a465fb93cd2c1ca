"""Downloading the files that a manifest names. Only a command does this, and never the server."""

import re
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache, cached_property, partial

import httpx2
from obstore.exceptions import BaseError

from whosin import InvalidArgumentError
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.common.object_storage import cause_of, open_bucket

MAX_SECONDS = 300.0
_SILENCE_SECONDS = 30.0
_CHUNK_BYTES = 2**20
_SECRETS = re.compile(r"(?<=://)[^/]*@|[?#].*", re.DOTALL)
"""A URL's password, or the signature in its query."""


def is_url(file: str) -> bool:
    return "://" in file


def without_secrets(url: str) -> str:
    return url if url.startswith("s3://") else _SECRETS.sub("", url)


class Downloader:
    """Threads may share it."""

    def __init__(self) -> None:
        self._open_bucket = cache(
            partial(open_bucket, form="a URL must be s3://BUCKET/KEY", seconds=MAX_SECONDS)
        )
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def _web(self) -> httpx2.Client:
        client = httpx2.Client(
            headers={"accept-encoding": "identity"},
            timeout=min(_SILENCE_SECONDS, MAX_SECONDS),
            follow_redirects=True,
            event_hooks={"request": [_require_https]},
        )
        return self._cleanup.enter_context(client)

    def download(self, url: str) -> bytes:
        try:
            return self._from_bucket(url) if url.startswith("s3://") else self._from_web(url)
        except InvalidArgumentError as error:
            cause, reason = error.message, error.reason
        except httpx2.TimeoutException:
            cause, reason = "the server did not answer in time", "UNREADABLE"
        except (httpx2.HTTPError, httpx2.InvalidURL, BaseError, OSError, ValueError) as error:
            cause, reason = f"it cannot be downloaded: {cause_of(error)}", "UNREADABLE"
        raise InvalidArgumentError(f"{without_secrets(url)}: {cause}", reason=reason)

    def _from_bucket(self, url: str) -> bytes:
        # As for the AWS command, the key is taken as it is written, with no escapes.
        bucket, _, key = url.removeprefix("s3://").partition("/")
        if not (bucket and key):
            raise _unreadable("a URL must be s3://BUCKET/KEY")
        found = self._open_bucket(f"s3://{bucket}").get(key)
        return _joined(map(bytes, found.stream(_CHUNK_BYTES)), found.meta["size"])

    def _from_web(self, url: str) -> bytes:
        with self._web.stream("GET", url) as response:
            if response.status_code != httpx2.codes.OK:
                raise _unreadable(f"the answer is {response.status_code} {response.reason_phrase}")
            return _joined(response.iter_raw(), int(response.headers.get("content-length", 0)))


def _require_https(request: httpx2.Request) -> None:
    if request.url.scheme != "https":
        raise _unreadable("only an https:// or s3:// URL is read, also after a redirect")


def _joined(chunks: Iterable[bytes], stated_size: int) -> bytes:
    file, give_up_at = bytearray(), time.monotonic() + MAX_SECONDS
    for chunk in chunks:
        file += chunk
        if max(len(file), stated_size) > MAX_PHOTO_BYTES:
            raise InvalidArgumentError(
                f"the file is too large: the limit is {MAX_PHOTO_BYTES:,} bytes", reason="TOO_LARGE"
            )
        if time.monotonic() > give_up_at:
            raise _unreadable(f"the download took over {MAX_SECONDS:g} seconds")
    return bytes(file)


def _unreadable(cause: str) -> InvalidArgumentError:
    return InvalidArgumentError(cause, reason="UNREADABLE")
