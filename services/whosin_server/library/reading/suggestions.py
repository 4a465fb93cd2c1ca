"""Rankings as callers get them: made from the labels as they are now, and with names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from whosin.errors import InvalidArgumentError, UnavailableError
from whosin.v1.library_faces_pb2 import RankingOptions
from whosin.v1.ranking_pb2 import Candidate, Ranking
from whosin_server.common import validation
from whosin_server.inference.album import Album, Photo, Photos, Statements
from whosin_server.inference.options import Options
from whosin_server.inference.ranker import Ranker
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.analysis.outages import ClothingDownError, without_clothes
from whosin_server.library.reading.excerpts import Excerpts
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
    def __init__(self, ranker: Ranker, excerpts: Excerpts) -> None:
        self._ranker, self._excerpts = ranker, excerpts

    def with_photo(
        self,
        snapshot: Snapshot,
        photo: Photo,
        mentions: Collection[str] = (),
        machine_tags: Mapping[str, Mapping[str, float]] | None = None,
    ) -> Snapshot:
        """Return a library as it would be with one more photo, which is not stored."""
        if snapshot.is_outdated:
            raise UnavailableError(
                f"library {snapshot.library_id!r} is being moved to another recogniser, and can "
                "recognise nobody new until that is done; ListJobs shows how far it is",
                reason="MODEL_CHANGED",
            )
        mentioned = frozenset(snapshot.people.keys() & mentions)
        said = Statements(
            mentions={photo.id: mentioned} if mentioned else {}, machine_tags=machine_tags or {}
        )
        return replace(snapshot, unstored=Album(Photos({photo.id: photo}), said))

    def rank(
        self, snapshot: Snapshot, photo_ids: Iterable[str], options: Options
    ) -> Mapping[str, Ranking]:
        """While a library is outdated there are no rankings, and its stored suggestions stand."""
        rankings: dict[str, Ranking] = {}
        for together in self._by_segment(snapshot, photo_ids):
            rankings |= self._rank_together(snapshot, together, options)
        return rankings

    def _rank_together(
        self, snapshot: Snapshot, photo_ids: Sequence[str], options: Options
    ) -> dict[str, Ranking]:
        album, settled, sums = self._excerpts.around(
            snapshot, photo_ids, with_references=not options.is_adaptive
        )
        # A photo may have been deleted since the caller read its id.
        present = [photo_id for photo_id in photo_ids if photo_id in album.photos.by_id]
        lacks_clothes = snapshot.lacks_clothes
        try:
            rankings = self._ranker.rank(album, settled, present, options, sums)
        except ClothingDownError:
            rankings = self._ranker.rank(without_clothes(album), settled, present, options, sums)
            lacks_clothes = True
        for ranking in rankings.values():
            _name(ranking.candidates, snapshot)
            if lacks_clothes:
                ranking.missing_sources.append("clothes")
        return rankings

    def rank_names(
        self, snapshot: Snapshot, photo_ids: Iterable[str], options: Options
    ) -> Mapping[str, Ranking]:
        """Rank, for each photo, who else its context suggests."""
        rankings: dict[str, Ranking] = {}
        for together in self._by_segment(snapshot, photo_ids):
            album, settled, sums = self._excerpts.around(snapshot, together)
            present = [photo_id for photo_id in together if photo_id in album.photos.by_id]
            rankings |= self._ranker.rank_names(album, settled, present, options, sums)
        for ranking in rankings.values():
            _name(ranking.candidates, snapshot)
        return rankings

    def _by_segment(self, snapshot: Snapshot, photo_ids: Iterable[str]) -> list[list[str]]:
        return [] if snapshot.is_outdated else self._excerpts.by_segment(snapshot, photo_ids)


def _name(candidates: Iterable[Candidate], snapshot: Snapshot) -> None:
    for candidate in candidates:
        candidate.name = snapshot.names.get(candidate.person_id, "")
