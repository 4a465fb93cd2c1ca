"""Bringing all that is inferred level with a library's photos and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from whosin.v1.ranking_pb2 import Ranking
from whosin_server.common.workers import Clothing
from whosin_server.inference.context import Scenes
from whosin_server.inference.groups.members import group_faces
from whosin_server.inference.groups.naming import name_clusters
from whosin_server.inference.options import Options
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.ranker import Ranker
from whosin_server.library.db import idempotency, schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces, people, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.jobs import clocks
from whosin_server.library.jobs.erasing import Eraser
from whosin_server.library.jobs.region_review import RegionReviewer
from whosin_server.library.reading.snapshots import Snapshot, Snapshots
from whosin_server.library.store import listings, retention
from whosin_server.library.store.listings import Listing

_INDEX = (*Listing._fields, "is_picture", "group_id", "found_group_id")
_STEPS = 10_000
_Columns = dict[str, object]


@dataclass(frozen=True)
class _Findings:
    snapshot: Snapshot
    suggestions: Mapping[str, Listing]
    """By face id."""
    clusters: Sequence[Sequence[str]]
    pictures: Mapping[str, str]
    """Face id to the person of whom it is a picture, by a user's word or as a copy of one."""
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
        eraser: Eraser,
        regions: RegionReviewer,
        clothing: Clothing,
    ) -> None:
        self._database = database
        self._snapshots = snapshots
        self._ranker = ranker
        self._eraser = eraser
        self._regions = regions
        self._clothing = clothing

    def settle(self, library_id: str) -> None:
        """Return once every write made before the call is reflected."""
        with self._database.read(library_id) as scope:
            are_clocks_due = clocks.are_due(scope)
        self._settle_once(library_id)
        if are_clocks_due:
            clocks.correct_clocks(self._database, self._clothing, library_id)
            self._settle_once(library_id)

    def _settle_once(self, library_id: str) -> None:
        self._eraser.erase_due(library_id)
        with self._database.read(library_id) as scope:
            if scope.library.settled_revision == scope.revision:
                return
        self._regions.review(library_id)
        snapshot = self._snapshots.current(library_id)
        while self._eraser.finish_pending(library_id):
            snapshot = self._snapshots.current(library_id)
        album, said = snapshot.album, snapshot.album.statements
        settled, index = self._ranker.settle(album), self._ranker.index_of(album.photos)
        rankings = self._ranker.rank(album, settled, album.photos.by_id, Options(max_candidates=1))
        findings = _Findings(
            snapshot,
            {face_id: _listed(ranking) for face_id, ranking in rankings.items()},
            group_faces(index, said, settled, rankings),
            {**settled.copies, **said.pictures},
            Scenes(index.photos),
        )
        if self._store(library_id, findings, settled):
            self._snapshots.take_settled(library_id, snapshot, settled)

    def _store(self, library_id: str, findings: _Findings, settled: SettledState) -> bool:
        """Return False if a later settling came first. Writers wait only for the rows that
        change, since those are found beforehand."""
        snapshot, packed = findings.snapshot, settled.to_bytes()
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
                listings.save(scope, rows, _face_updates(scope, findings, group_of, rows))
                scope.update_each(photos, photo_updates)
                # The old state may still speak of what was erased.
                scope.has_erased = library.erased_revision > library.settled_revision
                scope.delete(schema.priors)
                scope.insert(schema.priors, [{"packed": packed}])
                scope.update_library(settled_revision=snapshot.revision)
                retention.mark_unenrolled(scope)
                idempotency.drop_old_receipts(scope)
                return True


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
        index["is_picture"] = findings.pictures.get(face.id) == index["person_id"]
        if face.id not in findings.pins:
            index["found_group_id"] = index["group_id"]
        if index != stored:
            updates[face.id] = index
    return updates


def _photo_updates(scope: Scope, scenes: Scenes) -> dict[str, _Columns]:
    event_of, place_of = map(scenes.first_photos, (scenes.event_of, scenes.place_of))
    updates: dict[str, _Columns] = {}
    for photo in scope.run(scope.query(photos, *photos.c["id", "event_id", "place_id"])):
        event_id, place_id = event_of.get(photo.id, ""), place_of.get(photo.id, "")
        if (event_id, place_id) != (photo.event_id, photo.place_id):
            updates[photo.id] = {"event_id": event_id, "place_id": place_id}
    return updates
