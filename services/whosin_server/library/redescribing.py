"""Describing stored faces again, from their crops, after a change of model."""

from whosin.v1.photo_pb2 import FaceCrop, TorsoCrop
from whosin_server.library.analysis import Analyser
from whosin_server.library.storage import crops as packing
from whosin_server.library.storage.database import Database
from whosin_server.library.storage.schema import crops, descriptors, faces, photos
from whosin_server.library.storage.scope import batches

_FACES_IN_BATCH = 64


def redescribe(database: Database, analyser: Analyser, library_id: str, describers: str) -> None:
    """Each batch is its own transaction, so an interrupted run goes on where it stopped."""
    with database.read(library_id) as scope:
        stale = scope.ids(faces, faces.c.model != describers, ~faces.c.erased)
    for face_ids in batches(stale, _FACES_IN_BATCH):
        with database.read(library_id) as scope:
            stored = scope.rows_among(crops, "face_id", face_ids)
        descriptions, model = analyser.describe(
            [packing.unpack(row.face, FaceCrop) for row in stored],
            [row.torso and packing.unpack(row.torso, TorsoCrop) for row in stored],
        )
        with database.write(library_id) as scope:
            for row, (look, clothes) in zip(stored, descriptions, strict=True):
                scope.update(
                    descriptors,
                    descriptors.c.face_id == row.face_id,
                    look=look.SerializeToString(),
                    clothes=clothes and clothes.SerializeToString(),
                )
            scope.update(faces, faces.c.id.in_(face_ids), model=model)
            photo_ids = scope.query(faces, faces.c.photo_id).where(faces.c.id.in_(face_ids))
            scope.update(photos, photos.c.id.in_(photo_ids), revision=scope.revision)
