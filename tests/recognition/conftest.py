import pytest

from tests.scenes import ANN, BETH, photo_of
from whosin.v1.detection_pb2 import DetectFacesRequest
from whosin_server.common.arrays import from_pixels
from whosin_server.detection.servicer import DetectionServicer
from whosin_server.models import ModelStore
from whosin_server.recognition.servicer import RecognitionServicer


@pytest.fixture(scope="session")
def recognition(models):
    return RecognitionServicer(ModelStore(models))


@pytest.fixture(scope="session")
def crops(models):
    """Ann's and Beth's faces, as the detection service cuts them."""
    request = DetectFacesRequest(image=photo_of(ANN, BETH))
    faces = DetectionServicer(ModelStore(models)).detect_faces(request).faces
    return [from_pixels(face.crop.pixels, "crop") for face in faces]
