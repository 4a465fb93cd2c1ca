"""A phone's HEIC is decoded by FFmpeg, and must show what libheif shows."""

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from PIL.ExifTags import Base

from tests.detection.files import PORTRAIT, exif_of, saved
from whosin.errors import InvalidArgumentError
from whosin_server.detection.heic import decode_grid
from whosin_server.detection.photo import decode


def by_libheif(content):
    return np.asarray(pillow_heif.open_heif(content))


def difference(picture, other):
    return np.abs(picture.astype(np.int16) - other).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiles_give_the_upright_picture(orientation):
    content = saved(PORTRAIT, "HEIF", tile_size=128, exif=exif_of({Base.Orientation: orientation}))
    wanted = by_libheif(content)
    assert difference(decode(content).picture, wanted) < 1
    is_mirrored = orientation in (2, 4, 5, 7)
    assert (decode_grid(content, wanted.shape[1::-1]) is None) == is_mirrored


@pytest.mark.parametrize("matrix", [1, 6, 9])
@pytest.mark.parametrize("full_range", [0, 1])
@pytest.mark.parametrize("chroma", [420, 444])
def test_colours_are_read_as_the_file_states_them(matrix, full_range, chroma):
    options = {"matrix_coefficients": matrix, "full_range_flag": full_range, "chroma": chroma}
    content = saved(PORTRAIT, "HEIF", tile_size=128, **options)
    assert difference(decode(content).picture, by_libheif(content)) < 1


def test_a_phones_photo_is_drafted_and_can_be_read_whole(shared):
    content = (shared / "data/formats/immich/formats/heic/IMG_2682.heic").read_bytes()
    photo, wanted = decode(content, draft=True), by_libheif(content)
    assert (photo.width, photo.height) == (4032, 3024)
    assert difference(photo.read_whole(), wanted) < 1
    assert difference(photo.picture, np.asarray(Image.fromarray(wanted).reduce(2))) < 1


def test_a_mangled_list_of_tiles_gives_a_picture_or_a_refusal():
    content = saved(PORTRAIT, "HEIF", tile_size=128)
    random, reasons = np.random.default_rng(0), set()
    for _ in range(200):
        mangled = bytearray(content)
        mangled[random.integers(content.index(b"meta"), content.index(b"mdat"))] ^= 0x41
        try:
            photo = decode(bytes(mangled))
        except InvalidArgumentError as refusal:
            reasons.add(refusal.reason)
        else:
            assert photo.picture.shape == (photo.height, photo.width, 3)
    assert "DAMAGED_IMAGE" in reasons
    assert reasons <= {"DAMAGED_IMAGE", "TOO_MANY_PIXELS"}
