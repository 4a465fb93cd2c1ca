"""Reaching the lasting library: on a server if one is named or running, else in this process."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from whosin import Client
from whosin_server.cli import options

if TYPE_CHECKING:
    from whosin_server.folders.ledger import Ledger


@dataclass(frozen=True)
class Lasting:
    data: Path
    server: str | None
    token: str | None
    models: Path | None
    recogniser: Path | None

    @property
    def elsewhere(self) -> str:
        """The server that was named, if any."""
        return self.server or os.environ.get("WHOSIN_SERVER", "")

    def client(self, photos: int = 0) -> AbstractContextManager[Client]:
        """`photos` is how many may be added through it."""
        if self.elsewhere or options.running_on(self.data):
            return options.client_from(self.data, self.server, self.token)
        from whosin_server.app.assembly import embedded_client

        setup = options.setup_from(self.models, self.recogniser, None)
        return embedded_client(setup, self.data, preload=bool(photos))

    @contextmanager
    def ledger(self, library_id: str) -> Iterator["Ledger"]:
        from whosin_server.folders.ledger import ledger_in

        with ledger_in(self.data, f"{library_id!r} at {self.elsewhere!r}") as ledger:
            yield ledger
