"""The manual's commands for backup and restore, run as they are printed."""

import os
import re
import subprocess
from pathlib import Path

import psycopg
import pytest

import whosin
from tests.library.conftest import library_service
from tests.scenes import ANN, BETH, photo_of
from tests.servers import ROOT, eventually, find_program, postgres_server, s3_server
from whosin_server.app.assembly import Setup
from whosin_server.common.object_storage import open_bucket

BACKUP, RESTORE = 0, 1


def follow_manual(heading, step, folder, **variables):
    section = (ROOT / "docs/operations.md").read_text().partition(f"### {heading}\n")[2]
    commands = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[step]
    programs = re.findall(r"\b(sqlite3|pg_dump|pg_restore|psql|rclone) ", commands)
    path = os.pathsep.join([*(str(Path(find_program(p)).parent) for p in programs), os.defpath])
    subprocess.run(["sh", "-ec", commands], cwd=folder, env={"PATH": path, **variables}, check=True)


def fill(client):
    library = client.create_library("home")
    library.create_person("Ann", person_id="ann")
    library.add_portrait("ann", photo_of(ANN, shot=99))
    library.add_photo(whosin.NewPhoto(photo_of(ANN, BETH), photo_id="party"))
    return library


def contents_of(library):
    library.settle()
    photos = list(library.list_photos(strategy="adaptive"))
    return photos, [library.get_crop(face.id) for photo in photos for face in photo.faces]


def go_on_living(library):
    library.delete_photo("party")
    library.add_photo(photo_of(BETH, shot=1))


def test_sqlite_is_backed_up_while_serving_and_restored(tmp_path, models):
    old, new = tmp_path / "old", tmp_path / "new"
    with library_service(Setup(models), old) as client:
        before = contents_of(library := fill(client))
        follow_manual("SQLite", BACKUP, tmp_path, WHOSIN_DATA=old)
        go_on_living(library)
    follow_manual("SQLite", RESTORE, tmp_path, WHOSIN_DATA=new)
    with library_service(Setup(models), new) as client:
        assert contents_of(client.library("home")) == before
    assert (new / "whosin.db").stat().st_mode & 0o077 == 0


@pytest.fixture
def rclone_settings(tmp_path_factory, monkeypatch):
    """Run an S3 server, and name it both to this process and to rclone."""
    with s3_server(tmp_path_factory.mktemp("s3"), "crops") as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield {
            "CROPS": "s3:crops/whosin",
            "RCLONE_CONFIG": os.devnull,
            "RCLONE_CONFIG_S3_TYPE": "s3",
            "RCLONE_CONFIG_S3_PROVIDER": "SeaweedFS",
            "RCLONE_CONFIG_S3_ENDPOINT": variables["AWS_ENDPOINT"],
            "RCLONE_CONFIG_S3_ACCESS_KEY_ID": variables["AWS_ACCESS_KEY_ID"],
            "RCLONE_CONFIG_S3_SECRET_ACCESS_KEY": variables["AWS_SECRET_ACCESS_KEY"],
        }


def test_postgresql_and_the_bucket_are_restored_with_no_stray_object(
    tmp_path, models, rclone_settings
):
    crops_url = "s3://crops/whosin"

    def keys():
        return {item["path"] for item in open_bucket(crops_url).list().collect()}

    def are_moved_out(url):
        with psycopg.connect(url) as connection:
            return not connection.execute("SELECT FROM crops WHERE object_key IS NULL").rowcount

    def run(step, url):
        for heading in ("PostgreSQL", "The bucket"):
            follow_manual(heading, step, tmp_path, WHOSIN_DATABASE=url, **rclone_settings)

    with postgres_server() as postgres:
        old, new = postgres.new_database(), postgres.new_database()
        with library_service(Setup(models, database_url=old, crops_url=crops_url), tmp_path) as one:
            before = contents_of(library := fill(one))
            eventually(lambda: are_moved_out(old))
            kept = keys()
            run(BACKUP, old)
            go_on_living(library)
            eventually(lambda: keys() - kept)
        run(RESTORE, new)
        assert keys() == kept
        with library_service(Setup(models, database_url=new, crops_url=crops_url), tmp_path) as two:
            assert contents_of(two.library("home")) == before
            two.library("home").add_photo(photo_of(BETH, shot=2))
