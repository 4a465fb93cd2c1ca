"""Adding, reading, changing and deleting photos."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from google.protobuf.empty_pb2 import Empty

from whosin.errors import NotFoundError, WhosinError
from whosin.v1 import library_photos_pb2 as pb
from whosin.v1.library_faces_pb2 import Face, RankingOptions
from whosin_server.common import validation
from whosin_server.common.failures import as_whosin_error
from whosin_server.common.streams import parallel_map
from whosin_server.common.videos import sha256_of
from whosin_server.library.api import Methods
from whosin_server.library.db import idempotency, schema
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.ingest import drawing
from whosin_server.library.jobs import uploads
from whosin_server.library.reading import views
from whosin_server.library.reading.suggestions import options_from, unstored_photo
from whosin_server.library.store import address_book, crop_encoding, erasure, undo


class PhotoMethods(Methods):
    def add_photo(self, request: pb.AddPhotoRequest, video: IO[bytes] | None = None) -> pb.Photo:
        options_from(request.ranking)  # refused before anything is stored
        return self._ranked(
            request.library_id, self._core.ingester.add(request, video), request.ranking
        )

    def add_photos(self, requests: Iterator[pb.AddPhotosRequest]) -> Iterator[pb.AddPhotosResponse]:
        def add(request: pb.AddPhotosRequest) -> pb.AddPhotosResponse:
            try:
                with as_whosin_error():
                    return pb.AddPhotosResponse(photo=self.add_photo(request.photo))
            except WhosinError as error:
                return pb.AddPhotosResponse(failure=uploads.failure_of(error))

        # One more than are analysed at once, so that storing overlaps with analysing.
        return parallel_map(add, requests, self._core.parallelism + 1)

    def queue_photo(self, request: pb.QueuePhotoRequest) -> pb.Upload:
        return self._core.uploads.put(request.photo)

    def get_upload(self, request: pb.GetUploadRequest) -> pb.Upload:
        with self._database.read(request.library_id) as scope:
            return uploads.state_of(scope, request.photo_id)

    def identify_photo(
        self, request: pb.IdentifyPhotoRequest, video: IO[bytes] | None = None
    ) -> pb.Photo:
        options = options_from(request.ranking)
        taken_at = validation.moment(request.taken_at, "taken_at")
        position = validation.position(request.position)
        validation.at_most(request.comments, validation.MAX_COMMENTS, "comments")
        for text in (request.caption, *request.comments):
            validation.free_text(text, validation.MAX_CAPTION_LENGTH, "a caption or comment")
        with self._database.read(request.library_id) as scope:
            address_book.require(scope, request.mentioned_person_ids)
        snapshot = self._core.snapshots.current(request.library_id)
        self._core.quotas.spend(self._database, scope.library)
        image = video or request.image
        analysis = self._core.analyser.analyse(image, snapshot.model_versions.recogniser)
        photo = replace(
            unstored_photo(analysis, taken_at, position),
            caption=request.caption,
            comments=tuple(request.comments),
        )
        shown = pb.Photo(
            id=photo.id,
            width=analysis.width,
            height=analysis.height,
            taken_at=taken_at or analysis.taken_at,
            position=views.position_message(photo.position),
            faces=[
                Face(
                    id=face.id,
                    box=face.box,
                    model=str(analysis.model_versions),
                    appearances=found.detected.appearances,
                )
                for face, found in zip(photo.faces, analysis.faces, strict=True)
            ],
            mentioned_person_ids=request.mentioned_person_ids,
            model=analysis.model,
            sha256=sha256_of(image),
            duration=analysis.duration,
        )
        snapshot = self._core.suggester.with_photo(snapshot, photo, request.mentioned_person_ids)
        views.rank_photos([shown], self._core.suggester, snapshot, options)
        self._hide_witnesses(request.library_id, shown.faces)
        shown.ClearField("id")
        return shown

    def get_photo(self, request: pb.GetPhotoRequest) -> pb.Photo:
        with self._database.read(request.library_id) as scope:
            shown = views.photo_with_id(scope, request.photo_id)
        return self._ranked(request.library_id, shown, request.ranking)

    def update_photo(self, request: pb.UpdatePhotoRequest) -> pb.Photo:
        options_from(request.ranking)  # refused before anything is stored
        return self._ranked(
            request.library_id, self._core.ingester.update(request), request.ranking
        )

    def delete_photo(self, request: pb.DeletePhotoRequest) -> Empty:
        photo_id = request.photo_id
        with self._database.write(request.library_id) as scope:
            if not Tombstone.of(scope, "photo", photo_id).exists():
                uploads.state_of(scope, photo_id)  # raises unless it is stored or queued
            if not idempotency.is_repeat(scope, request, request.request_id):
                erasure.delete_photo(scope, photo_id)
                undo.note_erasure(scope)
        self._core.after_erasing(request.library_id)
        return Empty()

    def get_picture(self, request: pb.GetPictureRequest) -> pb.Picture:
        with self._database.read(request.library_id) as scope:
            if preview := scope.find(schema.previews, photo_id=request.photo_id):
                return pb.Picture(jpeg=preview.jpeg)
            stored = scope.find(schema.crops, face_id=request.face_id)
        if stored:
            return pb.Picture(
                jpeg=crop_encoding.face_jpeg(self._core.crop_store.crops_of(stored).face)
            )
        raise NotFoundError(
            f"the library keeps no picture of {request.face_id or request.photo_id!r}",
            reason="PICTURE_NOT_FOUND",
        )

    def make_preview(self, request: pb.MakePreviewRequest) -> pb.Picture:
        with self._database.read(request.library_id) as scope:
            library, photo = scope.library, scope.get(schema.photos, "photo", request.photo_id)
        drawing.require_own_file(photo, sha256_of(request.image))
        self._core.quotas.spend(self._database, library)
        analysis = self._core.analyser.analyse(request.image, library.recogniser, preview=True)
        return pb.Picture(jpeg=analysis.preview)

    def _ranked(self, library_id: str, shown: pb.Photo, ranking: RankingOptions) -> pb.Photo:
        self._rank(library_id, [shown], ranking)
        return shown
