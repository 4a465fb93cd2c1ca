import io
import json
import zipfile

import pytest

import whosin
from tests.library.conftest import library_service
from tests.library.test_durability import other_recogniser
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually, free_port, s3_server
from whosin_server.app.assembly import Setup
from whosin_server.common.object_storage import open_bucket
from whosin_server.library.store.moving import move_library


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


def test_settings_that_can_never_work_stop_the_start(models, tmp_path, crops_url, monkeypatch):
    def start_with(url):
        with library_service(Setup(models, crops_url=url), tmp_path):
            pass

    with pytest.raises(whosin.InvalidArgumentError, match="--crops"):
        start_with("faces/whosin")
    with pytest.raises(whosin.FailedPreconditionError, match="NoSuchBucket"):
        start_with("s3://mistyped/whosin")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(whosin.FailedPreconditionError, match="SignatureDoesNotMatch"):
        start_with(crops_url)
    monkeypatch.setenv("AWS_ENDPOINT", f"127.0.0.1:{free_port()}")
    with pytest.raises(whosin.InvalidArgumentError, match="AWS_ENDPOINT"):
        start_with(crops_url)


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


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_a_lost_object_holds_up_no_change_of_recogniser(
    start, crops_url, face_ids, models, tmp_path, is_upgrade
):
    lose_an_object(crops_url)
    manifest, version = other_recogniser(tmp_path, models, "next")
    offer = {"other_recognisers": [manifest]} if is_upgrade else {"recogniser": manifest}
    with start(crops_url=crops_url, **offer) as client:
        library = client.library("home")
        if is_upgrade:
            library.upgrade_model(version)
        eventually(lambda: version in library.settle().model)
        assert library.settle().settled
        faces = [library.get_face(face_id) for face_id in face_ids]
        assert [face.name for face in faces] == ["Ann", "Beth"]
        assert sorted(version in face.model for face in faces) == [False, True]
        names = first_names(library.identify(photo_of(ANN, BETH, shot=1)))
        assert len({"Ann", "Beth"}.intersection(names)) == 1


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_move_erases_no_library_whose_crops_it_cannot_find(
    start, crops_url, face_ids, tmp_path, postgres
):
    target = postgres.new_database()
    with pytest.raises(whosin.FailedPreconditionError, match="lacks 2 of the library's crops"):
        move_library(tmp_path, "home", target, "home", crops_url=f"{crops_url}-typo", keep=False)
    with start(crops_url=crops_url) as client:
        assert client.library("home").get_crop(face_ids[0])
