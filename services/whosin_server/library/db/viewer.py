"""Whom a call is served for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Viewer:
    subject: str = ""
    """The user whom a token acts for. Empty for a caller who acts for the whole library."""
    album_ids: frozenset[str] = frozenset()
    """If there are any, there is a subject too."""
    is_guest: bool = False

    @property
    def is_limited(self) -> bool:
        return bool(self.subject)


UNLIMITED = Viewer()
current_viewer = ContextVar("current_viewer", default=UNLIMITED)


@contextmanager
def as_library() -> Iterator[None]:
    """Do the library's own work inside a call, so that none of it is put down to the caller."""
    caller = current_viewer.set(UNLIMITED)
    try:
        yield
    finally:
        current_viewer.reset(caller)
