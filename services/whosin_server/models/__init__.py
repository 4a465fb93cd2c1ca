"""The networks: where their files come from, and how they become ready to run."""

import os

# ONNX Runtime and the hub's client read these once, as they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from whosin_server.models.files import SFACE, YUNET, ModelFile
from whosin_server.models.store import ModelStore, Tuning

__all__ = ["SFACE", "YUNET", "ModelFile", "ModelStore", "Tuning"]
