"""The networks: where their files come from, and how they become ready to run."""

from whosin_server.models.files import SFACE, YUNET, ModelFile
from whosin_server.models.store import ModelStore, Tuning

__all__ = ["SFACE", "YUNET", "ModelFile", "ModelStore", "Tuning"]
