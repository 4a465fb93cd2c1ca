from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage import data

from tests.recognition.calls import compare, cosine, describe
from whosin.errors import InvalidArgumentError
from whosin_server.models import SFACE, ModelStore
from whosin_server.models.alignment import MARGIN
from whosin_server.recognition.aligner import Aligner
from whosin_server.recognition.correction import Correction
from whosin_server.recognition.fitting.augmentation import degrade
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import sface_tuning

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def embed(session, crop):
    planes = crop[None, MARGIN:-MARGIN, MARGIN:-MARGIN].transpose(0, 3, 1, 2).astype(np.float32)
    return session.run(None, {"data": planes})[0][0]


def angle_cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def distance(first, second):
    """How far apart two views put a point 40 pixels from their middles, at most."""
    return abs(first.middles - second.middles) + 40 * abs(first.steps - second.steps)


@pytest.fixture(scope="module")
def published(models):
    return ModelStore(models).session(SFACE)


def test_the_rebuilt_graph_gives_the_published_output(models, published, crops):
    rebuilt = ModelStore(models).session(SFACE, sface_tuning())
    for crop in crops:
        assert embed(rebuilt, crop) == pytest.approx(embed(published, crop), abs=1e-4)


def test_the_integer_graph_keeps_close_to_it(models, published, crops):
    tuning = sface_tuning(read_manifest(SHIPPED).network.peaks)
    integer = ModelStore(models).session(SFACE, tuning)
    for crop in crops:
        assert angle_cosine(embed(integer, crop), embed(published, crop)) > 0.99


def test_two_people_are_told_apart(recognition, crops):
    ann, mirrored, beth = describe(recognition, crops[0], crops[0][:, ::-1], crops[1])
    same, different = compare(recognition, ann, mirrored, beth)
    assert same > 8
    assert different < -2


def test_a_descriptor_depends_on_neither_batch_nor_thread(recognition, crops):
    random = np.random.default_rng(0)
    pictures = [*crops, *(degrade(crop, random) for crop in crops * 50)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda picture: describe(recognition, picture)[0], pictures))
    assert describe(recognition, *pictures) == alone


@pytest.mark.parametrize("move", [*np.eye(4), *-np.eye(4)], ids=str)
def test_the_correction_takes_back_most_of_a_views_error(models, crops, move):
    views, landmarks, _ = Aligner(ModelStore(models)).align(crops)
    correct = Correction.shipped()
    best = correct(crops, views, landmarks)
    astray = best.moved(np.tile(3 * move, (len(crops), 1)))
    assert (distance(correct(crops, astray, landmarks), best) < distance(astray, best) / 2).all()


def test_grown_people_are_seen_as_such(recognition, crops):
    for face in describe(recognition, *crops):
        assert face.age > 18
        assert face.thing_log_ratio < 0


def test_a_badly_aligned_crop_is_set_right(recognition, crops):
    view = cv2.getRotationMatrix2D((60, 70), 15, 0.85)
    askew = cv2.warpAffine(crops[0], view, (160, 160), borderMode=cv2.BORDER_REPLICATE)
    assert cosine(*describe(recognition, crops[0], askew)) > 0.9


def test_quality_falls_with_size(recognition, crops):
    small = (
        cv2.resize(crops[0], (side, side), None, 0, 0, cv2.INTER_AREA) for side in (160, 24, 12)
    )
    faces = describe(recognition, *(cv2.resize(picture, (160, 160)) for picture in small))
    large, distant, speck = (face.quality for face in faces)
    assert large > 0.6 > distant > 0.25 > speck


def test_things_that_are_no_faces_match_nothing(recognition, crops):
    flat = [np.full((160, 160, 3), level, np.uint8) for level in (0, 128, 255)]
    textures = [
        np.dstack([it[:160, :160]] * 3) for it in (data.brick(), data.grass(), data.gravel())
    ]
    things = describe(recognition, *flat, *textures, cv2.resize(data.coffee(), (160, 160)))
    faces = describe(recognition, *crops)
    for row, thing in enumerate(things):
        assert thing.quality < 0.25
        assert compare(recognition, thing, *things[:row], *faces).max() < 2


def test_a_crop_of_the_wrong_size_is_refused(recognition, crops):
    with pytest.raises(InvalidArgumentError, match=r"crops\[1\].pixels is 112 x 160, not 160"):
        describe(recognition, crops[0], crops[1][:, :112])
