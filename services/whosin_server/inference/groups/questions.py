"""What to ask a user next: whatever is expected to settle the most faces."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from whosin_server.common.arrays import Indices
from whosin_server.inference.groups.merges import Merge
from whosin_server.inference.groups.overview import LIKELY, FaceSet, Guess, Overview
from whosin_server.inference.people.looks import NO_LOOK

_WRONG_LABEL_COST = 5
"""In unnamed faces: a wrong name misleads, where a missing one only waits."""


@dataclass(frozen=True, eq=False)
class Question:
    """A group is to be named, a person to be confirmed, or a merge to be decided."""

    id: str
    worth: float
    """How many faces an answer is expected to settle."""
    rows: Indices
    group_id: str = ""
    person_id: str = ""
    merge: Merge | None = None
    is_check: bool = False
    """Whether the rows are labelled as the person already, and the rest speaks against that."""


def choose_question(
    overview: Overview, merges: Sequence[Merge], skipped: Container[str], max_faces: int
) -> Question | None:
    guesses = _guesses(overview, merges)
    namings = (question for question in _namings(overview, guesses) if question.id not in skipped)
    others = chain(
        _checks(overview), _confirmations(overview, guesses), _comparisons(overview, merges)
    )
    questions = [*(each for each in others if each.id not in skipped), *islice(namings, 1)]
    return max(questions, key=lambda each: min(each.worth, max_faces), default=None)


def surest_faces(overview: Overview, question: Question, count: int) -> list[str]:
    if not question.person_id:
        return overview.most_typical([question.rows], count)[0]
    roster, rows = overview.roster, question.rows
    is_theirs = roster.people[rows] == roster.person_numbers[question.person_id]
    doubt = -roster.probabilities[rows] * is_theirs
    return overview.face_ids(rows[np.argsort(doubt, kind="stable")[:count]])


def _guesses(overview: Overview, merges: Sequence[Merge]) -> dict[str, Guess]:
    """Merges add the people who were named since the last settling."""
    fresh = {
        merge.source.id: Guess(merge.into.id, merge.probability)
        for merge in reversed(merges)
        if merge.into.is_person and not merge.source.is_person
        if merge.probability > LIKELY and _is_wanted(overview, merge.source)
    }
    return fresh | overview.guesses


def _namings(overview: Overview, guesses: Container[str]) -> Iterator[Question]:
    """Yield the worthiest first."""
    for group in overview.groups.values():
        if group.id not in guesses and _is_wanted(overview, group):
            yield Question(f"name/{group.id}", len(group.rows), group.rows, group_id=group.id)


def _confirmations(overview: Overview, guesses: dict[str, Guess]) -> Iterator[Question]:
    """Ask at once about all the groups that seem to be one person."""
    rows_of, worth_of = defaultdict[str, list[Indices]](list), defaultdict[str, float](float)
    for group_id, guess in guesses.items():
        rows_of[guess.person_id].append(rows := overview.groups[group_id].rows)
        worth_of[guess.person_id] += guess.probability * len(rows)
    rejected, row_of = defaultdict[str, list[int]](list), overview.roster.row_of
    for face_id in overview.said.rejections.keys() & row_of.keys():
        for person_id in overview.said.rejections[face_id]:
            rejected[person_id].append(row_of[face_id])
    for person_id in sorted(rows_of):
        rows = np.sort(np.concatenate(rows_of[person_id]))
        if len(rows := rows[~np.isin(rows, rejected[person_id])]):
            yield Question(f"confirm/{person_id}", worth_of[person_id], rows, person_id=person_id)


def _checks(overview: Overview) -> Iterator[Question]:
    """Ask about the labels that settling doubted, and that have not been touched since."""
    said, settled, row_of = overview.said, overview.settled, overview.roster.row_of
    doubted = defaultdict[tuple[str, int], list[str]](list)
    for face_id in sorted(settled.doubted.keys() - said.confirmed):
        person_id, is_listed = said.labels.get(face_id), overview.roster.find(face_id) is not None
        if is_listed and person_id and person_id == settled.labels.get(face_id):
            doubted[person_id, settled.look_of.get(face_id, NO_LOOK)].append(face_id)
    for (person_id, _), face_ids in doubted.items():
        worth = _WRONG_LABEL_COST * sum(map(settled.doubted.__getitem__, face_ids))
        rows = np.array([row_of[face_id] for face_id in face_ids])
        yield Question(f"check/{face_ids[0]}", worth, rows, person_id=person_id, is_check=True)


def _comparisons(overview: Overview, merges: Sequence[Merge]) -> Iterator[Question]:
    """Naming a group is worth more than comparing it, so two groups come up only once skipped."""
    for merge in merges:
        source, into = merge.source, merge.into
        if source.is_person == into.is_person and _is_wanted(overview, source):
            worth = merge.probability * len(source.rows)
            yield Question(f"same/{source.id}/{into.id}", worth, source.rows, merge=merge)


def _is_wanted(overview: Overview, faces: FaceSet) -> bool:
    return faces.is_person or faces.id not in overview.ignored_groups
