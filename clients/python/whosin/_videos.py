"""What the calls on photos need when a file turns out to be a video."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, TypeVar, cast

from google.protobuf.message import Message

from whosin import arguments
from whosin._new_photo import NewPhoto
from whosin.arguments import Image
from whosin.videos import VideoRequests, opened_video

_Request = TypeVar("_Request", bound=Message)


def holds_video(photo: Image | NewPhoto) -> bool:
    with opened_video(photo.image if isinstance(photo, NewPhoto) else photo) as video:
        return video is not None


def without_file(new: NewPhoto) -> NewPhoto:
    return replace(new, image=b"", title=new.title or arguments.title_of(new.image))


def pieces(video: IO[bytes], each: _Request, photo: Message) -> Iterator[_Request]:
    # gRPC's stubs ask for an iterator, but our channel takes what it can send again.
    return cast(Iterator[_Request], VideoRequests(video, each, photo=photo))
