"""Libraries and their settings."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import select

from whosin.errors import AlreadyExistsError, InvalidArgumentError, NotFoundError
from whosin.v1 import library_settings_pb2 as pb
from whosin.v1.library_changes_pb2 import CHANGE_KIND_LIBRARY_STORED
from whosin.v1.library_faces_pb2 import FACE_STATE_SUGGESTED, FACE_STATE_UNNAMED
from whosin_server.common import validation
from whosin_server.library.analysis.reembedding import model_versions_of
from whosin_server.library.api import Methods
from whosin_server.library.db import idempotency, paging
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import (
    AUTO_TAG_THRESHOLD,
    faces,
    libraries,
    people,
    photos,
    previews,
    uploads,
)
from whosin_server.library.db.scope import Scope
from whosin_server.library.db.viewer import as_library
from whosin_server.library.jobs.uploads import WAITING
from whosin_server.library.store import (
    archive,
    change_feed,
    erasure,
    guests,
    listings,
    retention,
    visibility,
)
from whosin_server.library.store.libraries import new_library
from whosin_server.library.store.quotas import Quotas

_SWITCHES = ("keep_previews", "enrolled_only", "ignore_gender", "guest_search")
_LOWEST_THRESHOLD = 0.5
_CHUNK_BYTES = 2**20
_MAX_LIFETIME_YEARS = 1000
"""JSON cannot hold every duration, and one such library would fail the listing of all."""


class LibraryMethods(Methods):
    def create_library(self, request: pb.CreateLibraryRequest) -> pb.Library:
        settings = _columns(request.settings)
        library_id, reuse = request.library_id, request.reuse_deleted_id
        try:
            columns = {**settings, "title": _title(request.title)}
            with new_library(self._database, library_id, columns, reuse_deleted_id=reuse) as scope:
                return _view(scope, self._core.quotas)
        except AlreadyExistsError:
            existing = self._library(library_id)
        if _columns(existing.settings) != settings:
            raise AlreadyExistsError(f"library {library_id!r} exists, with other settings")
        return existing

    def get_library(self, request: pb.GetLibraryRequest) -> pb.Library:
        return self._library(request.library_id)

    def list_libraries(self, request: pb.ListLibrariesRequest) -> pb.ListLibrariesResponse:
        with self._database.reading() as connection:
            rows, token = paging.page(connection, select(libraries), [libraries.c.id], request)
            shown = [_view(Scope(connection, row), self._core.quotas) for row in rows]
        return pb.ListLibrariesResponse(libraries=shown, next_page_token=token)

    def update_library(self, request: pb.UpdateLibraryRequest) -> pb.Library:
        settings = _columns(request.settings)
        fields = validation.fields_to_update(request.settings, request.update_mask, settings)
        if request.HasField("title"):
            settings["title"] = _title(request.title)
            fields.add("title")
        with self._database.write(request.library_id) as scope:
            if fields and not idempotency.is_repeat(scope, request, request.request_id):
                threshold = scope.library.auto_tag_threshold
                scope.update_library(**{field: settings[field] for field in fields})
                if scope.library.auto_tag_threshold != threshold:
                    listings.retag(scope, margin=0)
                change_feed.announce(scope, CHANGE_KIND_LIBRARY_STORED)
            if not scope.library.keep_previews:
                scope.delete(previews)
                scope.has_erased = True
            if not scope.library.enrolled_only:
                retention.unmark_all(scope)
            if not scope.library.guest_search:
                guests.forget_all(scope)
        if "face_lifetime" in fields:
            self._core.eraser.erase_due(request.library_id)
        if "enrolled_only" in fields and scope.library.enrolled_only:
            self._erase_unenrolled(request.library_id)
        if fields & {"enrolled_only", "face_lifetime"}:
            self._core.after_erasing(request.library_id)
        return self._library(request.library_id)

    def delete_library(self, request: pb.DeleteLibraryRequest) -> Empty:
        library_id = request.library_id
        try:
            with self._database.write(library_id) as scope:
                # Receipts go with their library, and a late retry must spare the next of this id.
                receipt = Tombstone.of(scope, "request", request.request_id)
                if not receipt.exists():
                    erasure.delete_library(scope)
                    if request.request_id:
                        receipt.place()
        except NotFoundError:
            with self._database.reading() as connection:
                if not Tombstone(connection, library_id, "library", library_id).exists():
                    raise
        self._core.after_erasing(library_id)
        return Empty()

    def settle_library(self, request: pb.SettleLibraryRequest) -> pb.Library:
        with as_library():
            self._core.granter.catch_up_library(request.library_id)
            self._core.settler.settle(request.library_id, rebuild=request.rebuild)
        return self._library(request.library_id)

    def export_library(
        self, request: pb.ExportLibraryRequest
    ) -> Iterator[pb.ExportLibraryResponse]:
        # Spooled, so that a slow reader holds no transaction open.
        with tempfile.TemporaryFile() as file:
            with self._database.read(request.library_id) as scope:
                archive.write(scope, self._core.crop_store, file)
            file.seek(0)
            for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
                yield pb.ExportLibraryResponse(chunk=chunk)

    def import_library(self, requests: Iterator[pb.ImportLibraryRequest]) -> pb.Library:
        first = next(requests, pb.ImportLibraryRequest())
        with tempfile.TemporaryFile() as file:
            file.writelines(request.chunk for request in chain([first], requests))
            archive.restore(
                self._database, first.library_id, file, reuse_deleted_id=first.reuse_deleted_id
            )
        self._core.granter.catch_up_library(first.library_id)  # a profile may have gone since
        self._core.settler.settle_if_small(first.library_id)
        return self._library(first.library_id)

    def _erase_unenrolled(self, library_id: str) -> None:
        """Erasing some faces changes the evidence on the others, so repeat until none goes."""
        has_erased = True
        while has_erased:
            self._core.settler.settle(library_id)
            with self._database.write(library_id) as scope:
                has_erased = retention.erase_marked_now(scope)

    def _library(self, library_id: str) -> pb.Library:
        with self._database.read(library_id) as scope:
            return _view(scope, self._core.quotas)


def _title(text: str) -> str:
    return validation.name(text, "title") if text.strip() else ""


def _columns(settings: pb.LibrarySettings) -> dict[str, Any]:
    lifetime = None
    if settings.HasField("face_lifetime"):
        lifetime = settings.face_lifetime.ToNanoseconds() / 1e9
        if not 0 < lifetime <= _MAX_LIFETIME_YEARS * 366 * 24 * 3600:
            raise InvalidArgumentError(
                f"settings.face_lifetime must be above zero and at most {_MAX_LIFETIME_YEARS:,} "
                "years, or absent"
            )
    threshold = settings.auto_tag_threshold or AUTO_TAG_THRESHOLD
    if not _LOWEST_THRESHOLD <= threshold <= 1:
        raise InvalidArgumentError(
            f"settings.auto_tag_threshold must be from {_LOWEST_THRESHOLD} to 1"
        )
    switches = {name: getattr(settings, name) for name in _SWITCHES}
    return {**switches, "face_lifetime": lifetime, "auto_tag_threshold": threshold}


def _view(scope: Scope, quotas: Quotas) -> pb.Library:
    library, viewer = scope.library, scope.viewer
    is_own = [uploads.c.owner == viewer.subject] if viewer.is_limited else []
    queued = scope.count(uploads, WAITING, *is_own)
    settings = pb.LibrarySettings(**{name: getattr(library, name) for name in _SWITCHES})
    settings.auto_tag_threshold = library.auto_tag_threshold
    if library.face_lifetime is not None:
        settings.face_lifetime.FromNanoseconds(round(library.face_lifetime * 1e9))
    states = visibility.listed_counts(scope, faces.c.state)
    # An erased face is only a box, and is not left to name.
    counts = states - visibility.listed_counts(scope, faces.c.state, faces.c.erased)
    return pb.Library(
        id=library.id,
        title=library.title,
        salt="" if viewer.is_limited else library.salt,
        settings=settings,
        photo_count=visibility.listed_counts(scope, photos.c.visibility).total(),
        face_count=states.total(),
        person_count=scope.count(people, visibility.sees_person(scope)),
        queued_count=queued,
        settled=library.settled_revision == library.revision
        and not (queued or library.has_stale_faces),
        model=str(model_versions_of(library)),
        suggested_count=counts[FACE_STATE_SUGGESTED],
        unnamed_count=counts[FACE_STATE_UNNAMED],
        quota=None if viewer.is_limited else quotas.of(library),
    )
