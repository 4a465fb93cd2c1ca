"""Reaching a stored library: on a server if one is named or running, else in this process."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from whosin import Client
from whosin_server.cli import options

if TYPE_CHECKING:
    from whosin_server.folders.import_state import ImportState


@dataclass(frozen=True)
class Connection:
    data: Path
    server: str | None
    token: str | None
    models: Path | None
    recogniser: Path | None

    @property
    def named_server(self) -> str:
        return self.server or os.environ.get("WHOSIN_SERVER", "")

    def client(self, *, adds_photos: bool = False) -> AbstractContextManager[Client]:
        if self.named_server or options.running_on(self.data):
            return options.client_from(self.data, self.server, self.token)
        from whosin_server.app.assembly import embedded_client

        setup = options.setup_from(self.models, self.recogniser, None)
        return embedded_client(setup, self.data, preload=int(adds_photos))

    def import_state(self, library_id: str) -> AbstractContextManager["ImportState"]:
        from whosin_server.folders.import_state import opened

        server = self.named_server
        is_local = bool(server and options.running_at(server, self.data))
        return opened(self.data, library_id, server, is_local=is_local)
