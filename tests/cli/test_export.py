import csv
import io
import json
import os

import pytest
from PIL import ImageOps

from tests.detection.files import FORMATS
from tests.folders.disk import (
    ANN_AT,
    BETH_AT,
    LABELLED,
    PAIR,
    digikam,
    exiftool,
    file_of,
    fill,
    labels_of,
    microsoft,
    mwg,
    stored,
    takeout,
    whosin,
)
from tests.scenes import ANN, photo_of
from whosin import Box
from whosin_server.folders.rectangles import Rectangle

ODD_NAME = """=Zoë <b>&"李"; 'x', ]]>"""
LISTED = (
    b'<e:PersonInImage xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"><rdf:Bag>'
    b"<rdf:li>Nor Her</rdf:li><rdf:li>Cy</rdf:li></rdf:Bag></e:PersonInImage>"
)


@pytest.fixture
def run(library, data, tmp_path):
    def run(command, *options, folder=tmp_path, library=library, status=0):
        arguments = (*([folder] if folder else []), "--data", data, "--library", library.id)
        return whosin(command, *arguments, *options, status=status)

    return run


@pytest.fixture
def fresh(client):
    created = client.create_library(os.urandom(8).hex())
    yield created
    created.delete()


def label_face(library, index, name):
    person = library.create_person(name)
    library.label([photo.faces[index].id for photo in library.list_photos()], person.id)


def names_and_boxes(library):
    people = {person.id: person.name for person in library.list_people()}
    return {
        photo.title: (
            [
                (f.name, *(round(v, 3) for v in Rectangle.of(f.box)))
                for f in photo.faces
                if f.state == LABELLED
            ],
            [people[person_id] for person_id in photo.mentioned_person_ids],
        )
        for photo in library.list_photos()
    }


def regions_in(path):
    (tags,) = exiftool(path)
    return tags["RegionInfo"]["RegionList"]


def names_in(path):
    """Return the names in MWG's regions, in Microsoft's, and in IPTC's list."""
    (tags,) = exiftool("-validate", "-warning", "-all", path)
    assert "Warning" not in tags
    return (
        [region.get("Name") for region in tags.get("RegionInfo", {}).get("RegionList", [])],
        [r.get("PersonDisplayName") for r in tags.get("RegionInfoMP", {}).get("Regions", [])],
        tags.get("PersonInImage", []),
    )


def test_exiftool_reads_the_sidecars_in_every_orientation(run, library, tmp_path):
    files = {
        f"{orientation}.jpg": file_of(PAIR, "JPEG", orientation) for orientation in range(1, 9)
    }
    run("import", folder=fill(tmp_path, files))
    label_face(library, 1, ODD_NAME)
    assert "Wrote 8 sidecars" in run("export").stdout
    found = exiftool(
        "-RegionInfo", "-validate", "-warning", *(f"{tmp_path / n}.xmp" for n in files)
    )
    for orientation, tags in enumerate(found, 1):
        (region,) = tags["RegionInfo"]["RegionList"]
        size = tags["RegionInfo"]["AppliedToDimensions"]
        area = [region["Area"][letter] for letter in "XYWH"]
        assert (region["Name"], region["Type"], tags.get("Warning")) == (ODD_NAME, "Face", None)
        assert area == pytest.approx(stored(BETH_AT, orientation), abs=0.03)
        assert (size["W"], size["H"]) == PAIR.size[:: -1 if orientation > 4 else 1]
    assert len(found) == 8
    assert all((tmp_path / name).read_bytes() == content for name, content in files.items())
    assert "Wrote 0 sidecars" in run("export").stdout


def test_import_into_a_new_library_restores_every_name_and_box(run, library, fresh, tmp_path):
    files = {f"{o}.{k}": file_of(PAIR, k, o) for o, k in enumerate((*FORMATS, "HEIF", "TIFF"), 1)}
    files[os.fsdecode(b"caf\xe9")] = file_of(PAIR.rotate(1))
    run("import", folder=fill(tmp_path, files))
    label_face(library, 0, "Ann")
    label_face(library, 1, ODD_NAME)
    hidden, behind = library.create_person("Hidden"), library.create_person("Behind")
    for photo in library.list_photos():
        image = files.get(photo.title.rpartition("/")[2], files[os.fsdecode(b"caf\xe9")])
        box = Box(x=0.86, y=0.1, width=0.1, height=0.2)
        library.draw_face(photo.id, box, image=image, person_id=hidden.id)
        library.update_photo(photo.id, mentions=[behind.id])
    run("export")
    run("import", library=fresh)
    restored = names_and_boxes(fresh)
    assert restored == names_and_boxes(library)
    assert [len(labels) for labels, _ in restored.values()] == [3] * len(files)


def test_nothing_else_in_a_sidecar_is_lost(run, library, tmp_path):
    other = '<!-- mine --><xmp:Rating>4</xmp:Rating><z:Own xmlns:z="urn:z">é</z:Own>'
    packet = mwg(("Rex", ANN_AT), kind="Pet", beside=other).decode().encode("utf-16")
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR), "a.xmp": packet}))
    (tmp_path / "a.xmp").chmod(0o640)
    label_face(library, 0, "Ann")
    run("export")
    (tags,) = exiftool(tmp_path / "a.xmp")
    assert (tags["Rating"], tags["Own"]) == (4, "é")
    assert [region["Name"] for region in tags["RegionInfo"]["RegionList"]] == ["Rex", "Ann"]
    assert "<!-- mine -->" in (tmp_path / "a.xmp").read_text()
    assert (tmp_path / "a.xmp").stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "a.xmp"]


def test_a_raw_files_sidecar_is_not_written_to(run, library, tmp_path):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR), "a.nef": b"", "a.xmp": mwg()}))
    label_face(library, 0, "Ann")
    run("export")
    assert (tmp_path / "a.xmp").read_bytes() == mwg()
    assert b"Ann" in (tmp_path / "a.jpg.xmp").read_bytes()


@pytest.mark.parametrize("packet", [mwg(("Ann", ANN_AT))[:-30], b"<html/>", b"\xff\xd8"])
def test_an_unparsable_sidecar_is_left_alone_and_reported(run, library, tmp_path, packet):
    files = {"a.jpg": file_of(PAIR), "a.jpg.xmp": packet, "b.jpg": photo_of(ANN)}
    run("import", folder=fill(tmp_path, files))
    label_face(library, 0, "Ann")
    assert "left a.jpg.xmp alone" in run("export", status=1).stderr
    assert (tmp_path / "a.jpg.xmp").read_bytes() == packet
    assert (tmp_path / "b.jpg.xmp").exists()


@pytest.mark.parametrize("orientation", [1, 6])
def test_corrections_reach_every_kind_of_region(run, library, fresh, tmp_path, orientation):
    faces = ("Nor Her", stored(BETH_AT, orientation)), ("Wrong", stored(ANN_AT, orientation))
    packet = digikam(*faces).replace(b"</r:Regions>", b"</r:Regions>" + LISTED)
    packet = packet.replace(b"p:Rectangle", b'p:PersonEmailDigest="2FD4" p:Rectangle')
    files = {"a.jpg": file_of(PAIR, "JPEG", orientation), "a.xmp": packet}
    run("import", folder=fill(tmp_path, files))
    label_face(library, 0, "Ann")
    (photo,) = library.list_photos()
    library.reject(photo.faces[1].id, photo.faces[1].person_id)
    remarks = run("export").stderr
    assert names_in(tmp_path / "a.xmp") == (["Ann"], ["Ann"], ["Cy"])
    assert b"2FD4" not in (tmp_path / "a.xmp").read_bytes()
    assert remarks.count("replaced Wrong with Ann") == 1
    run("import", library=fresh)
    assert [person.name for person in fresh.list_people()] == ["Ann", "Cy"]
    assert "Wrote 0 sidecars" in run("export").stdout


def test_a_name_rejected_in_the_photos_own_xmp_does_not_come_back(run, library, fresh, tmp_path):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR, xmp=digikam(("No", ANN_AT)))}))
    (photo,) = library.list_photos()
    library.reject(photo.faces[0].id, photo.faces[0].person_id)
    run("export")
    assert "Wrote 0 sidecars" in run("export").stdout
    assert "left out No" in run("import", library=fresh).stderr
    assert list(fresh.list_people()) == []


def test_regions_with_no_name_go_last_for_digikam_and_placeholders_stay(run, library, tmp_path):
    packet = mwg(("", (0.9, 0.1, 0.1, 0.1)), ("Ignored", BETH_AT))
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR), "a.xmp": packet}))
    label_face(library, 0, "Ann")
    run("export")
    assert names_in(tmp_path / "a.xmp") == (["Ignored", "Ann", ""], [], [])


@pytest.mark.parametrize("came_by", ["import", "the page"])
@pytest.mark.parametrize("change", ["clear", "undo", "delete"])
def test_an_exported_name_goes_when_the_library_drops_it(run, library, tmp_path, came_by, change):
    fill(tmp_path, {"a.jpg": file_of(PAIR)})
    run("import") if came_by == "import" else library.add_photo(tmp_path / "a.jpg")
    label_face(library, 1, "Beth")
    label_face(library, 0, "Ann")
    ((photo,), cy) = library.list_photos(), library.create_person("Cy")
    library.update_photo(photo.id, mentions=[cy.id])
    run("export")
    assert names_in(tmp_path / "a.jpg.xmp") == (["Ann", "Beth"], [], ["Cy"])
    if change == "delete":
        library.delete_person(photo.faces[0].person_id)
        library.delete_person(cy.id)
    else:
        library.undo() if change == "undo" else library.unlabel(photo.faces[0].id)
        library.update_photo(photo.id, mentions=[])
    run("export")
    assert names_in(tmp_path / "a.jpg.xmp") == (["Beth"], [], [])
    assert not any(name in (tmp_path / "a.jpg.xmp").read_text() for name in (">Ann<", ">Cy<"))


def test_a_cleared_name_goes_from_a_sidecar_that_the_last_release_wrote(run, library, tmp_path):
    packet = mwg(("Ann", ANN_AT), ("Beth", BETH_AT))
    signed = packet.replace(b"<x:xmpmeta ", b'<x:xmpmeta x:xmptk="Whosin" ')
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR), "a.xmp": signed}))
    library.unlabel(next(library.list_photos()).faces[0].id)
    run("export")
    assert names_in(tmp_path / "a.xmp") == (["Beth"], [], [])


def test_a_deleted_person_does_not_come_back_from_what_was_exported(run, library, tmp_path):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR)}))
    label_face(library, 0, "Ann")
    run("export")
    library.delete_person(next(library.list_people()).id)
    (tmp_path / "a.jpg.xmp").touch()
    run("import")
    assert list(library.list_people()) == []
    run("export")
    assert names_in(tmp_path / "a.jpg.xmp") == ([], [], [])


def test_a_name_from_another_program_stays_when_the_library_drops_it(run, library, tmp_path):
    packet = microsoft(("Ann", ANN_AT), ("Beth", BETH_AT))
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR), "a.xmp": packet}))
    run("export")
    (photo,) = library.list_photos()
    library.unlabel(photo.faces[0].id)
    library.delete_person(photo.faces[1].person_id)
    run("export")
    assert names_in(tmp_path / "a.xmp")[1] == ["Ann", "Beth"]


def test_a_restored_backup_removes_no_newer_name(run, library, client, data, tmp_path):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR)}))
    label_face(library, 0, "Earlier")
    label_face(library, 1, "Cleared")
    (photo,) = library.list_photos()
    library.unlabel(photo.faces[1].id)
    library.export(backup := io.BytesIO())
    label_face(library, 0, "Ann")
    label_face(library, 1, "Beth")
    library.update_photo(photo.id, mentions=[library.create_person("Cy").id])
    run("export")
    exported, state = (tmp_path / "a.jpg.xmp").read_bytes(), (data / "imports.db").read_bytes()

    library.delete()
    client.import_library(library.id, io.BytesIO(backup.getvalue()), reuse_deleted_id=True)
    for _ in range(2):
        (data / "imports.db").write_bytes(state)  # as when only whosin.db is put back
        assert "kept Ann" in run("export").stderr
        assert (tmp_path / "a.jpg.xmp").read_bytes() == exported
        state = (data / "imports.db").read_bytes()


@pytest.mark.parametrize(
    "edit", [ImageOps.mirror, lambda picture: picture.crop((200, 0, 480, 320))]
)
def test_exported_regions_follow_their_faces_through_an_edit(run, library, tmp_path, edit):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR)}))
    label_face(library, 1, "Beth")
    run("export")
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(edit(PAIR))}))
    run("export")
    (face,) = (face for face in library.list_faces() if face.state == LABELLED)
    ((region,), (tags,)) = regions_in(tmp_path / "a.jpg.xmp"), exiftool(tmp_path / "a.jpg.xmp")
    assert region["Area"]["X"] == pytest.approx(Rectangle.of(face.box).x, abs=0.001)
    assert tags["RegionInfo"]["AppliedToDimensions"]["W"] == edit(PAIR).width


def test_a_name_given_elsewhere_since_the_import_is_kept(run, library, tmp_path):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR)}))
    label_face(library, 0, "Ann")
    fill(tmp_path, {"a.xmp": mwg(("Newer", ANN_AT))})
    assert "kept Newer" in run("export").stderr
    assert (tmp_path / "a.xmp").read_bytes() == mwg(("Newer", ANN_AT))


def test_an_exported_label_that_was_then_cleared_does_not_come_back(run, library, tmp_path):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR)}))
    label_face(library, 0, "Ann")
    run("export")
    library.unlabel([face.id for face in library.list_faces()])
    (tmp_path / "a.jpg.xmp").touch()
    run("import")
    assert labels_of(library) == {"a.jpg": []}


def test_an_edited_file_gets_no_boxes_of_its_old_pixels(run, library, tmp_path):
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR)}))
    label_face(library, 0, "Ann")
    fill(tmp_path, {"a.jpg": file_of(PAIR.crop((50, 0, 480, 320)))})
    assert "Skipped 1 photo" in run("export").stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "a.jpg"]


def test_guesses_leave_only_on_request_and_never_return_as_labels(run, family, fresh, tmp_path):
    sidecar = tmp_path / "a.jpg.xmp"
    run("import", folder=fill(tmp_path, {"a.jpg": file_of(PAIR)}))
    run("export")
    assert not sidecar.exists()
    assert run("export", "--format", "jsonl").stdout == ""
    rows = run("export", "--format", "jsonl", "--guesses").stdout.splitlines()
    assert [json.loads(row)["kind"] for row in rows] == ["guess", "guess"]

    run("export", "--guesses")
    guessed = sidecar.read_bytes()
    assert "did not take Ann as a label" in run("import", library=fresh).stderr
    assert labels_of(fresh) == {"a.jpg": []}
    sidecar.write_bytes(guessed.replace(b">Ann<", b">Corrected<"))
    run("import", library=fresh)
    assert labels_of(fresh) == {"a.jpg": ["Corrected"]}
    run("export")
    assert [region["Name"] for region in regions_in(sidecar)] == ["Corrected"]


def test_tables_hold_every_name_and_csv_keeps_it_text(run, tmp_path):
    packet = mwg((ODD_NAME, ANN_AT))
    files = {"a.jpg": file_of(PAIR, xmp=packet), "a.json": takeout(1, "@Cy", place=(-1.5, 2))}
    run("import", folder=fill(tmp_path, files))
    label, mention = map(json.loads, run("export", "--format", "jsonl").stdout.splitlines())
    assert (label["name"], label["kind"], mention["kind"]) == (ODD_NAME, "label", "mention")
    assert label["x"] + label["width"] / 2 == pytest.approx(ANN_AT[0], abs=0.03)

    run("export", "--format", "csv", "--output", tmp_path / "names.csv", folder=None)
    with (tmp_path / "names.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["file"], row["name"], row["latitude"]) for row in csv.DictReader(file)]
    assert rows == [(f"{tmp_path}/a.jpg", f"'{name}", "-1.5") for name in (ODD_NAME, "@Cy")]


@pytest.mark.parametrize("options", [(), ("--format", "csv", "--output", "a.JPG")])
def test_a_call_that_cannot_be_meant_is_refused(run, options):
    assert "Invalid value" in run("export", *options, folder=None, status=2).stderr
