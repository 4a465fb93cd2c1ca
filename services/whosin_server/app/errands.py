"""The embedded client of the commands that add photos."""

from pathlib import Path

from whosin import Client
from whosin_server.app.assembly import Setup, embedded_client


def client_for_photos(count: int, setup: Setup, data: Path | None = None) -> Client:
    return embedded_client(setup, data, preload=bool(count))
