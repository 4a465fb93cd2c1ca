import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from PIL.ExifTags import Base

from tests.detection.files import FORMATS, PORTRAIT, PORTRAIT_BOX, box_of, exif_of, saved, xmp_of
from whosin.errors import InvalidArgumentError
from whosin_server.common.limits import MAX_JPEG_SCANS, MAX_PHOTO_BYTES

pytestmark = pytest.mark.filterwarnings(
    "ignore:::PIL.TiffImagePlugin", "ignore:::PIL.JpegImagePlugin", "ignore:::PIL.Image"
)

STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
TAKEN = {Base.DateTimeOriginal: "2024:05:06 07:08:09"}
JPEG = saved(PORTRAIT)


def assert_is_the_portrait(found):
    assert (found.width, found.height) == PORTRAIT.size
    (face,) = found.faces
    assert box_of(face) == pytest.approx(PORTRAIT_BOX, abs=0.02)


def refusal_of(detect, content):
    with pytest.raises(InvalidArgumentError) as refusal:
        detect(content)
    return refusal.value


def with_segment(jpeg, marker, payload):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload + jpeg[2:]


def chunk(kind, payload):
    body = kind + payload
    return struct.pack(">I", len(payload)) + body + struct.pack(">I", zlib.crc32(body))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_and_orientation_gives_the_same_box_and_time(detect, kind, orientation):
    stored = PORTRAIT.transpose(STORED_AS[orientation]) if orientation > 1 else PORTRAIT
    found = detect(saved(stored, kind, exif=exif_of({Base.Orientation: orientation}, TAKEN)))
    assert_is_the_portrait(found)
    assert found.taken_at == "2024-05-06T07:08:09"


def deep_grey(top, dtype):
    return Image.fromarray((np.array(PORTRAIT.convert("L")) / 255 * top).astype(dtype))


VARIANTS = {
    "progressive": lambda: saved(PORTRAIT, progressive=True),
    "CMYK": lambda: saved(PORTRAIT.convert("CMYK")),
    "grey": lambda: saved(PORTRAIT.convert("L")),
    "RGB-coded": lambda: saved(PORTRAIT, keep_rgb=True),
    "motion photo": lambda: JPEG + b"\0\0\0\x18ftypmp42" + np.random.default_rng(0).bytes(200_000),
    "multi-picture": lambda: saved(
        PORTRAIT, "MPO", save_all=True, append_images=[PORTRAIT.rotate(180)]
    ),
    "padded before its end": lambda: JPEG[:-2] + bytes(40) + JPEG[-2:],
    "16-bit PNG": lambda: saved(deep_grey(65535, np.uint16), "PNG"),
    "alpha PNG": lambda: saved(PORTRAIT.convert("RGBA"), "PNG"),
    "grey alpha PNG": lambda: saved(PORTRAIT.convert("LA"), "PNG"),
    "palette PNG": lambda: saved(PORTRAIT.quantize(), "PNG", transparency=255),
    "lossless WebP": lambda: saved(PORTRAIT, "WEBP", lossless=True, method=0),
    "animated WebP": lambda: saved(
        PORTRAIT, "WEBP", save_all=True, append_images=[PORTRAIT.rotate(90)]
    ),
    "LZW TIFF": lambda: saved(PORTRAIT, "TIFF", compression="tiff_lzw"),
    "CMYK TIFF": lambda: saved(PORTRAIT.convert("CMYK"), "TIFF"),
    "Lab TIFF": lambda: saved(PORTRAIT.convert("LAB"), "TIFF"),
    "12 bits in a 16-bit TIFF": lambda: saved(deep_grey(4095, np.uint16), "TIFF"),
    "floating-point TIFF": lambda: saved(deep_grey(1, np.float32), "TIFF"),
    "BigTIFF": lambda: saved(PORTRAIT, "TIFF", big_tiff=True),
    "tiled HEIC": lambda: saved(PORTRAIT, "HEIF", tile_size=128),
    "GIF": lambda: saved(PORTRAIT, "GIF"),
    "BMP": lambda: saved(PORTRAIT, "BMP"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_same_box(detect, variant):
    assert_is_the_portrait(detect(VARIANTS[variant]()))


def test_what_transparency_hides_is_not_searched(detect):
    hidden = PORTRAIT.copy()
    hidden.putalpha(0)
    assert not detect(saved(hidden, "PNG")).faces


@pytest.mark.parametrize("kind", FORMATS)
def test_mangled_metadata_never_costs_a_photo_its_faces(detect, kind):
    exif = exif_of({Base.Make: "Camera"}, TAKEN, {1: "N", 2: (1, 2, 3), 3: "E", 4: (4, 5, 6)})
    xmp = xmp_of('exif:DateTimeOriginal="2024-05-06T07:08:09"')
    content = saved(PORTRAIT, kind, exif=exif, xmp=xmp)
    if kind == "TIFF":  # Its first directory describes the pixels; those below it are metadata.
        start = content.index(b"2024:05:06") - 18
        places = np.arange(start, start + 110)
    else:
        places = content.index(exif[6:14]) + np.arange(len(exif) - 6)
    random = np.random.default_rng(0)
    for attempt in range(25):
        mangled = np.frombuffer(content, np.uint8).copy()
        hit = random.choice(places, 1 + attempt) if attempt else places
        mangled[hit] = random.choice([0, 1, 0x7F, 0xFF], len(hit))
        assert_is_the_portrait(detect(mangled.tobytes()))


@pytest.mark.parametrize(
    ("marker", "payload"),
    [
        (0xE0, b"JFIF\0"),
        (0xE1, b"http://ns.adobe.com/xap/1.0/\0<x:xmpmeta \xff"),
        (0xE2, b"ICC_PROFILE\0"),
        (0xE2, b"MPF\0II*\0\xff\xff\xff\xff"),
        (0xED, b"Photoshop 3.0\x008BIM\x04\x04"),
    ],
)
def test_a_broken_jpeg_segment_costs_neither_faces_nor_exif(detect, marker, payload):
    stored = saved(PORTRAIT.transpose(STORED_AS[6]), exif=exif_of({Base.Orientation: 6}, TAKEN))
    found = detect(with_segment(stored, marker, payload))
    assert_is_the_portrait(found)
    assert found.taken_at == "2024-05-06T07:08:09"


@pytest.mark.parametrize("before", [b"IDAT", b"IEND"])
@pytest.mark.parametrize(
    "broken",
    [
        chunk(b"tEXt", b"Title\0a")[:-1] + b"?",
        chunk(b"iCCP", b"name\0\7junk"),
        chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(2 * PngImagePlugin.MAX_TEXT_CHUNK))),
    ],
    ids=["checksum", "profile", "bomb"],
)
def test_a_broken_png_chunk_costs_neither_faces_nor_exif(detect, broken, before):
    png = saved(PORTRAIT, "PNG", exif=exif_of(exif=TAKEN))
    place = png.index(before) - 4
    found = detect(png[:place] + broken + png[place:])
    assert_is_the_portrait(found)
    assert found.taken_at == "2024-05-06T07:08:09"


@pytest.mark.parametrize("kept", [0.002, 0.05, 0.5, 0.97])
@pytest.mark.parametrize(
    "kind", [*FORMATS, "GIF", "BMP", "progressive", "LZW TIFF", "CMYK", "tiled HEIC"]
)
def test_a_file_that_is_cut_short_is_refused(detect, kind, kept):
    content = VARIANTS[kind]() if kind in VARIANTS else saved(PORTRAIT, kind)
    refusal = refusal_of(detect, content[: max(int(kept * len(content)), 32)])
    assert refusal.reason == "DAMAGED_IMAGE"
    assert "cut short" in refusal.message


def test_a_phones_heic_that_lacks_tiles_is_refused(detect, shared):
    content = (shared / "data/formats/immich/formats/heic/IMG_2682.heic").read_bytes()
    half = content[: len(content) // 2]
    for broken in (half, half.ljust(len(content), b"\0"), content[:-100]):
        assert refusal_of(detect, broken).reason == "DAMAGED_IMAGE"


def test_a_download_that_stopped_in_a_file_of_zeros_is_refused(detect):
    with_thumbnail = with_segment(JPEG, 0xE1, b"Exif\0\0" + saved(PORTRAIT.resize((8, 6))))
    padded = with_thumbnail[: len(JPEG) // 2].ljust(10 * len(JPEG), b"\0")
    assert refusal_of(detect, padded).reason == "DAMAGED_IMAGE"


@pytest.mark.parametrize(
    ("content", "reason", "words"),
    [
        (b"", "NOT_AN_IMAGE", "empty"),
        (b"<html>404</html>", "NOT_AN_IMAGE", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "NOT_AN_IMAGE", "not an image"),
        (b"RIFF\0\0\0\0AVI LIST", "UNSUPPORTED_VIDEO", "a video"),
        (b"\xff\x0a\xfa\x7f", "UNSUPPORTED_JPEG_XL", "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "UNSUPPORTED_JPEG_XL", "JPEG XL"),
        (b"II*\0\x10\0\0\0CR\2\0", "UNSUPPORTED_RAW", "RAW"),
        (b"\0\0\0\x18ftypcrx \0\0\0\1crx isom", "UNSUPPORTED_RAW", "RAW"),
        (b"FUJIFILMCCD-RAW 0201", "UNSUPPORTED_RAW", "RAW"),
        (
            saved(PORTRAIT, "TIFF", tiffinfo={Base.DNGVersion: b"\1\4\0\0"}),
            "UNSUPPORTED_RAW",
            "RAW",
        ),
        (
            saved(PORTRAIT, "TIFF", tiffinfo={Base.NewSubfileType: 1, Base.SubIFDs: 8}),
            "UNSUPPORTED_RAW",
            "RAW",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_other_files_are_refused_by_name(detect, content, reason, words):
    refusal = refusal_of(detect, content)
    assert refusal.reason == reason
    assert words in refusal.message


@pytest.mark.parametrize("kind", FORMATS)
def test_a_mangled_file_is_read_or_refused(detect, kind):
    content = np.frombuffer(
        saved(PORTRAIT.resize((64, 48)), kind, exif=exif_of(exif=TAKEN)), np.uint8
    )
    random, refused = np.random.default_rng(0), 0
    for _ in range(40):
        mangled = content.copy()
        mangled[random.integers(0, 500, 3)] = random.integers(0, 256, 3)
        try:
            assert detect(mangled.tobytes()).width > 0
        except InvalidArgumentError:
            refused += 1
    assert refused > 0


def test_too_many_bytes_are_refused(detect):
    assert refusal_of(detect, JPEG.ljust(MAX_PHOTO_BYTES + 1)).reason == "TOO_MANY_BYTES"


@pytest.mark.parametrize("size", [(17_000, 16_000), (60_000, 60_000), (70_000, 1)])
def test_too_many_pixels_are_refused_from_the_header(detect, size):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 8, 2, 0, 0, 0))
    refusal = refusal_of(detect, b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    assert refusal.reason == "TOO_MANY_PIXELS"
    assert "260,000,000" in refusal.message


def test_a_jpeg_of_endless_scans_is_refused(detect):
    content = VARIANTS["progressive"]()
    last_scan = content[content.rindex(b"\xff\xda") : -2]
    endless = content[:-2] + last_scan * MAX_JPEG_SCANS + content[-2:]
    assert refusal_of(detect, endless).reason == "TOO_MANY_SCANS"


@pytest.mark.parametrize("size", [(16_320, 12_240), (30_001, 2_501)], ids=["200 MP", "panorama"])
def test_the_largest_photos_pass(detect, size):
    canvas = Image.new("L", size, "grey")
    canvas.paste(PORTRAIT.convert("L").resize((1280, 960)), (12_000, 1_000))
    found = detect(saved(canvas))
    assert (found.width, found.height) == size
    (face,) = found.faces
    expected = np.multiply(PORTRAIT_BOX, (1280, 960) * 2) + np.array([12_000, 1_000, 0, 0])
    assert box_of(face) * (size * 2) == pytest.approx(expected, abs=25)


def lossless_grey(width, height, before_frame=b""):
    """Every pixel is as predicted, which takes one zero bit."""
    frame = b"\xff\xc3\0\x0b\x08" + struct.pack(">HH", height, width) + b"\x01\x01\x11\0"
    table = b"\xff\xc4\0\x14\0\x01" + bytes(16)
    scan = b"\xff\xda\0\x08\x01\x01\0\x01\0\0"
    pixels = bytes(width * height // 8)
    return b"\xff\xd8" + before_frame + frame + table + scan + pixels + b"\xff\xd9"


@pytest.mark.parametrize("size", [(640, 480), (3200, 2400), (9600, 7200)])
@pytest.mark.parametrize("before_frame", [b"", b"\xff\xff"], ids=["plain", "padded"])
def test_a_lossless_jpeg_is_read_at_any_size(detect, size, before_frame):
    found = detect(lossless_grey(*size, before_frame), preview_size=64)
    assert (found.width, found.height) == size
    assert Image.open(io.BytesIO(found.preview)).convert("L").getextrema() == (128, 128)
