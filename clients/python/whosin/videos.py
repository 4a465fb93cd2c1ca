"""Telling a video from a photo, and sending one in pieces."""

import io
import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from google.protobuf.message import Message

from whosin.arguments import Image
from whosin.errors import InvalidArgumentError
from whosin.limits import MAX_VIDEO_BYTES

SIGNATURE_BYTES = 64
"""How much of a file `is_video` needs."""
CHUNK_BYTES = 2**20

_STILL_BRANDS = rb"(?:.{4}){0,12}?(?:avi[fs]|he[iv][cxms]|m[is]f1|crx )"
SIGNATURE = rb"\x1aE\xdf\xa3|(?!\xff\xd8\xff).{4}(?:moov|mdat|wide|ftyp(?!%b))" % _STILL_BRANDS

_Request = TypeVar("_Request", bound=Message)


def is_video(start: bytes) -> bool:
    """Say whether a file that starts with these bytes is an MP4, a MOV or a WebM."""
    return re.match(SIGNATURE, start, re.DOTALL) is not None


def check_size(size: int) -> None:
    if size > MAX_VIDEO_BYTES:
        raise InvalidArgumentError(
            f"the video is too large: the limit is {MAX_VIDEO_BYTES:,} bytes", reason="TOO_LARGE"
        )


@contextmanager
def opened_video(image: Image) -> Iterator[IO[bytes] | None]:
    """Open a video. For anything else, and for a file that cannot be read, give None."""
    with ExitStack() as cleanup:
        video: IO[bytes] | None = None
        with suppress(OSError, ValueError):
            if not isinstance(image, str | os.PathLike):
                video = io.BytesIO(image)
            elif Path(image).is_file():  # a pipe could not be read again
                video = cleanup.enter_context(Path(image).open("rb"))
        yield video if video and is_video(video.read(SIGNATURE_BYTES)) else None


class VideoRequests(Generic[_Request]):
    """The stream of requests that carries a file. It can be read again, to try a call again."""

    def __init__(self, file: IO[bytes], each: _Request, **first: Any) -> None:
        """Every request has the fields of `each`. The first has the size and `first` too."""
        self._size = file.seek(0, os.SEEK_END)
        check_size(self._size)
        self._each = each
        self._reading = threading.Lock()  # a broken attempt's sender may still be at work
        self.file = file
        self.first = self._request(0, size=self._size, **first)

    def __iter__(self) -> Iterator[_Request]:
        yield self.first
        for start in range(CHUNK_BYTES, self._size, CHUNK_BYTES):
            if self.file.closed:  # the call was refused before it was all sent
                return
            yield self._request(start)

    def _request(self, start: int, **fields: Any) -> _Request:
        with self._reading:
            self.file.seek(start)
            fields["chunk"] = self.file.read(min(CHUNK_BYTES, self._size - start))
        request = type(self._each)(**fields)
        request.MergeFrom(self._each)
        return request
