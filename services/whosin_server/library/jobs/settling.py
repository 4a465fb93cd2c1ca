"""Bringing all that is inferred level with a library's photos and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, Ranking
from whosin_server.inference import machine_tags
from whosin_server.inference.context import Scenes
from whosin_server.inference.grouping import Grouper, name_clusters
from whosin_server.inference.ranking import Options, Priors, Ranker
from whosin_server.library.db import idempotency, schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces, people, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.jobs.erasing import Eraser
from whosin_server.library.jobs.region_review import RegionReviewer
from whosin_server.library.reading.snapshots import Snapshot, Snapshots
from whosin_server.library.store import change_feed, retention
from whosin_server.library.store.listings import Listing

_INDEX = (*Listing._fields, "group_id", "found_group_id")
_STEPS = 10_000
_Columns = dict[str, object]


@dataclass(frozen=True)
class _Findings:
    snapshot: Snapshot
    suggestions: Mapping[str, Listing]
    """By face id."""
    clusters: Sequence[Sequence[str]]
    scenes: Scenes

    @property
    def pins(self) -> Mapping[str, str]:
        return self.snapshot.album.statements.pins


class Settler:
    def __init__(
        self,
        database: Database,
        snapshots: Snapshots,
        ranker: Ranker,
        grouper: Grouper,
        eraser: Eraser,
        regions: RegionReviewer,
    ) -> None:
        self._database = database
        self._snapshots = snapshots
        self._ranker = ranker
        self._grouper = grouper
        self._eraser = eraser
        self._regions = regions

    def settle(self, library_id: str) -> None:
        """Return once every write made before the call is reflected."""
        self._eraser.erase_due(library_id)
        with self._database.read(library_id) as scope:
            if scope.library.settled_revision == scope.revision:
                return
        self._regions.review(library_id)
        snapshot = self._snapshots.current(library_id)
        while self._eraser.finish_pending(library_id):
            snapshot = self._snapshots.current(library_id)
        album = snapshot.album
        priors = self._ranker.settle(album)
        options = Options(
            max_candidates=1, evidence=machine_tags.added_to({}, album, album.photos.by_id)
        )
        rankings = self._ranker.rank(album, priors, album.photos.by_id, options)
        clusters = self._grouper.group(album, doubtful_in(rankings))
        suggestions = {face_id: _listed(ranking) for face_id, ranking in rankings.items()}

        findings = _Findings(snapshot, suggestions, clusters, Scenes(album.photos))
        if self._store(library_id, findings, priors):
            self._snapshots.take_priors(library_id, snapshot, priors)

    def _store(self, library_id: str, findings: _Findings, priors: Priors) -> bool:
        """Return False if a later settling came first. Writers wait only for the rows that
        change, since those are found beforehand."""
        snapshot, packed = findings.snapshot, priors.to_bytes()
        while True:
            with self._database.read(library_id) as scope:
                compared_with = scope.library.settled_revision
                rows = scope.rows(faces, ~faces.c.erased)
                group_of = _name_groups(findings, rows)
                outdated = _face_updates(scope, findings, group_of, rows)
                photo_updates = _photo_updates(scope, findings.scenes)
            with self._database.write(library_id, unsettles=False) as scope:
                library = scope.library
                if library.epoch != snapshot.epoch or library.settled_revision > snapshot.revision:
                    return False
                if library.settled_revision != compared_with:
                    continue
                rows = [face for face in scope.rows_among(faces, "id", outdated) if not face.erased]
                _index_faces(scope, rows, _face_updates(scope, findings, group_of, rows))
                scope.update_each(photos, photo_updates)
                # The old priors may still speak of what was erased.
                scope.has_erased = library.erased_revision > library.settled_revision
                scope.delete(schema.priors)
                scope.insert(schema.priors, [{"packed": packed}])
                scope.update_library(settled_revision=snapshot.revision)
                retention.mark_unenrolled(scope)
                idempotency.drop_old_receipts(scope)
                return True


def doubtful_in(rankings: Mapping[str, Ranking]) -> set[str]:
    """Return the faces that are likeliest to be no faces at all."""
    return {
        face_id
        for face_id, ranking in rankings.items()
        if ranking.candidates[0].kind == CANDIDATE_KIND_NOT_A_FACE
    }


def _listed(ranking: Ranking) -> Listing:
    """Any write moves every probability a little, so rounding spares most rows a rewrite."""
    listing = Listing.suggested_by(ranking)
    return listing._replace(probability=int(listing.probability * _STEPS) / _STEPS)


def _name_groups(findings: _Findings, rows: Sequence[Record]) -> dict[str, str]:
    previous, pins = {face.id: face.group_id for face in rows}, findings.pins
    return name_clusters(findings.clusters, previous, pins, {face.found_group_id for face in rows})


def _face_updates(
    scope: Scope, findings: _Findings, group_of: Mapping[str, str], rows: Sequence[Record]
) -> dict[str, _Columns]:
    """Return new groups and suggestions, but none that a write since the snapshot outdated."""
    recognisable, updates = {"", *scope.ids(people, ~people.c.opted_out)}, {}
    for face in rows:
        suggestion = findings.suggestions.get(face.id)
        if suggestion is None or face.said_revision > findings.snapshot.revision:
            continue
        stored = {column: getattr(face, column) for column in _INDEX}
        index = stored | {"group_id": group_of.get(face.id, "")}
        if suggestion.person_id in recognisable:
            index |= Listing.of(face).updated_by(suggestion)._asdict()
        if face.id not in findings.pins:
            index["found_group_id"] = index["group_id"]
        if index != stored:
            updates[face.id] = index
    return updates


def _index_faces(scope: Scope, rows: Sequence[Record], updates: Mapping[str, _Columns]) -> None:
    def has_moved(face: Record) -> bool:
        index = updates.get(face.id, {})
        return any(getattr(face, c) != index[c] for c in index if c != "probability")

    scope.update_each(faces, updates)
    change_feed.announce_moved(scope, filter(has_moved, rows))


def _photo_updates(scope: Scope, scenes: Scenes) -> dict[str, _Columns]:
    event_of = {photo_id: event.id for event in scenes.events for photo_id in event.photo_ids}
    place_of = {photo_id: place.id for place in scenes.places for photo_id in place.photo_ids}
    updates: dict[str, _Columns] = {}
    for photo in scope.run(scope.query(photos, *photos.c["id", "event_id", "place_id"])):
        event_id, place_id = event_of.get(photo.id, ""), place_of.get(photo.id, "")
        if (event_id, place_id) != (photo.event_id, photo.place_id):
            updates[photo.id] = {"event_id": event_id, "place_id": place_id}
    return updates
