"""Where a photo's imported regions were placed, kept for its notes and to be checked again."""

from collections.abc import Iterable, Sequence

import msgspec

from whosin.v1.library_photos_pb2 import Region, RegionNote
from whosin_server.library.db.schema import photos, region_checks
from whosin_server.library.db.scope import Condition, Query, Record, Scope
from whosin_server.library.store.statements import Statement

NO_FACE = -1

IS_VOID = region_checks.c.said_revision != photos.c.said_revision
"""Once anything else has been said of a photo, its labels are left as they stand."""


class Reading(msgspec.Struct, frozen=True):
    """One way in which the regions may lie on the photo."""

    edit: str
    """What would have been done to the photo since they were drawn, such as "mirrored"."""
    faces: list[int]
    """For each region, the index of its face, or NO_FACE."""
    log_odds: float
    """From the boxes alone."""


class RegionCheck(msgspec.Struct, frozen=True):
    packed_regions: list[bytes]
    as_drawn: list[int]
    """For each region, the index of the face that it is drawn round."""
    undetected: list[int]
    """The faces that are there only because a box was drawn."""
    readings: list[Reading]
    """The likeliest first."""
    placement: Reading
    is_open: bool = True
    """Other photos may yet show that another reading is right."""
    face_ids: dict[int, str] = {}
    stated: list[Statement] = []
    """What was stored only because of this placement."""

    @property
    def regions(self) -> list[Region]:
        return list(map(Region.FromString, self.packed_regions))

    def notes(self) -> list[RegionNote]:
        moved = f"the region was moved, as the photo seems to have been {self.placement.edit}"
        unplaced = "kept without a box, as the region may not be on their face"
        return [
            RegionNote(
                region=region,
                face_id=self.face_ids.get(face, ""),
                message=unplaced if face == NO_FACE else moved,
            )
            for region, drawn, face in zip(
                self.regions, self.as_drawn, self.placement.faces, strict=True
            )
            if region.person_id and face != drawn
        ]


def put(scope: Scope, photo_id: str, check: RegionCheck) -> None:
    drop(scope, photo_id)
    if check.is_open or check.notes():
        row = {"photo_id": photo_id, "said_revision": scope.revision, "is_open": check.is_open}
        scope.insert(region_checks, [{**row, "packed": msgspec.msgpack.encode(check)}])
        scope.update(photos, photos.c.id == photo_id, said_revision=scope.revision)


def drop(scope: Scope, *photo_ids: str) -> None:
    scope.delete_among(region_checks, "photo_id", photo_ids)


def photo_ids(scope: Scope, *where: Condition) -> Query:
    query = scope.query(region_checks, region_checks.c.photo_id)
    return query.join(photos).where(*where).correlate(None)


def standing(scope: Scope, *where: Condition) -> dict[str, RegionCheck]:
    rows = scope.run(photo_ids(scope, ~IS_VOID, *where).add_columns(region_checks.c.packed))
    return {row.photo_id: unpack(row.packed) for row in sorted(rows)}


def notes_on(scope: Scope, shown: Iterable[Record]) -> dict[str, Sequence[RegionNote]]:
    """Return the notes on some photos, by their ids."""
    revisions = {photo.id: photo.said_revision for photo in shown if photo.said_revision}
    return {
        row.photo_id: unpack(row.packed).notes()
        for row in scope.rows_among(region_checks, "photo_id", revisions)
        if row.said_revision == revisions[row.photo_id]
    }


def unpack(packed: bytes) -> RegionCheck:
    return msgspec.msgpack.decode(packed, type=RegionCheck)
