"""Describing stored faces again from their crops: under a new model, or after an outage."""

import time

from whosin.v1.library_jobs_pb2 import UPGRADE_STATE_RUNNING
from whosin.v1.photo_pb2 import FaceCrop
from whosin_server.library.analysis.analyser import Analyser, ModelVersions
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import descriptors, faces, photos, upgrades
from whosin_server.library.db.scope import Condition, Record, Scope, batches
from whosin_server.library.store import crop_encoding
from whosin_server.library.store.crop_store import CropStore

FACES_IN_BATCH = 64
MOST_FACES_IN_A_CALL = 256
_ROLLOUT_SECONDS = 15 * 60
"""For so long after a library has left a recogniser, older processes may still offer only that."""


def model_versions_of(row: Record) -> ModelVersions:
    """Read the models of a library or of a face."""
    return ModelVersions(row.recogniser, row.clothes_model)


class Reembedder:
    def __init__(self, database: Database, analyser: Analyser, crop_store: CropStore) -> None:
        self._database = database
        self._analyser = analyser
        self._crop_store = crop_store
        self._started_at = time.time()

    def is_current(self, library: Record) -> bool:
        """Say, without asking a worker, whether the library is known to need no re-embedding."""
        return not library.has_stale_faces and self._analyser.is_known_to_serve(
            model_versions_of(library)
        )

    def catch_up(self, library: Record) -> bool:
        """Do what a call may towards having all faces described by the models on offer, and leave
        the rest to the background. Return whether the library's recogniser is then one of those."""
        served = self._analyser.model_versions(library.recogniser)
        if self._is_behind(library, served):
            return False
        wanted, is_served = _wanted(library, served), served.recogniser == library.recogniser
        if wanted == model_versions_of(library) and not library.has_stale_faces:
            return True
        is_stale = faces.c.recogniser != wanted.recogniser
        if served.clothes_model:
            is_stale |= faces.c.clothes_model != served.clothes_model
        with self._database.read(library.id) as scope:
            stale = scope.query(faces, faces.c.id).where(is_stale, ~faces.c.erased)
            are_few = not scope.run(stale.offset(MOST_FACES_IN_A_CALL).limit(1))
            is_moving = scope.find(upgrades, model=served.recogniser, state=UPGRADE_STATE_RUNNING)
        if are_few:
            self._reembed(library, served)
        elif not (library.has_stale_faces and (is_served or is_moving)):
            self._leave_to_jobs(library, served.recogniser)
        return is_served or are_few

    def can_describe(self, library: Record) -> bool:
        """Say whether some faces lack descriptors that the workers could now give them."""
        if not library.has_stale_faces:
            return False
        served = self._analyser.model_versions(library.recogniser)
        is_moving = served.recogniser != library.recogniser
        return bool(is_moving or served.clothes_model) and not self._is_behind(library, served)

    def reembed_stale(self, library: Record) -> None:
        """Describe all the faces that need it, if the library's own recogniser is on offer."""
        served = self._analyser.model_versions(library.recogniser)
        if served.recogniser == library.recogniser:
            self._reembed(library, served)

    def _is_behind(self, library: Record, served: ModelVersions) -> bool:
        """During a rolling update, old replicas must not move a library back. One that started
        after the move offers the old recogniser on purpose."""
        is_recent = self._started_at < library.switched_at > time.time() - _ROLLOUT_SECONDS
        return bool(is_recent and served.recogniser == library.former_recogniser)

    def _leave_to_jobs(self, library: Record, recogniser: str) -> None:
        """An upgrade keeps the old descriptors until all the new ones are ready."""
        with self._database.write(library.id, unsettles=False) as scope:
            scope.update_library(has_stale_faces=True)
            if recogniser != library.recogniser == scope.library.recogniser:
                row = {"model": recogniser, "previous_model": library.recogniser, "forced": True}
                scope.delete(upgrades)
                scope.insert(upgrades, [row | {"state": UPGRADE_STATE_RUNNING}])

    def _reembed(self, library: Record, served: ModelVersions) -> None:
        """Each batch is its own transaction, so an interrupted run goes on where it stopped."""
        wanted = _wanted(library, served)
        old_embedding = faces.c.recogniser != wanted.recogniser
        old_clothes = faces.c.clothes_model != wanted.clothes_model
        # A face whose crop is lost keeps its old descriptors, unused, in case the crop comes back.
        lost = set[str]()
        for face_ids in self._batches(library.id, old_embedding):
            lost |= self._describe_faces(library.id, face_ids, wanted.recogniser)
        for face_ids in self._batches(library.id, old_clothes) if served.clothes_model else ():
            lost |= self._describe_clothes(library.id, face_ids)
        if wanted == model_versions_of(library) and not served.clothes_model:
            return  # there is nothing to note until clothing is back
        with self._database.write(library.id, unsettles=False) as scope:
            if scope.library.recogniser == library.recogniser:  # no upgrade came in between
                stale = scope.ids(faces, old_embedding | old_clothes, ~faces.c.erased)
                is_stale = not (wanted.clothes_model and lost.issuperset(stale))
                note_recogniser(scope, wanted.recogniser)
                scope.update_library(clothes_model=wanted.clothes_model, has_stale_faces=is_stale)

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


def note_recogniser(scope: Scope, recogniser: str) -> None:
    if (former := scope.library.recogniser) != recogniser:
        scope.update_library(
            recogniser=recogniser, former_recogniser=former, switched_at=time.time()
        )


def _wanted(library: Record, served: ModelVersions) -> ModelVersions:
    return ModelVersions(served.recogniser, served.clothes_model or library.clothes_model)


def _note(scope: Scope, face_ids: list[str], column: str, model: str) -> set[str]:
    """Return the faces that still lacked `model`. The rest may since have new pixels."""
    stale = scope.ids(faces, faces.c.id.in_(face_ids), faces.c[column] != model)
    scope.update(faces, faces.c.id.in_(stale), **{column: model})
    photo_ids = scope.query(faces, faces.c.photo_id).where(faces.c.id.in_(stale))
    scope.update(photos, photos.c.id.in_(photo_ids), revision=scope.revision)
    return set(stale)
