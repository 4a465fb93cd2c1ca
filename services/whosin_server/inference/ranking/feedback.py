"""Learning from users' confirmations and rejections what each source is worth in their library.

Some of what they said is hidden, the faces are ranked without it, and a logistic regression on the
sources' own reasons finds which to trust more or less. It is shrunk toward the defaults.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from whosin.v1.ranking_pb2 import Candidate, Ranking
from whosin_server.common.arrays import Doubles
from whosin_server.inference.album import Statements
from whosin_server.inference.ranking.gallery import BLOCK, Gallery
from whosin_server.inference.ranking.priors import Priors

TUNED_SOURCES = ("face", "look-alikes", "clothes", "recurrence")
FEWEST_HIDDEN, MOST_HIDDEN = 8, 400

_FEWEST_BLOCKS = 4
_SPREADS = np.array([*[0.35] * len(TUNED_SOURCES), 0.5])
"""How far a library's weights and threshold may lie from the defaults, as standard deviations."""
_TELLING_FACES = 40
"""A few statements may all be careless, so the spreads open only as faces accumulate."""
_WEIGHT_RANGE = (0.25, 1.25)
_MAX_THRESHOLD = 1.5
_SLIP_RATE = 0.02
"""Of users' statements, so that no wrong one can pull hard."""
_TELLING_REFUSALS = 20
"""Labels alone always argue for a lower threshold, so it moves as refusals accumulate."""
_MAX_EFFECT = 10.0
_STEPS = 12


def choose_hidden(gallery: Gallery, said: Statements) -> list[int]:
    """Return rows to test on: up to every second statement about each person, never the first."""
    by_subject = defaultdict(list)
    for face_id in said.labels.keys() | said.rejections.keys() | said.strangers:
        if face_id in gallery.row_of and face_id not in said.non_faces:
            by_subject[said.labels.get(face_id)].append(gallery.row_of[face_id])
    hidden = []
    for rows in by_subject.values():
        rows.sort(key=lambda row: (not gallery.is_reference[row], row))
        hidden += [row for row in rows[1::2] if not gallery.is_reference[row]]
    if len(hidden) < FEWEST_HIDDEN:
        return []
    # Their blocks must be settled a second time, so of many only some are taken, spread in time.
    blocks = sorted({row // BLOCK for row in hidden})
    taken = set(blocks[:: max(min(len(hidden) // MOST_HIDDEN, len(blocks) // _FEWEST_BLOCKS), 1)])
    hidden = sorted(row for row in hidden if row // BLOCK in taken)
    return hidden[:: -(-len(hidden) // MOST_HIDDEN)]


def hide(said: Statements, face_ids: frozenset[str]) -> Statements:
    return replace(
        said,
        labels={face: person for face, person in said.labels.items() if face not in face_ids},
        rejections={face: ids for face, ids in said.rejections.items() if face not in face_ids},
        strangers=said.strangers - face_ids,
    )


def learn(rankings: Mapping[str, Ranking], said: Statements) -> Priors:
    """Tune default priors to `rankings`, which were made without what was `said` of their faces."""
    judged = list(_judge(rankings, said))
    if not judged:
        return Priors()
    probabilities = np.clip([candidate.probability for candidate, _ in judged], 1e-9, 1 - 1e-9)
    effects = [{each.source: each.weight for each in candidate.sources} for candidate, _ in judged]
    features = np.array([[*(e.get(name, 0) for name in TUNED_SOURCES), -1] for e in effects])
    *changes, threshold = _regress(
        features.clip(-_MAX_EFFECT, _MAX_EFFECT),
        np.log(probabilities / (1 - probabilities)),
        np.array([right for _, right in judged], np.float64),
        _SPREADS * len(rankings) / (len(rankings) + _TELLING_FACES),
    )
    refusals = sum(face_id not in said.labels for face_id in rankings)
    threshold *= refusals / (refusals + _TELLING_REFUSALS)
    weights = np.clip(1 + np.array(changes), *_WEIGHT_RANGE).round(3).tolist()
    return Priors(
        weights=dict(zip(TUNED_SOURCES, weights, strict=True)),
        threshold=round(float(np.clip(threshold, -_MAX_THRESHOLD, _MAX_THRESHOLD)), 3),
    )


def _judge(rankings: Mapping[str, Ranking], said: Statements) -> Iterator[tuple[Candidate, bool]]:
    """Yield each suggested person that a user's word shows to be right or wrong."""
    for face_id, ranking in rankings.items():
        label = said.labels.get(face_id)
        for candidate in ranking.candidates:
            refused = candidate.person_id in said.rejections.get(face_id, ())
            if candidate.person_id and (label or refused or face_id in said.strangers):
                yield candidate, candidate.person_id == label


def _regress(features: Doubles, log_odds: Doubles, outcomes: Doubles, spreads: Doubles) -> Doubles:
    """Return the likeliest change to each feature's coefficient, by damped Fisher scoring."""
    precisions = 1 / spreads**2
    changes = np.zeros(len(precisions))
    for _ in range(_STEPS):
        chances = (1 + np.tanh((log_odds + features @ changes) / 2)) / 2
        observed = (1 - 2 * _SLIP_RATE) * chances + _SLIP_RATE
        slopes = (1 - 2 * _SLIP_RATE) * chances * (1 - chances)
        gains = slopes / (observed * (1 - observed))
        gradient = features.T @ (gains * (outcomes - observed)) - precisions * changes
        curvature = (features.T * gains * slopes) @ features + np.diag(precisions)
        changes += np.linalg.solve(curvature, gradient) / 2
    return changes
