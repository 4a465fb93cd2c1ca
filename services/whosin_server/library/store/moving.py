"""Moving a library from SQLite to PostgreSQL."""

import tempfile
from contextlib import closing
from pathlib import Path

from whosin.errors import FailedPreconditionError
from whosin_server.common.object_storage import open_bucket
from whosin_server.library.db.database import Database
from whosin_server.library.store import archive, erasure
from whosin_server.library.store.crop_store import CropStore


def move_library(
    data: Path, library_id: str, database_url: str, new_id: str, *, crops_url: str, keep: bool
) -> int:
    """Return the number of photos moved. `crops_url` is where the library keeps its crops now."""
    with (
        closing(Database.open(data)) as source,
        closing(Database.connect(database_url)) as target,
        tempfile.TemporaryFile(dir=data) as file,
    ):
        crop_store = CropStore(source, open_bucket(crops_url) if crops_url else None)
        # Locked throughout, so that no write lands between the copy and the erasure.
        with source.write(library_id, unsettles=False) as scope:
            if (lost := archive.write(scope, crop_store, file)) and not keep:
                raise FailedPreconditionError(
                    f"object storage lacks {len(lost):,} of the library's crops, so nothing was "
                    "moved; check --crops, or add --keep to copy the library without them",
                    reason="CROP_LOST",
                )
            archive.restore(target, new_id, file, reuse_deleted_id=False)
            if not keep:
                erasure.delete_library(scope)
        crop_store.delete_unwanted()
    return int(scope.library.photo_count)
