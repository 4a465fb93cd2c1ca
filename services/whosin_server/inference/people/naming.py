"""Who looks are by what was said: labels that may be wrong, and claims that may be right."""

import numpy as np
from scipy.special import expit

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.people.clusters import Clusters
from whosin_server.inference.people.joining import nearest
from whosin_server.inference.people.model import Model

_WRONG_LABEL = 0.03
"""The chance that a label is wrong, where it alone holds a look to its person."""
_VOUCHING = 2
"""In labels, what a portrait or a confirmation adds to a look's standing."""
_COMPARED = 8


def weigh_labels(
    looks: Clusters, labels: Doubles, is_vouched_for: Bools, frame: Frame, model: Model
) -> Doubles:
    """Return the probability that each look is its owner's, given how many `labels` it holds.

    A person's best attested look stands. Each of the others is weighed against their other looks,
    and against everybody else's.
    """
    owners, sureness = looks.owners, np.ones(len(looks))
    by_standing = np.lexsort((looks.summaries.sizes, labels + _VOUCHING * is_vouched_for))
    main_look = np.zeros(frame.size, np.intp)
    main_look[owners[by_standing]] = by_standing
    is_main = main_look[owners] == np.arange(len(looks))
    checked = np.flatnonzero((labels > 0) & ~is_vouched_for & ~is_main)

    pairs = nearest(looks.summaries, owners, checked, _COMPARED)
    pairs = np.unique(np.hstack([pairs, [checked, main_look[owners[checked]]]]), axis=1)
    first, second = pairs[:, owners[pairs[1]] != UNKNOWN]
    odds = np.exp(looks.log_odds(first, second, frame, model))
    is_own = owners[first] == owners[second]
    own, rivals = (np.bincount(first, odds * it, len(looks))[checked] for it in (is_own, ~is_own))
    # Labels are given many at a time, and so are wrong ones.
    by_labels = -np.sqrt(labels[checked]) * np.log(_WRONG_LABEL)
    with np.errstate(divide="ignore"):
        sureness[checked] = expit(np.log(own) - np.log1p(rivals) + by_labels)
    return sureness


def name_by_claims(looks: Clusters, frame: Frame, model: Model) -> tuple[Indices, Doubles]:
    """Give each person who has no look yet the one that tags and mentions most agree on.

    Return all looks' owners, and how sure each new one is.
    """
    owners, sureness = looks.owners.copy(), np.ones(len(looks))
    claims = looks.claims.tocoo()
    is_open = (owners[claims.row] == UNKNOWN) & ~np.isin(claims.col, owners)
    is_open &= looks.summaries.sizes[claims.row] > 1  # a lone face hears its own claims anyway
    rows, people = claims.row[is_open].astype(np.intp), claims.col[is_open].astype(np.intp)
    log_odds = claims.data[is_open] + looks.said_of(rows, people, frame, model) - np.log(frame.size)
    together = looks.photos @ looks.photos.T
    for best in np.argsort(-log_odds, kind="stable").tolist():
        look, person = rows[best], people[best]
        if np.isinf(log_odds[best]):
            continue
        # A name with no box is claimed for all who are in its photos, and they compete for it.
        is_beside = np.isin(rows, together[[look]].indices)
        rivals = log_odds[(rows == look) | ((people == person) & is_beside)]
        chance = np.exp(log_odds[best] - np.logaddexp.reduce(rivals, initial=0.0))
        if chance > 0.5:
            owners[look], sureness[look] = person, chance
            log_odds[(rows == look) | (people == person)] = -np.inf
    return owners, sureness
