import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.detection.files import xmp_of
from tests.folders.disk import (
    ANN_AT,
    BETH_AT,
    JPEG,
    SMALL,
    described,
    faces_of,
    file_of,
    keywords,
    listed,
    mwg,
    picasa,
    rect64,
    stored,
    takeout,
)
from whosin_server.common import validation
from whosin_server.folders.picasa import PicasaIni


@pytest.mark.parametrize(
    "properties",
    [
        keywords("People|Zoë", "Places|Beach", "Rose"),
        keywords("Personen|Müllers", "Personen|Müllers|Zoë", "Personen|Kinder"),
        keywords("[PEOPLE]|Zoë", "People|Age|Teenager", "People", "Places|People|Crowd"),
        listed("digiKam:TagsList", "People/Unknown", "People/Zoë", "Pets/Rex", kind="Seq"),
    ],
)
def test_only_keywords_under_people_are_names(read, properties):
    assert read(xmp=xmp_of("", properties)).mentions == ["Zoë"]


def test_a_keyword_falls_with_its_region(read):
    image = file_of(SMALL, xmp=mwg(("Wrong", ANN_AT), beside=keywords("People|Wrong")))
    metadata = read(image, xmp=mwg(("Ann", ANN_AT), beside=keywords("People|Ann")))
    assert (list(faces_of(metadata)), metadata.mentions) == (["Ann"], [])


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("file", [".picasa.ini", "Picasa.ini"])
def test_picasas_faces_come_upright(read, file, orientation):
    corner = (0.05, 0.3, 0.1, 0.2)  # its rectangle starts with zeros, which Picasa drops
    faces = {"Zoë 100%": stored(ANN_AT, orientation), "Beth": stored(corner, orientation)}
    ini = picasa("P.JPG", *faces.items(), more="broken\r\n[P.JPG]\r\ncaption=At = sea\r\n")
    metadata = read(file_of(SMALL, "JPEG", orientation), beside={file: ini})
    assert faces_of(metadata) == {"Zoë 100%": ANN_AT, "Beth": corner}
    assert (metadata.caption, metadata.notes) == ("At = sea", [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_picasas_file_may_have_been_saved_by_an_editor(read, encoding):
    ini = picasa("p.jpg", ("Zoë", ANN_AT)).decode().replace("\r\n", "\n").encode(encoding)
    assert faces_of(read(beside={".picasa.ini": ini})) == {"Zoë": ANN_AT}


def test_a_face_that_picasa_does_not_name_here_is_noted(read):
    faces = f"{rect64(ANN_AT)},{'f' * 16};{rect64(BETH_AT)},abc;rect64(xyz)"
    metadata = read(beside={".picasa.ini": f"[p.jpg]\nfaces={faces}".encode()})
    assert metadata.faces == metadata.mentions == []
    assert [note.partition(": ")[2] for note in metadata.notes] == [
        "its name is only in Picasa's own database",
        "it cannot be read",
    ]


@given(corners=st.integers(0, 2**64 - 1), orientation=st.integers(1, 8), noise=st.text())
def test_any_picasa_rectangle_is_on_the_photo_or_dropped(corners, orientation, noise):
    ini = f"{noise}\n[Contacts2]\n1=Ann;;\n[a]\nfaces=rect64({corners:x}),1"
    (name,) = PicasaIni(ini.encode()).annotations_of("a", orientation).names
    assert name.is_broken or validation.box(name.rectangle.box, "box")


def test_a_raw_twins_sidecar_gives_way_to_the_photos_own(read):
    twin = mwg(("Wrong", ANN_AT), ("Beth", BETH_AT))
    metadata = read(xmp=mwg(("Ann", ANN_AT)), beside={"P.cr3.XMP": twin})
    assert faces_of(metadata) == {"Ann": ANN_AT, "Beth": BETH_AT}
    assert [face.may_be_stale for face in metadata.faces] == [False, True]


def test_a_photo_developed_from_a_turned_raw_file_gets_its_regions_upright(read):
    turn = '<t:Orientation xmlns:t="http://ns.adobe.com/tiff/1.0/">6</t:Orientation>'
    twin = mwg(("Ann", stored(ANN_AT, 6)), beside=turn)
    assert faces_of(read(beside={"p.NEF.xmp": twin})) == {"Ann": ANN_AT}


def test_a_namesake_that_is_not_raw_is_no_twin(read):
    assert read(beside=dict.fromkeys(["p.png.xmp", "p.mov.xmp"], mwg(("Ann", ANN_AT)))).faces == []


def with_iptc(caption):
    field = b"\x1c\x02\x78" + struct.pack(">H", len(caption)) + caption
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(field)) + field
    return JPEG[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + JPEG[2:]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_iptcs_caption(read, encoding):
    assert read(with_iptc("Zoë à la mer".encode(encoding))).caption == "Zoë à la mer"


def test_a_sidecars_caption_comes_first_and_in_its_default_language(read):
    packet = described("Ann").replace(
        b"<rdf:li>", b'<rdf:li>B</rdf:li><rdf:li xml:lang="x-default">'
    )
    assert read(with_iptc(b"Old"), xmp=packet).caption == "Ann"


def test_takeouts_description_and_comments(read):
    comments = [{"liked": True}, {"text": "Look at\0 Ann\ud800", "contentOwnerName": "Beth"}]
    metadata = read(json=takeout(description="x" * 20_000, sharedAlbumComments=comments))
    assert (len(metadata.caption), metadata.comments) == (10_000, ["Look at Ann"])


@pytest.mark.parametrize(
    "text",
    [
        *("OLYMPUS DIGITAL CAMERA   ", "SONY DSC", "KONICA MINOLTA DIGITAL CAMERA", "dav", " - "),
        *("<Samsung i8, Samsung VLUU i8>", "DCIM\\100GOPRO\\G1.JPG", "Exif_JPEG_PICTURE"),
    ],
)
def test_boilerplate_is_no_caption_and_hides_none(read, text):
    assert read(with_iptc(b"Ann's new Sony"), xmp=described(text)).caption == "Ann's new Sony"
