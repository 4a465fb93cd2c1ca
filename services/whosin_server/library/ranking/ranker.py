"""Who each face of a library may be. The library chooses and relays; the fusion service combines."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from whosin.errors import NotFoundError
from whosin.v1.fusion_pb2 import RankFacesRequest
from whosin.v1.ranking_pb2 import Ranking
from whosin_server.library.album import Album, Photo, Photos
from whosin_server.library.ranking.indexes import Indexes
from whosin_server.library.ranking.inquiries import Inquirer
from whosin_server.library.ranking.options import Options
from whosin_server.library.ranking.priors import Belief, Priors
from whosin_server.workers import Workers

SWEEPS = 2
"""The base rates, and the beliefs that cross batches, are renewed after each."""
_DEFAULT_OPTIONS = Options()


class Ranker:
    """Thread-safe."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._indexes: WeakKeyDictionary[Photos, Indexes] = WeakKeyDictionary()

    def settle(self, album: Album, options: Options = _DEFAULT_OPTIONS) -> Priors:
        """Let the whole library's faces inform each other. Only `options.without` matters."""
        priors, options = Priors(), Options(without=options.without)
        for _ in range(SWEEPS):
            priors = self._sweep(album, priors, options)
        return priors

    def rank(
        self,
        album: Album,
        priors: Priors,
        photo_ids: Iterable[str],
        options: Options = _DEFAULT_OPTIONS,
    ) -> dict[str, Ranking]:
        """Rank every face of these photos, by the album's current labels."""
        inquirer = self._inquirer(album, priors, options)
        faces = [face for photo_id in photo_ids for face in _photo(album, photo_id).faces]
        rows = np.array([inquirer.gallery.row_of[face.id] for face in faces], np.intp)
        rankings: dict[str, Ranking] = {}
        for batch in inquirer.batches(rows):
            request = RankFacesRequest(max_candidates=options.max_candidates)
            inquirer.inquire(batch, request.inquiry)
            response = self._workers.fusion.rank_faces(request)
            rankings.update(zip(inquirer.face_ids(batch), response.rankings, strict=True))
        return rankings

    def _sweep(self, album: Album, priors: Priors, options: Options) -> Priors:
        inquirer = self._inquirer(album, priors, options)
        gallery, book = inquirer.gallery, inquirer.book
        beliefs: dict[str, Belief] = {}
        for batch in inquirer.batches(np.arange(len(gallery))):
            beliefs |= inquirer.settle(batch)
        sightings = [0.0] * book.size
        for face_id in inquirer.face_ids(np.flatnonzero(~gallery.is_reference)):
            for hypothesis, mass in zip(*beliefs[face_id], strict=True):
                sightings[hypothesis] += mass
        return Priors(book.people, sightings, beliefs, book.references, priors.weights)

    def _inquirer(self, album: Album, priors: Priors, options: Options) -> Inquirer:
        if (indexes := self._indexes.get(album.photos)) is None:
            indexes = self._indexes[album.photos] = Indexes(album.photos)
        return Inquirer(self._workers, indexes, album, priors, options)


def _photo(album: Album, photo_id: str) -> Photo:
    if photo_id not in album.photos.by_id:
        raise NotFoundError(f"there is no photo {photo_id!r}")
    return album.photos.by_id[photo_id]
