"""A recogniser as one JSON file: its network, its heads and its calibration."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from whosin.errors import FailedPreconditionError
from whosin_server.common.arrays import Floats
from whosin_server.recognition.calibration import Calibration
from whosin_server.recognition.heads import Heads
from whosin_server.recognition.network import PIPELINE, NetworkSpec

SHIPPED = Path(__file__).with_name("sface.json")

_DIGITS = 4
_DEBLURRED_CUE = 5
"""Format 1's quality head has one more weight, at this place."""


@dataclass(frozen=True)
class Manifest:
    name: str
    calibration: Calibration
    network: NetworkSpec
    heads: Heads
    format: Literal[1, 2] = 2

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
        # Given bytes, `json` reads UTF-8, UTF-16 and UTF-32, with or without a byte order mark.
        content = json.loads(path.read_bytes(), parse_constant=_refuse)
        parts = msgspec.convert(content, dict[str, object])
        manifest = msgspec.convert({"format": 1} | parts, Manifest, dec_hook=_to_array)
        return _from_format_1(manifest) if manifest.format == 1 else manifest
    except UnicodeDecodeError as error:
        raise _unreadable(path, "it is not Unicode text; save it as UTF-8") from error
    except (OSError, ValueError, IndexError) as error:
        raise _unreadable(path, str(error)) from error


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}, which is not a finite number")


def _unreadable(path: Path, cause: str) -> FailedPreconditionError:
    return FailedPreconditionError(
        f"Cannot read the recogniser's manifest {path}: {cause}", reason="BAD_MANIFEST"
    )


def _from_format_1(manifest: Manifest) -> Manifest:
    quality = manifest.heads.quality
    quality = replace(quality, weights=np.delete(quality.weights, _DEBLURRED_CUE))
    return replace(manifest, heads=replace(manifest.heads, quality=quality), format=2)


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
