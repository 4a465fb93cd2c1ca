import io
import json
import zipfile
from contextlib import closing

import pytest

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually, free_port, s3_server
from whosin_server.library.db.database import Database
from whosin_server.library.store.crop_store import CropStore, open_bucket


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3"), "faces") as variables:
        yield variables


@pytest.fixture
def crops_url(s3, monkeypatch, tmp_path):
    for name, value in s3.items():
        monkeypatch.setenv(name, value)
    return f"s3://faces/{tmp_path.name}"


def object_count(crops_url):
    return len(open_bucket(crops_url).list().collect())


def test_crops_move_to_the_bucket_are_served_from_it_and_are_erased_from_it(start, crops_url):
    with start(crops_url=crops_url) as client:
        library = client.create_library("home")
        party, other = library.add_photo(photo_of(ANN, BETH)), library.add_photo(photo_of(ANN))
        face_id = party.faces[0].id
        crop = library.get_crop(face_id)
        eventually(lambda: object_count(crops_url) == 3)

    with start() as without_bucket, pytest.raises(whosin.FailedPreconditionError, match="--crops"):
        without_bucket.library("home").get_crop(face_id)

    with start(crops_url=crops_url) as client:
        library, archive = client.library("home"), io.BytesIO()
        assert library.get_crop(face_id) == crop
        library.export(archive)
        library.delete_photo(other.id)
        assert object_count(crops_url) == 2
        library.delete()
        assert object_count(crops_url) == 0

    with start() as without_bucket:
        archive.seek(0)
        assert without_bucket.import_library("copy", archive).get_crop(face_id) == crop


def check(crops_url):
    with closing(Database.in_memory()) as database:
        CropStore(database, open_bucket(crops_url)).check_bucket()


def test_settings_that_can_never_work_are_refused_with_the_cause(crops_url, monkeypatch):
    check(crops_url)
    assert object_count(crops_url) == 0
    with pytest.raises(whosin.InvalidArgumentError, match="--crops"):
        check("faces/whosin")
    with pytest.raises(whosin.FailedPreconditionError, match="NoSuchBucket"):
        check("s3://mistyped/whosin")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(whosin.FailedPreconditionError, match="SignatureDoesNotMatch"):
        check(crops_url)
    monkeypatch.setenv("AWS_ENDPOINT", f"127.0.0.1:{free_port()}")
    with pytest.raises(whosin.InvalidArgumentError, match="AWS_ENDPOINT"):
        check(crops_url)


@pytest.fixture
def face_ids(start, crops_url):
    """Ann's and Beth's labelled faces in the library "home", whose crops are in the bucket."""
    with start(crops_url=crops_url) as client:
        library = client.create_library("home")
        ids = [face.id for face in library.add_photo(photo_of(ANN, BETH)).faces]
        for face_id, name in zip(ids, ("Ann", "Beth"), strict=True):
            library.label(face_id, library.create_person(name).id)
        eventually(lambda: object_count(crops_url) == 2)
    return ids


def test_an_outage_stops_no_start_and_is_not_taken_for_a_loss(
    start, crops_url, face_ids, monkeypatch
):
    monkeypatch.setenv("AWS_ENDPOINT", endpoint := f"http://127.0.0.1:{free_port()}")
    with (
        start(crops_url=crops_url) as client,
        pytest.raises(whosin.UnavailableError, match=endpoint),
    ):
        client.library("home").export(io.BytesIO())


def lose_an_object(crops_url):
    bucket = open_bucket(crops_url)
    bucket.delete(bucket.list().collect()[0]["path"])


def test_a_lost_object_costs_an_export_only_its_own_crop(start, crops_url, face_ids):
    lose_an_object(crops_url)
    with start(crops_url=crops_url) as client:
        client.library("home").export(archive := io.BytesIO())
        (lost,) = json.loads(zipfile.ZipFile(archive).read("library.json"))["lost_crops"]
        with pytest.raises(whosin.NotFoundError, match="lost"):
            client.library("home").get_crop(lost)

        copy = client.import_library("copy", io.BytesIO(archive.getvalue()))
        (kept,) = set(face_ids) - {lost}
        assert copy.get_crop(kept) == client.library("home").get_crop(kept)
        assert first_names(copy.identify(photo_of(ANN, BETH, shot=1))) == ["Ann", "Beth"]
