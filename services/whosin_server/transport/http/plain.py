"""The routes for clients that speak no RPC: background uploads, and pictures.

Ids are in the query, since a path cannot hold every id: browsers would resolve one such as "..".
"""

import re
from collections.abc import AsyncIterator, Collection
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from google.protobuf.json_format import MessageToDict
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from whosin import arguments
from whosin.errors import InvalidArgumentError, UnavailableError
from whosin.limits import MAX_PHOTO_BYTES, MAX_VIDEO_BYTES
from whosin.v1 import library_photos_pb2 as pb
from whosin.v1.library_videos_pb2 import UploadVideoRequest
from whosin.videos import CHUNK_BYTES
from whosin_server.transport.http.connect import OpenExchange
from whosin_server.transport.services import Service

_METHODS = Service.LIBRARY.descriptor.methods_by_name
UPLOAD_FIELDS = (
    "library_id",
    "photo_id",
    "title",
    "taken_at",
    "mentioned_person_ids",
    "owner",
    "album_ids",
    "visibility",
    "camera",
    "caption",
    "comments",
    "portrait_of",
    "reuse_deleted_id",
    "keep_details",
    "request_id",
)
POSITION_FIELDS = ("latitude", "longitude")
_FLAGS = ("reuse_deleted_id", "keep_details")
_REPEATED_FIELDS = ("mentioned_person_ids", "album_ids", "comments")
_OFFSET_WITHOUT_PLUS = re.compile(r"(:\d\d(?:[.,]\d+)?) (\d\d(?::?\d\d)?)$")
"""A + that is typed into a query arrives as a space."""


class PlainRoutes:
    def __init__(self, open_exchange: OpenExchange) -> None:
        self._open_exchange = open_exchange
        self.routes = [
            Route("/v1/upload", self._put_upload, methods=["PUT"]),
            Route("/v1/upload", self._get_upload),
            Route("/v1/picture", self._get_picture),
        ]

    async def _put_upload(self, request: Request) -> Response:
        if request.headers.get("content-type", "").lower().startswith("video/"):
            return await self._put_video(request)
        async with self._open_exchange(_METHODS["QueuePhoto"], request) as exchange:
            await exchange.admit(max_bytes=MAX_PHOTO_BYTES)
            queue = pb.QueuePhotoRequest(photo=_addition(request))
            queue.photo.image = await _file_in(Request(request.scope, exchange.receive))
            return JSONResponse(MessageToDict(await exchange.answer(queue)), HTTPStatus.ACCEPTED)

    async def _put_video(self, request: Request) -> Response:
        async with self._open_exchange(_METHODS["UploadVideo"], request) as exchange:
            await exchange.admit(max_bytes=MAX_VIDEO_BYTES)
            pieces = _pieces_of(Request(request.scope, exchange.receive), _addition(request))
            return JSONResponse(MessageToDict(await exchange.answer(pieces)), HTTPStatus.ACCEPTED)

    async def _get_upload(self, request: Request) -> Response:
        async with self._open_exchange(_METHODS["GetUpload"], request) as exchange:
            await exchange.admit()
            wanted = pb.GetUploadRequest(**_query(request, ("library_id", "photo_id")))
            return JSONResponse(MessageToDict(await exchange.answer(wanted)))

    async def _get_picture(self, request: Request) -> Response:
        async with self._open_exchange(_METHODS["GetPicture"], request) as exchange:
            await exchange.admit()
            fields = _query(request, ("library_id", "face_id", "photo_id"))
            if ("face_id" in fields) == ("photo_id" in fields):
                raise InvalidArgumentError("the query needs either face_id or photo_id")
            picture = await exchange.answer(pb.GetPictureRequest(**fields))
            return Response(picture.jpeg, media_type="image/jpeg")


def _query(request: Request, allowed: Collection[str]) -> dict[str, Any]:
    try:
        pairs = parse_qsl(request.scope["query_string"].decode(), errors="strict")
    except UnicodeError:
        raise InvalidArgumentError("the query is not UTF-8") from None
    fields: dict[str, Any] = dict(pairs)
    if unknown := sorted(fields.keys() - set(allowed)):
        raise InvalidArgumentError(
            f"the query has {unknown[0]!r}; it may have {', '.join(allowed)}"
        )
    for name in fields:
        values = [value for key, value in pairs if key == name]
        if name in _REPEATED_FIELDS:
            fields[name] = values
        elif len(values) > 1:
            raise InvalidArgumentError(f"the query gives {name} twice")
    if "library_id" not in fields:
        raise InvalidArgumentError("the query needs library_id")
    return fields


def _addition(request: Request) -> pb.AddPhotoRequest:
    fields = _query(request, (*UPLOAD_FIELDS, *POSITION_FIELDS))
    for name in _FLAGS:
        if (flag := fields.get(name, "false").lower()) not in ("true", "false"):
            raise InvalidArgumentError(f"{name} must be true or false")
        fields[name] = flag == "true"
    taken_at = _OFFSET_WITHOUT_PLUS.sub(r"\1+\2", fields.pop("taken_at", ""))
    if "visibility" in fields:
        fields["visibility"] = arguments.visibility(
            fields["visibility"].removeprefix("VISIBILITY_")
        )
    if fields.keys() & POSITION_FIELDS:
        try:
            fields["position"] = {name: float(fields.pop(name)) for name in POSITION_FIELDS}
        except (KeyError, ValueError):
            raise InvalidArgumentError("give both latitude and longitude, as numbers") from None
    return pb.AddPhotoRequest(**fields, taken_at=taken_at)


async def _file_in(request: Request) -> bytes:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidArgumentError("the body must be the file itself, and not a form")
    try:
        file = await request.body()
    except ClientDisconnect:
        raise UnavailableError("the caller hung up") from None
    if not file:
        raise InvalidArgumentError("the body is empty; it must be the photo's file")
    return file


async def _pieces_of(
    request: Request, photo: pb.AddPhotoRequest
) -> AsyncIterator[UploadVideoRequest]:
    """Gather the body into large pieces, since the key is looked up again for each."""
    size = int(request.headers.get("content-length", 0))
    piece = UploadVideoRequest(library_id=photo.library_id, photo=photo, size=size)
    gathered = bytearray()
    try:
        async for chunk in request.stream():
            gathered += chunk
            while len(gathered) >= CHUNK_BYTES:
                piece.chunk = bytes(gathered[:CHUNK_BYTES])
                del gathered[:CHUNK_BYTES]
                yield piece
                piece = UploadVideoRequest(library_id=photo.library_id)
    except ClientDisconnect:
        raise UnavailableError("the caller hung up") from None
    piece.chunk = bytes(gathered)
    yield piece
