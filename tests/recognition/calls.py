"""The recognition service's calls, on arrays."""

import numpy as np

from whosin.v1.photo_pb2 import FaceCrop
from whosin.v1.recognition_pb2 import CompareFacesRequest, DescribeFacesRequest
from whosin_server.common.arrays import to_pairs, to_pixels


def describe(service, *pictures):
    crops = [FaceCrop(pixels=to_pixels(picture)) for picture in pictures]
    return list(service.describe_faces(DescribeFacesRequest(crops=crops)).descriptors)


def compare(service, face, *others):
    pairs = to_pairs(np.zeros(len(others), int), np.arange(len(others)) + 1)
    request = CompareFacesRequest(faces=[face, *others], pairs=pairs)
    return np.array(service.compare_faces(request).log_ratios)


def cosine(first, second):
    return np.frombuffer(first.embedding, "<f4") @ np.frombuffer(second.embedding, "<f4")
