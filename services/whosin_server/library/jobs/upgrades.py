"""Moving a library to another recogniser, while the present one goes on serving."""

from contextlib import suppress

from sqlalchemy import exists, literal, select

from whosin.errors import FailedPreconditionError, NotFoundError
from whosin.v1 import library_jobs_pb2 as pb
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED
from whosin.v1.photo_pb2 import FaceCrop
from whosin.v1.recognition_pb2 import DescribeFacesRequest, FaceDescriptor
from whosin_server.common.workers import Recognition
from whosin_server.inference.album import Album
from whosin_server.library.analysis.analyser import Analyser
from whosin_server.library.analysis.reembedding import FACES_IN_BATCH, note_recogniser
from whosin_server.library.db import idempotency
from whosin_server.library.db.database import Database
from whosin_server.library.db.leases import Leases, is_held
from whosin_server.library.db.schema import descriptors, faces, photos, upgrades
from whosin_server.library.db.schema import spare_looks as staged
from whosin_server.library.db.scope import Condition, Record, Scope
from whosin_server.library.jobs.model_scores import recognised
from whosin_server.library.reading import loading
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.store import crop_encoding
from whosin_server.library.store.crop_store import CropStore

LEASE = "upgrade"

_MAX_SCORED_FACES = 2_000
_TOLERATED_LOSS = 0.005


class Upgrader:
    def __init__(
        self,
        database: Database,
        analyser: Analyser,
        recognition: Recognition,
        snapshots: Snapshots,
        crop_store: CropStore,
        leases: Leases,
    ) -> None:
        self._database = database
        self._analyser = analyser
        self._recognition = recognition
        self._snapshots = snapshots
        self._crop_store = crop_store
        self._leases = leases
        self._lost_crops: dict[str, set[str]] = {}

    def start(self, request: pb.UpgradeModelRequest) -> None:
        self._snapshots.current(request.library_id)
        offered = self._recognition.describe_faces(DescribeFacesRequest()).offered_models
        if request.model not in offered:
            raise FailedPreconditionError(
                f"the recognition service offers {', '.join(offered)}, not {request.model[:64]!r}",
                reason="MODEL_NOT_SERVED",
            )
        with self._database.write(request.library_id, unsettles=False) as scope:
            if idempotency.is_repeat(scope, request, request.request_id):
                return
            present = scope.library.recogniser
            is_done = request.model == present
            row = {
                "model": request.model,
                "previous_model": present,
                "forced": request.force,
                "state": pb.UPGRADE_STATE_SWITCHED if is_done else pb.UPGRADE_STATE_RUNNING,
            }
            scope.delete(upgrades)
            scope.insert(upgrades, [row])

    def work_a_little(self, library_id: str | None = None) -> bool:
        """Do one batch of the upgrade that has had the fewest; return whether there was one."""
        is_open = upgrades.c.state == pb.UPGRADE_STATE_RUNNING
        waiting = select(upgrades).where(is_open, ~is_held(upgrades.c.library_id, LEASE))
        waiting = waiting if library_id is None else waiting.filter_by(library_id=library_id)
        with self._database.reading() as connection:
            upgrade = connection.execute(waiting.order_by(upgrades.c.batches).limit(1)).first()
        if upgrade is None:
            return False
        with suppress(NotFoundError), self._leases.hold(upgrade.library_id, LEASE) as attempt:
            if attempt:
                with self._database.write(upgrade.library_id, unsettles=False) as scope:
                    scope.update(upgrades, batches=upgrades.c.batches + 1)
                if not self._describe_some(upgrade):
                    self._finish(upgrade)
        return True

    def _describe_some(self, upgrade: Record) -> bool:
        lost = self._lost_crops.setdefault(upgrade.library_id, set())
        with self._database.read(upgrade.library_id) as scope:
            query = scope.query(descriptors, descriptors.c.face_id).where(
                ~has_staged_descriptor(upgrade.model)
            )
            waiting = scope.run(query.limit(FACES_IN_BATCH + len(lost)))
        face_ids = [row.face_id for row in waiting if row.face_id not in lost][:FACES_IN_BATCH]
        stored = self._crop_store.read(upgrade.library_id, face_ids)
        lost |= set(face_ids) - stored.keys()
        pictures = [crop_encoding.unpack(each.face, FaceCrop) for each in stored.values()]
        with self._analyser.slots.taken(background=True):
            described, model = self._analyser.describe_faces(pictures, upgrade.model)
        if model != upgrade.model:
            raise FailedPreconditionError(
                f"{upgrade.model} is not on offer", reason="MODEL_NOT_SERVED"
            )
        with self._database.write(upgrade.library_id, unsettles=False) as scope:
            is_wanted = (descriptors.c.face_id.in_(face_ids), ~has_staged_descriptor(model))
            wanted = {row.face_id for row in scope.rows(descriptors, *is_wanted)}
            rows = (
                {"face_id": face_id, "model": model, "look": face.SerializeToString()}
                for face_id, face in zip(stored, described, strict=True)
                if face_id in wanted
            )
            scope.insert(staged, rows)
        return bool(face_ids)

    def _finish(self, upgrade: Record) -> None:
        self._lost_crops.pop(upgrade.library_id, None)
        before, after = self._scores(upgrade)
        is_worse = sum(after) < sum(before) - _TOLERATED_LOSS * len(before)
        is_held_back = is_worse and not upgrade.forced

        with self._database.write(upgrade.library_id) as scope:
            if not scope.find(upgrades, model=upgrade.model, state=pb.UPGRADE_STATE_RUNNING):
                return
            scope.update(
                upgrades,
                state=pb.UPGRADE_STATE_HELD if is_held_back else pb.UPGRADE_STATE_SWITCHED,
                scored_faces=len(before),
                right_before=sum(before),
                right_after=sum(after),
            )
            if not is_held_back:
                _switch(scope, upgrade.model)

    def _scores(self, upgrade: Record) -> tuple[list[bool], list[bool]]:
        """Say which labelled faces each recogniser names rightly, if both are on offer."""
        if (
            self._analyser.model_versions(upgrade.previous_model).recogniser
            != upgrade.previous_model
        ):
            return [], []
        with self._database.read(upgrade.library_id) as scope:
            is_labelled = faces.c.state == FACE_STATE_LABELLED, ~faces.c.erased
            query = scope.query(faces, faces.c.id, faces.c.photo_id).where(*is_labelled)
            labelled = dict(
                map(tuple, scope.run(query.order_by(faces.c.id).limit(_MAX_SCORED_FACES)))
            )
            found = loading.load(scope, dict.fromkeys(labelled.values(), 0), with_clothes=False)
            people = self._snapshots.of(scope).people
            album = Album(found.photos, loading.statements_about(scope, found.revisions, people))
            rows = scope.rows_among(staged, "face_id", labelled.keys() & album.statements.labels)
        new = {
            r.face_id: FaceDescriptor.FromString(r.look) for r in rows if r.model == upgrade.model
        }
        old = {f.id: f.look for p in album.photos.by_id.values() for f in p.faces if f.id in new}
        return recognised(self._recognition, album, old), recognised(self._recognition, album, new)


def has_staged_descriptor(model: str) -> Condition:
    same_face = [staged.c[key] == descriptors.c[key] for key in ("library_id", "face_id")]
    return exists().where(*same_face, staged.c.model == model)


def _switch(scope: Scope, model: str) -> None:
    """Swap the descriptors with the staged ones, so that going back needs no work on them."""
    previous, ready = scope.library.recogniser, has_staged_descriptor(model)
    scope.delete(staged, staged.c.model != model)
    key = descriptors.c["library_id", "face_id"]
    current = scope.query(descriptors, *key, literal(previous), descriptors.c.look).join(faces)
    scope.connection.execute(
        staged.insert().from_select(
            ["library_id", "face_id", "model", "look"],
            current.where(faces.c.recogniser == previous),
        )
    )
    same_face = [staged.c[column.name] == column for column in key]
    new = select(staged.c.look).where(*same_face, staged.c.model == model)
    scope.update(descriptors, ready, look=new.scalar_subquery())
    swapped = scope.query(staged, staged.c.face_id).filter_by(model=model)
    scope.update(faces, faces.c.id.in_(swapped), recogniser=model)
    scope.delete(staged, staged.c.model == model)
    scope.update(photos, revision=scope.revision)
    note_recogniser(scope, model)
    scope.update_library(has_stale_faces=True)  # some may have only just come
