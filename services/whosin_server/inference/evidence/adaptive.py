"""The adaptive strategy: a face's matches with looks, as evidence about people."""

from collections.abc import Sequence

import numpy as np

from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, Ranking
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.evidence import NOT_A_FACE
from whosin_server.inference.evidence.sources import Tables
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.people.looks import Looks
from whosin_server.inference.people.matching import Matcher, Matches

MAX_WITNESSES = 3
_FAINTEST_WITNESS = 0.05
_TINY = 1e-30


def base_rates(matcher: Matcher, frame: Frame) -> Doubles:
    """Return the share of real faces that each hypothesis accounts for."""
    everyone = np.arange(len(matcher.looks))
    [seen] = _by_person(
        matcher.looks, 0 * everyone, everyone, matcher.shares.overall, (1, frame.size)
    )
    return np.asarray(seen + _unseen(matcher, frame))


def weigh_people(
    matcher: Matcher, matches: Matches, frame: Frame, not_a_face: tuple[Doubles, Doubles]
) -> Tables:
    """Add the sources one at a time, so that each is credited with what it changes.

    A look that may be Ann gives her that share of its weight, whatever the sources make of it, and
    the rest to the unknown. `not_a_face` is as `not_a_face_log_odds` returns it.
    """
    looks, shape = matcher.looks, (len(matches.unmatched), frame.size)
    detected, is_thing = not_a_face

    def by_person(weights: Doubles) -> Doubles:
        return _by_person(looks, matches.faces, matches.looks, weights, shape)

    rates, unseen = base_rates(matcher, frame), _unseen(matcher, frame)
    unlisted = (rates - unseen - by_person(matcher.shares.overall[matches.looks])).clip(min=0)
    unlisted *= matches.unmatched[:, None]
    tables, weights, crowding = {"things": np.zeros(shape)}, matches.priors, np.zeros(shape[0])
    tables["things"][:, NOT_A_FACE] = is_thing - detected
    newcomers = np.ones(shape[0])
    before = np.log(rates + _TINY)
    before[NOT_A_FACE] = 0
    for source, log_ratios in matches.log_ratios.items():
        weights = weights * np.exp(log_ratios)
        crowding = matches.crowding if source == "recurrence" else crowding
        newcomers = matches.newcomers.get(source, newcomers)
        after = np.log(by_person(weights) + unlisted + newcomers[:, None] * unseen + _TINY)
        # Looks that are no faces count in full, however sure the detector is of this one.
        after[:, NOT_A_FACE] = np.logaddexp(crowding, after[:, NOT_A_FACE] - is_thing)
        tables[source], before = after - before, after
    return tables


def add_witnesses(
    rankings: Sequence[Ranking], matches: Matches, looks: Looks, index: FaceIndex, frame: Frame
) -> None:
    """Give each candidate the neighbours that did most for it."""
    heard, shape = matches.witnesses, (len(rankings), frame.size)
    faces, met, weights = (
        matches.faces[heard.matches],
        matches.looks[heard.matches],
        matches.weights,
    )
    totals = _by_person(looks, matches.faces, matches.looks, weights, shape) + _TINY
    is_sure = looks.sureness[met] > 0.5
    people = np.where(is_sure, looks.owners[met], UNKNOWN)
    theirs = np.where(is_sure, looks.sureness[met], 1 - looks.sureness[met])
    parts = heard.parts * weights[heard.matches] * theirs / totals[faces, people]
    effects = -np.log1p(-parts.clip(max=1 - 1e-9))
    candidates = {
        (face, frame.hypothesis_of.get(candidate.person_id, UNKNOWN)): candidate
        for face, ranking in enumerate(rankings)
        for candidate in ranking.candidates
        if candidate.kind != CANDIDATE_KIND_NOT_A_FACE and len(ranking.candidates[0].sources)
    }
    order = np.argsort(-effects, kind="stable")[: np.count_nonzero(effects >= _FAINTEST_WITNESS)]
    listed = (each[order].tolist() for each in (faces, people, heard.rows, effects))
    for face, person, row, effect in zip(*listed, strict=True):
        candidate, face_id = candidates.get((face, person)), index.faces[row].id
        known = [each.face_id for each in candidate.witnesses] if candidate else []
        if candidate and len(known) < MAX_WITNESSES and face_id not in known:
            photo_id = index.photos[index.photo_of[row]].id
            candidate.witnesses.add(face_id=face_id, photo_id=photo_id, weight=effect)


def _unseen(matcher: Matcher, frame: Frame) -> Doubles:
    """Return the shares of somebody new, and of the people who have no look."""
    looks = matcher.looks
    sizes = np.bincount(looks.owners, looks.summaries.sizes, frame.size)
    shares = np.where(sizes < 0.5, matcher.unseen_share, 0.0)
    shares[: UNKNOWN + 2] = 0, matcher.shares.new, 0
    return shares


def _by_person(
    looks: Looks, faces: Indices, met: Indices, weights: Doubles, shape: tuple[int, int]
) -> Doubles:
    """Add up the weights of matches in a table of faces by hypotheses."""
    theirs, starts = weights * looks.sureness[met], faces * shape[1]
    cells = np.append(starts + looks.owners[met], starts + UNKNOWN)
    sums = np.bincount(cells, np.append(theirs, weights - theirs), shape[0] * shape[1])
    return sums.reshape(shape).astype(np.float64)
