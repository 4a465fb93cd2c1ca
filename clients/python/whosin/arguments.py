"""Turning Python values into the fields of requests."""

import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar, get_args, overload

from whosin.errors import InvalidArgumentError
from whosin.limits import MAX_PHOTO_BYTES
from whosin.v1.access_pb2 import Role
from whosin.v1.evidence_pb2 import Gender
from whosin.v1.library_faces_pb2 import RankingOptions
from whosin.v1.library_photos_pb2 import Visibility
from whosin.v1.photo_pb2 import Position
from whosin.v1.ranking_pb2 import Strategy

_Bytes = bytes | bytearray | memoryview
Image = _Bytes | str | os.PathLike[str]
"""A photo's bytes, or the path of its file."""
StrategyName = Literal["adaptive", "contest", "reinforce", "face"]
TokenRole = Literal["guest", "upload", "read", "tag", "write"]
KeyRole = Literal["upload", "read", "tag", "write", "admin"]
VisibilityName = Literal["shown", "hidden", "excluded"]
GenderName = Literal["female", "male", "unspecified"]

PAGE_SIZE = 500

_URL = re.compile(r"(data:|[a-z][a-z0-9+.-]+:[/\\])", re.IGNORECASE)
"""A `Path` has only one of the two slashes. A Windows drive has only one letter."""


class PageRequest(Protocol):
    page_size: int
    page_token: str


class Page(Protocol):
    next_page_token: str


_Request = TypeVar("_Request", bound=PageRequest)
_Page = TypeVar("_Page", bound=Page)


def pages(fetch: Callable[[_Request], _Page], request: _Request) -> Iterator[_Page]:
    request.page_size = PAGE_SIZE
    yield (page := fetch(request))
    while page.next_page_token:
        request.page_token = page.next_page_token
        yield (page := fetch(request))


def given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def listed(texts: str | Iterable[str]) -> list[str]:
    """Take a lone string as one item, and not as its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def new_id() -> str:
    return uuid.uuid4().hex


def path_text(path: str | os.PathLike[str]) -> str:
    """Return a path as valid Unicode, which a file's name need not be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def title_of(image: Image) -> str:
    return "" if isinstance(image, _Bytes) else path_text(Path(image).name)


@contextmanager
def naming(image: Image) -> Iterator[None]:
    """Put the file's name in an error about it."""
    try:
        yield
    except InvalidArgumentError as error:
        if isinstance(image, _Bytes):
            raise
        raise InvalidArgumentError(f"{path_text(image)}: {error}", reason=error.reason) from None


def image_bytes(image: Image) -> bytes:
    try:
        size = memoryview(image).nbytes if isinstance(image, _Bytes) else Path(image).stat().st_size
        if size > MAX_PHOTO_BYTES:
            raise InvalidArgumentError(
                f"the file is too large: {size:,} bytes, and the limit is {MAX_PHOTO_BYTES:,}",
                reason="TOO_LARGE",
            )
        return bytes(image) if isinstance(image, _Bytes) else Path(image).read_bytes()
    except OSError as error:
        is_url = not isinstance(image, _Bytes) and _URL.match(os.fspath(image))
        raise InvalidArgumentError(
            "this is a URL, and Whosin fetches none; download the photo, and give its file or bytes"
            if is_url
            else f"the file cannot be read: {error.strerror}",
            reason="UNREADABLE",
        ) from error
    except ValueError as error:
        raise InvalidArgumentError(
            f"no file has such a name: {error}", reason="UNREADABLE"
        ) from error


@overload
def iso(moment: date | str) -> str: ...
@overload
def iso(moment: None) -> None: ...
def iso(moment: date | str | None) -> str | None:
    return moment.isoformat() if isinstance(moment, date) else moment


def position(degrees: tuple[float, float] | None) -> Position | None:
    return degrees and Position(latitude=degrees[0], longitude=degrees[1])


def constant(name: str, names: object, field: str) -> str:
    """Return one of a Literal's `names` as the protos spell it."""
    if name.lower() not in get_args(names):
        raise InvalidArgumentError(f"{field} is {name!r}, not one of {', '.join(get_args(names))}")
    return name.upper()


def gender(name: GenderName) -> Gender.ValueType:
    return Gender.Value(f"GENDER_{constant(name, GenderName, 'gender')}")


def ranking(strategy: StrategyName | None, max_candidates: int = 0) -> RankingOptions:
    if strategy is None:
        return RankingOptions(skip=True)
    chosen = Strategy.Value(f"STRATEGY_{constant(strategy, StrategyName, 'strategy')}")
    return RankingOptions(strategy=chosen, max_candidates=max_candidates)


def role(name: KeyRole | TokenRole) -> Role.ValueType:
    return Role.Value(f"ROLE_{constant(name, Literal[TokenRole, KeyRole], 'role')}")


def role_name(value: Role.ValueType) -> str:
    return Role.Name(value).removeprefix("ROLE_").lower()


def visibility(name: VisibilityName) -> Visibility.ValueType:
    return Visibility.Value(f"VISIBILITY_{constant(name, VisibilityName, 'visibility')}")
