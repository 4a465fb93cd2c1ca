"""What an import leaves in the data folder of someone or something that is then erased."""

import hashlib
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import whosin as sdk
from tests.folders.disk import ANN_AT, BETH_AT, PAIR, file_of, fill, labels_of, mwg, takeout, whosin
from tests.scenes import ANN, BETH, photo_of
from whosin_server.transport.running import running_on

RELEASED = Path(__file__).parent.parent / "formats" / "0.1.0" / "import"


def plain_hash(name):
    return hashlib.sha256(f"person:{name.lower()}".encode()).hexdigest()[:32]


def traces(folder, pattern, *texts):
    kept = b"".join(path.read_bytes() for path in folder.glob(pattern))
    return [text for text in texts if text.encode() in kept]


@pytest.fixture(scope="module")
def served(tmp_path_factory, models):
    """The data folder of `whosin serve`, started on what release 0.1.0 left, and a client."""
    data = shutil.copytree(RELEASED, tmp_path_factory.mktemp("served") / "data")
    command = [sys.executable, "-m", "whosin_server", "serve", "--data", data, "--models", models]
    with subprocess.Popen(
        [*command, "--port=0", "--http-port=0"], stdout=subprocess.PIPE
    ) as server:
        try:
            server.stdout.readline()
            running = running_on(data)
            with sdk.connect(running.address, token=running.admin_key) as client:
                yield data, client
        finally:
            server.terminate()


@pytest.fixture
def take(served, tmp_path):
    def take(library_id, files=None, *options):
        photos = fill(tmp_path / "photos", files or {})
        return whosin("import", photos, "--data", served[0], "--library", library_id, *options)

    return take


def test_what_the_last_release_recorded_is_migrated_and_erased_too(served, take):
    data, client = served
    library = client.library("local")
    with closing(sqlite3.connect(f"file:{RELEASED}/imports.db?immutable=1", uri=True)) as old:
        assert old.execute("SELECT * FROM notes WHERE key LIKE '%renamed.jpg%'").fetchall()
    (person,) = library.list_people()
    named = mwg(("Ann", ANN_AT))
    take("local", {"new.jpg": file_of(PAIR, xmp=named)})
    assert labels_of(library)["new.jpg"] == [person.name]

    assert len(traces(data, "imports.db*", person.id, "renamed.jpg", "cleared.jpg")) == 3
    library.delete_person(person.id)
    library.delete_photo(next(p.id for p in library.list_photos() if "renamed" in p.title))
    assert traces(data, "imports.db*", person.id, "renamed.jpg", "cleared.jpg") == ["cleared.jpg"]
    take("local", {"newer.jpg": file_of(PAIR.rotate(2), xmp=named)})
    assert list(library.list_people()) == []


def test_a_deleted_person_leaves_no_name_and_no_plain_hash_of_it(served, take, tmp_path):
    data, client = served
    shared = file_of(PAIR, xmp=mwg(("Zebedee", ANN_AT), ("Beth", BETH_AT)))
    files = {"Zebedee/Zebedee 1.jpg": photo_of(ANN), "Zebedee/2.jpg": shared}
    options = ("--people", fill(tmp_path / "people", files))
    take("names", {"a.jpg": shared}, *options)
    library = client.library("names")
    assert not any("Zebedee" in p.title for p in library.list_photos(include_references=True))
    (person,) = library.list_people(name="Zebedee")
    assert traces(data, "imports.db*", person.id) == [person.id]

    library.delete_person(person.id)
    assert traces(data, "imports.db*", person.id) == []
    take("names", {"b.jpg": file_of(PAIR.rotate(1), xmp=mwg(("Zebedee", ANN_AT)))}, *options)
    assert [each.name for each in library.list_people()] == ["Beth"]
    assert traces(data, "*.db*", "Zebedee", "zebedee", plain_hash("Zebedee")) == []


@pytest.mark.parametrize("erased", ["photo", "library"])
@pytest.mark.parametrize("is_named", [False, True], ids=["found", "by --server"])
def test_erasing_reaches_imports_db_at_once(served, take, erased, is_named):
    data, client = served
    library_id, options = f"{erased}-{is_named}", ["--server", running_on(data).address] * is_named
    files = {
        "clinic/visit.jpg": photo_of(ANN, taken_at="2011-02-03T04:05:06"),
        "clinic/visit.jpg.json": takeout(1713009611, place=(12.3456, 2)),
        "other.jpg": photo_of(BETH),
    }
    take(library_id, files, *options)
    library, details = client.library(library_id), ("clinic", "visit", "12.3456", "12:00:11")
    assert len(traces(data, "imports.db*", *details)) == 4

    if erased == "library":
        library.delete()
        assert traces(data, "imports.db*", library_id) == []
    else:
        library.delete_photo(next(p.id for p in library.list_photos() if "visit" in p.title))
        assert traces(data, "imports.db*", *details, "2011-02-03") == []
        edited = {"clinic/visit.jpg": photo_of(ANN, shot=1, taken_at="2011-02-03T04:05:06")}
        assert "1 deleted earlier" in take(library_id, edited, *options).stdout
    assert traces(data, "imports.db*", *details, "2011-02-03") == []


def test_people_with_the_last_releases_ids_are_found_or_stay_deleted(served, take):
    library = served[1].create_library("old-ids")
    for name in ("Ann", "Beth"):
        library.create_person(name, person_id=plain_hash(name))
    library.update_person(plain_hash("Ann"), name="Ann Lee")
    library.delete_person(plain_hash("Beth"))
    take(library.id, {"a.jpg": file_of(PAIR, xmp=mwg(("Ann", ANN_AT), ("Beth", BETH_AT)))})
    assert labels_of(library) == {"a.jpg": ["Ann Lee"]}
