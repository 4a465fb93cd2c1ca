"""Decides where the detector looks."""

from whosin_server.detection.faces import Faces
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.yunet import YuNet


def find_faces(detector: YuNet, pyramid: Pyramid, width: int, height: int) -> Faces:
    step = max(max(width, height) / 1024, 1)
    view = pyramid.view(0, step, max(round(width / step), 1), max(round(height / step), 1))
    return detector.candidates([view], 0.55)[0].distinct().moved(0, step)
