"""The erasing that no one call does: of what has expired, and of what an erasure left pending."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from sqlalchemy import select

from whosin.errors import NotFoundError
from whosin.v1.library_people_pb2 import ErasureReceipt
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces, libraries, photos
from whosin_server.library.db.scope import Scope
from whosin_server.library.jobs.trials import Trials
from whosin_server.library.reading import loading
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.store import erasure, grants, listings, pending_erasures, retention
from whosin_server.library.store.person_erasure import sure_and_doubtful


class Eraser:
    def __init__(self, database: Database, snapshots: Snapshots, trials: Trials) -> None:
        self._database = database
        self._snapshots = snapshots
        self._trials = trials

    def sweep(self) -> None:
        """Erase what is due in every library."""
        has_rule = libraries.c.face_lifetime.is_not(None) | libraries.c.enrolled_only
        with self._database.reading() as connection:
            library_ids = connection.scalars(select(libraries.c.id).where(has_rule)).all()
        for library_id in library_ids:
            with suppress(NotFoundError):
                self.erase_due(library_id)

    def erase_due(self, library_id: str) -> None:
        with self._database.read(library_id) as scope:
            if not retention.is_any_due(scope):
                return
        with self._database.write(library_id) as scope:
            retention.erase_due(scope)
        self._snapshots.purge(library_id)

    def finish_pending(self, library_id: str) -> dict[int, ErasureReceipt]:
        """Rank the library as if its erased people were still in it, and erase their other faces.

        Return what each pending erasure came to, by its id.
        """
        with self._database.read(library_id) as scope:
            if not (pending := pending_erasures.read(scope)):
                return {}
        self._snapshots.current(library_id)  # which may change its recogniser
        with self._database.read(library_id) as scope:
            sought = loading.held_photos(scope, pending.values())
        stand_ins = {f"\0{erasure_id}": held for erasure_id, held in pending.items()}
        put_back = partial(loading.with_erased_people, stand_ins, sought)
        suggested = self._trials.rank(library_id, list(sought.values()), put_back)

        receipts = {}
        with self._database.write(library_id) as scope:
            for erasure_id, stand_in in zip(pending, stand_ins, strict=True):
                held = pending[erasure_id]
                if not scope.find(schema.pending_erasures, id=erasure_id):
                    continue  # another thread or replica has finished it
                receipts[erasure_id] = _erase_sure(scope, suggested[stand_in], held.asked_at)
                grants.extend_receipt(scope, held.profile_key, receipts[erasure_id])
                pending_erasures.release(scope, erasure_id)
        self._snapshots.purge(library_id)
        return receipts


def _erase_sure(scope: Scope, suggested: Mapping[str, float], asked_at: float) -> ErasureReceipt:
    later = set(scope.ids(photos, photos.c.added_at > asked_at))
    rows = {
        face.id: face
        for face in scope.rows_among(faces, "id", suggested)
        if not (face.erased or face.state in listings.STATED or face.photo_id in later)
    }
    sure, doubtful = sure_and_doubtful({face_id: suggested[face_id] for face_id in rows})
    erasure.erase_faces(scope, [rows[face_id] for face_id in sure])
    return ErasureReceipt(face_ids=sure, doubtful_face_ids=doubtful)
