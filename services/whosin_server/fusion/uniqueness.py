"""Nobody is in one photo twice, but for mirrors, collages and screens."""

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON

_REPEAT_ODDS = 0.002
"""How much less likely someone is for a face, once another face of the photo is certainly them."""
_SURE_TO_REPEAT = 0.8
CLEAR_QUALITY, _CLEAR_REPEAT_ODDS = 0.55, 0.02
"""A clear face's own evidence is trusted further against that, under the adaptive strategy."""
_ROUNDS = 4
_TINY = 1e-200
# A face that yields its first name ranks it this far below its next candidate.
_YIELD_MARGIN = 1e-6


def contest_rivals(log_odds: Doubles, photos: Indices, is_clear: Bools) -> Doubles:
    """Return the log ratios with which the other faces of a photo contest each person.

    Belief propagation over the matching of faces to people: each face's claim on a person leaves
    out what the others said against it.
    """
    log_ratios = np.zeros_like(log_odds)
    rows = np.flatnonzero(np.bincount(photos)[photos] > 1)
    odds = relative_odds(log_odds[rows])
    cells = photos[rows, None] * odds.shape[1] + np.arange(odds.shape[1])
    repeat_odds = np.where(is_clear[rows, None], _CLEAR_REPEAT_ODDS, _REPEAT_ODDS)
    spared = np.ones_like(odds)
    for _ in range(_ROUNDS):
        claims = odds / np.maximum(sum_of_others(odds * spared), _TINY)
        # Past this a claim is as good as certain, and would only cost the sum its precision.
        claims = np.minimum(claims, 1e9)
        claims[:, :FIRST_PERSON] = 0
        rivals = np.maximum(np.bincount(cells.ravel(), claims.ravel())[cells] - claims, 0.0)
        spared = (1 + repeat_odds * rivals) / (1 + rivals)
    log_ratios[rows] = np.log(spared)
    return log_ratios


def assign_firsts(probabilities: Doubles, photos: Indices, *, may_repeat: bool) -> Doubles:
    """Return the further contests that leave nobody first for two faces of a photo.

    The surest face chooses first. A face with no other candidate keeps its name regardless, and
    if names `may_repeat`, so does one that is sure of it despite the other faces' contests.
    """
    log_ratios = np.zeros_like(probabilities)
    firsts = probabilities.argmax(axis=1)
    named = firsts >= FIRST_PERSON
    claims, counts = np.unique(
        (photos * probabilities.shape[1] + firsts)[named], return_counts=True
    )
    for photo in np.unique(claims[counts > 1] // probabilities.shape[1]):
        rows = np.flatnonzero(photos == photo)
        wanted = probabilities[rows]
        open_to = wanted.copy()
        for _ in rows:
            face, choice = np.unravel_index(open_to.argmax(), open_to.shape)
            if (chosen := open_to[face, choice]) <= 0:
                break
            passed = wanted[face] >= chosen
            passed[:FIRST_PERSON] = passed[choice] = False
            log_ratios[rows[face], passed] = np.log(chosen / wanted[face, passed]) - _YIELD_MARGIN
            open_to[face] = 0
            if choice >= FIRST_PERSON:
                open_to[:, choice] *= may_repeat & (wanted[:, choice] >= _SURE_TO_REPEAT)
    return log_ratios


def relative_odds(log_odds: Doubles) -> Doubles:
    """Scale each row so that its largest is 1, or return zeros where all is ruled out."""
    strongest = log_odds.max(axis=1, keepdims=True)
    return np.exp(log_odds - np.where(np.isfinite(strongest), strongest, 0.0))


def sum_of_others(odds: Doubles) -> Doubles:
    """Return each entry's row sum without it, exact even where it dwarfs the rest."""
    rows, largest = np.arange(len(odds)), odds.argmax(axis=1)
    rest = odds.copy()
    rest[rows, largest] = 0
    remainder = rest.sum(axis=1)
    others: Doubles = (remainder + odds[rows, largest])[:, None] - odds
    others[rows, largest] = remainder
    return others
