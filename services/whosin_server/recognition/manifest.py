"""A recogniser as one JSON file: its network, its heads and its calibration."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from whosin.errors import FailedPreconditionError
from whosin_server.common.arrays import Floats
from whosin_server.recognition.calibration import Calibration
from whosin_server.recognition.heads import Heads
from whosin_server.recognition.network import PIPELINE, NetworkSpec

SHIPPED = Path(__file__).with_name("sface.json")

_DIGITS = 4


@dataclass(frozen=True)
class Manifest:
    name: str
    calibration: Calibration
    network: NetworkSpec
    heads: Heads

    @cached_property
    def version(self) -> str:
        """Changes with anything that changes a descriptor, and so not with the calibration."""
        recipe = msgspec.msgpack.encode((PIPELINE, self.network, self.heads), enc_hook=_exactly)
        return f"{self.name}-{hashlib.sha256(recipe).hexdigest()[:8]}"

    @property
    def width(self) -> int:
        """How many numbers an embedding has."""
        return int(self.heads.projection.matrix.shape[1])


def read_manifest(path: Path) -> Manifest:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Manifest, dec_hook=_to_array)
    except (OSError, msgspec.DecodeError) as error:
        raise FailedPreconditionError(
            f"Cannot read the recogniser's manifest {path}: {error}", reason="BAD_MANIFEST"
        ) from error


def write_manifest(manifest: Manifest, path: Path) -> None:
    """Write a line for each part."""
    parts = msgspec.to_builtins(manifest, enc_hook=_rounded)
    lines = (b'"%s": %s' % (key.encode(), msgspec.json.encode(parts[key])) for key in parts)
    path.write_bytes(b"{\n%s\n}\n" % b",\n".join(lines))


def _to_array(_: type, numbers: object) -> Floats:
    return np.array(numbers, np.float32)


def _exactly(array: Floats) -> bytes:
    return array.astype("<f4").tobytes()


def _rounded(array: Floats) -> object:
    decimals = _DIGITS - int(np.ceil(np.log10(abs(array).max())))
    return array.astype(np.float64).round(decimals).tolist()
