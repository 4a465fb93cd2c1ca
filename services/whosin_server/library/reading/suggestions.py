"""Rankings as callers get them: made from the labels as they are now, and with names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from whosin.errors import InvalidArgumentError
from whosin.v1.library_faces_pb2 import RankingOptions
from whosin.v1.ranking_pb2 import Candidate, Ranking
from whosin_server.common import validation
from whosin_server.inference.album import Album, Photo, Photos
from whosin_server.inference.options import Options
from whosin_server.inference.ranker import Ranker
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.analysis.outages import ClothingDownError, without_clothes
from whosin_server.library.reading.snapshots import Snapshot
from whosin_server.library.store import records

_UNSTORED_PHOTO_ID = "\0unstored"
"""No stored photo has this id, since ids hold no control characters."""


def options_from(given: RankingOptions) -> Options:
    if given.max_candidates > validation.MAX_CANDIDATES:
        raise InvalidArgumentError(f"ranking.max_candidates is over {validation.MAX_CANDIDATES}")
    options = Options(strategy=given.strategy, without=frozenset(given.without))
    return replace(options, max_candidates=given.max_candidates or options.max_candidates)


def unstored_photo(
    analysis: Analysis, taken_at: str, position: tuple[float, float] | None
) -> Photo:
    return Photo(
        id=_UNSTORED_PHOTO_ID,
        faces=tuple(face.with_id(str(index)) for index, face in enumerate(analysis.faces)),
        taken_at=records.parse_moment(taken_at or analysis.taken_at),
        position=position or analysis.position,
    )


class Suggester:
    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker

    def with_photo(
        self, snapshot: Snapshot, photo: Photo, mentions: Collection[str] = ()
    ) -> Snapshot:
        """Return a library as it would be with one more photo, which is not stored."""
        before, said = snapshot.album, snapshot.album.statements
        if mentioned := frozenset(said.people.keys() & mentions):
            said = replace(said, mentions={**said.mentions, photo.id: mentioned})
        album = Album(Photos({**before.photos.by_id, photo.id: photo}), said)
        self._ranker.follow(before, album, [photo.id])
        return replace(snapshot, album=album)

    def rank(
        self, snapshot: Snapshot, photo_ids: Iterable[str], options: Options
    ) -> Mapping[str, Ranking]:
        # A photo may have been deleted since the caller read its id.
        present = [photo_id for photo_id in photo_ids if photo_id in snapshot.album.photos.by_id]
        album, lacks_clothes = snapshot.album, snapshot.lacks_clothes
        try:
            rankings = self._ranker.rank(album, snapshot.settled, present, options)
        except ClothingDownError:
            rankings = self._ranker.rank(without_clothes(album), snapshot.settled, present, options)
            lacks_clothes = True
        for ranking in rankings.values():
            _name(ranking.candidates, snapshot)
            if lacks_clothes:
                ranking.missing_sources.append("clothes")
        return rankings

    def rank_from_scratch(self, album: Album) -> Mapping[str, Ranking]:
        """Rank every face of an album that is not the stored one, without clothes if need be."""

        def rank(album: Album) -> Mapping[str, Ranking]:
            photo_ids, options = album.photos.by_id, Options(max_candidates=1)
            return self._ranker.rank(album, self._ranker.settle(album), photo_ids, options)

        try:
            return rank(album)
        except ClothingDownError:
            return rank(without_clothes(album))

    def rank_names(
        self, snapshot: Snapshot, photo_id: str, options: Options
    ) -> Sequence[Candidate]:
        if photo_id not in snapshot.album.photos.by_id:
            return []
        ranking = self._ranker.rank_names(snapshot.album, snapshot.settled, photo_id, options)
        _name(ranking.candidates, snapshot)
        return ranking.candidates


def _name(candidates: Iterable[Candidate], snapshot: Snapshot) -> None:
    for candidate in candidates:
        candidate.name = snapshot.names.get(candidate.person_id, "")
