"""Ranking a library as it would be with somebody more in it, to find their faces.

It takes the segments that may show them, one at a time, and the sums of the rest.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np

from whosin_server.inference.album import Album, Photo, Photos
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.people.summaries import Summaries
from whosin_server.inference.ranker import Ranker
from whosin_server.inference.segment_settling import SegmentSettling, drafts_of
from whosin_server.inference.segments.parts import Parts
from whosin_server.inference.segments.spreading import segments_like
from whosin_server.library.analysis.outages import ClothingDownError, without_clothes
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import UNDATED, photos, segment_photos, stale_segments
from whosin_server.library.db.scope import Scope
from whosin_server.library.jobs import planning
from whosin_server.library.reading import loading
from whosin_server.library.reading.excerpts import Excerpts
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.store import segments

Amend = Callable[[Scope, Album], Album]
"""Puts the people who are sought into some of a library's photos."""
Suggested = defaultdict[str, dict[str, float]]
"""By person, the faces whose first candidate they are, each with its probability."""


class Trials:
    def __init__(
        self, database: Database, snapshots: Snapshots, excerpts: Excerpts, ranker: Ranker
    ) -> None:
        self._database, self._snapshots = database, snapshots
        self._excerpts, self._ranker = excerpts, ranker

    def rank(self, library_id: str, sought: Sequence[Photo], amend: Amend) -> Suggested:
        """`sought` hold what is known of the people. Excluded photos are ranked too."""
        try:
            return self._rank(library_id, sought, amend)
        except ClothingDownError:
            return self._rank(library_id, sought, lambda *given: without_clothes(amend(*given)))

    def _rank(self, library_id: str, sought: Sequence[Photo], amend: Amend) -> Suggested:
        with self._database.read(library_id) as scope:
            rest = self._unconcerned(scope, sought)
            members = scope.query(segment_photos, segment_photos.c.photo_id)
            is_left = photos.c.id.in_(members.where(segment_photos.c.segment_id.in_(rest)))
            pieces = [piece.photo_ids for piece in planning.pieces(scope, UNDATED, ~is_left)]
        stored = {photo_id for piece in pieces for photo_id in piece}
        unstored = {p.id: p for p in sought if p.is_reference and p.id not in stored}

        def album_of(number: int) -> Album:
            with self._database.read(library_id) as scope:
                found = loading.load(scope, dict.fromkeys(pieces[number], 0)).photos.by_id
                said = loading.statements_about(scope, found, self._snapshots.of(scope).people)
                return amend(scope, Album(Photos({**found, **({} if number else unstored)}), said))

        numbers = range(len(pieces))
        albums = ((album_of(number), ()) for number in numbers)
        drafts = drafts_of(self._ranker, albums, rest) if len(pieces) > 1 else []
        others = rest | {~number: draft.parts for number, draft in enumerate(drafts)}
        suggested = Suggested(dict)
        for number in numbers:
            others.pop(~number, None)
            settling = SegmentSettling(self._ranker, album_of(number), dict(others))
            others[~number] = settling.settled.parts
            for face_id, ranking in settling.rank(~number).items():
                best = ranking.candidates[0]
                suggested[best.person_id][face_id] = best.probability
        return suggested

    def _unconcerned(self, scope: Scope, sought: Sequence[Photo]) -> dict[int, Parts]:
        """Return the segments whose sums are up to date, and show nobody like the `sought`."""
        stored = segments.in_order(scope)
        if not (totals := self._excerpts.totals(scope, stored)):
            return {}
        index = FaceIndex(sought)
        faces = Summaries.of(index, np.arange(len(index)))
        model = self._ranker.model_of(Album(Photos({photo.id: photo for photo in sought})))
        concerned = segments_like(faces, totals, model) | _unsummed(scope, [p.id for p in sought])
        return {id_: parts for id_, parts in totals.segments.items() if id_ not in concerned}


def _unsummed(scope: Scope, photo_ids: Collection[str]) -> set[int]:
    """Return the segments of some photos, and those that hold more than their sums tell."""
    touched = loading.touched_since(scope, segments.planned_revision(scope))
    stored = (photo_id for photo_id in photo_ids if "\0" not in photo_id)
    holding = segments.holding(scope, {*stored, *touched, *scope.ids(photos, ~loading.IS_INCLUDED)})
    return {*holding.values(), *(mark.segment_id for mark in scope.rows(stale_segments))}
