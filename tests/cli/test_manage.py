"""The commands that work on a running server's libraries."""

import io
import json
import shlex
import sys

import pytest

import whosin
from tests.library.conftest import library_service
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import postgres_server
from whosin_server.app.assembly import Setup
from whosin_server.cli.app import run


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `whosin` in this process, and returns its exit code, output and errors."""

    def call(line):
        monkeypatch.setattr(sys, "argv", ["whosin", *shlex.split(line)])
        with pytest.raises(SystemExit) as stopped:
            run()
        return (stopped.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def ask(command, family, data):
    """Runs a command on `family`, which must succeed, and returns its JSON lines."""

    def call(line):
        code, output, errors = command(f"{line} --data {data} --library {family.id} --json")
        assert code == 0, errors
        return list(map(json.loads, output.splitlines()))

    return call


def test_faces_are_labelled_by_name_and_it_can_be_undone(ask, family):
    photo = family.add_photo(photo_of(ANN, BETH))
    ann, beth = (face.id for face in photo.faces)
    ask(f"faces label 'Carol Ann' {ann}")
    ask(f"faces reject ' BETH' {beth}")
    assert [face.get("name") for face in ask(f"photos show {photo.id}")] == ["Carol Ann", None]
    ask("undo")
    assert ask(f"faces show {beth}")[0]["name"] == "Beth"
    assert [found["id"] for found in ask("photos list --person 'carol ann'")] == [photo.id]


def test_people_are_edited_merged_and_erased(ask):
    ask("people add Annie --nickname Nan")
    ask("people edit nan --name Anne --born 1956-11-19")
    ask("people merge Anne --into ann")
    ask("people delete Beth --yes")
    (ann,) = ask("people list")
    assert (ann["nicknames"], ann["birth_date"]) == (["Anne", "Nan"], "1956-11-19")


def test_undo_says_what_it_takes_back_and_removes_a_mistyped_person(command, family, data):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    where = f"--data {data} --library {family.id}"
    command(f"faces label Annn {face_id} {where}")
    assert command(f"undo --dry-run {where}")[1].endswith(": naming 1 face Annn.\n")
    assert command(f"undo {where}")[1].startswith("Undid action")
    assert [person.name for person in family.list_people()] == ["Ann", "Beth"]


def test_erasing_someone_has_a_dry_run_and_a_receipt(command, family, data, monkeypatch):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    where = f"--data {data} --library {family.id}"
    plan = command(f"people opt-out Ann --dry-run {where}")[1]
    assert plan.startswith("Would erase 2 faces and 1 reference photo.")
    assert face_id in plan
    assert command(f"people opt-out Ann --yes {where}")[1] == (
        "Erased 2 faces and 1 reference photo.\n"
    )

    other = family.add_photo(photo_of(BETH)).faces[0].id
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    code, _, errors = command(f"faces label Ann {other} {where}")
    assert (code, "Ann has opted out" in errors, family.get_face(other).erased) == (1, True, False)


def test_a_group_is_found_and_named(command, library, data):
    photos = [library.add_photo(photo_of(ANN, shot=shot)) for shot in range(3)]
    library.settle()
    where = f"--data {data} --library {library.id}"
    group = command(f"groups list {where}")[1].split()[0]
    assert f"Who is in group {group}, of 3 faces?" in command(f"groups next {where}")[1]
    assert command(f"groups name {group} Ann {where}")[1] == "Changed 3 faces.\n"
    assert first_names(library.get_photo(photos[0].id)) == ["Ann"]


def test_a_shared_name_is_not_guessed_at(command, family, data):
    family.create_person("Ann", person_id="other-ann")
    code, _, errors = command(f"people opt-out ANN --yes --data {data} --library {family.id}")
    assert code == 1
    assert "ann, other-ann" in errors


def test_an_archive_is_private_and_imports_again(ask, command, client, data, tmp_path):
    ask(f"libraries export {tmp_path}/family.zip")
    assert (tmp_path / "family.zip").stat().st_mode & 0o077 == 0
    assert command(f"libraries import {tmp_path}/family.zip --library again --data {data}")[0] == 0
    assert first_names(client.library("again").identify(photo_of(BETH))) == ["Beth"]


def test_a_library_moves_from_sqlite_to_postgresql(command, client, family, data, models, tmp_path):
    family.add_photo(photo_of(ANN, BETH))
    family.settle()
    before = list(family.list_photos(strategy="adaptive"))
    with postgres_server() as postgres:
        url = postgres.new_database()
        moved = command(f"libraries move --data {data} --library {family.id} --database {url}")
        assert moved[:2] == (0, "Moved 3 photos with their faces and labels.\n")
        with library_service(Setup(models, database_url=url), tmp_path) as platform:
            platform.library(family.id).settle()
            assert list(platform.library(family.id).list_photos(strategy="adaptive")) == before
    with pytest.raises(whosin.NotFoundError):
        family.describe()


def test_an_argument_in_another_encoding_is_named(command, family, data):
    code, _, errors = command(f"people add Zo\udceb --data {data} --library {family.id}")
    assert (code, errors) == (1, "whosin: 'Zo\\udceb' is not UTF-8 text\n")


def test_a_photos_details_are_set_and_it_is_searched_by_a_selfie(ask, family, tmp_path):
    photo = family.add_photo(photo_of(ANN, BETH))
    (selfie := tmp_path / "selfie.jpg").write_bytes(photo_of(BETH, shot=5))
    [edited] = ask(f"photos edit {photo.id} --date 1985-07 --caption Hello --album a --album b")
    assert (edited["taken_at"], edited["caption"]) == ("1985-07", "Hello")
    assert [m["face"]["id"] for m in ask(f"faces search {selfie} --album b")] == [photo.faces[1].id]
    ask(f"photos edit {photo.id} --visibility hidden --album ''")
    assert ask("photos list") == ask(f"faces search {selfie}") == []
    [hidden] = ask("photos list --visibility hidden")
    assert "album_ids" not in hidden


def test_people_and_libraries_are_shown_as_chosen(ask, command, data, family, server):
    ask("people edit beth --favourite")
    assert [person["id"] for person in ask("people list --by-count")] == ["beth", "ann"]
    ask("people edit ann --hidden")
    assert (ask("people list an"), len(ask("people list an --hidden"))) == ([], 1)
    [library] = ask("libraries configure --title Wedding --guest-search")
    assert (library["title"], library["settings"]["guest_search"]) == ("Wedding", True)
    _, token, _ = command(f"keys token {family.id} --role guest --album a --data {data}")
    with whosin.connect(server, token=token.strip()) as guest:
        assert guest.access.describe_caller().album_ids == ["a"]
