"""Tracing a library's writes to the segments that they touch, and cutting those that have grown."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import Text, func

from whosin_server.inference.album import Album, Person, Photos
from whosin_server.inference.cutting import ends_of_segments
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import Frame
from whosin_server.inference.people.model import Model
from whosin_server.inference.segments.excerpt import Settled
from whosin_server.inference.segments.parts import Parts, key_of, restricted, with_sums
from whosin_server.library.analysis.reembedding import model_versions_of
from whosin_server.library.db import schema
from whosin_server.library.db.schema import faces, photos, plans, segment_photos, stale_segments
from whosin_server.library.db.scope import Condition, Record, Scope
from whosin_server.library.reading import loading
from whosin_server.library.reading.excerpts import Excerpts
from whosin_server.library.store import segments, statements
from whosin_server.library.store.segments import PLACES, Segment
from whosin_server.library.store.statements import Kind

_DRIFT = 2
"""Once a library has grown or shrunk by this factor, people's shares of it are out of date."""


class _Basis(msgspec.Struct):
    settings: str = ""
    photo_count: int = 0
    """When all segments were last stale."""
    people: dict[str, int] = {}
    """A hash of what bears on recognising each."""
    names: int = 0
    source: int = 0
    """A hash of what the last two were made from."""


class Piece(NamedTuple):
    start: float
    photo_ids: list[str]


class Planner:
    def __init__(self, excerpts: Excerpts, model: Model) -> None:
        """Of the `model`, only what reads a single face is used."""
        self._excerpts, self._model = excerpts, model

    def plan(self, scope: Scope, people: Mapping[str, Person], revision: int) -> None:
        """Mark what the writes since the last plan made stale, and note that `revision` is done."""
        done = scope.find(plans)
        since = done.revision if done else -1
        if since >= revision:
            return
        old = msgspec.msgpack.decode(done.basis, type=_Basis) if done else _Basis()
        new = _basis(scope, people, old)
        if not done:
            segments.add(scope, Segment(1, schema.UNDATED, 0, 1, -1), Settled())
        stale, grown, has_moved = self._trace_photos(scope, since)
        stored = segments.in_order(scope)
        stale |= self._trace_people(scope, stored, old, new)
        count = scope.library.photo_count
        has_drifted = not old.photo_count / _DRIFT <= count <= old.photo_count * _DRIFT
        if has_drifted or old.settings != new.settings:
            stale, new.photo_count = {each.id for each in stored}, count
        segments.mark_stale(scope, [*stale, *[PLACES] * has_moved], max(since + 1, 1))
        for segment in stored:
            if segment.id in grown:
                self._cut(scope, segment, people)
        scope.delete(plans)
        scope.insert(plans, [{"revision": revision, "basis": msgspec.msgpack.encode(new)}])

    def remove_erased(self, scope: Scope, people: Mapping[str, Person]) -> None:
        """Take out of the stored sums and beliefs the faces that are gone."""
        since, stored = segments.planned_revision(scope), segments.in_order(scope)
        if not stored or scope.library.erased_revision <= since:
            return
        changed = segments.holding(scope, scope.ids(photos, photos.c.revision > since))
        touched = {*changed.values(), *_recounted(scope, stored)}
        for segment_id, settled in self._excerpts.settled(
            scope, [s for s in stored if s.id in touched]
        ).items():
            album = self._excerpts.album_of(
                scope, self._excerpts.photos_of(scope, segment_id), people
            )
            kept = self._narrowed(settled, album, has_others=len(stored) > 1)
            if len(kept.state.look_of) < len(settled.state.look_of):
                if len(stored) == 1:  # so that the loss of a label is seen before it is settled
                    kept = kept._replace(state=replace(kept.state, labels=_renamed(settled, kept)))
                self._spread(scope, segment_id, settled.parts, kept.parts, since + 1)
                segments.save(scope, segment_id, kept)
                scope.has_erased = True

    def _spread(
        self, scope: Scope, segment_id: int, before: Parts, after: Parts, revision: int
    ) -> None:
        """Settling will not see what a segment has lost, so mark those that rested on it now."""
        if not (lost := _founded(before) - _founded(after)):
            return
        others = self._excerpts.parts(scope, segments.in_order(scope))
        lost = lost.difference(*(_founded(others[id_]) for id_ in others if id_ != segment_id))
        people = {person for _, _, person in lost}
        concerned = (id_ for id_, parts in others.items() if people and parts.concerns(people))
        segments.mark_stale(scope, concerned, revision, hops=1)

    def _trace_photos(self, scope: Scope, since: int) -> tuple[set[int], set[int], bool]:
        """Return the stale segments, those that gained photos, and whether places may differ."""
        stored = segments.in_order(scope)
        columns = photos.c["id", "wall_clock", "place_id", "file_position", "given_position"]
        changed = scope.run(scope.query(photos, *columns).where(photos.c.revision > since))
        homes = segments.holding(scope, loading.touched_since(scope, since))
        spans = {id_: segments.span_of(stored, id_) for id_ in set(homes.values())}

        def stays(photo: Record) -> bool:
            start, end = spans.get(homes.get(photo.id, 0), (0, -1))
            return bool(start <= photo.wall_clock <= end)

        moves = {p.id: segments.at_time(stored, p.wall_clock).id for p in changed if not stays(p)}
        has_lost = scope.library.erased_revision > since
        shrunk = _recounted(scope, stored) if has_lost else set()
        segments.assign(scope, moves)
        stale = {*homes.values(), *moves.values(), *shrunk}
        for segment_id in shrunk.union(moves.values(), (homes[p] for p in moves.keys() & homes)):
            count = scope.count(segment_photos, segment_photos.c.segment_id == segment_id)
            scope.update(schema.segments, schema.segments.c.id == segment_id, photo_count=count)
        is_located = any(p.place_id or p.file_position or p.given_position for p in changed)
        grown = {moves.get(photo.id) or homes[photo.id] for photo in changed}
        return stale, grown, is_located or bool(shrunk)

    def _trace_people(
        self, scope: Scope, stored: Sequence[Segment], old: _Basis, new: _Basis
    ) -> set[int]:
        stale = set[int]()
        if old.people != new.people:
            changed = {person for person, _ in old.people.items() ^ new.people.items()}
            parts = self._excerpts.parts(scope, stored)
            # With no other segment to spare, even someone with no face is worth counting.
            stale = {id_ for id_ in parts if len(stored) == 1 or parts[id_].concerns(changed)}
        if old.names != new.names:
            has_text = (photos.c.caption != "") | (func.length(photos.c.comments.cast(Text)) > 4)
            stale.update(segments.holding(scope, scope.ids(photos, has_text)).values())
        return stale

    def _cut(self, scope: Scope, segment: Segment, people: Mapping[str, Person]) -> None:
        """Each piece takes its share of what was settled, so that reads lose nothing meanwhile."""
        found = list(pieces(scope, segment.start, segments.is_in(scope, segment.id)))
        if len(found) == 1:
            return
        settled = self._excerpts.settled(scope, [segment])[segment.id]
        known = scope.rows_among(faces, "id", settled.state.look_of)
        revisions = {face.photo_id: 0 for face in known}
        whole = self._excerpts.album_of(scope, loading.load(scope, revisions), people)
        marks = scope.rows(stale_segments, stale_segments.c.segment_id == segment.id)
        for number, piece in enumerate(found, segments.next_version(scope)):
            by_id = whole.photos.by_id
            own = Photos({id_: by_id[id_] for id_ in piece.photo_ids if id_ in by_id})
            share = self._narrowed(settled, replace(whole, photos=own), has_others=True)
            row = Segment(number, piece.start, len(piece.photo_ids), number, segment.revision)
            segments.add(scope, row, share)
            segments.assign(scope, dict.fromkeys(piece.photo_ids, number))
            segments.mark_stale(scope, [number], min(mark.revision for mark in marks))
        scope.delete(schema.segments, schema.segments.c.id == segment.id)
        segments.unmark(scope, segment.id, [mark.id for mark in marks])

    def _narrowed(self, settled: Settled, album: Album, *, has_others: bool) -> Settled:
        index, parts = FaceIndex(album.photos.by_id.values()), settled.parts
        state, kept = restricted(settled.state, index)
        parts = Parts(parts.rows[kept], [parts.group_ids[at] for at in kept.tolist()], parts.people)
        if has_others:
            parts = with_sums(
                parts, state, index, Frame(album.statements, state.copies), self._model
            )
        return Settled(state, parts)


def pieces(scope: Scope, start: float, *where: Condition) -> Iterator[Piece]:
    """Cut some photos into segments, in a way that does not depend on the order of arrival."""
    counts = scope.query(faces, func.count()).where(
        faces.c.photo_id == photos.c.id, ~faces.c.erased
    )
    query = scope.query(photos, photos.c.id, photos.c.wall_clock, counts.scalar_subquery())
    rows = sorted(scope.run(query.where(*where)), key=lambda row: (row.wall_clock, row.id))
    clocks, sizes = (np.array([row[column] for row in rows]) for column in (1, 2))
    for first, end in pairwise([0, *ends_of_segments(clocks, sizes)]):
        between = float(clocks[first - 1] + clocks[first]) / 2 if first else start
        yield Piece(between, [row.id for row in rows[first:end]])


def _founded(parts: Parts) -> set[tuple[int, str, str]]:
    """Return each look that something was said of, with the kind of statement and the person."""
    return {
        (int(parts.rows["look"][at]), kind, person)
        for at, said in parts.said.items()
        for kind in ("labels", "claims", "objections")
        for person in getattr(said, kind)
    }


def _renamed(before: Settled, after: Settled) -> dict[str, str]:
    """Keep the labels of faces that are gone, without those faces' ids."""
    gone = [who for face, who in before.state.labels.items() if face not in after.state.labels]
    return {**after.state.labels, **{f"\0{number}": who for number, who in enumerate(gone)}}


def _recounted(scope: Scope, stored: Collection[Segment]) -> set[int]:
    """Return the segments from which a photo has been deleted."""
    segment_id = segment_photos.c.segment_id
    query = scope.query(segment_photos, segment_id, func.count().label("size")).group_by(segment_id)
    counts = {row.segment_id: row.size for row in scope.run(query)}
    return {each.id for each in stored if counts.get(each.id, 0) != each.photo_count}


def _basis(scope: Scope, people: Mapping[str, Person], old: _Basis) -> _Basis:
    library, marked = scope.library, sorted(pictures_in(scope, people))
    settings = f"{model_versions_of(library)} {library.ignore_gender}"
    source = key_of.__wrapped__(repr((library.people_version, marked)))
    if source == old.source:
        return msgspec.structs.replace(old, settings=settings)
    pictures = dict.fromkeys(people, "")
    for said in marked:
        pictures[said.subject] += said.face_id
    traits = {id_: key_of(f"{it.gender} {it.born} {pictures[id_]}") for id_, it in people.items()}
    names = key_of.__wrapped__(repr(sorted((id_, it.names) for id_, it in people.items())))
    return _Basis(settings, old.photo_count, traits, names, source)


def pictures_in(scope: Scope, people: Collection[str]) -> list[statements.Statement]:
    """Return what users have marked as pictures of some people."""
    said = statements.matching(scope, schema.statements.c.kind == Kind.PICTURE)
    return [each for each in said if each.subject in people]
