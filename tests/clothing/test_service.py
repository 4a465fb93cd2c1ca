import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from whosin.errors import InvalidArgumentError
from whosin.v1.clothing_pb2 import ClothesDescriptor, CompareClothesRequest, DescribeClothesRequest
from whosin.v1.evidence_pb2 import Pairs
from whosin.v1.photo_pb2 import TorsoCrop
from whosin_server.clothing.histogram import hsv_histogram
from whosin_server.clothing.servicer import ClothingServicer
from whosin_server.common.arrays import to_pixels

SERVICE = ClothingServicer()
RED, BLUE, GREY, SKIN = (170, 40, 50), (50, 70, 160), (130, 130, 135), (205, 155, 125)
ROWS, COLUMNS = np.indices((64, 64))


def cloth(colour, seed=0):
    return colour * np.random.default_rng(seed).normal(1, 0.015, (64, 64, 1))


def crop(picture, visible=True, source_height=150):
    return TorsoCrop(
        pixels=to_pixels(np.clip(picture, 0, 255).astype(np.uint8)),
        mask=np.full((64, 64), 255 * visible, np.uint8).tobytes(),
        skin=bytes(SKIN),
        source_height=source_height,
    )


def describe(*crops):
    return SERVICE.describe_clothes(DescribeClothesRequest(torsos=crops)).descriptors


def compare(outfits, first=(0,), second=(1,)):
    pairs = Pairs(first=first, second=second)
    return SERVICE.compare_clothes(CompareClothesRequest(outfits=outfits, pairs=pairs))


def log_ratio(one, other):
    return compare(describe(one, other)).log_ratios[0]


def test_the_histogram_has_166_bins_and_can_fill_each():
    steps = np.linspace(0.02, 0.99, 12)
    colours = [
        colorsys.hsv_to_rgb(h, s, v) for h in np.arange(0.5, 18) / 18 for s in steps for v in steps
    ]
    picture = (np.array([colours]) * 255).astype(np.uint8)
    shares = hsv_histogram(picture, np.ones(picture.shape[:2], np.float32))
    assert len(shares) == np.count_nonzero(shares) == 166
    assert shares.sum() == pytest.approx(1)


def test_intersections_worked_by_hand():
    mixed = np.where((ROWS < 16)[..., None], RED, BLUE)
    outfits = describe(
        crop(np.full((64, 64, 3), RED)),
        crop(np.full((64, 64, 3), BLUE)),
        crop(mixed),
        crop(mixed, ROWS < 32),
    )
    intersections = compare(outfits, [0, 0, 0, 1, 0], [0, 1, 2, 2, 3]).intersections
    assert list(intersections) == pytest.approx([1, 0, 0.25, 0.75, 0.5])


@pytest.mark.parametrize("light", [0.65, 1.3, (1.1, 1, 0.88), (0.9, 1, 1.1)])
def test_an_outfit_is_known_in_other_light(light):
    suit = data.astronaut()[230:422:3, 110:302:3]
    moved = data.astronaut()[240:432:3, 128:320:3] * np.array(light)
    assert log_ratio(crop(suit), crop(moved)) > 3
    assert log_ratio(crop(cloth(RED)), crop(cloth(RED, 1) * light)) > 2
    assert log_ratio(crop(cloth(BLUE)), crop(cloth(RED, 1) * light)) < -3


def test_vivid_colours_are_told_apart():
    colours = [RED, BLUE, (40, 140, 60), (230, 200, 40), (150, 40, 170), (20, 20, 22), GREY]
    outfits = describe(*(crop(cloth(colour, seed)) for seed in (0, 1) for colour in colours))
    first, second = np.indices((7, 7)).reshape(2, -1)
    log_ratios = np.array(compare(outfits, first.tolist(), (7 + second).tolist()).log_ratios)
    assert log_ratios[first == second].min() > 3
    assert log_ratios[first != second].max() < -1


def test_stripes_tell_apart_what_the_histogram_cannot():
    upright, across = (
        cloth(GREY) * (0.7 + 0.6 * (axis // 3 % 2))[..., None] for axis in (COLUMNS, ROWS)
    )
    outfits = describe(crop(upright), crop(across), crop(np.roll(upright, 2, axis=1)))
    response = compare(outfits, [0, 0], [1, 2])
    assert min(response.intersections) > 0.95
    assert response.log_ratios[0] < -2 < 2 < response.log_ratios[1]


def test_a_hand_neither_breaks_a_match_nor_makes_one():
    hand = ((ROWS - 40) ** 2 + (COLUMNS - 30) ** 2 < 13**2)[..., None]
    blue, red = (crop(np.where(hand, cloth(SKIN), cloth(shirt))) for shirt in (BLUE, RED))
    assert log_ratio(blue, crop(cloth(BLUE, 1))) > 2
    assert log_ratio(blue, red) < -3


def test_what_is_masked_does_not_count():
    mine = COLUMNS < 24
    shared = crop(np.where(mine[..., None], cloth(BLUE), cloth(RED)), mine)
    assert log_ratio(shared, crop(cloth(BLUE, 1))) > 1
    assert log_ratio(shared, crop(cloth(RED, 1))) < -1


def test_a_glimpse_says_less_than_a_full_view():
    full = log_ratio(crop(cloth(GREY)), crop(cloth(GREY, 1)))
    assert log_ratio(crop(cloth(GREY), ROWS < 8, 40), crop(cloth(GREY, 1))) < full - 1


def test_an_unseen_outfit_gives_no_evidence():
    outfits = [*describe(crop(cloth(RED)), crop(cloth(RED), visible=False)), ClothesDescriptor()]
    response = compare(outfits, [0, 0, 2], [1, 2, 2])
    assert list(response.intersections) == list(response.log_ratios) == [0, 0, 0]


def test_empty_requests_are_answered():
    model = SERVICE.describe_clothes(DescribeClothesRequest()).model
    assert model == describe(crop(cloth(RED)))[0].model != ""
    assert list(compare([], [], []).log_ratios) == []


COLOURS = st.tuples(*[st.integers(0, 255)] * 3)


@given(COLOURS, COLOURS, st.integers(1, 64))
def test_pairs_are_symmetric_and_bounded(one, other, rows):
    outfits = describe(crop(cloth(one), rows > ROWS), crop(cloth(other)))
    response = compare(outfits, [0, 1] * 400, [1, 0] * 400)
    assert len(set(response.log_ratios)) == len(set(response.intersections)) == 1
    assert abs(response.log_ratios[0]) < 20
    assert 0 <= response.intersections[0] <= 1


@pytest.mark.parametrize(
    ("field", "value"),
    [("mask", b"\xff"), ("skin", b"ab"), ("source_height", np.nan), ("source_height", -1)],
)
def test_a_malformed_torso_is_refused_by_name(field, value):
    bad = crop(cloth(RED))
    setattr(bad, field, value)
    with pytest.raises(InvalidArgumentError, match=rf"torsos\[1\]\.{field}"):
        describe(crop(cloth(RED)), bad)


def test_a_torso_of_another_size_is_refused():
    with pytest.raises(InvalidArgumentError, match=r"torsos\[0\]\.pixels is 64 x 10"):
        describe(crop(cloth(RED)[:10]))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("model", "another"),
        ("visibility", np.nan),
        ("histogram", b"short"),
        ("histogram", np.full(166, -1, "<f2").tobytes()),
        ("appearance", np.full(48, np.inf, "<f2").tobytes()),
    ],
)
def test_a_malformed_descriptor_is_refused_by_name(field, value):
    outfits = describe(crop(cloth(RED)), crop(cloth(RED)))
    setattr(outfits[1], field, value)
    with pytest.raises(InvalidArgumentError, match=rf"outfits\[1\]\.{field}"):
        compare(outfits)
