import io

import pytest
from obstore.store import S3Store

import whosin
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually, s3_server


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
    return len(S3Store.from_url(crops_url).list().collect())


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
