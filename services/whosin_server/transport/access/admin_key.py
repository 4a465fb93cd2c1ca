"""The admin key in the data folder, which only the folder's owner can read."""

import os
import secrets
import tempfile
from pathlib import Path

from whosin.errors import FailedPreconditionError
from whosin_server.transport.access.settings import checked_secret

FILE_NAME = "admin.key"
KEY_PREFIX = "whosin_"
"""Tells our keys and tokens from a platform's, and lets secret scanners find them."""

_SECRET_BYTES = 32


def new_secret() -> str:
    return KEY_PREFIX + secrets.token_urlsafe(_SECRET_BYTES)


def ensure_in(data: Path) -> str:
    path = data / FILE_NAME
    if not stored_in(data):
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=data, delete=False) as draft:
            print(new_secret(), file=draft, flush=True)
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)  # so that it appears whole or not at all
    path.chmod(0o600)
    return stored_in(data)


def stored_in(data: Path) -> str:
    """Return the key, or "" if the folder has none."""
    path = data / FILE_NAME
    try:
        return checked_secret(path.read_text("utf-8-sig", "replace"), f"the key in {path}")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise FailedPreconditionError(f"cannot read {path}: {error.strerror}") from error
