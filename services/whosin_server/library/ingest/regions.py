"""Placing a photo's imported regions, by their boxes and by who the faces are.

A region is overruled only by evidence that points elsewhere: an edit that puts the regions on other
faces, or its person being recognised in another face. That its own face is unlike the person's
references never counts against it, since the face may be hidden, or theirs at another age.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED
from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED, Region
from whosin.v1.recognition_pb2 import CompareFacesRequest, FaceDescriptor
from whosin_server.common.arrays import to_pairs
from whosin_server.common.workers import Recognition
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.db import schema
from whosin_server.library.db.schema import descriptors, faces
from whosin_server.library.db.scope import Scope
from whosin_server.library.ingest.region_readings import UNKNOWN_EDIT, readings_of
from whosin_server.library.store import region_checks
from whosin_server.library.store.region_checks import NO_FACE, Reading, RegionCheck

MOST_REFERENCES = 12
_MOST_PAIRS = 100_000
_LABEL_VOTES = 3.0
_ENOUGH_VOTES = 5 * _LABEL_VOTES
_CONFIRMING_SHARE = 0.55

# Natural logarithms of odds.
_ALIKE, _UNLIKE = 4.0, -3.0
_RECOGNISED_WEIGHT, _UNLIKE_WEIGHT = 12.0, -6.0
"""If all of a person's many references say so."""
_BEYOND_DOUBT = 12.0

_TO_KEEP, _TO_MOVE = 0.75, 0.98
"""The probabilities at which a region is taken as drawn, and at which it is moved."""


class Reference(NamedTuple):
    descriptor: FaceDescriptor
    votes: float


References = Mapping[str, Sequence[Reference]]
"""By person id."""


class _Shares(NamedTuple):
    """Of a person's votes, those that find a face alike and those that find it unlike."""

    alike: float = 0.0
    unlike: float = 0.0


def people_named(regions: Iterable[Region]) -> list[str]:
    """Return each region's person; a machine's guess has none, as it may well be wrong."""
    return ["" if region.by_machine else region.person_id for region in regions]


def references_of(scope: Scope, person_ids: Iterable[str]) -> dict[str, list[Reference]]:
    """Return some labelled faces of each person, but none that may yet be moved."""
    if not (people := set(person_ids) - {""}):
        return {}  # as for most photos, which building the query would slow
    in_doubt = region_checks.photo_ids(
        scope, schema.region_checks.c.is_open, ~region_checks.IS_VOID
    )
    excluded = scope.query(schema.photos, schema.photos.c.id).filter_by(
        visibility=VISIBILITY_EXCLUDED
    )
    query = (
        scope.query(faces, descriptors.c.look)
        .join(descriptors)
        .where(faces.c.state == FACE_STATE_LABELLED, faces.c.recogniser == scope.library.recogniser)
        .where(faces.c.probability == 1, faces.c.photo_id.not_in(in_doubt))
        .where(faces.c.photo_id.not_in(excluded))
        .order_by(faces.c.photo_id)
        .limit(MOST_REFERENCES)
    )
    return {
        who: [
            Reference(FaceDescriptor.FromString(row.look), _LABEL_VOTES)
            for row in scope.run(query.where(faces.c.person_id == who))
        ]
        for who in people
    }


def check_regions(
    recognition: Recognition,
    regions: Sequence[Region],
    analysis: Analysis,
    references: References,
    taken: Set[int],
) -> RegionCheck:
    drawn = Reading("", list(analysis.known_faces[: len(regions)]), 0.0)
    if not regions:
        return RegionCheck([], [], sorted(analysis.undetected), [drawn], drawn, is_open=False)
    readings = readings_of(regions, analysis, taken)
    packed = [region.SerializeToString() for region in regions]
    check = RegionCheck(packed, drawn.faces, sorted(analysis.undetected), readings, drawn)
    # A close look at an empty region may stray to a face nearby, so its descriptor is no evidence.
    found = {i: face.look for i, face in enumerate(analysis.faces) if i not in analysis.undetected}
    return place(recognition, check, found, references)


def place(
    recognition: Recognition,
    check: RegionCheck,
    found: Mapping[int, FaceDescriptor],
    references: References,
) -> RegionCheck:
    """Return the check with the placement that these references support."""
    people, readings = people_named(check.regions), check.readings
    has_rivals = len(readings) > 1 and len({*found, *check.as_drawn}) > 1 and bool(found)
    shares = _compare(recognition, found, set(people), references) if has_rivals else {}
    log_odds = np.array(
        [each.log_odds + _support(each, check, people, shares) for each in readings]
    )
    odds = np.exp(log_odds - log_odds.max())
    likeliest = readings[int(odds.argmax())]
    table = np.array([each.faces for each in readings], np.intp)
    is_kept = odds @ (table == check.as_drawn) >= _TO_KEEP * odds.sum()
    is_moved = odds @ (table == likeliest.faces) >= _TO_MOVE * odds.sum()
    placed = np.select([is_kept, is_moved], [check.as_drawn, likeliest.faces], NO_FACE).tolist()

    is_open = (
        has_rivals
        and readings[0].log_odds - readings[1].log_odds < _BEYOND_DOUBT
        and any(
            shares.get((who, face), _Shares()).alike < _CONFIRMING_SHARE
            and sum(each.votes for each in references.get(who, ())) < _ENOUGH_VOTES
            for who, face in zip(people, placed, strict=True)
            if who
        )
    )
    return replace(check, placement=replace(likeliest, faces=placed), is_open=is_open)


def _support(
    reading: Reading,
    check: RegionCheck,
    people: Sequence[str],
    shares: Mapping[tuple[str, int], _Shares],
) -> float:
    """Weigh a reading by whether the faces that it chooses are those of the people named."""
    if reading.edit == UNKNOWN_EDIT:  # each person may be anywhere
        best = defaultdict[str, float](float)
        for (who, _), (alike, _) in shares.items():
            best[who] = max(best[who], alike)
        return _RECOGNISED_WEIGHT * sum(best[who] for who in people)
    return sum(
        _RECOGNISED_WEIGHT * share.alike + _UNLIKE_WEIGHT * share.unlike * (face != drawn)
        for who, face, drawn in zip(people, reading.faces, check.as_drawn, strict=True)
        if (share := shares.get((who, face)))
    )


def _compare(
    recognition: Recognition,
    found: Mapping[int, FaceDescriptor],
    people: Set[str],
    references: References,
) -> dict[tuple[str, int], _Shares]:
    model = next(iter(found.values())).model
    listed = [
        (who, reference)
        for who in sorted(people)
        for reference in references.get(who, ())
        if reference.descriptor.model == model
    ]
    if not 0 < len(listed) * len(found) <= _MOST_PAIRS:
        return {}
    rows, columns = np.indices((len(listed), len(found))).reshape(2, -1)
    request = CompareFacesRequest(
        faces=[*(reference.descriptor for _, reference in listed), *found.values()],
        pairs=to_pairs(rows, columns + len(listed)),
    )
    ratios = np.reshape(recognition.compare_faces(request).log_ratios, (len(listed), len(found)))
    shares = {}
    for person_id in {who for who, _ in listed}:
        votes = np.array([reference.votes * (who == person_id) for who, reference in listed])
        votes /= votes.sum() + 1  # so that a few references say less than many
        for face, alike, unlike in zip(
            found, votes @ (ratios > _ALIKE), votes @ (ratios < _UNLIKE), strict=True
        ):
            shares[person_id, face] = _Shares(alike, unlike)
    return shares
