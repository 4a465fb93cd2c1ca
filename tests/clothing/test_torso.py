import numpy as np
import pytest

from whosin_server.detection.torso import cut_torsos

RED, BLUE, SKIN, WALL = (200, 30, 30), (30, 30, 200), (210, 160, 130), (90, 140, 90)
MARKS = np.array([(-0.2, -0.12), (0.2, -0.12), (0, 0.05), (-0.15, 0.25), (0.15, 0.25)])


def stage(*people, size=600):
    """Paint (x, y, face height, shirt) figures, the last in front."""
    picture = np.full((size, size, 3), WALL, np.uint8)
    y_of, x_of = np.indices((size, size))
    for x, y, height, shirt in people:
        across, down = np.abs(x_of - x) / height, (y_of - y) / height
        picture[(across < 1) & (down > 0.55 + 0.1 * across) & (down < 4)] = shirt
        picture[(across / 0.45) ** 2 + (down / 0.6) ** 2 < 1] = SKIN
    boxes = [(x - 0.4 * h, y - h / 2, 0.8 * h, h) for x, y, h, _ in people]
    marks = [MARKS * h + (x, y) for x, y, h, _ in people]
    return picture, np.array(boxes), np.array(marks)


def pixels(crop):
    return np.frombuffer(crop.pixels.rgb, np.uint8).reshape(64, 64, 3)


def mask(crop):
    return np.frombuffer(crop.mask, np.uint8).reshape(64, 64) > 0


def share(crop, colour):
    return (pixels(crop)[mask(crop)] == colour).all(axis=1).mean()


def test_the_region_is_the_papers_rectangle():
    y, x = np.indices((256, 256))
    picture = np.dstack([x, y, x]).astype(np.uint8)
    _, boxes, marks = stage((128, 60, 50, RED))
    [crop] = cut_torsos(picture, boxes, marks)
    assert pixels(crop)[0, 0, :2].tolist() == pytest.approx((128 - 45, 60 + 35), abs=1)
    assert pixels(crop)[-1, -1, :2].tolist() == pytest.approx((128 + 44, 60 + 124), abs=1)
    assert crop.source_height == pytest.approx(90)


@pytest.mark.parametrize("height", [12, 60, 180])
def test_a_lone_torso_is_whole_at_any_size(height):
    [crop] = cut_torsos(*stage((300, 120, height, RED)))
    assert mask(crop).all()
    assert share(crop, RED) > 0.9
    assert tuple(crop.skin) == SKIN


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_torso_follows_a_turned_face(turns):
    picture, boxes, marks = stage((200, 150, 60, RED))
    picture[230:260, 150:190] = BLUE
    [upright] = cut_torsos(picture, boxes, marks)
    for _ in range(turns):
        picture = np.ascontiguousarray(np.rot90(picture))
        [(x, y, width, height)] = boxes
        boxes = np.array([(y, 600 - x - width, height, width)])
        marks = np.stack([marks[..., 1], 600 - marks[..., 0]], axis=-1)
    [turned] = cut_torsos(picture, boxes, marks)
    assert np.abs(pixels(turned).astype(int) - pixels(upright)).mean() < 0.5


def test_what_is_out_of_frame_is_masked():
    half, gone = cut_torsos(*stage((150, 504, 60, RED), (450, 565, 60, BLUE)))
    assert mask(half)[:32].all()
    assert not mask(half)[32:].any()
    assert gone is None


@pytest.mark.parametrize("front", [(370, 215, 75), (340, 290, 45), (380, 200, 60)])
def test_someone_in_front_is_masked(front):
    behind, before = cut_torsos(*stage((300, 200, 60, RED), (*front, BLUE)))
    assert mask(behind).mean() < 0.9
    assert share(behind, RED) > 0.75
    assert share(behind, SKIN) == 0
    assert mask(before).mean() > 0.85


def test_a_hidden_torso_gives_nothing():
    behind, before = cut_torsos(*stage((300, 100, 40, RED), (300, 190, 110, BLUE)))
    assert behind is None
    assert share(before, BLUE) == 1


def test_no_faces_and_degenerate_faces():
    picture = np.zeros((10, 10, 3), np.uint8)
    assert cut_torsos(picture, np.zeros((0, 4), np.float32), np.zeros((0, 5, 2), np.float32)) == []
    [crop] = cut_torsos(picture, np.array([(5, 2, 0, 0)]), np.zeros((1, 5, 2), np.float32))
    assert mask(crop).all()
