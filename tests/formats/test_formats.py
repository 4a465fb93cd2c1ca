"""What each release stored opens whole in this one. `write.py` says how the files were made."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

import whosin
from tests.formats.contents import ADMIN_KEY, QUEUED, contents_of
from tests.scenes import ANN, first_names, photo_of
from tests.servers import eventually, postgres_server
from whosin_server.app.assembly import Setup, embedded_client
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.access.settings import Access
from whosin_server.transport.services import Service


@pytest.fixture(params=["0.1.0"])
def release(request):
    return Path(__file__).parent / request.param


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(models, tmp_path, cleanup):
    def serve(database_url=""):
        server = serving(
            [Service.LIBRARY],
            Setup(models, database_url=database_url),
            data=tmp_path,
            listening=Listening(port=0, http_port=0),
            access=Access(ADMIN_KEY),
        )
        return cleanup.enter_context(server).address

    return serve


def assert_whole(library, expected):
    done = whosin.UploadState.UPLOAD_STATE_DONE
    eventually(lambda: library.get_upload(QUEUED).state == done)
    library.settle()
    assert contents_of(library) == expected["contents"]
    assert library.get_photo(QUEUED).mentioned_person_ids == ["ann"]
    assert first_names(library.identify(photo_of(ANN, shot=30))) == ["Ann Åberg"]

    with pytest.raises(whosin.FailedPreconditionError, match="deleted"):
        library.add_photo(whosin.NewPhoto(photo_of(ANN), photo_id="deleted"))
    with pytest.raises(whosin.FailedPreconditionError, match="deleted"):
        library.create_person("Deleted", person_id="deleted")
    with pytest.raises(whosin.FailedPreconditionError, match="merged"):
        library.delete_person("ann-again")

    for step in expected["undos"]:
        assert {"kind": library.undo().kind, "contents": contents_of(library)} == step


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_database_opens_whole(release, kind, serve, tmp_path, cleanup):
    expected, url = json.loads((release / f"{kind}.json").read_text()), ""
    if kind == "sqlite":
        shutil.copy(release / "whosin.db", tmp_path)
    else:
        url = cleanup.enter_context(postgres_server()).new_database()
        with psycopg.connect(url) as connection:
            connection.execute((release / "postgresql.sql").read_bytes())
    address = serve(url)

    with whosin.connect(address, token=expected["key"]) as reader:
        assert reader.access.describe_caller().library_id == "home"
    with whosin.connect(address, token=ADMIN_KEY) as client:
        with pytest.raises(whosin.FailedPreconditionError, match="deleted"):
            client.create_library("deleted")
        assert_whole(client.library("home"), expected)


def test_an_archive_imports_whole_and_is_exported_in_the_new_format(release, serve):
    with whosin.connect(serve(), token=ADMIN_KEY) as client:
        library = client.import_library("copy", io.BytesIO((release / "library.zip").read_bytes()))
        assert_whole(library, json.loads((release / "sqlite.json").read_text()))
        library.export(exported := io.BytesIO())
    assert json.loads(zipfile.ZipFile(exported).read("library.json"))["format"] == 2


def test_the_next_import_keeps_the_corrections_made_since_the_last(release, models, tmp_path):
    data = shutil.copytree(release / "import", tmp_path / "data")
    command = ["import", data / "photos", f"--data={data}", f"--models={models}"]
    subprocess.run([sys.executable, "-m", "whosin_server", *command], check=True)

    with embedded_client(Setup(models), data) as client:
        library = client.library("local")
        assert [person.name for person in library.list_people()] == ["Annabel"]
        labelled = whosin.FaceState.FACE_STATE_LABELLED
        assert {
            photo.title: [face.name for face in photo.faces if face.state == labelled]
            for photo in library.list_photos()
        } == {f"{data}/photos/renamed.jpg": ["Annabel"], f"{data}/photos/cleared.jpg": []}


def test_the_files_hold_every_kind_of_statement(release):
    statements = json.loads((release / "sqlite.json").read_text())["contents"]["statements"]
    assert {statement.split()[0] for statement in statements} == {
        *("person", "stranger", "not_a_face", "not_person", "group", "apart", "mention", "hint")
    }
