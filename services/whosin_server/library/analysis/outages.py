"""Doing without the clothing service while it is down."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakKeyDictionary

from whosin.errors import DeadlineExceededError, UnavailableError
from whosin.transport.deadlines import deadline
from whosin.v1 import clothing_pb2 as pb
from whosin_server.common.workers import Clothing
from whosin_server.inference.album import Album, Photos

_SECONDS_BETWEEN_TRIES = 3.0


class ClothingDownError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("the clothing service does not answer", reason="CLOTHING_DOWN")


class WatchedClothing:
    """Once the service has failed, fails at once for a while, so that callers need not wait."""

    def __init__(self, clothing: Clothing) -> None:
        self._clothing = clothing
        self._next_try = 0.0

    def describe_clothes(self, request: pb.DescribeClothesRequest) -> pb.DescribeClothesResponse:
        with self._watching():
            return self._clothing.describe_clothes(request)

    def compare_clothes(self, request: pb.CompareClothesRequest) -> pb.CompareClothesResponse:
        if not any(outfit.visibility for outfit in request.outfits):
            nothing = [0.0] * len(request.pairs.first)
            return pb.CompareClothesResponse(intersections=nothing, log_ratios=nothing)
        with self._watching():
            return self._clothing.compare_clothes(request)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        if time.monotonic() < self._next_try:
            raise ClothingDownError
        try:
            yield
        except (UnavailableError, DeadlineExceededError) as error:
            deadline.get().check()  # a caller who ran out of time says nothing of the service
            self._next_try = time.monotonic() + _SECONDS_BETWEEN_TRIES
            raise ClothingDownError from error


_unclothed = WeakKeyDictionary[Photos, Photos]()


def without_clothes(album: Album) -> Album:
    if album.photos not in _unclothed:
        _unclothed[album.photos] = Photos(
            {
                photo.id: replace(photo, faces=tuple(replace(f, clothes=None) for f in photo.faces))
                for photo in album.photos.by_id.values()
            }
        )
    return replace(album, photos=_unclothed[album.photos])
