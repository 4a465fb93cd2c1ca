"""Learning from a library's labels what clothes are worth in it.

Where people swap costumes, the neighbours who are dressed like a labelled face are seldom the same
person. That shows in what settling has measured anyway, so it takes no further pass.
"""

from collections.abc import Iterable

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.inference.neighbours import Neighbours

_WEIGHTS = np.linspace(0, 1.25, 6)
_SLIPS = 0.3
"""The share of labels that the window is not expected to foretell, wrong ones among them."""
_SPREAD = 0.12
"""How far a library's weight may lie from 1, as a standard deviation."""


def learn_clothes_weight(
    neighbours: Iterable[Neighbours], is_labelled: Bools, people: Indices, shares: Doubles
) -> float:
    """Return the weight under which the neighbours in time best foretell the labels.

    For each row, `people` numbers who it is by its face alone, and `shares` is that person's.
    """
    log_likelihoods = -(((_WEIGHTS - 1) / _SPREAD) ** 2) / 2
    for each in neighbours:
        window = each.window[is_labelled[each.rows[each.window.faces]] & ~each.window.is_copy]
        faces, face_of = np.unique(each.rows[window.faces], return_inverse=True)
        is_right = people[window.others] == people[faces[face_of]]
        for step, weight in enumerate(_WEIGHTS.tolist()):
            pulls = window.pulls(weight)
            right, whole = (np.bincount(face_of, it) for it in (pulls * is_right, pulls))
            foretold = (shares[faces] + right) / (1 + whole)
            log_likelihoods[step] += np.log(_SLIPS * shares[faces] + (1 - _SLIPS) * foretold).sum()
    return float(_WEIGHTS[log_likelihoods.argmax()])
