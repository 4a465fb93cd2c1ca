"""Reading many photos, faces or people by id."""

from collections.abc import Sequence

from sqlalchemy import Table

from whosin.v1.library_faces_pb2 import BatchGetFacesRequest, BatchGetFacesResponse
from whosin.v1.library_people_pb2 import BatchGetPeopleRequest, BatchGetPeopleResponse
from whosin.v1.library_photos_pb2 import BatchGetPhotosRequest, BatchGetPhotosResponse
from whosin_server.common import validation
from whosin_server.library.api import Methods
from whosin_server.library.db.paging import MAX_PAGE_SIZE
from whosin_server.library.db.schema import faces, people, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.reading import people_views, views


class BatchMethods(Methods):
    def batch_get_photos(self, request: BatchGetPhotosRequest) -> BatchGetPhotosResponse:
        with self._database.read(request.library_id) as scope:
            rows = _rows(scope, photos, request.photo_ids, "photo_ids")
            return BatchGetPhotosResponse(photos=views.photos_of(scope, rows))

    def batch_get_faces(self, request: BatchGetFacesRequest) -> BatchGetFacesResponse:
        with self._database.read(request.library_id) as scope:
            rows = _rows(scope, faces, request.face_ids, "face_ids")
            return BatchGetFacesResponse(faces=views.faces_of(scope, rows))

    def batch_get_people(self, request: BatchGetPeopleRequest) -> BatchGetPeopleResponse:
        with self._database.read(request.library_id) as scope:
            rows = _rows(scope, people, request.person_ids, "person_ids")
            return BatchGetPeopleResponse(people=people_views.people_of(scope, rows))


def _rows(scope: Scope, table: Table, ids: Sequence[str], field: str) -> list[Record]:
    validation.at_most(ids, MAX_PAGE_SIZE, field)
    found = {row.id: row for row in scope.rows_among(table, "id", ids)}
    return [found[each] for each in dict.fromkeys(ids) if each in found]
