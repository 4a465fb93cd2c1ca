"""From fused evidence to each face's candidates, with what each source and neighbour did."""

from collections.abc import Iterator

import numpy as np

from whosin.v1 import fusion_pb2
from whosin.v1.ranking_pb2 import (
    CANDIDATE_KIND_NOT_A_FACE,
    CANDIDATE_KIND_PERSON,
    CANDIDATE_KIND_UNKNOWN,
    Ranking,
)
from whosin_server.belief import bracket, measure
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON, UNKNOWN_MAN, UNKNOWN_WOMAN
from whosin_server.fusion.combine import Fused, merge_unknowns
from whosin_server.fusion.inquiry import Links
from whosin_server.fusion.neighbours import NeighbourEvidence
from whosin_server.fusion.uniqueness import relative_odds, sum_of_others

MAX_WITNESSES = 3
_FAINTEST_EFFECT = 0.01
_FAINTEST_WITNESS = 0.05
_CERTAIN_LOG_ODDS = 50.0
_KINDS = (CANDIDATE_KIND_NOT_A_FACE, CANDIDATE_KIND_UNKNOWN, CANDIDATE_KIND_UNKNOWN)


def explain(
    fused: Fused, message: fusion_pb2.Inquiry, links: Links, max_candidates: int
) -> fusion_pb2.RankFacesResponse:
    response = fusion_pb2.RankFacesResponse(reads_weights=True)
    rankings: list[Ranking] = [response.rankings.add() for _ in range(len(fused.combined))]
    beliefs, probabilities, plausibilities = _measure_answers(fused)
    rows, columns = _shortlist(probabilities, max_candidates)
    person_ids = [""] * FIRST_PERSON + message.person_ids[:]
    candidates = [
        rankings[row].candidates.add(
            kind=_KINDS[column] if column < FIRST_PERSON else CANDIDATE_KIND_PERSON,
            person_id=person_ids[column],
            probability=probability,
            belief=belief,
            plausibility=plausibility,
        )
        for row, column, belief, probability, plausibility in zip(
            rows.tolist(),
            columns.tolist(),
            *(table[rows, columns].tolist() for table in (beliefs, probabilities, plausibilities)),
            strict=True,
        )
    ]
    if not (reasons := fused.reasons):
        return response
    for ranking, conflict in zip(rankings, reasons.conflict.tolist(), strict=True):
        ranking.conflict = conflict
    for place, source, weight in _effects(reasons.contours, rows, columns):
        candidates[place].sources.add(source=source, weight=weight)
    sightings = [(s.face_id, s.photo_id) for s in (*message.faces, *message.witnesses)]
    for place, neighbour, weight in _witnesses(reasons.neighbours, links, rows, columns):
        face_id, photo_id = sightings[neighbour]
        candidates[place].witnesses.add(face_id=face_id, photo_id=photo_id, weight=weight)
    return response


def _measure_answers(fused: Fused) -> tuple[Doubles, Doubles, Doubles]:
    """Return belief, pignistic probability and plausibility, with the unknowns as one answer."""
    measures = measure(fused.combined)
    probabilities = merge_unknowns(measures.pignistic).clip(max=1.0)
    beliefs, plausibilities = measures.belief, measures.plausibility
    unknowns = np.isin(np.arange(fused.combined.size), (UNKNOWN_MAN, UNKNOWN_WOMAN))
    beliefs[:, UNKNOWN_MAN], plausibilities[:, UNKNOWN_MAN] = bracket(fused.combined, unknowns)
    # Rounding must not put the three out of order.
    return beliefs.clip(0, probabilities), probabilities, plausibilities.clip(probabilities, 1)


def _shortlist(probabilities: Doubles, max_candidates: int) -> tuple[Indices, Indices]:
    """Return the row and column of every candidate to report, each row's best first."""
    if max_candidates == 1:  # the second column counts only where it is "nobody known"
        firsts = probabilities.argmax(axis=1)
        order = np.column_stack([firsts, np.where(firsts == UNKNOWN_MAN, -1, UNKNOWN_MAN)])
    else:
        order = np.argsort(-probabilities, axis=1, kind="stable")
    listed = np.take_along_axis(probabilities, order, axis=1) > 0
    listed[:, max_candidates:] = False
    rows, ranks = np.nonzero(listed | (order == UNKNOWN_MAN))
    return rows, order[rows, ranks]


def _effects(
    contours: dict[str, Doubles], rows: Indices, columns: Indices
) -> Iterator[tuple[int, str, float]]:
    """List how each candidate's log odds change when each source joins the others."""
    names = list(contours)
    ruled_out = {name: np.isinf(contour) for name, contour in contours.items()}
    finite = {name: np.where(ruled_out[name], 0.0, contours[name]) for name in names}
    total, vetoes = np.sum(list(finite.values()), axis=0), np.sum(list(ruled_out.values()), axis=0)

    def log_odds(contour: Doubles, vetoed: Indices) -> Doubles:
        odds = merge_unknowns(relative_odds(np.where(vetoed > 0, -np.inf, contour)))
        floor = np.exp(-_CERTAIN_LOG_ODDS)
        own, others = odds[rows, columns], sum_of_others(odds)[rows, columns]
        return np.log(np.maximum(own, floor) / np.maximum(others, floor))

    effects = log_odds(total, vetoes)[:, None] - np.column_stack(
        [log_odds(total - finite[name], vetoes - ruled_out[name]) for name in names]
    )
    order = np.argsort(-np.abs(effects), axis=1, kind="stable")
    effects = np.take_along_axis(effects, order, axis=1)
    places, ranks = np.nonzero(np.abs(effects) >= _FAINTEST_EFFECT)
    sources = [names[index] for index in order[places, ranks].tolist()]
    return zip(places.tolist(), sources, effects[places, ranks].tolist(), strict=True)


def _witnesses(
    evidence: NeighbourEvidence | None, links: Links, rows: Indices, columns: Indices
) -> Iterator[tuple[int, int, float]]:
    """List the neighbours that moved each candidate most."""
    if evidence is None:
        return iter(())
    believed, influences = evidence.believed, evidence.influences
    place_of = np.full(believed.shape, -1)
    place_of[rows, columns] = np.arange(len(rows))
    place_of[:, UNKNOWN_WOMAN] = place_of[:, UNKNOWN_MAN]
    places = place_of.flat[believed.cells]
    heard = np.flatnonzero((places >= 0) & (np.abs(influences) >= _FAINTEST_WITNESS))
    heard = heard[np.argsort(-np.abs(influences[heard]), kind="stable")]
    # A neighbour may speak for an unknown man and an unknown woman both; the stronger stands.
    keys = places[heard] * len(links.faces) + believed.links[heard]
    heard = heard[np.sort(np.unique(keys, return_index=True)[1])]
    heard = heard[np.argsort(places[heard], kind="stable")]
    ranks = np.arange(len(heard)) - np.searchsorted(places[heard], places[heard])
    heard = heard[ranks < MAX_WITNESSES]
    neighbours = links.neighbours[believed.links[heard]]
    return zip(places[heard].tolist(), neighbours.tolist(), influences[heard].tolist(), strict=True)
