"""The clothing service on the wire."""

import hashlib
from collections.abc import Sequence

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1.clothing_pb2 import (
    ClothesDescriptor,
    CompareClothesRequest,
    CompareClothesResponse,
    DescribeClothesRequest,
    DescribeClothesResponse,
)
from whosin_server.clothing import histogram, network
from whosin_server.clothing.cells import describe_cells
from whosin_server.clothing.torso import Torso
from whosin_server.common.arrays import Floats, from_pairs

_WIRE_TYPE = np.dtype("<f2")
# Small enough for the gathered rows to stay in the processor's cache.
_PAIRS_AT_ONCE = 512


class ClothingServicer:
    def __init__(self) -> None:
        self._weights = network.load_weights()
        self._model = f"clothes-{hashlib.sha256(network.WEIGHTS_FILE.read_bytes()).hexdigest()[:8]}"

    def describe_clothes(self, request: DescribeClothesRequest) -> DescribeClothesResponse:
        descriptors = (
            self._describe(Torso.from_crop(crop, f"torsos[{index}]"))
            for index, crop in enumerate(request.torsos)
        )
        return DescribeClothesResponse(descriptors=descriptors, model=self._model)

    def compare_clothes(self, request: CompareClothesRequest) -> CompareClothesResponse:
        first, second = from_pairs(request.pairs, len(request.outfits))
        seen = self._check(request.outfits)
        histograms = _unpack(seen, len(request.outfits), "histogram", histogram.BINS, lowest=0)
        descriptors = _unpack(seen, len(request.outfits), "appearance", network.SIZE)
        outfits = network.Outfits(self._weights, descriptors)
        is_seen = np.isin(np.arange(len(request.outfits)), list(seen))

        response = CompareClothesResponse()
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            one, other = (side[start : start + _PAIRS_AT_ONCE] for side in (first, second))
            intersections = histogram.intersect(histograms[one], histograms[other])
            log_ratios = outfits.compare(one, other) * (is_seen[one] & is_seen[other])
            response.intersections.extend(intersections.tolist())
            response.log_ratios.extend(log_ratios.tolist())
        return response

    def _describe(self, torso: Torso) -> ClothesDescriptor:
        colours = histogram.hsv_histogram(torso.pixels, torso.mask)
        appearance = network.describe(self._weights, *describe_cells(torso))
        return ClothesDescriptor(
            model=self._model,
            visibility=float(torso.mask.mean()),
            histogram=colours.astype(_WIRE_TYPE).tobytes(),
            appearance=appearance.astype(_WIRE_TYPE).tobytes(),
        )

    def _check(self, outfits: Sequence[ClothesDescriptor]) -> dict[int, ClothesDescriptor]:
        """Return the outfits that are visible, by index."""
        seen = {index: outfit for index, outfit in enumerate(outfits) if outfit.visibility != 0}
        for index, outfit in seen.items():
            if not 0 < outfit.visibility <= 1:
                raise InvalidArgumentError(f"outfits[{index}].visibility is not from 0 to 1")
            if outfit.model != self._model:
                raise InvalidArgumentError(
                    f"outfits[{index}].model is {outfit.model!r}, but this service compares "
                    f"{self._model!r}; describe the torso again",
                    reason="MODEL_MISMATCH",
                )
        return seen


def _unpack(
    seen: dict[int, ClothesDescriptor], count: int, field: str, size: int, lowest: float = -np.inf
) -> Floats:
    """Return one field of `count` outfits, a row each, with zeros for those that are not seen."""
    rows = [bytes(size * _WIRE_TYPE.itemsize)] * count
    for index, outfit in seen.items():
        if len(packed := getattr(outfit, field)) != len(rows[index]):
            raise InvalidArgumentError(
                f"outfits[{index}].{field} has {len(packed)} bytes, not {len(rows[index])}"
            )
        rows[index] = packed
    values = np.frombuffer(b"".join(rows), _WIRE_TYPE).reshape(count, size).astype(np.float32)
    damaged = np.flatnonzero(~(np.isfinite(values) & (values >= lowest)).all(axis=1))
    if len(damaged):
        raise InvalidArgumentError(f"outfits[{damaged[0]}].{field} holds an impossible number")
    return values
