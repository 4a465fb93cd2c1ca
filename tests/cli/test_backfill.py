import io
import json
import zipfile

import pytest

from tests.folders.disk import LABELLED, fill, whosin
from tests.scenes import ANN, BETH, photo_of
from whosin import FaceState, Visibility

BOX = {"x": 0.33, "y": 0.15, "width": 0.34, "height": 0.3}


@pytest.fixture
def backfill(library, data, tmp_path):
    """Run a manifest of these items, each with `a.jpg` unless it says otherwise."""
    manifest = fill(tmp_path, {"a.jpg": photo_of(ANN)}) / "photos.jsonl"

    def backfill(*items, status=0, update=False):
        usual = {"library": library.id, "file": "a.jpg"}
        lines = (i if isinstance(i, str) else json.dumps(usual | i) for i in items)
        manifest.write_text("\r\n".join(lines), encoding="utf-8-sig")
        options = ["--data", data, *["--update"] * update]
        printed = whosin("backfill", manifest, *options, status=status).stdout
        return list(map(json.loads, printed.splitlines()))

    return backfill


def names_by_id(library):
    return {person.id: person.name for person in library.list_people()}


def test_it_reports_each_item_and_resumes(backfill, library, tmp_path):
    fill(tmp_path, {"b.jpg": photo_of(ANN, BETH, shot=1), "c.jpg": photo_of(BETH, shot=2)})
    items = [
        {"id": 1, "tags": [{"person": 7, "name": "Ann", "box": BOX}]},
        {"id": 2, "file": "b.jpg", "taken_at": "2020-02-02T10:00Z", "tags": [{"person": 7}]},
        "",
        "{oops",
        {"id": 3, "file": "c.jpg", "tags": [{"person": 8, "box": BOX, "by": "machine"}]},
        {"id": 4, "file": "late.jpg"},
    ]

    def statuses():
        return {report["line"]: report["status"] for report in backfill(*items, status=1)}

    assert statuses() == {1: "added", 2: "added", 4: "failed", 5: "added", 6: "failed"}
    fill(tmp_path, {"late.jpg": photo_of(BETH)})
    assert statuses() == {1: "present", 2: "present", 4: "failed", 5: "present", 6: "added"}

    party = library.get_photo("2")
    assert (party.taken_at, party.mentioned_person_ids) == ("2020-02-02T10:00:00+00:00", ["7"])
    assert party.faces[0].name == "Ann"
    assert {p.id: p.labelled_count for p in library.list_people()} == {"7": 1, "8": 0}


def test_it_reads_what_databases_export_into_a_new_library(backfill, client):
    backfill(
        {"library": 90210, "id": 17.0, "latitude": "48.5", "longitude": "2.25"},
        {"library": 90210, "id": "007", "tags": [{"person": "ann", "name": None}]},
    )
    library = client.library("90210")
    assert library.get_photo("17").position.latitude == 48.5
    assert library.get_photo("007").mentioned_person_ids == ["ann"]
    library.delete()


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"id": ""}, "$.id"),
        ({"id": 1, "visibility": "secret"}, "$.visibility"),
        ({"id": 1, "tags": [{"person": 1, "by": "machine", "removed": True}]}, "cannot be removed"),
        ({"id": 1, "latitude": 1}, "both"),
        ({"id": 1, "tags": [{"person": 1, "probability": 0.5}]}, "machine"),
        ({"id": 1, "tags": [{"person": 1, "by": "machine", "probability": 85}]}, "<= 1"),
    ],
)
def test_a_bad_item_fails_with_its_cause(backfill, item, cause):
    assert cause in backfill(item, status=1)[0]["error"]


def test_a_person_gets_the_first_name_that_any_tag_gives(backfill, library):
    backfill(
        {"id": 1, "tags": [{"person": 5}, {"person": 6}]},
        {"id": 2, "tags": [{"person": 5, "name": "Unknown"}]},
        {"id": 3, "tags": [{"person": 5, "name": "Ann"}]},
        {"id": 4, "tags": [{"person": 5, "name": "Annie"}]},
    )
    assert names_by_id(library) == {"5": "Ann", "6": "6"}
    backfill({"id": 1, "tags": [{"person": 6, "name": "Beth"}]})
    assert names_by_id(library) == {"5": "Ann", "6": "Beth"}


def test_tags_follow_a_merge_and_bring_nobody_back(backfill, family):
    family.create_person("Cy", person_id="cy")
    family.create_person("Dee", person_id="dee")
    family.merge_people("cy", into="dee")
    family.merge_people("dee", into="ann")
    family.delete_person("beth")
    tags = [{"person": "cy", "name": "Cy", "box": BOX}, {"person": "beth", "name": "Beth"}]
    (report,) = backfill({"id": 1, "tags": tags})
    (face,) = family.get_photo("1").faces
    assert (face.state, face.person_id, names_by_id(family)) == (LABELLED, "ann", {"ann": "Ann"})
    assert report["notes"] == ["left out person beth: they are no longer in the library"]


def test_placeholders_become_nobody(backfill, library):
    tags = [{"person": 1, "name": "Ignored", "box": BOX}, {"person": "unknown"}]
    (report,) = backfill({"id": 1, "tags": tags})
    assert library.get_photo("1").faces[0].state == FaceState.FACE_STATE_IGNORED
    assert names_by_id(library) == {}
    assert report["notes"] == ["left out person unknown: 'unknown' is nobody's name"]


@pytest.mark.parametrize("box", [BOX, None])
def test_a_machine_tag_carries_its_probability(backfill, library, box):
    backfill({"id": 1, "tags": [{"person": 5, "box": box, "by": "machine", "probability": 0.75}]})
    library.export(archive := io.BytesIO())
    statement = json.loads(zipfile.ZipFile(archive).read("statements.jsonl"))
    assert (statement["subject"], statement["probability"]) == ("5", 0.75)


def test_details_are_taken_and_later_updated(backfill, library):
    def details():
        photo = library.get_photo("1")
        return photo.owner, photo.album_ids, photo.visibility, photo.caption, photo.comments

    first = {"owner": 17, "albums": [3, "b"], "visibility": "hidden", "comments": ["Nice"]}
    backfill({"id": 1, "caption": "At the lake", "camera": "Leica", **first})
    assert details() == ("17", ["3", "b"], Visibility.VISIBILITY_HIDDEN, "At the lake", ["Nice"])

    later = {"id": 1, "file": "gone.jpg", "albums": ["c"], "visibility": "shown", "comments": []}
    assert backfill(later)[0]["status"] == "present"
    assert backfill(later, update=True)[0]["status"] == "updated"
    assert details() == ("17", ["c"], Visibility.VISIBILITY_SHOWN, "At the lake", [])
    assert library.get_photo("1").camera == "Leica"


def test_an_update_corrects_adds_and_removes_tags_and_keeps_the_rest(backfill, library, tmp_path):
    def tags_after(*tags):
        item = {"id": 1, "file": "b.jpg", "taken_at": "2020-02-02T10:00Z", "tags": tags}
        backfill(item, update=True)
        photo = library.get_photo("1")
        labels = [face.person_id * (face.state == LABELLED) for face in photo.faces]
        return labels, photo.mentioned_person_ids

    fill(tmp_path, {"b.jpg": photo_of(ANN, BETH)})
    left, right = (BOX | {"x": x, "width": 0.17} for x in (0.165, 0.665))
    assert tags_after({"person": "a", "box": left}, {"person": "m"}) == (["a", ""], ["m"])
    assert tags_after({"person": "b", "box": right}, {"person": "n"}) == (["a", "b"], ["m", "n"])
    swapped = [{"person": "b", "box": left}, {"person": "a", "box": right}]
    assert tags_after(*swapped) == (["b", "a"], ["m", "n"])

    library.settle()
    revision = library.get_photo("1").faces[0].revision
    tags_after(*swapped)
    assert library.get_photo("1").faces[0].revision == revision

    removals = [{"person": who, "removed": True} for who in ("a", "m", "nobody")]
    assert tags_after(*removals) == (["b", ""], ["n"])
    assert names_by_id(library).keys() == set("abmn")


def test_an_update_sends_the_file_for_a_machine_tag(backfill, library):
    backfill({"id": 1})
    backfill({"id": 1, "tags": [{"person": 5, "by": "machine", "probability": 0.5}]}, update=True)
    library.export(archive := io.BytesIO())
    assert json.loads(zipfile.ZipFile(archive).read("statements.jsonl"))["subject"] == "5"
