import pytest

from whosin.v1.detection_pb2 import DetectFacesRequest
from whosin_server.detection.servicer import DetectionServicer
from whosin_server.models import ModelStore


@pytest.fixture(scope="session")
def detect(models):
    servicer = DetectionServicer(ModelStore(models))
    return lambda image, **fields: servicer.detect_faces(DetectFacesRequest(image=image, **fields))
