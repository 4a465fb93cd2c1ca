"""Bringing all that is inferred level with a library's photos and labels."""

from collections.abc import Mapping, Sequence

from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, FACE_STATE_SUGGESTED
from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, Ranking
from whosin_server.library import erasure, feed, hints
from whosin_server.library.context import Scenes
from whosin_server.library.grouping import Grouper, name_clusters
from whosin_server.library.ranking import Options, Ranker
from whosin_server.library.snapshots import Snapshot, Snapshots
from whosin_server.library.statements import VERDICTS
from whosin_server.library.storage import retries
from whosin_server.library.storage.database import Database
from whosin_server.library.storage.schema import faces, people, photos
from whosin_server.library.storage.scope import Scope
from whosin_server.library.suggestions import suggestion_in


class Settler:
    def __init__(
        self, database: Database, snapshots: Snapshots, ranker: Ranker, grouper: Grouper
    ) -> None:
        self._database = database
        self._snapshots = snapshots
        self._ranker = ranker
        self._grouper = grouper

    def settle(self, library_id: str) -> None:
        """Return once every write made before the call is reflected."""
        while self._settle_once(library_id):
            self._snapshots.purge(library_id)

    def _settle_once(self, library_id: str) -> bool:
        """Return whether faces were erased, which changes the evidence on the others."""
        with self._database.read(library_id) as scope:
            has_expired = any(erasure.expired(scope))
            if scope.library.settled_revision == scope.revision and not has_expired:
                return False
        if has_expired:
            with self._database.write(library_id) as scope:
                erasure.erase_expired(scope)

        snapshot = self._snapshots.current(library_id)
        album = snapshot.album
        priors = self._ranker.settle(album)
        options = Options(max_candidates=1, evidence=hints.added_to({}, album, album.photos.by_id))
        rankings = self._ranker.rank(album, priors, album.photos.by_id, options)
        clusters = self._grouper.group(album, doubtful_in(rankings))
        scenes = Scenes(album.photos)

        with self._database.write(library_id, unsettles=False) as scope:
            library = scope.library
            if library.epoch != snapshot.epoch or library.settled_revision > snapshot.revision:
                return False
            _index_faces(scope, snapshot, rankings, clusters)
            _index_photos(scope, scenes)
            # The old priors may still speak of what was erased.
            scope.has_erased = library.erased_revision > library.settled_revision
            scope.update_library(priors=priors.to_bytes(), settled_revision=snapshot.revision)
            retries.drop_old_receipts(scope)
        return library.enrolled_only and self._erase_unenrolled(library_id, snapshot)

    def _erase_unenrolled(self, library_id: str, snapshot: Snapshot) -> bool:
        is_unenrolled = faces.c.state.not_in([FACE_STATE_LABELLED, FACE_STATE_SUGGESTED])
        # A face added or spoken of since the snapshot has not been ranked yet.
        ranked = {face.id for photo in snapshot.album.photos.by_id.values() for face in photo.faces}
        where = (is_unenrolled, ~faces.c.erased, faces.c.said_revision <= snapshot.revision)
        with self._database.read(library_id) as scope:
            if ranked.isdisjoint(scope.ids(faces, *where)):
                return False
        with self._database.write(library_id) as scope:
            erasure.erase_faces(scope, [f for f in scope.rows(faces, *where) if f.id in ranked])
        return True


def doubtful_in(rankings: Mapping[str, Ranking]) -> set[str]:
    """Return the faces that are likeliest to be no faces at all."""
    return {
        face_id
        for face_id, ranking in rankings.items()
        if ranking.candidates[0].kind == CANDIDATE_KIND_NOT_A_FACE
    }


def _index_faces(
    scope: Scope,
    snapshot: Snapshot,
    rankings: Mapping[str, Ranking],
    clusters: Sequence[Sequence[str]],
) -> None:
    """Store each face's group and suggestion, unless a write since the snapshot outdated them."""
    rows, pins = scope.rows(faces, ~faces.c.erased), snapshot.album.statements.pins
    previous = {face.id: face.group_id for face in rows}
    group_of = name_clusters(clusters, previous, pins, {face.found_group_id for face in rows})
    recognisable = {"", *scope.ids(people, ~people.c.opted_out)}
    updates, moved = {}, []
    for face in rows:
        if face.id not in rankings or face.said_revision > snapshot.revision:
            continue
        index = {column: getattr(face, column) for column in (*erasure.UNNAMED, "found_group_id")}
        suggestion = suggestion_in(rankings[face.id])
        if face.state not in VERDICTS.values() and suggestion["person_id"] in recognisable:
            index |= suggestion
        index["group_id"] = group_of.get(face.id, "")
        if face.id not in pins:
            index["found_group_id"] = index["group_id"]
        changed = {column for column, value in index.items() if getattr(face, column) != value}
        if changed:
            updates[face.id] = index
        if changed - {"probability"}:
            moved.append(face)
    scope.update_each(faces, updates)
    feed.announce_moved(scope, moved)


def _index_photos(scope: Scope, scenes: Scenes) -> None:
    event_of = {photo_id: event.id for event in scenes.events for photo_id in event.photo_ids}
    place_of = {photo_id: place.id for place in scenes.places for photo_id in place.photo_ids}
    updates = {}
    for photo in scope.run(scope.query(photos, *photos.c["id", "event_id", "place_id"])):
        event_id, place_id = event_of.get(photo.id, ""), place_of.get(photo.id, "")
        if (event_id, place_id) != (photo.event_id, photo.place_id):
            updates[photo.id] = {"event_id": event_id, "place_id": place_id}
    scope.update_each(photos, updates)
