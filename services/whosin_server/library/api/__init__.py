"""The library service's methods, one module for each kind of thing."""

from collections.abc import Iterable, Sequence

from whosin.v1.library_faces_pb2 import Face, RankingOptions
from whosin.v1.library_photos_pb2 import VISIBILITY_HIDDEN, Photo
from whosin_server.library.core import Core
from whosin_server.library.db import schema
from whosin_server.library.reading import views
from whosin_server.library.reading.suggestions import options_from


class Methods:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.database

    def _rank(self, library_id: str, shown: Sequence[Photo], ranking: RankingOptions) -> None:
        if not ranking.skip:
            snapshot = self._core.snapshots.current(library_id)
            views.rank_photos(shown, self._core.suggester, snapshot, options_from(ranking))
            self._hide_witnesses(library_id, (face for photo in shown for face in photo.faces))

    def _hide_witnesses(self, library_id: str, shown: Iterable[Face]) -> None:
        """The faces of a hidden photo count as evidence, and are not pointed to."""
        candidates = [each for face in shown for each in face.ranking.candidates if each.witnesses]
        if not candidates:
            return
        with self._database.read(library_id) as scope:
            hidden = set(scope.ids(schema.photos, schema.photos.c.visibility == VISIBILITY_HIDDEN))
        for candidate in candidates:
            kept = [each for each in candidate.witnesses if each.photo_id not in hidden]
            del candidate.witnesses[:]
            candidate.witnesses.extend(kept)
