"""Reading what one segment needs: its own photos, and the sums of the others."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from whosin_server.inference.album import Album, Person, Photo, Photos
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.ranker import Ranker
from whosin_server.inference.segments.excerpt import Excerpt, Settled, excerpt_of
from whosin_server.inference.segments.parts import Parts
from whosin_server.inference.segments.totals import Totals, totals_of
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import UNDATED, faces, photos, statements
from whosin_server.library.db.scope import Condition, Scope, batches
from whosin_server.library.reading import loading
from whosin_server.library.reading.cache import Cache
from whosin_server.library.reading.loading import IS_INCLUDED, Loaded
from whosin_server.library.reading.snapshots import Snapshot
from whosin_server.library.store import segments
from whosin_server.library.store.segments import Segment
from whosin_server.library.store.statements import Kind

_NO_SEGMENT = Segment(0, -float("inf"), 0, 0, -1)
_MOST_UNPLANNED = 256
"""Of the photos that are in no segment yet, so many of the latest are heard beside one."""
_BYTES_OF_A_LOOK = 2500


class Excerpts:
    def __init__(self, database: Database, ranker: Ranker, cache: Cache) -> None:
        self._database, self._ranker, self._cache = database, ranker, cache

    def by_segment(self, snapshot: Snapshot, photo_ids: Iterable[str]) -> list[list[str]]:
        """Part some photos into those that one excerpt can rank."""
        if len(listed := list(photo_ids)) < 2:
            return [listed] if listed else []
        with self._database.read(snapshot.library_id) as scope:
            stored, together = segments.in_order(scope), defaultdict[int, list[str]](list)
            for photo_id, home in _homes(scope, stored, listed, snapshot.unstored).items():
                together[home.id].append(photo_id)
        return list(together.values())

    def around(
        self, snapshot: Snapshot, photo_ids: Sequence[str], *, with_references: bool = False
    ) -> Excerpt:
        """Return an excerpt with some photos of one segment, by all that has been said so far.

        `with_references` adds every labelled face of the library.
        """
        with self._database.read(snapshot.library_id) as scope:
            library, stored = scope.library, segments.in_order(scope)
            homes = _homes(scope, stored, photo_ids, snapshot.unstored)
            home = next(iter(homes.values()), _NO_SEGMENT)
            key, basis = (
                ("excerpt", home.id),
                (snapshot.revision, scope.revision, with_references, stored),
            )
            known = None if snapshot.unstored else self._cache.get(library, key)
            if known and known[0] == basis and known[1].album.photos.by_id.keys() >= set(photo_ids):
                return known[1]  # type: ignore[no-any-return]

            revisions = _heard_with(scope, stored, home, photo_ids)
            own = self._load(scope, ("photos", home.id), revisions)
            visitors = self._visitors(scope, stored, revisions, with_references)
            album = self.album_of(scope, own, snapshot.people, visitors.photos.by_id.values())
            visited = set(segments.holding(scope, visitors.revisions).values())
            settled = self.settled(
                scope, [each for each in stored if each.id in {home.id, *visited}]
            )
            totals = self.totals(scope, stored)

        if snapshot.unstored:
            album = _with(album, snapshot.unstored)
        own_state = settled.pop(home.id, Settled())
        if totals:
            model = self._ranker.model_of(album)
            excerpt = excerpt_of(album, own_state, list(settled.values()), totals, model)
        else:
            excerpt = Excerpt(album, own_state.state)
        if not snapshot.unstored:
            # It keeps its photos alive, whether or not they are cached themselves.
            size = own.size_in_bytes // 2 + _BYTES_OF_A_LOOK * len(excerpt.settled.owners)
            self._cache.put(library, key, (basis, excerpt), size + visitors.size_in_bytes)
        return excerpt

    def photos_of(self, scope: Scope, segment_id: int) -> Loaded:
        revisions = loading.revisions_of(scope, segments.is_in(scope, segment_id), IS_INCLUDED)
        return self._load(scope, ("photos", segment_id), revisions)

    def album_of(
        self, scope: Scope, own: Loaded, people: Mapping[str, Person], more: Collection[Photo] = ()
    ) -> Album:
        """Its `Photos` is a new one, so that what is derived from it goes when the album does."""
        found = Photos({**own.photos.by_id, **{each.id: each for each in more}})
        return Album(found, loading.statements_about(scope, found.by_id, people))

    def settled(self, scope: Scope, wanted: Sequence[Segment]) -> dict[int, Settled]:
        states: dict[int, SettledState] = {}
        for segment in wanted:
            version, state = self._cache.get(scope.library, ("state", segment.id)) or (None, None)
            if state is None or version != segment.version:
                query = scope.query(schema.segments, schema.segments.c.beliefs)
                packed = scope.run(query.filter_by(id=segment.id))[0].beliefs
                state = SettledState.from_bytes(packed)
                entry = segment.version, state
                self._cache.put(scope.library, ("state", segment.id), entry, 5 * len(packed))
            states[segment.id] = state
        return {
            id_: Settled(states[id_], parts) for id_, parts in self.parts(scope, wanted).items()
        }

    def parts(self, scope: Scope, wanted: Sequence[Segment]) -> dict[int, Parts]:
        """Return them in the order of their versions, and without another recogniser's sums."""
        library = scope.library
        known = {each.id: self._cache.get(library, ("parts", each.id)) for each in wanted}
        outdated = [each.id for each in wanted if (known[each.id] or [None])[0] != each.version]
        query = scope.query(schema.segments, *schema.segments.c["id", "version", "parts"])
        for batch in batches(outdated, 32):
            for row in scope.run(query.where(schema.segments.c.id.in_(batch))):
                parts = Parts.from_bytes(row.parts)
                if parts.recogniser != library.recogniser:
                    parts = parts.without_sums()
                known[row.id] = row.version, parts
                size = len(row.parts) + 600 * len(parts.said) + 80 * len(parts.rows)
                self._cache.put(library, ("parts", row.id), known[row.id], size)
        return {each.id: known[each.id][1] for each in sorted(wanted, key=attrgetter("version"))}

    def totals(self, scope: Scope, stored: Sequence[Segment]) -> Totals | None:
        if len(stored) < 2:
            return None
        basis, totals = self._cache.get(scope.library, "totals") or (None, None)
        if basis != stored:
            totals = totals_of(self.parts(scope, stored))
            size = totals.size_in_bytes if totals else 0
            self._cache.put(scope.library, "totals", (stored, totals), size)
        return totals

    def _visitors(
        self, scope: Scope, stored: Sequence[Segment], present: Collection[str], all_labelled: bool
    ) -> Loaded:
        """Load the faces of other segments of which more has been said than their sums know."""
        said_revision, settled_at = photos.c.said_revision, {s.id: s.revision for s in stored}
        query = scope.query(photos, photos.c.id, photos.c.revision, said_revision).where(
            IS_INCLUDED
        )
        rows = scope.run(query.where(said_revision > scope.library.settled_revision))
        rows = [row for row in rows if row.id not in present]
        homes = segments.holding(scope, [row.id for row in rows])
        rows = [row for row in rows if row.said_revision > settled_at.get(homes.get(row.id, 0), -1)]
        if all_labelled:
            labelled = scope.query(statements, statements.c.photo_id).filter_by(kind=Kind.PERSON)
            rows += scope.run(query.where(photos.c.id.in_(labelled)))
        revisions = {r.id: max(r.revision, r.said_revision) for r in rows if r.id not in present}
        return self._load(scope, "visitors", revisions, faces.c.said_revision > 0)

    def _load(
        self, scope: Scope, key: object, revisions: Mapping[str, int], *which_faces: Condition
    ) -> Loaded:
        known = self._cache.get(scope.library, key)
        loaded = loading.load(scope, revisions, known, *which_faces)
        if loaded is not known:
            self._cache.put(scope.library, key, loaded, loaded.size_in_bytes)
        return loaded


def _homes(
    scope: Scope, stored: Sequence[Segment], photo_ids: Sequence[str], unstored: Album | None
) -> dict[str, Segment]:
    """Return the segment that each photo is in, or else that it will be in."""
    if len(stored) < 2:
        return dict.fromkeys(photo_ids, stored[0] if stored else _NO_SEGMENT)
    added = unstored.photos.by_id if unstored else {}
    by_id, others = (
        {each.id: each for each in stored},
        [id_ for id_ in photo_ids if id_ not in added],
    )
    homes = {photo: by_id[segment] for photo, segment in segments.holding(scope, others).items()}
    for row in scope.rows_among(photos, "id", set(others) - homes.keys()):
        homes[row.id] = segments.at_time(stored, row.wall_clock)
    for photo in (added[id_] for id_ in photo_ids if id_ in added):
        homes[photo.id] = segments.at_time(stored, photo.seconds if photo.taken_at else UNDATED)
    return homes


def _heard_with(
    scope: Scope, stored: Sequence[Segment], home: Segment, photo_ids: Sequence[str]
) -> dict[str, int]:
    """Return the revisions of a segment's photos, of those about to join it, and of some more."""
    revisions = loading.revisions_of(scope, segments.is_in(scope, home.id), IS_INCLUDED)
    if (planned := segments.planned_revision(scope)) < scope.revision:
        is_new = [photos.c.revision > planned, IS_INCLUDED]
        if home in stored and len(stored) > 1:
            is_new.append((photos.c.wall_clock + 0).between(*segments.span_of(stored, home.id)))
        revisions |= loading.revisions_of(scope, *is_new, limit=_MOST_UNPLANNED)
    for batch in batches(id_ for id_ in photo_ids if id_ not in revisions and "\0" not in id_):
        revisions |= loading.revisions_of(scope, photos.c.id.in_(batch), IS_INCLUDED)
    return revisions


def _with(album: Album, more: Album) -> Album:
    said, added = album.statements, more.statements
    return Album(
        Photos({**album.photos.by_id, **more.photos.by_id}),
        replace(
            said,
            mentions={**said.mentions, **added.mentions},
            machine_tags={**said.machine_tags, **added.machine_tags},
        ),
    )
