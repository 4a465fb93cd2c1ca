"""Receiving a video. Its index may come last, so it is put on disk before it is decoded."""

import hashlib
import io
import tempfile
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from itertools import chain
from typing import IO, Protocol, TypeVar, cast

from whosin import videos
from whosin.errors import InvalidArgumentError


class _Piece(Protocol):
    size: int
    chunk: bytes


_Request = TypeVar("_Request", bound=_Piece)


@contextmanager
def received(requests: Iterable[_Request]) -> Iterator[tuple[_Request, IO[bytes]]]:
    """Give a stream's first request and its file, which has no name and so ends with the call."""
    if isinstance(requests, videos.VideoRequests) and not isinstance(requests.file, io.BytesIO):
        yield requests.first, requests.file  # sent from this process, and already on disk
        return
    rest = iter(requests)
    if (first := next(rest, None)) is None:
        raise InvalidArgumentError("the call holds no request")
    videos.check_size(first.size)
    with tempfile.TemporaryFile() as file:
        for request in chain([first], rest):
            start = file.tell()
            videos.check_size(end := start + file.write(request.chunk))
            if start < videos.SIGNATURE_BYTES <= end:
                _check_signature(file)
        if first.size and file.tell() != first.size:
            raise InvalidArgumentError(
                f"size is {first.size:,}, but {file.tell():,} bytes came", reason="DAMAGED_VIDEO"
            )
        _check_signature(file)
        yield first, file


def sha256_of(image: bytes | IO[bytes]) -> str:
    """Hash a file's bytes, or a video's open file."""
    if isinstance(image, bytes):
        return hashlib.sha256(image).hexdigest()
    image.seek(0)
    return hashlib.file_digest(cast(io.BufferedIOBase, image), "sha256").hexdigest()


def refuse_boxes(boxes: Sized) -> None:
    if len(boxes):
        raise InvalidArgumentError(
            "A face cannot be marked in a video; mention the person instead", reason="BOX_IN_VIDEO"
        )


def _check_signature(file: IO[bytes]) -> None:
    file.seek(0)
    if not videos.is_video(file.read(videos.SIGNATURE_BYTES)):
        raise InvalidArgumentError(
            "The file is not an MP4, MOV or WebM video", reason="UNSUPPORTED_VIDEO"
        )
    file.seek(0, io.SEEK_END)
