"""Fits the scout: a small network on YuNet's feature maps, for each stride."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from training.detection.scenes import Composer, Crowd, Layout, Scene
from whosin_server.common.arrays import Bools, Floats
from whosin_server.detection.pyramid import Pyramid
from whosin_server.models import YUNET, ModelStore, Tuning, yunet_graph
from whosin_server.models.scout import ANGLES, HEIGHTS, SMALL, SMALL_HEIGHTS, WEIGHTS_FILE
from whosin_server.models.scout_graph import FEATURES
from whosin_server.models.yunet import YuNet, padded_planes

_TURNED = Crowd(100, 220, 0.3, True), Crowd(40, 100, 4, True), Crowd(17, 40, 12, True)
_OVERVIEW = Layout(512, 384, (*_TURNED, Crowd(*SMALL_HEIGHTS, 24)))
_ROUNDS = (400, 1000, 1600)
"""How many new scenes each has. From the second on, the cells that were mistaken are all kept."""
_SCHEDULE = (256, 0.003), (1024, 0.0005)
"""The size of a batch and the learning rate, in each phase."""
_SAMPLES_SEEN = 1_500_000
_HIDDEN = 32
_EMPTY_SHARE = {8: 0.012, 16: 0.03}
_MISTAKEN = 0.05
_ANGLE_REACH = np.radians(30)
_SIZE_SLACK = 1.6


def fit(data: Path, models: ModelStore) -> None:
    composer, rng = Composer(data, YuNet(models), "fit"), np.random.default_rng(0)
    session = models.session(YUNET, Tuning(__name__, helpers=(yunet_graph.__name__,)))
    heads = {stride: _Head(stride) for stride in FEATURES}
    for count in _ROUNDS:
        for index in range(count):
            scene = composer.scene(_OVERVIEW, with_faces=index % 3 > 0)
            picture = Pyramid(scene.picture).restoration.for_scan(scene.picture)
            maps = session.run(None, {"pictures": padded_planes(picture[None])})
            for head, (features,) in zip(heads.values(), maps, strict=True):
                head.collect(features, scene, rng)
        for head in heads.values():
            head.train()
    weights = {name: array for head in heads.values() for name, array in head.weights()}
    np.savez(WEIGHTS_FILE, allow_pickle=False, **weights)


def tune(model: onnx.ModelProto) -> None:
    """Make YuNet give its feature maps, and nothing else."""
    yunet_graph.tune(model)
    del model.graph.output[:]
    for stride, features in FEATURES.items():
        name = f"features_{stride}"
        model.graph.node.append(helper.make_node("Concat", features, [name], axis=1))
        model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))


class _Head:
    def __init__(self, stride: int) -> None:
        self._stride = stride
        self._cells: list[Floats] = []
        self._labels: list[Bools] = []
        self._layers: dict[str, Floats] = {}

    def collect(self, maps: Floats, scene: Scene, rng: np.random.Generator) -> None:
        cells = maps.reshape(len(maps), -1).T
        labels, unclear = _labels_of(scene, self._stride, *maps.shape[1:])
        empty = rng.random(len(cells)) < _EMPTY_SHARE[self._stride]
        if self._layers:
            w1, b1, w2, b2 = self._layers.values()
            logits = (np.maximum(cells @ w1 + b1, 0) @ w2 + b2).max(axis=1)
            empty |= logits > np.log(_MISTAKEN / (1 - _MISTAKEN))
        kept = labels.any(axis=1) | (empty & ~unclear)
        self._cells.append(cells[kept])
        self._labels.append(labels[kept])

    def train(self) -> None:
        cells = np.concatenate(self._cells)
        mean, spread = cells.mean(axis=0), cells.std(axis=0) + np.float32(1e-3)
        cells -= mean
        cells /= spread
        labels = np.concatenate(self._labels)
        network = MLPClassifier([_HIDDEN], alpha=0.01, tol=0, random_state=0, warm_start=True)
        for batch, rate in _SCHEDULE:
            epochs = -(-_SAMPLES_SEEN // len(cells))
            network.set_params(batch_size=batch, learning_rate_init=rate, max_iter=epochs)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                network.fit(cells, labels)
        (w1, w2), (b1, b2) = network.coefs_, network.intercepts_
        self._layers = {
            "w1": w1 / spread[:, None],
            "b1": b1 - mean / spread @ w1,
            "w2": w2,
            "b2": b2,
        }

    def weights(self) -> Iterator[tuple[str, Floats]]:
        return ((f"{name}_{self._stride}", array) for name, array in self._layers.items())


def _labels_of(scene: Scene, stride: int, rows: int, columns: int) -> tuple[Bools, Bools]:
    """Return each cell's kinds of face, and which cells are too near a face to count as empty."""
    y, x = stride * (np.indices((rows, columns)).reshape(2, -1, 1) + 0.5)
    offsets = np.maximum(abs(x - scene.centres.real), abs(y - scene.centres.imag))
    heights, (least, most) = scene.heights, HEIGHTS[stride]
    turns = scene.angles[:, None] - np.arange(ANGLES) * 2 * np.pi / ANGLES
    kinds = np.zeros((len(heights), ANGLES + 1), np.bool_)
    fitting = (heights >= least) & (heights < most)
    kinds[:, :ANGLES] = (np.cos(turns) > np.cos(_ANGLE_REACH)) & fitting[:, None]
    if least == SMALL_HEIGHTS[1]:
        kinds[:, SMALL], least = heights < least, 0
    near = offsets < np.maximum(heights / 2, 1.5 * stride)
    unclear = near & (heights > least / _SIZE_SLACK) & (heights < most * _SIZE_SLACK)
    return (offsets < np.maximum(heights / 6, 0.55 * stride)) @ kinds, unclear.any(axis=1)
