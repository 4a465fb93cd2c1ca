"""Folders as other programs leave them, through the commands."""

import hashlib
import sqlite3
from contextlib import closing

import pytest

from tests.detection.files import xmp_of
from tests.folders.disk import (
    ANN_AT,
    BETH_AT,
    PAIR,
    described,
    exiftool,
    file_of,
    fill,
    keywords,
    labels_of,
    listed,
    mwg,
    picasa,
    takeout,
    whosin,
    zip_of,
)
from tests.scenes import ANN, photo_of

APPLE = "Photos Library.photoslibrary"
CURLY = "Ann O\u2019Neil"


@pytest.fixture
def export(library, data, photos):
    def export(*options):
        return whosin("export", photos, "--data", data, "--library", library.id, *options)

    return export


def by_file(library, read):
    return {photo.title.rpartition("/")[2]: read(photo) for photo in library.list_photos()}


def dates_of(library):
    return by_file(library, lambda photo: photo.taken_at)


def mentions_of(library):
    names = {person.id: person.name for person in library.list_people()}
    return by_file(library, lambda photo: [names[who] for who in photo.mentioned_person_ids])


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def keywords_in(path):
    (tags,) = exiftool("-validate", "-warning", "-all", path)
    assert "Warning" not in tags
    return [sorted(tags.get(name, [])) for name in ("Subject", "HierarchicalSubject", "TagsList")]


def test_dates_in_names(take, library):
    expected = {
        "IMG-20190704-WA0001.jpg": "2019-07-04",
        "PXL_20190704_134114123.jpg": "2019-07-04T13:41:14+00:00",
        "Brittany 1985.jpg": "1985",
        "IMG_1985.jpg": "",
    }
    take({name: photo_of(shot=shot) for shot, name in enumerate(expected)})
    assert dates_of(library) == expected


def test_a_date_in_a_name_gives_way_to_any_other(take, library):
    take({"2019-07-04.jpg": photo_of()})
    take({"2019-07-04.jpg": photo_of(taken_at="2001-01-01T10:00:00")})
    assert dates_of(library) == {"2019-07-04.jpg": "2001-01-01T10:00:00"}
    take(
        {"a.jpg": photo_of(shot=1), "a.json": takeout(86400), "b 2020-01-01.jpg": photo_of(shot=1)}
    )
    assert dates_of(library)["a.jpg"] == "1970-01-02T00:00:00+00:00"


def test_a_date_follows_its_files_new_name(take, library, photos):
    take({"a.jpg": photo_of()})
    for year in ("1985", "1986"):
        next(photos.iterdir()).rename(photos / f"Brittany {year}.jpg")
        take()
        assert dates_of(library) == {f"Brittany {year}.jpg": year}


def test_corrected_dates(take, library):
    scan = photo_of(taken_at="2023-02-01T10:00:00")
    take({"scan.jpg": scan, "scan.xmp": xmp_of('photoshop:DateCreated="1987-06"')})
    assert dates_of(library) == {"scan.jpg": "1987-06"}
    take({"scan.xmp": xmp_of('photoshop:DateCreated="2023-02-01T10:00:00"')})
    assert dates_of(library) == {"scan.jpg": "2023-02-01T10:00:00"}


def test_keyword_names(take, library):
    packet = xmp_of("", keywords("People|Ann", "Places|Beach"))
    sidecar = xmp_of("", listed("digiKam:TagsList", "People/Beth", kind="Seq"))
    take({"a.jpg": file_of(PAIR, xmp=packet), "a.xmp": sidecar})
    assert sorted(mentions_of(library)["a.jpg"]) == ["Ann", "Beth"]


def test_export_writes_and_corrects_keywords_and_hides_none(take, export, library, photos):
    own = mwg(("Wrong", ANN_AT), beside=keywords("People|Wrong", "Places|Beach", "Sun"))
    take({"a.jpg": file_of(PAIR, xmp=own)})
    (photo,) = library.list_photos()
    library.label(photo.faces[0].id, library.create_person("Ann", person_id="ann").id)
    library.label(photo.faces[1].id, library.create_person("B/C").id)
    export()
    assert keywords_in(photos / "a.jpg.xmp") == [
        ["Ann", "B/C", "Beach", "Sun"],
        ["People|Ann", "People|B/C", "Places|Beach", "Sun"],
        ["People/Ann", "Places/Beach", "Sun"],
    ]
    library.update_person("ann", name="Anna")
    library.unlabel(photo.faces[1].id)
    export()
    assert keywords_in(photos / "a.jpg.xmp") == [
        ["Anna", "Beach", "Sun"],
        ["People|Anna", "Places|Beach", "Sun"],
        ["People/Anna", "Places/Beach", "Sun"],
    ]
    assert "Wrote 0 sidecars" in export().stdout


def test_export_corrects_another_programs_keywords(take, export, library, photos):
    theirs = keywords("Personen|Wrong", "Personen|Lees|Beth", "Places|Paris")
    take({"a.jpg": file_of(PAIR), "a.xmp": mwg(("Wrong", ANN_AT), beside=theirs)})
    (photo,) = library.list_photos()
    library.reject(photo.faces[0].id, photo.faces[0].person_id)
    export()
    assert keywords_in(photos / "a.xmp") == [
        ["Beth", "Paris"],
        ["Personen|Lees|Beth", "Places|Paris"],
        ["Personen/Lees/Beth", "Places/Paris"],
    ]


@pytest.mark.parametrize(
    "sidecars",
    [
        {".picasa.ini": picasa("a.JPG", ("Ann", ANN_AT), ("Beth", BETH_AT))},
        {"a.NEF": b"", "a.NEF.xmp": mwg(("Ann", ANN_AT), ("Beth", BETH_AT))},
    ],
    ids=["picasa", "raw_twin"],
)
def test_faces_in_files_that_export_never_edits(take, export, library, photos, sidecars):
    take({"a.JPG": file_of(PAIR), **sidecars})
    assert labels_of(library) == {"a.JPG": ["Ann", "Beth"]}
    (photo,) = library.list_photos()
    library.reject(photo.faces[0].id, photo.faces[0].person_id)
    export()
    assert {name: (photos / name).read_bytes() for name in sidecars} == sidecars
    library.delete()
    take()
    assert labels_of(library) == {"a.JPG": ["Beth"]}


def test_apostrophes_make_no_second_person(take, library):
    take({"a.jpg": file_of(PAIR, xmp=mwg((CURLY, ANN_AT))), "a.json": takeout(0, "Ann O'Neil")})
    take({"b.jpg": photo_of(), "b.json": takeout(0, "Ann O\u00b4Neil")})
    assert [person.name for person in library.list_people()] == [CURLY]


def test_someone_deleted_under_the_last_releases_id_stays_so_with_any_apostrophe(take, library):
    old_id = hashlib.sha256(f"person:{CURLY.lower()}".encode()).hexdigest()[:32]
    library.delete_person(library.create_person(CURLY, person_id=old_id).id)
    take({"a.jpg": photo_of(), "a.json": takeout(0, CURLY, "Ann O'Neil")})
    take({"b.jpg": photo_of(shot=1), "b.json": takeout(0, "Ann O'Neil")})
    assert list(library.list_people()) == []


def test_one_file_in_two_peoples_folders_gets_a_note(take, tmp_path):
    people = fill(tmp_path / "people", dict.fromkeys(["Ann/1.jpg", "Bo/2.jpg"], photo_of(ANN)))
    remarks = take({"a.jpg": photo_of()}, "--people", people).stderr
    assert f"Bo/2.jpg: it is the same file as {people}/Ann/1.jpg" in remarks


def test_zipped_takeout(take, export, library, photos, server, admin_key):
    details = takeout(1562250000, "Ann", description="At sea")
    sidecars = {"a.jpg.supplemental-metadata.json": details}
    take({"takeout-001.zip": zip_of({"a.jpg": photo_of(ANN)})})
    assert "1 updated" in take({"takeout-002.zip": zip_of(sidecars)}).stdout
    assert "1 already there" in take({}, "--prune").stdout
    assert mentions_of(library) == {"a.jpg": ["Ann"]}
    assert dates_of(library) == {"a.jpg": "2019-07-04T14:20:00+00:00"}
    assert "Wrote no sidecar for 1 photo in zip files" in export().stderr
    assert '"name": "Ann"' in export("--format", "jsonl").stdout
    remote = ("--server", server, f"--token={admin_key}")
    assert "2019-07-04" in whosin("identify", photos / "takeout-001.zip", "--json", *remote).stdout
    assert len(files_in(photos)) == 2


def test_not_my_photos(take, export, library, photos):
    others = ["Stickers/s.jpg", "Work/w.jpg", f"{APPLE}/resources/derivatives/A/d.jpeg"]
    files = {name: photo_of(shot=shot) for shot, name in enumerate(others)}
    files |= {"own.jpg": photo_of(ANN), f"{APPLE}/originals/A/A1.jpeg": photo_of(ANN, shot=1)}
    take({**files, "Stickers/.nomedia": b""}, "--exclude", "work")
    library.label([face.id for face in library.list_faces()], library.create_person("Ann").id)
    assert labels_of(library) == {"own.jpg": ["Ann"], "A1.jpeg": ["Ann"]}
    (photos / "Link").symlink_to(photos / APPLE / "resources")
    before = files_in(photos)
    assert "does not hold" not in export("--exclude", "work").stderr
    assert files_in(photos) == sorted([*before, photos / "own.jpg.xmp"])


def test_captions_follow_their_file_until_the_user_writes_one(take, library, data):
    def texts():
        return by_file(library, lambda photo: (photo.caption, list(photo.comments)))["a.jpg"]

    def commented(*texts):
        return takeout(sharedAlbumComments=[{"text": text} for text in texts])

    take({"a.jpg": photo_of(), "a.xmp": described("First words"), "a.json": commented("One")})
    take({"a.xmp": described("Second words")})
    assert texts() == ("Second words", ["One"])
    library.update_photo(next(library.list_photos()).id, caption="Mine", comments=[])
    take({"a.xmp": described("Third words"), "a.json": commented("One", "Two")})
    assert texts() == ("Mine", ["Two"])
    assert b" words" not in (data / "imports.db").read_bytes()


def test_what_an_earlier_release_did_not_read_is_taken_and_overrules_no_user(take, library, data):
    sidecar = xmp_of('photoshop:DateCreated="1987"')
    shots = {f"{shot}.jpg": photo_of(shot=shot, taken_at="2023-02-01T10:00:00") for shot in (0, 1)}
    take({**shots, "0.xmp": sidecar, "1.xmp": sidecar})
    for photo in library.list_photos():
        library.update_photo(photo.id, taken_at="1990" if photo.title.endswith("1.jpg") else "")
    with closing(sqlite3.connect(data / "imports.db")) as state, state:
        earlier = "json_remove(CAST(record AS TEXT), '$.reader_version', '$.tags')"
        state.execute(f"UPDATE files SET record = {earlier} WHERE instr(library, ?)", [library.id])
    take()
    assert dates_of(library) == {"0.jpg": "1987", "1.jpg": "1990"}
