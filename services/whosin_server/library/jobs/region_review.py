"""Checking imported regions again, once other photos show who is who.

A mirrored photo of two people fits its regions as well as the original did, and may be the first of
them to arrive. The photos that are in doubt therefore vote on each other, each as its boxes alone
would be read, so the outcome does not depend on the order of arrival.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, islice

from msgspec.structs import replace

from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.common.workers import Recognition
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces
from whosin_server.library.db.scope import Scope
from whosin_server.library.ingest import names, photo_store, regions
from whosin_server.library.ingest.regions import Reference, References
from whosin_server.library.reading import loading
from whosin_server.library.store import erasure, listings, region_checks, statements
from whosin_server.library.store.region_checks import NO_FACE, RegionCheck

_VOTES_OF_A_PHOTO = 0.5
"""Shared among its regions. Of two photos that contradict each other, neither then prevails."""

_Found = Mapping[int, FaceDescriptor]


class RegionReviewer:
    def __init__(self, database: Database, recognition: Recognition) -> None:
        self._database = database
        self._recognition = recognition

    def review(self, library_id: str) -> bool:
        """Return whether anything was revised.

        The labels of a photo that is no longer in doubt count for more in the next round.
        """
        rounds = [self._review_once(library_id)]
        while not all(check.is_open for check in rounds[-1]):
            rounds.append(self._review_once(library_id))
        return any(rounds)

    def _review_once(self, library_id: str) -> list[RegionCheck]:
        with self._database.read(library_id) as scope:
            checks = region_checks.standing(scope, schema.region_checks.c.is_open)
            has_void = bool(scope.run(region_checks.photo_ids(scope, region_checks.IS_VOID)))
        revised = self._revised(library_id, checks) if checks else {}
        if revised or has_void:
            with self._database.write(library_id, unsettles=bool(revised)) as scope:
                void = region_checks.photo_ids(scope, region_checks.IS_VOID)
                region_checks.drop(scope, *scope.connection.scalars(void))
                standing = region_checks.standing(scope, schema.region_checks.c.is_open)
                for photo_id, check in revised.items():
                    if standing.get(photo_id) == checks[photo_id]:
                        _restate(scope, photo_id, check)
        return list(revised.values())

    def _revised(
        self, library_id: str, checks: Mapping[str, RegionCheck]
    ) -> dict[str, RegionCheck]:
        with self._database.read(library_id) as scope:
            stored = loading.load(scope, dict.fromkeys(checks, 0), with_clothes=False).photos.by_id
        by_id = {f.id: f.look for photo in checks.keys() & stored for f in stored[photo].faces}
        found = {
            photo_id: {
                i: by_id[face]
                for i, face in check.face_ids.items()
                if face in by_id and i not in check.undetected
            }
            for photo_id, check in checks.items()
        }
        votes = _votes(checks, found)
        with self._database.read(library_id) as scope:
            named = (regions.people_named(check.regions) for check in checks.values())
            labelled = regions.references_of(scope, chain.from_iterable(named))

        revised = {}
        for photo_id, check in checks.items():
            references: References = {
                who: list(islice(chain(labelled[who], others), regions.MOST_REFERENCES))
                for who in set(regions.people_named(check.regions)) - {""}
                for others in [(vote for voter, vote in votes[who] if voter != photo_id)]
            }
            # With a labelled face erased, there is less to go on than there was.
            lacking = set(check.placement.faces) - {NO_FACE, *check.undetected, *found[photo_id]}
            if lacking or not found[photo_id]:
                new = replace(check, is_open=False)
            else:
                new = regions.place(self._recognition, check, found[photo_id], references)
            if (new.placement.faces, new.is_open) != (check.placement.faces, check.is_open):
                revised[photo_id] = new
        return revised


def _votes(
    checks: Mapping[str, RegionCheck], found: Mapping[str, _Found]
) -> defaultdict[str, list[tuple[str, Reference]]]:
    """Return, for each person, the photos in doubt that name them, each with the face it means."""
    votes = defaultdict[str, list[tuple[str, Reference]]](list)
    for photo_id, check in checks.items():
        people = regions.people_named(check.regions)
        for who, face in zip(people, check.readings[0].faces, strict=True):
            if who and face in found[photo_id]:
                share = _VOTES_OF_A_PHOTO / sum(map(bool, people))
                votes[who].append((photo_id, Reference(found[photo_id][face], share)))
    return votes


def _restate(scope: Scope, photo_id: str, check: RegionCheck) -> None:
    named = {region.person_id for region in check.regions} - {""}
    if len(scope.rows_among(schema.people, "id", named)) < len(named):
        region_checks.drop(scope, photo_id)
        return
    face_ids = dict(check.face_ids)
    for region, face in zip(check.regions, check.placement.faces, strict=True):
        if region.person_id and face not in (NO_FACE, *face_ids):  # it was not believed at first
            face_ids[face] = photo_store.add_box(scope, photo_id, region.box)
    check = replace(check, face_ids=face_ids)
    others = set(statements.about_photos(scope, [photo_id])).difference(check.stated)
    stated = statements.unopposed(set(names.in_regions(photo_id, check)) - others, others)
    statements.amend(scope, add=stated, remove=check.stated)
    # A face that was there only because a region said so goes with that region.
    left = {said.face_id for said in check.stated} - {said.face_id for said in (*stated, *others)}
    is_unfounded = (faces.c.id.in_(left), faces.c.drawn, faces.c.state.not_in(listings.STATED))
    erasure.delete_faces(scope, gone := scope.rows(faces, *is_unfounded))
    kept = {
        i: face_id for i, face_id in check.face_ids.items() if all(f.id != face_id for f in gone)
    }
    region_checks.put(scope, photo_id, replace(check, stated=stated, face_ids=kept))
