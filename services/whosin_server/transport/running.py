"""How commands find the server that runs on a data folder.

Each server locks a note of its ports for as long as it lives. An unlocked note is ignored, so the
admin key never goes to whatever took over a dead server's port.
"""

import fcntl
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlencode

from whosin_server.transport.access import admin_key

_FOLDER = "running"


@dataclass(frozen=True)
class Running:
    address: str
    """The gRPC port, as `whosin.connect` takes it."""
    http_url: str = ""
    """Empty for a process of workers."""
    admin_key: str = field(default="", repr=False)
    lan_url: str = ""
    """Where phones find the page, if it is served on the local network."""
    lan_fingerprint: str = ""
    """The SHA-256 of the certificate that they are shown."""

    def page_link(self, library_id: str = "", *, lan: bool = False) -> str:
        """The key travels after the #, which browsers send to no server."""
        fields = {"key": self.admin_key} | ({"library": library_id} if library_id else {})
        return f"{self.lan_url if lan else self.http_url}/#{urlencode(fields, quote_via=quote)}"


@contextmanager
def announcing(running: Running, data: Path) -> Iterator[None]:
    draft = data / _FOLDER / uuid.uuid4().hex
    draft.parent.mkdir(mode=0o700, exist_ok=True)
    with draft.open("x") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(json.dumps([running.address, running.http_url]), file=file, flush=True)
        note = draft.rename(draft.with_suffix(".json"))
        try:
            yield
        finally:
            note.unlink(missing_ok=True)


def running_on(data: Path) -> Running | None:
    for note in sorted((data / _FOLDER).glob("*.json")):
        with suppress(FileNotFoundError), note.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                address, http_url = json.load(file)
                return Running(address, http_url, admin_key.stored_in(data))
            note.unlink()
    return None
