"""Describing stored faces again from their crops: under a new model, or after an outage."""

from whosin.v1.photo_pb2 import FaceCrop
from whosin_server.library.analysis.analyser import Analyser, Describers
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import descriptors, faces, photos
from whosin_server.library.db.scope import Condition, Record, Scope, batches
from whosin_server.library.store import crop_encoding
from whosin_server.library.store.crop_store import CropStore

FACES_IN_BATCH = 64


def describers_of(row: Record) -> Describers:
    """Read the models of a library or of a face."""
    return Describers(row.recogniser, row.clothes_model)


class Reembedder:
    def __init__(self, database: Database, analyser: Analyser, crop_store: CropStore) -> None:
        self._database = database
        self._analyser = analyser
        self._crop_store = crop_store

    def is_current(self, library: Record) -> bool:
        """Say, without asking a worker, whether the library is known to need no re-embedding."""
        return not library.has_stale_faces and self._analyser.is_known_to_serve(
            describers_of(library)
        )

    def reembed_stale(self, library: Record) -> None:
        """See that all of a library's faces are described by the models now on offer.

        Each batch is its own transaction, so an interrupted run goes on where it stopped.
        """
        if self.is_current(library):
            return
        served = self._analyser.describers(library.recogniser)
        wanted = Describers(served.recogniser, served.clothes_model or library.clothes_model)
        if wanted == describers_of(library) and not library.has_stale_faces:
            return
        old_embedding = faces.c.recogniser != wanted.recogniser
        old_clothes = faces.c.clothes_model != wanted.clothes_model
        # A face whose crop is lost keeps its old descriptors, unused, in case the crop comes back.
        lost = set[str]()
        for face_ids in self._batches(library.id, old_embedding):
            lost |= self._describe_faces(library.id, face_ids, wanted.recogniser)
        for face_ids in self._batches(library.id, old_clothes) if served.clothes_model else ():
            lost |= self._describe_clothes(library.id, face_ids)
        if wanted == describers_of(library) and not served.clothes_model:
            return  # there is nothing to note until clothing is back
        with self._database.write(library.id, unsettles=False) as scope:
            if scope.library.recogniser == library.recogniser:  # no upgrade came in between
                stale = scope.ids(faces, old_embedding | old_clothes, ~faces.c.erased)
                is_stale = not (wanted.clothes_model and lost.issuperset(stale))
                scope.update_library(**wanted._asdict(), has_stale_faces=is_stale)

    def _batches(self, library_id: str, is_stale: Condition) -> list[list[str]]:
        with self._database.read(library_id) as scope:
            return list(batches(scope.ids(faces, is_stale, ~faces.c.erased), FACES_IN_BATCH))

    def _describe_faces(self, library_id: str, face_ids: list[str], recogniser: str) -> set[str]:
        """Return the faces whose crops are lost."""
        stored = self._crop_store.read(library_id, face_ids)
        pictures = [crop_encoding.unpack(each.face, FaceCrop) for each in stored.values()]
        described, model = self._analyser.describe_faces(pictures, recogniser)
        with self._database.write(library_id) as scope:
            stale = _note(scope, list(stored), "recogniser", model)
            for face_id, face in zip(stored, described, strict=True):
                if face_id in stale:
                    this = descriptors.c.face_id == face_id
                    scope.update(descriptors, this, look=face.SerializeToString())
        return set(face_ids) - stored.keys()

    def _describe_clothes(self, library_id: str, face_ids: list[str]) -> set[str]:
        """Return the faces whose crops are lost."""
        stored = self._crop_store.read(library_id, face_ids)
        outfits, model = self._analyser.describe_clothes([each.torso for each in stored.values()])
        if not model:
            return set()  # the service has gone again
        with self._database.write(library_id) as scope:
            stale = _note(scope, list(stored), "clothes_model", model)
            for face_id, clothes in zip(stored, outfits, strict=True):
                if face_id in stale:
                    this = descriptors.c.face_id == face_id
                    scope.update(descriptors, this, clothes=clothes and clothes.SerializeToString())
        return set(face_ids) - stored.keys()


def _note(scope: Scope, face_ids: list[str], column: str, model: str) -> set[str]:
    """Return the faces that still lacked `model`. The rest may since have new pixels."""
    stale = scope.ids(faces, faces.c.id.in_(face_ids), faces.c[column] != model)
    scope.update(faces, faces.c.id.in_(stale), **{column: model})
    photo_ids = scope.query(faces, faces.c.photo_id).where(faces.c.id.in_(stale))
    scope.update(photos, photos.c.id.in_(photo_ids), revision=scope.revision)
    return set(stale)
