"""A recogniser as one small file: its network, its heads and its calibration."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whosin_server.models import SFACE
from whosin_server.recognition.calibration import Calibration
from whosin_server.recognition.heads import Heads
from whosin_server.recognition.network import NetworkSpec

SHIPPED = Path(__file__).with_name("sface.json")


@dataclass(frozen=True)
class Manifest:
    network: NetworkSpec
    heads: Heads
    calibration: Calibration
    version: str = "sface-0"
    width: int = 128


def read_manifest(path: Path) -> Manifest:
    spec = NetworkSpec(SFACE.name, SFACE.sha256, "rgb", 0, 1)
    return Manifest(spec, Heads(np.zeros(128, np.float32)), Calibration(80, 0.6))
