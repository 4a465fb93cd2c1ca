"""Fits the correction of views, on how SFace's matches respond when a view is moved."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from whosin_server.common.arrays import Bytes, Doubles, Floats, Indices
from whosin_server.models.alignment import CROP_SIDE, Points, mirror
from whosin_server.recognition.aligner import Aligner
from whosin_server.recognition.correction import Correction, edges_in, geometry_of, halved_grey
from whosin_server.recognition.faces import unit
from whosin_server.recognition.fitting.augmentation import degrade
from whosin_server.recognition.fitting.heads import fit_ridge
from whosin_server.recognition.fitting.samples import LabelledFace
from whosin_server.recognition.views import Views

Embed = Callable[[list[Bytes]], Floats]
"""From aligned faces to their projected embeddings."""

_COPIES = 2
_WEIGHTS = {"ages": 2, "profiles": 2, "heads-lfw": 1, "heads-poses": 0.5}
"""The first two are few, and are most like a family's photos."""
_SHARPNESS = 15
"""Of the soft maximum over the people whom a face is not."""
_FOLDS = 3
_BATCH = 64

# In pixels.
_PROBE, _LONGEST_MOVE, _DISPLACEMENT = 2.5, 7, 1.8

_DISPLACED_COPIES, _DISPLACED_WEIGHT = 4, 0.3
_HIDDEN, _EPOCHS, _HIDDEN_PENALTY = 64, 12, 0.3
_PENALTY, _EDGE_PENALTY = 0.03, 6.0
_MIRRORED_MOVE = np.array([-1, 1, 1, -1])


@dataclass(frozen=True, eq=False)
class _Examples:
    geometry: Floats
    edges: Floats
    moves: Doubles
    weights: Doubles
    folds: Indices

    def __add__(self, other: "_Examples") -> "_Examples":
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Examples(*map(np.concatenate, columns))


def fit_correction(aligner: Aligner, embed: Embed, faces: Sequence[LabelledFace]) -> Correction:
    random, counts = np.random.default_rng(0), Counter(face.person for face in faces)
    faces = [face for face in faces if counts[face.person] > 1]
    crops = [face.crop for face in faces]
    crops += [degrade(crop, random) for crop in crops * _COPIES]
    views, landmarks = _aligned(aligner, crops)
    people = np.unique([face.person for face in faces], return_inverse=True)[1]
    moves = _best_moves(embed, crops, views, faces, people)

    # What holds of a face holds of its mirror image, which halves the noise in the moves.
    greys = [*map(halved_grey, crops), *(halved_grey(crop[:, ::-1].copy()) for crop in crops)]
    mirrored = CROP_SIDE - 1 - views.middles.conj(), views.steps.conj()
    views = Views(*map(np.append, views, mirrored))
    landmarks = np.vstack([landmarks, mirror(landmarks, CROP_SIDE - 1)])
    moves = np.vstack([moves, moves * _MIRRORED_MOVE])
    weights = np.resize([_WEIGHTS[face.collection] for face in faces], len(moves))
    folds = np.resize(people % _FOLDS, len(moves))

    def examples(displacement: float, weight: float) -> _Examples:
        offsets = random.normal(0, displacement, moves.shape)
        seen = views.moved(offsets)
        inputs = geometry_of(seen, landmarks), edges_in(greys, seen)
        return _Examples(*inputs, moves - offsets, weight * weights, folds)

    displaced = [examples(_DISPLACEMENT, 1) for _ in range(_DISPLACED_COPIES)]
    near = examples(0, 1) + examples(_DISPLACEMENT, _DISPLACED_WEIGHT)
    return _fit(sum(displaced[1:], displaced[0]), near)


def _aligned(aligner: Aligner, crops: list[Bytes]) -> tuple[Views, Points]:
    parts = [aligner.align(crops[at : at + _BATCH]) for at in range(0, len(crops), _BATCH)]
    views = Views(*map(np.concatenate, zip(*(part.views for part in parts), strict=True)))
    return views, np.concatenate([part.landmarks for part in parts])


def _best_moves(
    embed: Embed, crops: list[Bytes], views: Views, faces: Sequence[LabelledFace], people: Indices
) -> Doubles:
    """Return one step of Newton's method for each crop, towards its widest margin.

    The margin is a face's cosine with its person's other faces, less that with the likest stranger.
    """
    probes = _PROBE * np.vstack([np.zeros(4), np.eye(4), -np.eye(4)])
    moved = (views.moved(np.tile(probe, (len(crops), 1))) for probe in probes)
    embeddings = np.array([embed(each.faces_in(crops)) for each in moved])

    originals = embeddings[:, : len(faces)].mean(axis=0)
    originals *= (originals**2).sum(axis=1, keepdims=True)  # a longer one is of a clearer face
    totals = np.zeros((people.max() + 1, originals.shape[1]), np.float32)
    np.add.at(totals, people, originals)
    collections = np.array([face.collection for face in faces])
    theirs = collections[np.unique(people, return_index=True)[1]]
    are_strangers = (collections[:, None] == theirs) & (people[:, None] != np.arange(len(totals)))

    def margins(embedded: Floats) -> Doubles:
        directions = unit(embedded).reshape(-1, *originals.shape)
        own = (directions * unit(totals[people] - originals)).sum(axis=2)
        likest = logsumexp(_SHARPNESS * directions @ unit(totals).T, axis=2, b=are_strangers)
        return np.ravel(own - likest / _SHARPNESS)

    (still,), forward, back = np.split(np.array(list(map(margins, embeddings))), [1, 5])
    curvatures = (2 * still - forward - back).mean(axis=1) / _PROBE**2
    slopes = (forward - back).T / (2 * _PROBE)
    return np.asarray(np.clip(slopes / curvatures, -_LONGEST_MOVE, _LONGEST_MOVE), np.float64)


def _fit(displaced: _Examples, near: _Examples) -> Correction:
    """Weigh the network's guess beside the rest by how it does on people whom it has not seen."""

    def network(without_fold: int) -> MLPRegressor:
        model = MLPRegressor(
            hidden_layer_sizes=_HIDDEN, alpha=_HIDDEN_PENALTY, max_iter=_EPOCHS, random_state=0
        )
        rows = displaced.folds != without_fold
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(displaced.edges[rows], displaced.moves[rows], displaced.weights[rows])

    guesses = np.empty(near.moves.shape, np.float32)
    for fold in range(_FOLDS):
        guesses[near.folds == fold] = network(fold).predict(near.edges[near.folds == fold])
    parts = near.geometry, near.edges, guesses
    penalties = np.repeat([_PENALTY, _EDGE_PENALTY, _PENALTY], [part.shape[1] for part in parts])
    inputs, targets = np.hstack(parts), near.moves.T.astype(np.float32)
    heads = [fit_ridge(inputs, target, near.weights, penalties) for target in targets]
    direct, of_guesses = np.split(np.column_stack([it.weights for it in heads]), [-len(heads)])
    whole = network(_FOLDS)
    return Correction(
        whole.coefs_[0],
        whole.intercepts_[0],
        np.vstack([direct, whole.coefs_[1] @ of_guesses]),
        whole.intercepts_[1] @ of_guesses + [it.bias for it in heads],
    )
