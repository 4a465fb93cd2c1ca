"""Fits the scout, the policy that follows it, and the probability that a find is a face."""

from pathlib import Path

from training.detection import calibration, policy, scout
from whosin_server.models import ModelStore


def fit(shared: Path, work: Path, models: Path) -> None:
    scout.fit(shared / "data", ModelStore(models))
    policy.fit(shared / "data", ModelStore(models))
    calibration.fit(shared, work, ModelStore(models))
