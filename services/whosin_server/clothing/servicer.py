"""The clothing service on the wire."""

import numpy as np

from whosin.v1.clothing_pb2 import (
    ClothesDescriptor,
    CompareClothesRequest,
    CompareClothesResponse,
    DescribeClothesRequest,
    DescribeClothesResponse,
)
from whosin_server.arrays import from_pairs, from_pixels
from whosin_server.clothing import appearance, histogram

MODEL = "clothes-0"


class ClothingServicer:
    def describe_clothes(self, request: DescribeClothesRequest) -> DescribeClothesResponse:
        response = DescribeClothesResponse(model=MODEL)
        for index, torso in enumerate(request.torsos):
            picture = from_pixels(torso.pixels, f"torsos[{index}].pixels")
            mask = np.frombuffer(torso.mask, np.uint8).reshape(picture.shape[:2]) / np.float32(255)
            response.descriptors.append(
                ClothesDescriptor(
                    model=MODEL,
                    visibility=float(mask.mean()),
                    histogram=histogram.hsv_histogram(picture, mask).astype("<f2").tobytes(),
                    appearance=appearance.describe(picture, mask).astype("<f2").tobytes(),
                )
            )
        return response

    def compare_clothes(self, request: CompareClothesRequest) -> CompareClothesResponse:
        first, second = from_pairs(request.pairs, len(request.outfits))
        histograms = np.zeros((len(request.outfits), histogram.BINS), np.float32)
        looks = np.zeros((len(request.outfits), appearance.SIZE), np.float32)
        seen = np.array([outfit.visibility > 0 for outfit in request.outfits], bool)
        for index, outfit in enumerate(request.outfits):
            if seen[index]:
                histograms[index] = np.frombuffer(outfit.histogram, "<f2")
                looks[index] = np.frombuffer(outfit.appearance, "<f2")
        ratios = appearance.log_ratios(looks[first], looks[second]) * (seen[first] & seen[second])
        return CompareClothesResponse(
            intersections=histogram.intersect(histograms[first], histograms[second]).tolist(),
            log_ratios=ratios.tolist(),
        )
