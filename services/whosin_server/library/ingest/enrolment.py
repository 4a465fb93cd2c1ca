"""Telling, before anything is stored, which faces an `enrolled_only` library may not keep."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from whosin_server.inference.options import Options
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.db.scope import Record
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.reading.suggestions import Suggester, unstored_photo
from whosin_server.library.store.statements import Kind, Statement


def unenrolled_faces(
    snapshots: Snapshots,
    suggester: Suggester,
    library: Record,
    analysis: Analysis,
    stored: Record | None,
    details: Mapping[str, object],
    said: Sequence[Statement],
) -> set[int]:
    """Return the faces that are recognised as nobody, given all that is known of the photo.

    `said` calls a face by its index in the analysis.
    """
    if not library.enrolled_only:
        return set()
    given: dict[str, Any] = {**(stored._asdict() if stored else {}), **details}
    position = given.get("given_position")
    photo = unstored_photo(analysis, given.get("given_taken_at", ""), position and (*position,))
    photo = replace(
        photo, caption=given.get("caption", ""), comments=tuple(given.get("comments") or ())
    )
    mentioned = [each.subject for each in said if each.kind == Kind.MENTION]
    tags = defaultdict[str, dict[str, float]](dict)
    for each in said:
        if each.kind == Kind.MACHINE_TAG:
            tags[each.face_id or photo.id][each.subject] = each.probability
    snapshot = suggester.with_photo(snapshots.current(library.id), photo, mentioned, tags)
    rankings = suggester.rank(snapshot, [photo.id], Options(max_candidates=1))
    return {
        i for i, face in enumerate(photo.faces) if not rankings[face.id].candidates[0].person_id
    }
