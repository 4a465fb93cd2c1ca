"""Fits the scout, and then the probability that what the search finds is a face."""

from pathlib import Path

from training.detection import calibration, scout
from whosin_server.models import ModelStore


def fit(shared: Path, work: Path, models: Path) -> None:
    scout.fit(shared / "data", ModelStore(models))
    calibration.fit(shared, work, ModelStore(models))
