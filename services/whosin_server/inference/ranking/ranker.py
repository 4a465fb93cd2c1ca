"""Who each face of a library may be. The library chooses and relays; fusion combines."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from whosin.errors import NotFoundError
from whosin.v1.fusion_pb2 import RankFacesRequest
from whosin.v1.ranking_pb2 import STRATEGY_FACE, Ranking
from whosin_server.common.arrays import Indices
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Album, Photo, Photos
from whosin_server.inference.ranking import feedback
from whosin_server.inference.ranking.gallery import BLOCK, Gallery
from whosin_server.inference.ranking.indexes import Indexes
from whosin_server.inference.ranking.inquiries import SETTLING_CELLS, Inquirer
from whosin_server.inference.ranking.options import Options
from whosin_server.inference.ranking.priors import Belief, Priors
from whosin_server.inference.ranking.surroundings import company_of

_DEFAULT_OPTIONS = Options()


class Ranker:
    """Thread-safe."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._indexes: WeakKeyDictionary[Photos, Indexes] = WeakKeyDictionary()

    def settle(self, album: Album, options: Options = _DEFAULT_OPTIONS) -> Priors:
        """Let the whole library's faces inform each other. Only `options.without` matters."""
        options = Options(without=options.without)
        priors = Priors() if "feedback" in options.without else self._learn(album, options)
        rows = np.arange(len(self.indexes_of(album.photos).gallery))
        return self._settle(album, priors, options, rows)

    def rank(
        self,
        album: Album,
        priors: Priors,
        photo_ids: Iterable[str],
        options: Options = _DEFAULT_OPTIONS,
    ) -> dict[str, Ranking]:
        """Rank every face of these photos, by the album's current labels."""
        inquirer = self._inquirer(album, priors, options)
        photos = [_photo(album, photo_id) for photo_id in photo_ids]
        rows = np.array([row for p in photos for row in inquirer.gallery.rows_of(p)], np.intp)
        elsewhere = options.evidence.keys() - inquirer.face_ids(rows)
        if unknown := [face for face in elsewhere if face not in inquirer.gallery.row_of]:
            raise NotFoundError(
                f"evidence is given for {min(unknown)!r}, but there is no such face"
            )
        rankings: dict[str, Ranking] = {}
        for batch in inquirer.batches(rows):
            request = RankFacesRequest(max_candidates=options.max_candidates)
            inquirer.inquire(batch, request.inquiry)
            response = self._workers.fusion.rank_faces(request)
            rankings.update(zip(inquirer.face_ids(batch), response.rankings, strict=True))
        return rankings

    def rank_names(
        self, album: Album, priors: Priors, photo_id: str, options: Options = _DEFAULT_OPTIONS
    ) -> Ranking:
        """Rank who else may be in a photo, besides its faces and mentions, by context alone."""
        request = RankFacesRequest(max_candidates=options.max_candidates)
        inquirer = self._inquirer(album, priors, options)
        inquirer.inquire_about_names(_photo(album, photo_id), request.inquiry)
        [ranking] = self._workers.fusion.rank_faces(request).rankings
        people = [candidate for candidate in ranking.candidates if candidate.person_id]
        return Ranking(candidates=people, conflict=ranking.conflict)

    def follow(self, before: Album, after: Album, photo_ids: Collection[str]) -> None:
        """Carry what was derived from an album over to the next, so that a change costs little.

        They may differ only in their people, in these photos and in what is said of those.
        """
        if indexes := self._indexes.get(before.photos):
            self._indexes[after.photos] = indexes.revised(before, after, photo_ids)

    def _learn(self, album: Album, options: Options) -> Priors:
        """Return default priors, with the weights and threshold that users' feedback calls for."""
        gallery, said = self.indexes_of(album.photos).gallery, album.statements
        if not (rows := feedback.choose_hidden(gallery, said)):
            return Priors()
        hidden = [gallery.faces[row].id for row in rows]
        blind = Album(album.photos, feedback.hide(said, frozenset(hidden)))
        photo_ids = [gallery.photos[photo].id for photo in gallery.photo_of[rows]]
        near = np.flatnonzero(np.isin(np.arange(len(gallery)) // BLOCK, np.array(rows) // BLOCK))
        priors = self._settle(blind, Priors(), options, near)
        rankings = self.rank(blind, priors, photo_ids, options)
        return feedback.learn({face_id: rankings[face_id] for face_id in hidden}, said)

    def _settle(self, album: Album, priors: Priors, options: Options, rows: Indices) -> Priors:
        """Photos alone first show who is about, or neighbours would agree on "nobody known"."""
        priors = self._sweep(album, priors, replace(options, strategy=STRATEGY_FACE), rows)
        return self._sweep(album, priors, options, rows)

    def _sweep(self, album: Album, priors: Priors, options: Options, rows: Indices) -> Priors:
        inquirer = self._inquirer(album, priors, options)
        gallery, book = inquirer.gallery, inquirer.book
        beliefs: dict[str, Belief] = {}
        seen = rows[~gallery.is_reference[rows]]
        for batch in inquirer.batches(seen, SETTLING_CELLS):
            beliefs |= inquirer.settle(batch)
        sightings = [0.0] * book.size
        for face_id in inquirer.face_ids(seen):
            for hypothesis, mass in zip(*beliefs[face_id], strict=True):
                sightings[hypothesis] += mass
        return replace(
            priors,
            people=book.people,
            sightings=sightings,
            beliefs=beliefs,
            references={person: own.references for person, own in book.portfolios.items()},
            company={
                photo.id: tuple(company.items())
                for photo in gallery.photos
                for believed in [(beliefs.get(face.id) for face in photo.faces)]
                if (company := company_of(believed, book.mentioned(photo.id)))
            },
        )

    def _inquirer(self, album: Album, priors: Priors, options: Options) -> Inquirer:
        return Inquirer(self._workers, self.indexes_of(album.photos), album, priors, options)

    def indexes_of(self, photos: Photos) -> Indexes:
        if (indexes := self._indexes.get(photos)) is None:
            indexes = self._indexes[photos] = Indexes(Gallery(photos))
        return indexes


def _photo(album: Album, photo_id: str) -> Photo:
    if photo_id not in album.photos.by_id:
        raise NotFoundError(f"there is no photo {photo_id!r}")
    return album.photos.by_id[photo_id]
