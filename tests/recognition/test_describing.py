from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage import data

from tests.recognition.calls import compare, cosine, describe
from training.recognition.manifests import read_genders
from training.recognition.portraits import shared_portraits
from whosin.errors import InvalidArgumentError
from whosin_server.models import SFACE, ModelStore
from whosin_server.models.alignment import MARGIN
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import sface_tuning
from whosin_server.recognition.restoration import brighten, deblur

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def embed(session, crop):
    planes = crop[None, MARGIN:-MARGIN, MARGIN:-MARGIN].transpose(0, 3, 1, 2).astype(np.float32)
    return session.run(None, {"data": planes})[0][0]


def angle_cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def streaked(crop, dx, dy):
    kernel = cv2.line(np.zeros((31, 31)), (15 - dx, 15 - dy), (15 + dx, 15 + dy), 1)
    return cv2.filter2D(crop, -1, kernel / kernel.sum())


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
    pictures = [*crops, streaked(crops[0], 10, 3), crops[1] // 5] * 2
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda picture: describe(recognition, picture)[0], pictures))
    assert describe(recognition, *pictures) == alone


@pytest.mark.parametrize(("dx", "dy"), [(10, 0), (0, 10), (8, 8), (-6, 9)])
def test_motion_blur_is_undone(published, recognition, crops, dx, dy):
    for crop in crops:
        blurred = streaked(crop, dx, dy)
        untouched = angle_cosine(embed(published, crop), embed(published, blurred))
        assert cosine(*describe(recognition, crop, blurred)) > untouched + 0.1


def test_a_dark_noisy_face_is_restored(published, recognition, crops):
    noise = np.random.default_rng(0).normal(0, 8, crops[0].shape)
    dark = (crops[0] * 0.12 + noise).clip(0, 255).astype(np.uint8)
    untouched = angle_cosine(embed(published, crops[0]), embed(published, dark))
    assert cosine(*describe(recognition, crops[0], dark)) > untouched + 0.1


def test_a_good_picture_is_left_alone(crops):
    for crop in crops:
        assert brighten(crop) is crop
        assert deblur(crop) is None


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


def test_gender_is_read_rightly_on_unseen_people(recognition, shared, models, tmp_path):
    is_female = read_genders(shared)
    heads = tmp_path / "data" / "heads"
    heads.mkdir(parents=True)
    people = sorted(path for path in (shared / "data" / "heads-lfw").iterdir() if path.is_dir())
    for person in people[:300]:
        (heads / person.name).mkdir()
        (heads / person.name / "0.jpg").symlink_to(min(person.glob("*.jpg")))
    portraits = shared_portraits(tmp_path, "heads", "report", tmp_path, models)
    faces = describe(recognition, *(portrait.crop for portrait in portraits))
    looks_female = np.array([face.female_log_ratio > 0 for face in faces])
    # The benchmark measures all 1,452 people; this allows for the chance in a sample of 150.
    assert np.mean(looks_female == [is_female[portrait.person] for portrait in portraits]) >= 0.95
