"""Editors keep a photo's regions when they crop, flip or turn it."""

import json

import pytest
from PIL import Image, ImageOps

from tests.folders.disk import LABELLED, digikam, exiftool, file_of, fill, identify, mwg, whosin
from tests.scenes import ANN, BETH
from whosin_server.folders.rectangles import Rectangle

SIZE = (640, 400)
FACES = ("Ann", (0.25, 0.305, 0.1, 0.2)), ("Beth", (0.75, 0.35, 0.12, 0.24))
"""A flip puts each region on the other face."""
EDITS = {
    **dict.fromkeys(("plain0.jpg", "plain1.jpg", "plain2.jpg"), Image.Image.copy),
    "flipped.jpg": ImageOps.mirror,
    "cropped.jpg": lambda picture: picture.crop((100, 30, 560, 330)),
    "turned.jpg": lambda picture: picture.rotate(90, expand=True),
}
PLACES = {
    **{name: {"Ann": (0.25, 0.305), "Beth": (0.75, 0.35)} for name in EDITS},
    "flipped.jpg": {"Ann": (0.75, 0.305), "Beth": (0.25, 0.35)},
    "cropped.jpg": {"Ann": (0.13, 0.307), "Beth": (0.826, 0.367)},
    "turned.jpg": {"Ann": (0.305, 0.75), "Beth": (0.35, 0.25)},
}
STALE = {"flipped.jpg", "cropped.jpg", "turned.jpg"}


def folder_of(tmp_path, packet, *, as_sidecars):
    files = {}
    for shade, (name, edit) in enumerate(EDITS.items()):
        picture = Image.new("RGB", SIZE, (100 + 10 * shade, 130, 140))
        picture.paste(ANN, (60, 40))
        picture.paste(BETH, (380, 40))
        clock = f"2024:0{shade + 1}:01 12:00:00"
        files[name] = file_of(edit(picture), xmp=None if as_sidecars else packet, clock=clock)
        files |= {f"{name}.xmp": packet} if as_sidecars else {}
    return fill(tmp_path / "photos", files)


def assert_in_place(file_name, named, mentioned=()):
    """`named` holds a name and a centre for each face. Only a crop may cost a name its box."""
    assert sorted([*(name for name, _ in named), *mentioned]) == ["Ann", "Beth"], file_name
    assert not mentioned or file_name == "cropped.jpg"
    for name, centre in named:
        assert centre == pytest.approx(PLACES[file_name][name], abs=0.05), (file_name, name)


def noted_in(remarks):
    return {name for name in EDITS if f"{name}: Ann: " in remarks}


def test_identify_puts_each_name_on_its_face_and_says_so(tmp_path, models):
    lines, remarks = identify(
        folder_of(tmp_path, mwg(*FACES, size=SIZE), as_sidecars=False), models
    )
    for name, line in lines.items():
        boxes = {f["candidates"][0]["name"]: f["box"].values() for f in line["faces"]}
        assert_in_place(
            name, [(who, Rectangle.from_corner(*box)[:2]) for who, box in boxes.items()]
        )
    assert noted_in(remarks) == STALE


@pytest.mark.parametrize("as_sidecars", [False, True], ids=["embedded", "digiKam's sidecars"])
def test_import_moves_them_and_export_writes_only_right_ones(library, data, tmp_path, as_sidecars):
    packet = digikam(*FACES) if as_sidecars else mwg(*FACES, size=SIZE)
    photos = folder_of(tmp_path, packet, as_sidecars=as_sidecars)
    arguments = (photos, "--data", data, "--library", library.id)
    assert noted_in(whosin("import", *arguments).stderr) == STALE
    names = {person.id: person.name for person in library.list_people()}
    for photo in library.list_photos():
        named = [(f.name, Rectangle.of(f.box)[:2]) for f in photo.faces if f.state == LABELLED]
        mentioned = [names[person_id] for person_id in photo.mentioned_person_ids]
        assert_in_place(photo.title.rpartition("/")[2], named, mentioned)

    whosin("export", *arguments)
    for name, tags in zip(EDITS, exiftool(*(photos / f"{n}.xmp" for n in EDITS)), strict=True):
        regions = tags.get("RegionInfo", {}).get("RegionList", [])
        named = [(r["Name"], (r["Area"]["X"], r["Area"]["Y"])) for r in regions]
        assert_in_place(name, named, tags.get("PersonInImage", []))
        for region in tags.get("RegionInfoMP", {}).get("Regions", []):
            centre = Rectangle.from_corner(*map(float, region["Rectangle"].split(",")))[:2]
            assert centre == pytest.approx(PLACES[name][region["PersonDisplayName"]], abs=0.05)


def test_backfill_reports_the_boxes_that_it_moved(library, data, tmp_path):
    manifest = folder_of(tmp_path, b"", as_sidecars=False) / "photos.jsonl"
    tags = [
        {"person": name, "box": {"x": x - w / 2, "y": y - h / 2, "width": w, "height": h}}
        for name, (x, y, w, h) in FACES
    ]
    item = {"library": library.id, "id": 1, "file": "turned.jpg", "tags": tags}
    manifest.write_text(json.dumps(item))
    notes = json.loads(whosin("backfill", manifest, "--data", data).stdout)["notes"]
    assert [note.partition(":")[0] for note in notes] == ["person Ann", "person Beth"]
