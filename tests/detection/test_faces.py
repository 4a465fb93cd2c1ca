import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from PIL.ExifTags import Base
from skimage import data

from tests.detection.files import PORTRAIT, PORTRAIT_BOX, box_of, exif_of, probability_of, saved
from tests.folders.disk import turned
from tests.scenes import ANN, BETH, photo_of
from whosin.errors import InvalidArgumentError
from whosin.v1.photo_pb2 import Box
from whosin_server.common.arrays import from_pixels
from whosin_server.common.evidence import FIRST_PERSON, from_messages
from whosin_server.common.limits import MAX_FACES_IN_PHOTO

HEAD = Image.fromarray(data.astronaut()).crop((135, 31, 315, 211))
FACE_IN_HEAD = 109 / 180
TWELVE_MP = (4000, 3000)


def group(size, places, background=None):
    """Return a JPEG with a face of each (x, y, height)."""
    canvas = background.resize(size) if background else Image.new("RGB", size, (110, 130, 150))
    for x, y, height in places:
        side = round(height / FACE_IN_HEAD)
        canvas.paste(HEAD.resize((side, side)), (x - side // 2, y - side // 2))
    return saved(canvas, quality=90)


def count_found(found, places):
    boxes = np.reshape([box_of(face) for face in found.faces], (-1, 4))
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) * (found.width, found.height)
    return sum((np.hypot(*(centres - (x, y)).T) < height / 4).any() for x, y, height in places)


def crop_of(face):
    return from_pixels(face.crop.pixels, "crop").astype(float)


def eye_line(face, aspect=2):
    right, left = face.landmarks[:2]
    return complex(aspect * (left.x - right.x), left.y - right.y)


def test_a_portrait_gives_a_box_landmarks_crops_and_evidence(detect):
    found = detect(saved(PORTRAIT))
    (face,) = found.faces
    assert (found.width, found.height) == PORTRAIT.size
    assert box_of(face) == pytest.approx(PORTRAIT_BOX, abs=0.02)
    right_eye, left_eye, nose, right_corner, left_corner = face.landmarks
    assert right_eye.x < nose.x < left_eye.x
    assert left_eye.y < nose.y < min(right_corner.y, left_corner.y)
    assert crop_of(face).shape == (160, 160, 3)
    assert face.crop.source_height == pytest.approx(109, abs=5)
    assert face.HasField("torso")
    assert probability_of(face) > 0.99
    assert len(from_messages([face.evidence], FIRST_PERSON, str)) == 1


def test_faces_come_from_left_to_right(detect):
    faces = detect(photo_of(BETH, ANN, BETH, ANN)).faces
    assert [int(4 * face.box.x) for face in faces] == [0, 1, 2, 3]


def test_a_lone_small_face_is_found_beside_a_large_one(detect):
    places = [(1000, 1500, 1000), (3300, 700, 30)]
    assert count_found(detect(group(TWELVE_MP, places)), places) == 2


def test_small_faces_are_found_among_clutter(detect):
    places = [(1000, 1500, 1000), *((2100 + 250 * k, 300 + 330 * k, 30) for k in range(8))]
    found = detect(group(TWELVE_MP, places, Image.fromarray(data.coffee())))
    assert count_found(found, places) == 9


def test_a_small_face_is_found_in_a_grey_photo(detect):
    places = [(2500, 900, 36)]
    grey = Image.open(io.BytesIO(group(TWELVE_MP, places))).convert("L")
    assert count_found(detect(saved(grey)), places) == 1


@pytest.mark.parametrize("height", [30, 36, 44])
def test_small_faces_are_found_on_a_dark_ground_in_a_grey_photo(detect, height):
    places = [(500 + 613 * k, 400 + 437 * k, height) for k in range(6)]
    dark = Image.new("RGB", (1, 1), (55, 55, 55))
    grey = Image.open(io.BytesIO(group(TWELVE_MP, places, dark))).convert("L")
    found = detect(saved(grey))
    assert count_found(found, places) == len(found.faces) == 6


def test_two_hundred_faces_are_each_found_once(detect):
    places = [(60 + 99 * x, 60 + 120 * y, 30 + 3 * y) for x in range(20) for y in range(10)]
    found = detect(group((2000, 1200), places))
    assert count_found(found, places) == len(found.faces) == 200


@pytest.mark.parametrize("side", [48, 400, 880, 3000])
def test_a_face_may_fill_the_frame(detect, side):
    (face,) = detect(group((side, side), [(side // 2, side // 2, 0.9 * side)])).faces
    assert face.box.height == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_an_untagged_turned_photo_gives_turned_boxes_and_upright_crops(detect, quarters):
    (upright,) = detect(saved(PORTRAIT, "PNG")).faces
    (turned,) = detect(saved(PORTRAIT.rotate(90 * quarters, expand=True), "PNG")).faces
    x, y, width, height = box_of(upright)
    for _ in range(quarters):
        x, y, width, height = y, 1 - x - width, height, width
    assert box_of(turned) == pytest.approx((x, y, width, height), abs=0.005)
    assert np.abs(crop_of(turned) - crop_of(upright)).mean() < 2


@pytest.mark.parametrize("degrees", [30, 60, 90, 120, 180, 300])
def test_one_person_may_lie_at_any_angle_beside_an_upright_one(detect, degrees):
    canvas = Image.new("RGB", (400, 200))
    canvas.paste(HEAD, (10, 10))
    canvas.paste(HEAD.rotate(degrees, Image.Resampling.BICUBIC), (210, 10))
    upright, lying = detect(saved(canvas)).faces
    assert abs(np.angle(eye_line(upright) / eye_line(lying) / 1j ** (degrees / 90), deg=True)) < 20


def test_a_clear_face_upside_down_does_not_cost_a_doubtful_upright_one(detect):
    canvas = Image.new("RGB", (640, 240))
    canvas.paste(covered(PORTRAIT).filter(ImageFilter.GaussianBlur(2)))
    canvas.paste(PORTRAIT.rotate(180), (320, 0))
    faces = detect(saved(canvas)).faces
    assert [face.landmarks[0].y < face.landmarks[3].y for face in faces] == [True, False]


@pytest.mark.parametrize("degrees", [90, 135, 180, 270])
def test_a_turned_face_is_found_beside_upright_ones_in_a_large_photo(detect, degrees):
    canvas = Image.new("RGB", TWELVE_MP, (110, 130, 150))
    for x, head in enumerate([ANN, ANN, BETH.rotate(degrees, expand=True)]):
        canvas.paste(ImageOps.scale(head, 2), (400 + 1200 * x, 1000))
    *_, upright, lying = faces = detect(saved(canvas)).faces
    assert len(faces) == 3
    turn = eye_line(upright, 4 / 3) / eye_line(lying, 4 / 3)
    assert abs(np.angle(turn / 1j ** (degrees / 90), deg=True)) < 20


def test_prints_may_lie_any_way_on_a_scanned_page(detect):
    page = Image.new("RGB", (2480, 3508), "white")
    for quarters in range(4):
        print_ = ImageOps.scale(Image.open(io.BytesIO(photo_of(ANN, BETH))), 2)
        corner = 200 + 1100 * (quarters % 2), 400 + 1500 * (quarters // 2)
        page.paste(print_.rotate(90 * quarters, expand=True), corner)
    assert sum(probability_of(face) > 0.9 for face in detect(saved(page)).faces) == 8


def test_the_vote_on_which_way_is_up_drops_no_face(detect):
    canvas = Image.new("RGB", (640, 240))
    canvas.paste(covered(PORTRAIT).filter(ImageFilter.GaussianBlur(6)))
    (alone,) = detect(saved(canvas, "PNG")).faces
    canvas.paste(PORTRAIT.rotate(90), (320, 0))
    doubtful, _ = detect(saved(canvas, "PNG")).faces
    assert box_of(doubtful) == pytest.approx(box_of(alone), abs=0.04)


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize("name", ["chelsea", "coffee", "gravel"])
def test_with_no_confident_face_clutter_does_not_turn_the_photo(detect, name, quarters):
    canvas = Image.new("RGB", (920, 600))
    clutter = Image.fromarray(getattr(data, name)()).resize((300, 300)).rotate(90 * quarters)
    for corner in (320, 0), (620, 0), (320, 300), (620, 300):
        canvas.paste(clutter, corner)
    canvas.paste(covered(PORTRAIT).filter(ImageFilter.GaussianBlur(6)))
    faces = detect(saved(canvas, "PNG")).faces
    (face,) = (face for face in faces if face.box.x < 0.3 and face.box.y < 0.3)
    assert face.crop.detector_score < 0.8
    assert abs(np.angle(eye_line(face, 920 / 600), deg=True)) < 30


def faded(picture):
    grey = np.asarray(picture.convert("L").filter(ImageFilter.GaussianBlur(1)), float)
    grainy = 0.35 * grey + 80 + np.random.default_rng(0).normal(0, 6, grey.shape)
    return ImageOps.colorize(Image.fromarray(grainy.astype(np.uint8)), "#2b1a0a", "#fff0d0")


def test_the_faces_of_a_faded_print_are_found_and_their_crops_restored(detect):
    picture = ImageOps.scale(Image.open(io.BytesIO(photo_of(ANN, BETH, ANN, BETH))), 0.6)
    originals, faces = (detect(saved(each, "PNG")).faces for each in (picture, faded(picture)))
    assert [probability_of(face) > 0.5 for face in faces] == [True] * 4
    for face, original in zip(faces, originals, strict=True):
        restored, wanted = (crop_of(each)[40:120, 40:120, 1] for each in (face, original))
        assert restored.std() == pytest.approx(wanted.std(), rel=0.4)
        assert np.abs(np.diff(restored)).mean() < 1.5 * np.abs(np.diff(wanted)).mean()


@pytest.mark.parametrize("name", ["gravel", "grass", "brick", "coffee", "moon"])
def test_a_faded_print_of_things_has_no_likely_face(detect, name):
    faces = detect(saved(faded(Image.fromarray(getattr(data, name)())))).faces
    assert [face for face in faces if probability_of(face) > 0.5] == []


def covered(picture):
    picture = picture.copy()
    ImageDraw.Draw(picture).rectangle((70, 112, 160, 165), (90, 140, 200))
    return picture


@pytest.mark.parametrize(
    "spoil",
    [
        lambda picture: ImageEnhance.Brightness(picture).enhance(0.08),
        lambda picture: picture.filter(ImageFilter.GaussianBlur(6)),
        covered,
    ],
    ids=["dark", "blurred", "covered"],
)
def test_a_spoilt_face_is_still_found(detect, spoil):
    (face,) = detect(saved(spoil(PORTRAIT))).faces
    assert box_of(face) == pytest.approx(PORTRAIT_BOX, abs=0.07)


def test_full_profiles_are_found(detect, shared):
    paths = sorted((shared / "data" / "heads-poses").glob("*/2_0_*90.jpg"))
    assert len(paths) > 10
    assert [path for path in paths if not detect(path.read_bytes()).faces] == []


def test_plants_rocks_and_birds_are_not_faces(detect, shared):
    paths = sorted((shared / "data" / "formats" / "immich" / "albums").glob("*/*.jpg"))
    assert len(paths) == 9
    assert [path for path in paths if detect(path.read_bytes()).faces] == []


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (60_000, 40), (33, 30_000), (1400, 900)])
def test_a_blank_picture_of_any_shape_has_no_faces(detect, size):
    found = detect(saved(Image.new("RGB", size, "grey")), preview_size=64)
    assert ((found.width, found.height), list(found.faces)) == (size, [])


def test_a_shrunken_crop_does_not_alias(detect):
    large = np.array(HEAD.resize((900, 900)), float)
    striped = large * (1 - 0.2 * (np.arange(900) % 2))[:, None, None]
    smooth, shrunk = (
        crop_of(detect(saved(Image.fromarray(pixels.astype(np.uint8)), "BMP")).faces[0])
        for pixels in (0.9 * large, striped)
    )
    assert np.abs(smooth - shrunk).mean() < 2


def test_threads_share_the_service(detect):
    photos = [photo_of(ANN, BETH, shot=shot) for shot in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detect, photos)) == list(map(detect, photos))


def test_known_boxes_get_the_detected_face_or_a_new_certain_one(detect):
    head = Box(x=0.15, y=0.05, width=0.42, height=0.65)
    same_head = Box(x=0.16, y=0.06, width=0.4, height=0.65)
    nothing = Box(x=0.0, y=0.0, width=0.1, height=0.15)
    found = detect(saved(PORTRAIT), known_boxes=[head, nothing, same_head])
    assert list(found.known_faces) == [1, 0, 1]
    drawn, detected = found.faces
    assert box_of(drawn) == pytest.approx((0, 0, 0.1, 0.15))
    assert box_of(detected) == pytest.approx(PORTRAIT_BOX, abs=0.02)
    assert probability_of(drawn) == probability_of(detected) == 1
    assert crop_of(drawn).shape == (160, 160, 3)


def test_two_different_boxes_never_share_a_face(detect):
    face = Box(x=0.22, y=0.2, width=0.27, height=0.45)
    cheek_to_cheek = Box(x=0.36, y=0.2, width=0.27, height=0.45)
    found = detect(saved(PORTRAIT), known_boxes=[cheek_to_cheek, face])
    assert list(found.known_faces) == [1, 0]


@pytest.mark.parametrize("side", [1e-6, 1])
def test_a_known_box_may_be_of_any_size(detect, side):
    blank = saved(Image.new("RGB", (300, 200)))
    (face,) = detect(blank, known_boxes=[Box(width=side, height=side)]).faces
    assert np.isfinite([(point.x, point.y) for point in face.landmarks]).all()


@pytest.mark.parametrize(
    "box",
    [
        Box(),
        Box(x=0.5, y=0.5, width=-0.1, height=0.1),
        Box(x=1.2, y=0.5, width=0.1, height=0.1),
        Box(x=0, y=0, width=80, height=100),
        Box(x=float("nan"), y=0, width=0.5, height=0.5),
        Box(x=0, y=0, width=float("inf"), height=0.5),
    ],
)
def test_a_bad_known_box_is_refused_by_its_index(detect, box):
    with pytest.raises(InvalidArgumentError, match=r"known_boxes\[1\]"):
        detect(saved(PORTRAIT), known_boxes=[Box(width=0.5, height=0.5), box])


def test_too_many_faces_are_refused(detect):
    places = [(25 + 50 * x, 25 + 50 * y, 30) for x in range(36) for y in range(30)]
    assert len(places) > MAX_FACES_IN_PHOTO
    with pytest.raises(InvalidArgumentError, match="limit of 1,000 faces") as refusal:
        detect(group((1800, 1500), places))
    assert refusal.value.reason == "TOO_MANY_FACES"


@pytest.mark.parametrize(("asked", "size"), [(100, (100, 75)), (2048, (320, 240))])
def test_a_preview_is_a_bare_jpeg_that_is_never_enlarged(detect, asked, size):
    found = detect(saved(PORTRAIT, comment="private"), preview_size=asked)
    preview = Image.open(io.BytesIO(found.preview))
    assert (preview.format, preview.size) == ("JPEG", size)
    assert b"private" not in found.preview
    assert np.abs(np.array(preview, float) - np.array(PORTRAIT.resize(size))).mean() < 6


def test_too_large_a_preview_is_refused(detect):
    with pytest.raises(InvalidArgumentError, match="preview_size is 2049"):
        detect(saved(PORTRAIT), preview_size=2049)


@pytest.mark.parametrize("orientation", [1, 2, 6])
@pytest.mark.parametrize("heights", [(400,), (400, 60)])
def test_a_large_jpeg_gives_the_crops_of_its_whole_pixels(detect, heights, orientation):
    places = [(700 + 1500 * k, 900, height) for k, height in enumerate(heights)]
    picture = turned(Image.open(io.BytesIO(group((3301, 2201), places))), orientation)
    jpeg = saved(picture, quality=95, exif=exif_of({Base.Orientation: orientation}))
    whole = saved(ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg))), "BMP")
    found, wanted = detect(jpeg), detect(whole)
    assert (found.width, found.height, len(found.faces)) == (3301, 2201, len(heights))
    for face, same in zip(found.faces, wanted.faces, strict=True):
        assert box_of(face) == pytest.approx(box_of(same), abs=0.004)
        assert sharpness_of(face) == pytest.approx(sharpness_of(same), rel=0.15)


def test_a_small_drawn_box_is_cropped_from_the_whole_pixels(detect):
    grain = np.random.default_rng(0).integers(0, 256, (2200, 3300), np.uint8)
    jpeg = saved(Image.fromarray(grain), quality=95)
    box = Box(x=0.5, y=0.5, width=0.02, height=0.04)
    faces = [
        found.faces[found.known_faces[0]]
        for image in (jpeg, saved(Image.open(io.BytesIO(jpeg)), "BMP"))
        for found in [detect(image, known_boxes=[box])]
    ]
    assert sharpness_of(faces[0]) == pytest.approx(sharpness_of(faces[1]), rel=0.15)


def sharpness_of(face):
    return np.abs(np.diff(crop_of(face), n=2, axis=1)).mean()
