"""Listing the albums that photos are in."""

from sqlalchemy import func, select

from whosin.v1 import library_albums_pb2 as pb
from whosin_server.library.api import Methods
from whosin_server.library.db import paging
from whosin_server.library.db.schema import photo_albums
from whosin_server.library.store import visibility


class AlbumMethods(Methods):
    def list_albums(self, request: pb.ListAlbumsRequest) -> pb.ListAlbumsResponse:
        with self._database.read(request.library_id) as scope:
            member = visibility.listed(scope, photo_albums).c
            columns = (func.count().label("size"), func.min(member.photo_id).label("cover"))
            counted = select(member.album_id.label("id"), *columns).group_by(member.album_id)
            if own := scope.viewer.album_ids:  # their photos may be in other albums too
                counted = counted.where(member.album_id.in_(own))
            albums = counted.subquery()
            rows, token = paging.page(scope.connection, albums.select(), [albums.c.id], request)
        shown = [
            pb.Album(id=row.id, photo_count=row.size, cover_photo_id=row.cover) for row in rows
        ]
        return pb.ListAlbumsResponse(albums=shown, next_page_token=token)
