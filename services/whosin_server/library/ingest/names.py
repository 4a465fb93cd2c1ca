"""The names that come with a photo, as statements."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from whosin.errors import FailedPreconditionError
from whosin.v1.library_photos_pb2 import AddPhotoRequest
from whosin_server.library.db.scope import Scope
from whosin_server.library.store import removed_people, statements
from whosin_server.library.store.region_checks import NO_FACE, RegionCheck
from whosin_server.library.store.statements import Kind, Statement

_LEAST_PROBABILITY = 1e-6
"""A stored 0 means that none was given."""


class Names(NamedTuple):
    said: Sequence[Statement] = ()
    of_deleted: Set[str] = frozenset()
    """The faces named as someone who was erased while the photo was queued."""
    has_removals: bool = False
    """Someone whom it names was merged or deleted while it was queued."""


def labels_in(check: RegionCheck) -> dict[int, str]:
    """Map the index of each face that the regions give one name to that person."""
    named = defaultdict[int, set[str]](set)
    for region, face in zip(check.regions, check.placement.faces, strict=True):
        if region.person_id and not region.by_machine and face != NO_FACE:
            named[face].add(region.person_id)
    return {face: min(people) for face, people in named.items() if len(people) == 1}


def in_regions(photo_id: str, check: RegionCheck) -> list[Statement]:
    """A name with no face, or one of two on the same face, says only who is in the photo."""
    said, labels = [], labels_in(check)
    for region, face in zip(check.regions, check.placement.faces, strict=True):
        face_id, who = check.face_ids.get(face, ""), region.person_id
        if who and region.by_machine:
            given = region.probability if region.HasField("probability") else None
            said.append(_machine_tag(photo_id, face_id, who, given))
        elif who and face in labels:
            said.append(Statement(photo_id, face_id, Kind.PERSON, who))
        elif who:
            said.append(Statement(photo_id, "", Kind.MENTION, who))
        elif region.ignored and face_id and face not in labels:
            said.append(Statement(photo_id, face_id, Kind.STRANGER))
    return said


def without_boxes(photo_id: str, request: AddPhotoRequest) -> list[Statement]:
    probabilities = request.guess_probabilities
    return mentions(photo_id, request.mentioned_person_ids) + [
        _machine_tag(photo_id, "", who, probabilities.get(who))
        for who in request.guessed_person_ids
    ]


def mentions(photo_id: str, person_ids: Iterable[str]) -> list[Statement]:
    return [Statement(photo_id, "", Kind.MENTION, who) for who in person_ids]


def accept(
    scope: Scope, photo_id: str, offered: Sequence[Statement], portrait: Statement | None
) -> Names:
    """Keep the names that overrule nothing that a person said. A portrait's must be among them."""
    offered = [*offered, *filter(None, [portrait])]
    if not offered:
        return Names()
    removals = removed_people.since_queued(scope, photo_id, (said.subject for said in offered))
    of_deleted = {
        said.face_id
        for said in offered
        if said.subject in removals and removals[said.subject].is_erased
    }
    current = {
        said: said._replace(subject=removal.merged_into) if removal else said
        for said in offered
        if not (removal := removals.get(said.subject)) or removal.merged_into
    }
    standing = set(statements.about_photos(scope, [photo_id]))
    by_people = {said for said in standing if said.kind != Kind.MACHINE_TAG}
    accepted = statements.unopposed(current.values(), by_people.difference(current.values()))
    if portrait in current and current[portrait] not in accepted:
        raise face_taken()
    return Names(accepted, of_deleted, bool(removals))


def face_taken() -> FailedPreconditionError:
    return FailedPreconditionError(
        "the face in this reference photo is marked as someone else, or as not this person; "
        "label that face, or clear what was said of it",
        reason="FACE_TAKEN",
    )


def _machine_tag(photo_id: str, face_id: str, who: str, probability: float | None) -> Statement:
    stored = 0.0 if probability is None else max(probability, _LEAST_PROBABILITY)
    return Statement(photo_id, face_id, Kind.MACHINE_TAG, who, stored)
