"""Paging by key, so that rows added or removed meanwhile shift nothing."""

import base64
import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from sqlalchemy import ColumnElement, Connection, Double, Text, column, tuple_

from whosin.errors import InvalidArgumentError
from whosin_server.library.db.scope import Query, Record

DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 1000

_INTEGER_BITS = 63
_SCORE_AND_ID: list[ColumnElement[Any]] = [column("score", Double), column("id", Text)]

_Item = TypeVar("_Item")


class PageRequest(Protocol):
    page_size: int
    page_token: str


def page_limit(page_size: int) -> int:
    return min(page_size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)


def page(
    connection: Connection,
    query: Query,
    order: Sequence[ColumnElement[Any]],
    request: PageRequest,
    *,
    descending: bool = False,
) -> tuple[Sequence[Record], str]:
    """Return one page of rows and the next page's token. `order` must be unique and selected."""
    if request.page_token:
        key, last = tuple_(*order), read_token(request.page_token, order)
        query = query.where(key < last if descending else key > last)
    limit = page_limit(request.page_size)
    ordering = [each.desc() for each in order] if descending else order
    rows = connection.execute(query.order_by(*ordering).limit(limit + 1)).all()
    if len(rows) <= limit:
        return rows, ""
    return rows[:limit], make_token([rows[limit - 1]._mapping[each] for each in order])


def remaining(
    items: Iterable[_Item], key: Callable[[_Item], tuple[float, str]], request: PageRequest
) -> list[_Item]:
    """Return the items that no earlier page held, in the order of their keys."""
    ordered = sorted(items, key=key)
    if not request.page_token:
        return ordered
    return ordered[bisect_right(ordered, read_token(request.page_token, _SCORE_AND_ID), key=key) :]


def make_token(key: Sequence[object]) -> str:
    return base64.urlsafe_b64encode(json.dumps(key).encode()).decode()


def read_token(token: str, order: Sequence[ColumnElement[Any]]) -> tuple[object, ...]:
    try:
        values = json.loads(base64.urlsafe_b64decode(token))
        key = tuple(c.type.python_type(value) for c, value in zip(order, values, strict=True))
        json.dumps(key, ensure_ascii=False).encode()  # raises on a lone surrogate
        if any(isinstance(value, int) and value.bit_length() > _INTEGER_BITS for value in key):
            raise OverflowError
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InvalidArgumentError(
            "the page token or cursor is not one that this method returned"
        ) from error
    return key
