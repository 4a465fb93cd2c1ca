"""Weighs faces against the labelled faces of each person.

Each labelled face anchors one *look*: the mean of the person's references that resemble it. A
person's likelihood ratio is the average over their looks, not the best, so having many labels is
no advantage in itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whosin_server.common.arrays import Doubles, Floats, Indices
from whosin_server.recognition.calibration import Calibration
from whosin_server.recognition.faces import Faces, unit

MAX_LOOKS = 256
"""For one person. It bounds the work, which is quadratic in their references."""
TRAITS = ("quality", "day", "weight", "trust")
_RARE_LOOKS = 64

# Separate photos of one person seldom pass the first cosine; a burst or a copy passes the second.
_DISTINCT_COSINE, _COPY_COSINE = 0.80, 0.92
# The odds that a reference is of an anchor's look, shared out among a person's references so that
# many unlike ones cannot dilute a rare look.
_SAME_LOOK_ODDS = 15.0
# A reference's weight in a look falls by a factor of e as its cosine to the anchor falls by this.
_LOOK_WIDTH = 1.5
# A lone label that this many others contradict is half doubted. Each label that agrees with it
# leaves a fraction of that doubt, and a wholly doubted one keeps a fraction of its evidence.
_CONTRADICTIONS, _DOUBT_LEFT, _LEAST_TRUST = 2.0, 0.1, 0.2
# Over about this long a face may change past recognition, though some never do.
_DRIFT_DAYS, _LASTING_SHARE = 10 * 365.25, 0.3
_DISTANT_WEIGHT = 0.01

_EPSILON = 0.01
_BLOCK_CELLS, _BLOCK_PROBES = 2**16, 128


@dataclass(frozen=True, eq=False)
class Looks:
    """Some people's looks, one person after another."""

    rows: Floats
    """For each look its embedding, and then the `TRAITS`."""
    counts: Indices


def pool(references: Faces, counts: Indices, calibration: Calibration) -> Looks:
    """`references` lists the people's labelled faces one person after another, `counts` of each."""
    kept = np.minimum(counts, MAX_LOOKS)
    pooled = np.empty((kept.sum(), references.embeddings.shape[1] + len(TRAITS)), np.float32)
    starts = np.cumsum(kept) - kept
    for people, rows in _batches(references, counts):
        places = starts[people, None] + np.arange(rows.shape[1])
        pooled[places] = _looks_of(references[rows], calibration)
    return Looks(pooled, kept)


def match(probes: Faces, looks: Looks, calibration: Calibration) -> Doubles:
    """Return probes by people: ln P(face | this person) / P(face | a stranger)."""
    table = np.zeros((len(probes), len(looks.counts)))
    known, ends = np.flatnonzero(looks.counts), np.cumsum(looks.counts)
    starts, width = ends - looks.counts, _BLOCK_CELLS // np.clip(len(probes), 1, _BLOCK_PROBES)
    blocks = np.split(known, np.flatnonzero(np.diff(starts[known] // width)) + 1)
    for people in filter(len, blocks):
        rows, firsts = looks.rows[starts[people[0]] : ends[people[-1]]], starts[people]
        for start in range(0, len(probes), _BLOCK_PROBES):
            block = slice(start, start + _BLOCK_PROBES)
            table[block, people] = _weigh(probes[block], rows, firsts - firsts[0], calibration)
    return table


def _batches(references: Faces, counts: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Yield people who have equally many references, and for each of them those rows."""
    starts = np.cumsum(counts) - counts
    for count in sorted(set(counts.tolist()) - {0}):
        people = np.flatnonzero(counts == count)
        step = max(1, _BLOCK_CELLS // count**2)
        for batch in np.split(people, range(step, len(people), step)):
            rows = _in_fixed_order(references, starts[batch, None] + np.arange(count))
            if count > MAX_LOOKS:
                rows = np.array([_thinned(references, own) for own in rows])
            yield batch, rows


def _in_fixed_order(references: Faces, rows: Indices) -> Indices:
    """Sort by the embeddings' low bits: an order that is arbitrary, and the same every time."""
    scrambled = references.embeddings[rows, :2].view(np.uint32).byteswap()
    keys = (references.days[rows], references.qualities[rows], *np.moveaxis(scrambled, -1, 0))
    return np.take_along_axis(rows, np.lexsort(keys), axis=1)


def _thinned(references: Faces, rows: Indices) -> Indices:
    """Keep the clearest of one person's unusual faces, and a sample of the rest."""
    faces = references[rows]
    typical = unit(faces.embeddings.sum(axis=0))
    rarity = faces.qualities - faces.embeddings @ typical
    rarity[: MAX_LOOKS - _RARE_LOOKS] = np.inf
    return rows[np.argsort(-rarity, kind="stable")[:MAX_LOOKS]]


def _looks_of(faces: Faces, calibration: Calibration) -> Floats:
    """Square arrays are people by anchors by references."""
    cosines = faces.embeddings @ faces.embeddings.mT
    anchors, others = faces.qualities[:, :, None], faces.qualities[:, None, :]
    ratios = calibration.log_ratios(cosines, anchors, others)
    copies = np.clip((cosines - _DISTINCT_COSINE) / (_COPY_COSINE - _DISTINCT_COSINE), 0, 1)
    shares = 1 / copies.sum(axis=2)
    votes = shares[:, None, :] * _nearness(faces.days[:, :, None], faces.days[:, None, :])

    odds = np.exp(ratios) * _SAME_LOOK_ODDS / shares.sum(axis=1)[:, None, None]
    resemblance = np.maximum(copies, odds / (1 + odds)) * np.exp((cosines - 1) / _LOOK_WIDTH)
    blend = votes * resemblance * _precision(others)
    # References that are more alike than their qualities predict share their noise too.
    spread = np.sqrt((blend @ np.maximum(cosines, anchors * others) * blend).sum(axis=2))
    qualities = (blend * others).sum(axis=2) / spread

    trust = _trust(np.tanh(ratios / 2) * (1 - copies) * votes)
    return np.dstack([unit(blend @ faces.embeddings), qualities, faces.days, shares * trust, trust])


def _precision(qualities: Floats) -> Floats:
    """Weigh by inverse variance: an embedding is its quality times the ideal one, plus noise."""
    return np.asarray((qualities + _EPSILON) / (1 + _EPSILON - qualities**2))


def _trust(verdicts: Floats) -> Floats:
    """Return how far to trust each label, given the others' verdicts on it, from -1 to 1."""
    backing, against = np.maximum(verdicts, 0).sum(axis=2), np.minimum(verdicts, 0).sum(axis=2)
    doubt = against**2 / (against**2 + _CONTRADICTIONS**2) * _DOUBT_LEFT**backing
    return np.asarray(1 - (1 - _LEAST_TRUST) * doubt)


def _weigh(probes: Faces, looks: Floats, firsts: Indices, calibration: Calibration) -> Floats:
    """Return probes by people, given the row of each person's first look."""
    cosines = probes.embeddings @ looks[:, : -len(TRAITS)].T
    qualities, days, weights, trust = looks[:, -len(TRAITS) :].T.copy()
    ratios = calibration.log_ratios(cosines, probes.qualities[:, None], qualities)
    likelihoods = np.exp(np.minimum(ratios, ratios * trust))
    nearness = _nearness(probes.days[:, None], days)
    weights = weights * (nearness + _DISTANT_WEIGHT)
    mean = np.add.reduceat(weights * likelihoods, firsts, 1) / np.add.reduceat(weights, firsts, 1)
    changed = (1 - _LASTING_SHARE) * (1 - np.maximum.reduceat(nearness, firsts, 1))
    return np.asarray(np.log((1 - changed) * mean + changed))


def _nearness(first_days: Floats, second_days: Floats) -> Floats:
    """Return 1 for the same day, or if either is unknown, falling to 0 over the years."""
    return np.asarray(np.exp(-np.fmax(((first_days - second_days) / _DRIFT_DAYS) ** 2, 0)))
