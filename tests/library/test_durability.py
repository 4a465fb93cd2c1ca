"""What a library keeps through restarts, replicas, outages and a change of model."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually, free_port
from whosin import FaceState, JobKind, UpgradeState, UploadState
from whosin.v1.library_changes_pb2 import ListChangesRequest
from whosin_server.app.assembly import Setup, build_core
from whosin_server.app.serving import Listening, serving
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import metadata
from whosin_server.recognition.heads import Projection
from whosin_server.recognition.manifest import SHIPPED, read_manifest, write_manifest
from whosin_server.transport.services import Service


def labelled_library(client):
    """Three labelled photos of Ann and Beth, and an unlabelled one called "open"."""
    library = client.create_library("home")
    for name in ("Ann", "Beth"):
        library.create_person(name, person_id=name.lower())
    for shot in range(3):
        ann, beth = library.add_photo(party_photo(shot), strategy=None).faces
        library.label(ann.id, "ann")
        library.label(beth.id, "beth")
    library.add_photo(whosin.NewPhoto(party_photo(3), photo_id="open"), strategy=None)
    return library


def party_photo(shot):
    return photo_of(ANN, BETH, shot=shot, taken_at=f"2024-05-01T12:{shot:02}:00")


def rankings(library):
    library.settle()
    return [f.ranking for photo in library.list_photos(strategy="adaptive") for f in photo.faces]


def other_recogniser(folder, models, name, *, blind=False):
    """SFace with its embedding turned round, so that old and new descriptors do not compare."""
    shipped = read_manifest(SHIPPED)
    old = shipped.heads.projection
    # A blind one sees only its own offset, and so finds all faces equal.
    projection = Projection(old.centre + 1e4 * blind, np.roll(old.matrix, 1, axis=1))
    heads = replace(shipped.heads, projection=projection)
    write_manifest(replace(shipped, name=name, heads=heads), path := folder / f"{name}.json")
    for model in models.glob("*.onnx"):
        if not (folder / model.name).exists():
            (folder / model.name).symlink_to(model)
    return path, read_manifest(path).version


def test_the_migrations_make_the_schema(new_database, tmp_path):
    url = new_database()
    database = Database.connect(url) if url else Database.open(tmp_path)
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    database.close()


def test_replicas_that_start_together_migrate_once(postgres):
    url = postgres.new_database()
    with ThreadPoolExecutor(3) as pool:
        for database in pool.map(Database.connect, [url] * 3):
            with database.reading() as connection:
                assert (
                    connection.exec_driver_sql("SELECT count(*) FROM alembic_version").scalar() == 1
                )
            database.close()


def test_a_release_runs_on_the_next_format_but_no_later_one(tmp_path):
    def advance():
        with sqlite3.connect(tmp_path / "whosin.db") as connection:
            connection.execute("UPDATE alembic_version SET version_num = version_num + 1")

    Database.open(tmp_path).close()
    advance()
    Database.open(tmp_path).close()
    advance()
    with pytest.raises(whosin.FailedPreconditionError, match="upgrade Whosin"):
        Database.open(tmp_path)


def test_labels_rankings_and_undo_survive_a_restart(start):
    with start() as client:
        before = rankings(labelled_library(client))
    with start() as client:
        assert rankings(client.library("home")) == before
        assert client.library("home").undo().face_count == 1


def test_a_label_through_one_replica_shows_at_once_through_another(start):
    with start() as first, start() as second:
        here, there = first.create_library("shared"), second.library("shared")
        photos = [here.add_photo(photo_of(ANN, shot=shot)) for shot in range(2)]
        assert first_names(there.get_photo(photos[1].id)) == [""]
        here.label(photos[0].faces[0].id, here.create_person("Ann").id)
        assert first_names(there.get_photo(photos[1].id)) == ["Ann"]
        here.delete_photo(photos[0].id)
        assert first_names(there.get_photo(photos[1].id)) == [""]


def test_the_deployments_feed_misses_nothing_while_libraries_write_at_once(client):
    cursor = client.api.ListChanges(ListChangesRequest(from_now=True)).cursor
    libraries = [client.create_library(f"busy-{number}") for number in range(4)]
    seen, finished = set(), threading.Event()

    def write(library):
        return {library.create_person("Someone").id for _ in range(40)}

    def follow(cursor):
        while True:
            is_last = finished.is_set()
            page = client.list_changes(cursor)
            seen.update(change.person_id for change in page.changes)
            if is_last and not page.changes:
                return
            cursor = page.cursor

    with ThreadPoolExecutor(5) as pool:
        following = pool.submit(follow, cursor)
        written = set().union(*pool.map(write, libraries))
        finished.set()
        following.result()
    assert written <= seen


def test_labels_survive_a_change_of_model(start, tmp_path, models):
    manifest, version = other_recogniser(tmp_path, models, "next")
    with start() as client:
        labelled_library(client)
    with start(recogniser=manifest) as client:
        photo = client.library("home").get_photo("open")
        assert first_names(photo) == ["Ann", "Beth"]
        assert client.library("home").describe().model.startswith(version)
        assert client.library("home").get_person("ann").labelled_count == 3


def finished_upgrade(library):
    eventually(lambda: library.get_upgrade().state != UpgradeState.UPGRADE_STATE_RUNNING)
    return library.get_upgrade()


def test_an_upgrade_is_scored_goes_library_by_library_and_rolls_back(start, tmp_path, models):
    manifest, version = other_recogniser(tmp_path, models, "next")
    with start(other_recognisers=[manifest]) as client:
        library, bystander = labelled_library(client), client.create_library("bystander")
        before, first_model = rankings(library), bystander.add_photo(party_photo(0)).faces[0].model

        library.upgrade_model(version)
        while library.get_upgrade().state == UpgradeState.UPGRADE_STATE_RUNNING:
            assert first_names(library.get_photo("open")) == ["Ann", "Beth"]
        upgrade = library.get_upgrade()
        assert upgrade.state == UpgradeState.UPGRADE_STATE_SWITCHED
        assert (upgrade.scored_faces, upgrade.right_before, upgrade.right_after) == (6, 6, 6)
        later = library.add_photo(party_photo(4))
        assert later.faces[0].model.startswith(version)
        assert first_names(later) == ["Ann", "Beth"]
        assert bystander.add_photo(party_photo(1)).faces[0].model == first_model

        library.upgrade_model(upgrade.previous_model, force=True)
        finished_upgrade(library)
        assert first_names(library.get_photo(later.id)) == ["Ann", "Beth"]
        library.delete_photo(later.id)
        assert rankings(library) == before


def test_a_worse_model_is_held_back(start, tmp_path, models):
    manifest, version = other_recogniser(tmp_path, models, "blind", blind=True)
    with start(other_recognisers=[manifest]) as client:
        library = labelled_library(client)
        with pytest.raises(whosin.FailedPreconditionError, match=version):
            library.upgrade_model("no-such-model")
        library.upgrade_model(version)
        upgrade = finished_upgrade(library)
        assert upgrade.state == UpgradeState.UPGRADE_STATE_HELD
        assert upgrade.right_after < upgrade.right_before
        assert library.describe().model.startswith(upgrade.previous_model)


def test_without_clothing_answers_say_so_and_later_catch_up(start, client, tmp_path):
    port = free_port()
    clothing = partial(
        serving, [Service.CLOTHING], Setup(), data=tmp_path, listening=Listening(port=port)
    )
    with start(addresses={Service.CLOTHING: f"127.0.0.1:{port}"}) as degraded:
        with clothing():
            library = labelled_library(degraded)
        photo = library.add_photo(party_photo(4))
        assert first_names(photo) == ["Ann", "Beth"]
        assert photo.faces[0].ranking.missing_sources == ["clothes"]
        with clothing():
            eventually(lambda: library.describe().settled)
            caught_up = rankings(library)

    undisturbed = labelled_library(client)
    undisturbed.add_photo(party_photo(4))
    assert caught_up == rankings(undisturbed)
    undisturbed.delete()


def test_queued_photos_are_taken_up_by_the_next_replica_and_libraries_take_turns(start):
    nowhere = {Service.DETECTION: f"127.0.0.1:{free_port()}"}
    with start(addresses=nowhere) as stuck:
        big, small = stuck.create_library("big"), stuck.create_library("small")
        for shot in range(12):
            big.queue_photo(photo_of(ANN, shot=shot))
        small.queue_photo(whosin.NewPhoto(photo_of(BETH), photo_id="bulk", backfill=True))
        small.queue_photo(whosin.NewPhoto(photo_of(BETH), photo_id="live"))
        assert list(big.list_jobs()) == [whosin.Job(kind=JobKind.JOB_KIND_IMPORT, total=12)]

    with start(parallelism=1) as client:
        eventually(lambda: all(library.settled for library in client.list_libraries()))
        stored = whosin.ChangeKind.CHANGE_KIND_PHOTO_STORED
        order = [c.photo_id for c in client.list_changes().changes if c.kind == stored]
        assert len(order) == 14
        assert order.index("live") <= 2
        assert order.index("bulk") > order.index("live") + 6
        assert not client.library("big").list_jobs()


def test_a_machines_tag_is_evidence_and_never_a_reference(library):
    library.create_person("Ann", person_id="ann")
    image = photo_of(ANN)
    box = library.identify(image).faces[0].box
    tag = whosin.Region(box=box, person_id="ann", by_machine=True)
    (face,) = library.add_photo(whosin.NewPhoto(image, regions=[tag])).faces
    ann = next(candidate for candidate in face.ranking.candidates if candidate.person_id)
    assert whosin.explain(ann).startswith("for: machine tag")
    assert face.state != FaceState.FACE_STATE_LABELLED
    assert library.get_person("ann").labelled_count == 0


@pytest.mark.parametrize(
    ("trouble", "outcome"),
    [
        ("dies on the photo", UploadState.UPLOAD_STATE_FAILED),
        ("is down", UploadState.UPLOAD_STATE_QUEUED),
        ("is busy", UploadState.UPLOAD_STATE_QUEUED),
    ],
)
def test_a_photo_that_kills_workers_is_failed_but_an_outage_fails_none(models, trouble, outcome):
    image = photo_of(ANN)

    def troubled(_, name, call):
        def detect(request):
            if trouble == "is busy" and request.image == image:
                raise whosin.ResourceExhaustedError("no room", reason="OVERLOADED")
            if trouble == "is down" or request.image == image:
                raise whosin.UnavailableError("the connection broke")
            return call(request)

        return detect if name == "DetectFaces" else call

    with ExitStack() as cleanup:
        core = build_core(Setup(models), None, cleanup, troubled)
        client = whosin.Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        library = client.create_library("home")
        first, second = (library.queue_photo(each).photo_id for each in (image, photo_of(BETH)))
        for _ in range(10):
            with suppress(whosin.UnavailableError):
                core.uploads.work_on_one()
        assert library.get_upload(first).state == outcome
        if outcome == UploadState.UPLOAD_STATE_FAILED:
            assert library.get_upload(second).state == UploadState.UPLOAD_STATE_DONE
