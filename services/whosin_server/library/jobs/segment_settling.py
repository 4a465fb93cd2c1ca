"""Settling one stale segment and storing what comes of it, and drafting all of them afresh."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from whosin.v1.ranking_pb2 import Ranking
from whosin_server.inference.album import Album, Photo
from whosin_server.inference.ranker import Ranker
from whosin_server.inference.segment_settling import Findings, SegmentSettling, drafts_of
from whosin_server.inference.segments.excerpt import Settled
from whosin_server.library.analysis.reembedding import model_versions_of
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces, people, photos, stale_segments
from whosin_server.library.db.scope import Record, Scope, batches
from whosin_server.library.jobs import planning, scenes
from whosin_server.library.reading import loading
from whosin_server.library.reading.excerpts import Excerpts
from whosin_server.library.reading.loading import IS_INCLUDED, Loaded
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.store import listings, segments
from whosin_server.library.store.listings import Listing
from whosin_server.library.store.segments import PLACES, REBUILD, Segment

_MOST_HOPS = 3
"""Segments make each other stale only so many times over, so that settling always ends."""
_INDEX = (*Listing._fields, "is_picture", "group_id", "found_group_id")
_STEPS = 10_000


class SegmentSettler:
    def __init__(
        self, database: Database, snapshots: Snapshots, excerpts: Excerpts, ranker: Ranker
    ) -> None:
        self._database, self._snapshots = database, snapshots
        self._excerpts, self._ranker = excerpts, ranker

    def settle(self, library_id: str, segment_id: int) -> None:
        """If the segment changes meanwhile, nothing is stored, and it stays stale."""
        with self._database.read(library_id) as read:
            marks = read.rows(stale_segments, stale_segments.c.segment_id == segment_id)
            if not marks:
                return
            before = segments.in_order(read)
            others = self._excerpts.parts(read, before)
            album, pictures = self._album(read, self._excerpts.photos_of(read, segment_id))
            rows = _faces_in(read, segment_id)
        own = others.pop(segment_id)
        previous, reserved = {f.id: f.group_id for f in rows}, {f.found_group_id for f in rows}
        settling = SegmentSettling(self._ranker, album, others, pictures)
        findings = settling.finish(segment_id, own, previous, reserved)

        with self._database.write(library_id, unsettles=False) as scope:
            now = segments.in_order(scope)
            seen = {each.version for each in before}
            changed = {each.id for each in now if each.version not in seen}
            present = {each.id for each in now}
            if segment_id in changed or segment_id not in present:
                return
            if not _is_intact(scope, read.library, findings.settled):
                return
            rows = _faces_in(scope, segment_id)
            listings.save(scope, rows, _face_updates(scope, read.revision, album, findings, rows))
            scope.update_each(photos, scenes.event_updates(scope, segment_id))
            segments.save(scope, segment_id, findings.settled, revision=read.revision)
            # What is replaced may still speak of what was erased.
            scope.has_erased = scope.library.erased_revision > scope.library.settled_revision

            hops, cause = min(mark.hops for mark in marks), min(mark.revision for mark in marks)
            outdated = findings.outdated & present
            meanwhile = self._excerpts.parts(scope, [each for each in now if each.id in changed])
            if any(map(findings.should_have_seen, meanwhile.values())):
                outdated.add(segment_id)
            segments.unmark(scope, segment_id, [mark.id for mark in marks])
            if hops < _MOST_HOPS:
                segments.mark_stale(scope, outdated, cause, hops + 1)

    def find_places(self, library_id: str) -> None:
        with self._database.read(library_id) as read:
            marks = read.rows(stale_segments, stale_segments.c.segment_id == PLACES)
            is_rebuilt = read.count(stale_segments, stale_segments.c.segment_id == REBUILD)
            since = min((mark.revision - 1 for mark in marks), default=read.revision)
            updates = scenes.place_updates(read, -1 if is_rebuilt or not since else since)
        with self._database.write(library_id, unsettles=False) as scope:
            if scope.library.epoch == read.library.epoch:
                scope.update_each(photos, updates)
                segments.unmark(scope, PLACES, [mark.id for mark in marks])

    def start_afresh(self, library_id: str, cause: int) -> bool:
        """Replace all segments at once with new ones, whose looks are found but not yet listed.

        Return False if the library's models changed meanwhile.
        """
        with self._database.read(library_id) as first:
            pieces = list(planning.pieces(first, schema.UNDATED))
        albums = (self._album_of(library_id, piece.photo_ids) for piece in pieces)
        drafts = drafts_of(self._ranker, albums, {}, are_summed=len(pieces) > 1)

        with self._database.write(library_id, unsettles=False) as scope:
            if _models(scope.library) != _models(first.library):
                return False
            present, first_id = set(scope.ids(photos)), segments.next_version(scope)
            scope.delete(stale_segments, stale_segments.c.segment_id > 0)
            scope.delete(schema.segment_photos)
            scope.delete(schema.segments)
            for number, (piece, draft) in enumerate(zip(pieces, drafts, strict=True), first_id):
                photo_ids = present.intersection(piece.photo_ids)
                is_intact = _is_intact(scope, first.library, draft)
                # With no sums, its labels are heard as new ones until it has been settled.
                revision = first.revision if is_intact else -1
                row = Segment(number, piece.start, len(photo_ids), number, revision)
                segments.add(scope, row, draft if is_intact else Settled())
                segments.assign(scope, dict.fromkeys(photo_ids, number))
            segments.mark_stale(scope, [PLACES, *range(first_id, first_id + len(pieces))], cause)
            # The photos that came meanwhile are in no segment now.
            scope.update(
                schema.plans, schema.plans.c.revision > first.revision, revision=first.revision
            )
        return True

    def _album_of(self, library_id: str, photo_ids: Sequence[str]) -> tuple[Album, list[Photo]]:
        with self._database.read(library_id) as scope:
            revisions = loading.revisions_of(scope, photos.c.id.in_(photo_ids), IS_INCLUDED)
            return self._album(scope, loading.load(scope, revisions))

    def _album(self, scope: Scope, own: Loaded) -> tuple[Album, list[Photo]]:
        """Return a segment's album, and the pictures of people that are marked in others."""
        album = self._excerpts.album_of(scope, own, self._snapshots.of(scope).people)
        said = album.statements
        marked = [
            s for s in planning.pictures_in(scope, said.people) if s.face_id not in said.pictures
        ]
        revisions = {each.photo_id: 0 for each in marked if each.photo_id not in own.revisions}
        elsewhere = loading.load(scope, revisions, None, faces.c.is_picture).photos.by_id
        said = replace(said, pictures={**said.pictures, **{s.face_id: s.subject for s in marked}})
        return replace(album, statements=said), list(elsewhere.values())


def _faces_in(scope: Scope, segment_id: int) -> Sequence[Record]:
    members = scope.query(schema.segment_photos, schema.segment_photos.c.photo_id)
    is_member = faces.c.photo_id.in_(members.filter_by(segment_id=segment_id))
    columns = faces.c["id", "photo_id", "erased", "said_revision", "tagged_person_id", *_INDEX]
    return [
        row for row in scope.run(scope.query(faces, *columns).where(is_member)) if not row.erased
    ]


def _models(library: Record) -> object:
    return library.epoch, model_versions_of(library)


def _is_intact(scope: Scope, then: Record, settled: Settled) -> bool:
    """Say whether what was settled from a library as it was `then` holds nothing that is gone."""
    if _models(scope.library) != _models(then):
        return False
    if scope.library.erased_revision <= then.revision:
        return True
    face_ids = settled.state.look_of
    left = (scope.count(faces, faces.c.id.in_(ids), ~faces.c.erased) for ids in batches(face_ids))
    return sum(left) == len(face_ids)


def _face_updates(
    scope: Scope, revision: int, album: Album, findings: Findings, rows: Sequence[Record]
) -> dict[str, Mapping[str, object]]:
    """Return new groups and suggestions, but none that a write since `revision` outdated."""
    recognisable, said = {"", *scope.ids(people, ~people.c.opted_out)}, album.statements
    excluded = set(
        scope.ids(photos, photos.c.id.in_({face.photo_id for face in rows}), ~IS_INCLUDED)
    )
    pictures = {**findings.settled.state.copies, **said.pictures}
    updates: dict[str, Mapping[str, object]] = {}
    for face in rows:
        stored = {column: getattr(face, column) for column in _INDEX}
        ranking = findings.rankings.get(face.id)
        if face.photo_id in excluded:
            index = stored | Listing.of(face).updated_by(Listing())._asdict()
        elif ranking and face.said_revision <= revision:
            index = stored | {"group_id": findings.group_ids.get(face.id, "")}
            if (suggestion := _listed(ranking)).person_id in recognisable:
                index |= Listing.of(face).updated_by(suggestion)._asdict()
            index["is_picture"] = pictures.get(face.id) == index["person_id"]
            if face.id not in said.pins:
                index["found_group_id"] = index["group_id"]
        else:
            continue
        if index != stored:
            updates[face.id] = index
    return updates


def _listed(ranking: Ranking) -> Listing:
    """Any write moves every probability a little, so rounding spares most rows a rewrite."""
    listing = Listing.suggested_by(ranking)
    return listing._replace(probability=int(listing.probability * _STEPS) / _STEPS)
