"""Fits the thresholds of the paper's two strategies by log loss, on composed albums."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import msgspec
import numpy as np
from scipy.optimize import minimize

from training.albums import SCENARIOS, compose
from training.libraries import KnownLibrary, load_library, local_workers
from whosin.v1.ranking_pb2 import Strategy
from whosin_server.common.arrays import Doubles
from whosin_server.common.window import Threshold
from whosin_server.fusion.paper import THRESHOLDS, THRESHOLDS_FILE
from whosin_server.inference.options import Options
from whosin_server.inference.ranker import Ranker

_MOST_TRIALS = 40


def fit(shared: Path, work: Path, models: Path) -> None:
    folders = (compose(shared, work, scenario, seed) for seed, scenario in enumerate(SCENARIOS))
    libraries = [load_library(folder, work, models) for folder in folders]
    for name in THRESHOLDS:
        THRESHOLDS[name] = _fit_threshold(name, libraries, Ranker(local_workers(models)))
    THRESHOLDS_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(THRESHOLDS)) + b"\n")


def _fit_threshold(name: str, libraries: Sequence[KnownLibrary], ranker: Ranker) -> Threshold:
    options = Options(Strategy.Value(f"STRATEGY_{name.upper()}"))
    states = [ranker.settle(library.album) for library in libraries]

    def loss(values: Doubles) -> float:
        THRESHOLDS[name] = Threshold(*values.tolist())
        losses = [
            each.log_loss(ranker.rank(each.album, settled, each.scored, options))
            for each, settled in zip(libraries, states, strict=True)
        ]
        return float(np.mean(losses))

    start, limits = astuple(THRESHOLDS[name]), {"maxfev": _MOST_TRIALS}
    return Threshold(
        *minimize(loss, start, method="Nelder-Mead", options=limits).x.round(3).tolist()
    )
