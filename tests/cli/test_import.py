import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from itertools import takewhile

import pytest

import whosin as sdk
from tests.folders.disk import (
    ANN_AT,
    BETH_AT,
    PAIR,
    digikam,
    file_of,
    fill,
    labels_of,
    mwg,
    takeout,
    whosin,
)
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin import FaceState
from whosin_server.transport.running import running_on

BOTH = mwg(("Ann", ANN_AT), ("Beth", BETH_AT))


def only_photo(library):
    (photo,) = library.list_photos()
    return photo


def test_a_first_import_prints_names_a_summary_and_how_to_see_the_page(tmp_path, photos, models):
    fill(photos, {"a.jpg": photo_of(ANN, BETH), "bad.jpg": b"no"})
    people, data = fill(tmp_path / "people", {"Ann/a.jpg": photo_of(ANN, shot=9)}), tmp_path / "d d"
    arguments = ("import", photos, "--people", people, "--data", data, "--models", models)
    first = whosin(*arguments, status=1)
    assert re.search(r"a\.jpg\n  Ann +\d+%  for: face.*\n  nobody known", first.stdout)
    assert "Photos: 1 added, 1 could not be read.\n" in first.stdout
    assert re.search(r"Library 'local' holds \d photos?, 1 person and \d faces", first.stdout)
    assert "http://127.0.0.1:8051/" in first.stdout
    assert f"serve --data '{data}' --models {models}" in first.stdout
    assert "bad.jpg: The file is not an image" in first.stderr
    assert "Importing: 100%" in first.stderr
    assert "Photos: 1 already there, " in whosin(*arguments, "--skip-damaged").stdout


def test_damaged_photos_are_not_skipped_if_they_are_all_there_is(take):
    take({"bad.jpg": b"no"}, "--skip-damaged", status=1)


@pytest.mark.parametrize(
    "command", ["import {}", "identify {}", "export {}", "backfill {}", "import . --people {}"]
)
def test_a_url_is_refused_as_one(command):
    assert "URL" in whosin(*command.format("https://photos.invalid/a.jpg").split(), status=2).stderr
    assert "exist" in whosin(*command.format("missing").split(), status=2).stderr


def test_it_resumes_after_a_kill_and_then_serves_until_stopped(tmp_path, photos, models):
    fill(photos, {f"{shot:02}.jpg": photo_of(ANN, shot=shot) for shot in range(30)})
    command = [sys.executable, "-m", "whosin_server", "import", photos, "--serve", "--show", "3"]
    command += ["--data", tmp_path, "--models", models, "--port", "0", "--http-port", "0"]

    def connect():
        running = running_on(tmp_path)
        return sdk.connect(running.address, token=running.admin_key)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Watch the photos arrive at http://")
            with connect() as client:
                eventually(lambda: any(each.photo_count for each in client.list_libraries()))
        finally:
            process.kill()

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, process.stdout))
            link = re.search(r"The page is at (\S+&library=local)", printed)[1]
            with urllib.request.urlopen(link) as page, connect() as client:
                assert page.status == 200
                stored = list(client.library("local").list_photos())
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert [photo.has_preview for photo in stored] == [True] * 30
    assert "already there" in printed
    assert "That was 3 of 30 photos" in printed


def test_a_second_run_writes_nothing(take, library, tmp_path, running):
    people = fill(tmp_path / "people", {"Ann/a.jpg": photo_of(ANN)})
    files = {"a.jpg": file_of(PAIR), "a.xmp": BOTH, "a.jpg.json": takeout(1, "Cy", place=(1, 2))}
    take(files, "--people", people)
    cursor = library.list_changes().cursor
    printed = take({"a.xmp": BOTH}, "--people", people).stdout
    assert not library.list_changes(cursor).changes
    assert "1 already there" in printed
    assert running.page_link(library.id) in printed


def test_an_edited_file_keeps_its_photo_and_labels(take, library):
    take({"a.jpg": file_of(PAIR)})
    before = only_photo(library)
    library.label(before.faces[1].id, library.create_person("Beth").id)
    assert "1 updated" in take({"a.jpg": file_of(PAIR.crop((0, 0, 400, 300)))}).stdout
    after = only_photo(library)
    assert (after.id, after.width, labels_of(library)) == (before.id, 400, {"a.jpg": ["Beth"]})


def test_the_original_of_an_edited_file_is_another_photo(take, library):
    take({"a.jpg": photo_of(ANN)})
    take({"a.jpg": photo_of(ANN, shot=1)})
    assert "1 added, 1 already there" in take({"backup.jpg": photo_of(ANN)}).stdout
    assert library.describe().photo_count == 2


def test_a_corrected_date_is_an_edit_but_another_shot_of_that_name_is_not(take, library):
    take({"a.jpg": photo_of(ANN, taken_at="2001-01-01T10:00:00")})
    take({"a.jpg": photo_of(ANN, taken_at="2024-01-01T10:00:00")})
    assert only_photo(library).taken_at == "2024-01-01T10:00:00"
    take({"a.jpg": photo_of(BETH, taken_at="2024-06-01T10:00:00")})
    assert library.describe().photo_count == 2


def test_renumbered_files_keep_their_photos(take, library):
    take({"1.jpg": file_of(PAIR, xmp=BOTH)})
    take({"1.jpg": photo_of(ANN), "2.jpg": file_of(PAIR, xmp=BOTH)})
    assert labels_of(library) == {"1.jpg": [], "2.jpg": ["Ann", "Beth"]}


def test_equal_names_do_not_collide_and_copies_count_once(take, library, tmp_path):
    take({"a.jpg": file_of(PAIR), "album/a.jpg": file_of(PAIR), "album/a.xmp": BOTH})
    assert labels_of(library) == {"a.jpg": ["Ann", "Beth"]}
    take({"a.jpg": photo_of(BETH)}, folder=tmp_path / "other")
    assert library.describe().photo_count == 2


def test_a_moved_folder_adds_nothing_even_where_a_file_was_edited(take, library, photos, tmp_path):
    take({"a.jpg": photo_of(ANN), "b/b.jpg": photo_of(BETH)})
    moved = shutil.move(photos, tmp_path / "moved")
    result = take({"b/b.jpg": photo_of(BETH, shot=1)}, folder=moved)
    assert "1 already there, 1 updated" in result.stdout
    assert {p.title for p in library.list_photos()} == {f"{moved}/a.jpg", f"{moved}/b/b.jpg"}


def test_new_and_changed_names_in_a_sidecar_are_taken(take, library):
    take({"a.jpg": file_of(PAIR), "a.xmp": mwg(("Anna", ANN_AT))})
    take({"a.xmp": BOTH})
    assert labels_of(library) == {"a.jpg": ["Ann", "Beth"]}


def test_later_corrections_stand(take, library):
    take({"a.jpg": file_of(PAIR), "a.xmp": BOTH, "a.jpg.json": takeout(1713009600, "Cy")})
    photo = only_photo(library)
    library.label(photo.faces[0].id, library.create_person("Dee").id)
    library.unlabel(photo.faces[1].id)
    library.update_photo(photo.id, taken_at="1999-01-01T00:00:00", mentions=[])
    renamed = mwg(("Eve", ANN_AT), ("Beth", BETH_AT))
    result = take({"a.xmp": renamed, "a.jpg.json": takeout(1713009600, "Cy", place=(1, 2))})
    photo = only_photo(library)
    assert labels_of(library) == {"a.jpg": ["Dee"]}
    assert (photo.taken_at, photo.mentioned_person_ids) == ("1999-01-01T00:00:00", [])
    assert photo.position.longitude == 2
    assert "left out Eve: the library says otherwise" in result.stderr


def test_a_sidecar_that_was_broken_for_a_while_revives_nothing(take, library):
    take({"a.jpg": file_of(PAIR), "a.xmp": BOTH})
    library.unlabel(only_photo(library).faces[1].id)
    take({"a.xmp": BOTH[:99]})
    take({"a.xmp": BOTH})
    assert labels_of(library) == {"a.jpg": ["Ann"]}


def test_a_deleted_photo_stays_deleted_when_edited_or_moved(take, library, photos, tmp_path):
    take({"a.jpg": photo_of(ANN)})
    take({"a.jpg": photo_of(ANN, shot=1)})
    library.delete_photo(only_photo(library).id)
    assert "1 deleted earlier" in take().stdout
    moved = shutil.move(photos, tmp_path / "moved")
    take(folder=moved)
    take({"a.jpg": photo_of(ANN, shot=2)}, folder=moved)
    assert library.describe().photo_count == 0


def test_a_deleted_photo_stays_deleted_when_edited_and_moved_at_once(
    take, library, photos, tmp_path
):
    take({"a.jpg": photo_of(ANN), "other.jpg": photo_of()})
    library.delete_photo(next(p.id for p in library.list_photos() if p.faces))
    take()
    moved = shutil.move(photos, tmp_path / "moved")
    assert "1 deleted earlier" in take({"a.jpg": photo_of(ANN, shot=1)}, folder=moved).stdout


def test_another_file_may_take_the_name_of_a_deleted_photo(take, library, photos):
    take({"scan.jpg": photo_of(ANN), "other.jpg": photo_of()})
    library.delete_photo(next(p.id for p in library.list_photos() if "scan" in p.title))
    (photos / "scan.jpg").unlink()
    take()
    result = take({"scan.jpg": photo_of(BETH), "restored.jpg": photo_of(ANN)})
    assert "1 added, 1 already there, 1 deleted earlier" in result.stdout


def test_deleted_people_stay_deleted(take, library, tmp_path):
    library.create_person("beth")
    people = fill(tmp_path / "people", {"Ann/a.jpg": photo_of(ANN)})
    take({"a.jpg": file_of(PAIR, xmp=BOTH)}, "--people", people)
    for person in list(library.list_people()):
        library.delete_person(person.id)
    result = take({"b.png": file_of(PAIR, "PNG", xmp=BOTH)}, "--people", people)
    assert list(library.list_people()) == []
    assert "left out Beth: that person was deleted" in result.stderr


def test_a_name_follows_its_person_through_renaming_and_merging(take, library):
    take({"a.jpg": file_of(PAIR, xmp=BOTH)})
    ann, beth = library.list_people()
    library.update_person(ann.id, name="Ann Lee")
    library.merge_people(beth.id, into=library.create_person("Elizabeth").id)
    take({"b.png": file_of(PAIR, "PNG", xmp=BOTH)})
    assert labels_of(library)["b.png"] == ["Ann Lee", "Elizabeth"]


def test_a_name_that_two_people_share_is_left_out(take, library):
    for _ in range(2):
        library.create_person("Ann")
    result = take({"a.jpg": file_of(PAIR, xmp=BOTH)})
    assert labels_of(library) == {"a.jpg": ["Beth"]}
    assert "left out Ann: 2 people in the library go by that name" in result.stderr


def test_a_deleted_library_is_filled_again(take, library):
    take({"a.jpg": file_of(PAIR, xmp=BOTH)})
    library.delete()
    take()
    assert labels_of(library) == {"a.jpg": ["Ann", "Beth"]}


def test_another_machine_finds_the_renamed_and_leaves_the_deleted(
    take, library, photos, tmp_path, server, admin_key
):
    take({"a.jpg": file_of(PAIR, xmp=BOTH)})
    ann, beth = library.list_people()
    library.update_person(ann.id, name="Ann Lee")
    library.delete_person(beth.id)
    fill(photos, {"b.png": file_of(PAIR, "PNG", xmp=BOTH)})
    elsewhere = ("--data", tmp_path / "other", "--server", server, f"--token={admin_key}")
    whosin("import", photos, "--library", library.id, *elsewhere)
    assert [person.name for person in library.list_people()] == ["Ann Lee"]
    assert labels_of(library)["b.png"] == ["Ann Lee"]


def test_a_person_made_of_a_placeholder_is_pointed_out(take, library):
    library.create_person("Ignored", person_id="x")
    advice = f"whosin people delete --keep-faces --library {library.id} -- x"
    assert advice in take({"a.jpg": photo_of()}).stderr


@pytest.mark.parametrize(("ignored", "unknown"), [("Ignored", "Unknown"), ("Ignoré", "Inconnus")])
def test_digikams_ignored_faces_are_ignored_and_its_unknown_ones_unnamed(
    take, library, ignored, unknown
):
    take({"a.jpg": file_of(PAIR), "a.xmp": digikam((ignored, ANN_AT), (unknown, BETH_AT))})
    assert list(library.list_people()) == []
    states = [face.state for face in only_photo(library).faces]
    assert states == [FaceState.FACE_STATE_IGNORED, FaceState.FACE_STATE_UNNAMED]
    take({"a.xmp": digikam(("Ann", ANN_AT), ("Beth", BETH_AT))})
    assert labels_of(library) == {"a.jpg": ["Ann", "Beth"]}
