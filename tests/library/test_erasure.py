import base64
import gc
import io
import json
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import psycopg
import pytest

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually, free_port
from whosin import FaceState, NewPhoto
from whosin.v1.library_people_pb2 import CreatePersonRequest
from whosin.v1.library_photos_pb2 import QueuePhotoRequest
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.inference import album
from whosin_server.transport.services import Service


def stored(library, table):
    archive = io.BytesIO()
    library.export(archive)
    lines = zipfile.ZipFile(archive).read(f"{table}.jsonl").splitlines()
    return {row["face_id"]: row for row in map(json.loads, lines)}


def every_face(library):
    return list(library.list_faces(include_hidden=True, include_references=True))


def traces_of(library, face_id):
    """Return runs of bytes from the face's stored embedding and crop."""
    look = base64.b64decode(stored(library, "descriptors")[face_id]["look"])
    crop = base64.b64decode(stored(library, "crops")[face_id]["face"])
    embedding = FaceDescriptor.FromString(look).embedding
    return [embedding[:24], embedding[-24:], crop[1000:1024], crop[2000:2024]]


def every_row(database_url):
    """pg_dump would leave its settings behind in PgBouncer's session."""
    with psycopg.connect(database_url, prepare_threshold=None) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        queries = [f"SELECT t::text FROM {table} t" for (table,) in tables]
        return str(connection.execute(" UNION ALL ".join(queries)).fetchall()).encode()


@pytest.fixture
def on_disk(data, database_url):
    """Search SQLite's files, or every row that PostgreSQL holds: its files are its own affair."""

    def search(traces):
        if database_url:
            dump = every_row(database_url)
            return any(trace in dump or trace.hex().encode() in dump for trace in traces)
        contents = [path.read_bytes() for path in data.rglob("*") if path.is_file()]
        return any(trace in content for trace in traces for content in contents)

    return search


def in_memory(face_id):
    gc.collect()
    return any(type(thing) is album.Face and thing.id == face_id for thing in gc.get_objects())


@pytest.mark.parametrize(
    ("shot", "erase"),
    [
        (1001, lambda library, photo: library.delete_photo(photo.id)),
        (1002, lambda library, photo: library.delete_person("ann")),
        (1003, lambda library, photo: library.update_person("ann", opted_out=True)),
        (1004, lambda library, photo: library.configure(face_lifetime=timedelta(milliseconds=1))),
        (1005, lambda library, photo: library.delete()),
    ],
)
def test_what_is_erased_leaves_no_bytes_on_disk_or_in_memory(family, on_disk, shot, erase):
    photo = family.add_photo(photo_of(ANN, shot=shot))
    face_id = photo.faces[0].id
    family.label(face_id, "ann")
    family.settle()
    traces = traces_of(family, face_id)
    assert on_disk(traces)
    assert in_memory(face_id)
    erase(family, photo)
    assert not on_disk(traces)
    assert not in_memory(face_id)


def test_a_deleted_persons_name_leaves_the_disk_undo_included(library, on_disk):
    library.create_person("Wilhelmina Quarrington", person_id="a")
    library.create_person("Billie", person_id="b")
    library.merge_people("a", into="b")
    assert on_disk([b"Quarrington"])
    library.delete_person("b")
    assert not on_disk([b"Quarrington", b"quarrington"])
    with pytest.raises(whosin.FailedPreconditionError):
        library.undo()


def test_deleting_a_person_erases_faces_suggested_as_them_and_no_others(family):
    image = photo_of(ANN, BETH)
    photo = family.add_photo(image)
    family.delete_person("ann")
    again = family.add_photo(NewPhoto(image, title="added again"))
    assert [(face.erased, face.name) for face in again.faces] == [(True, ""), (False, "Beth")]
    assert len(stored(family, "descriptors")) == len(stored(family, "crops")) == 2
    with pytest.raises(whosin.NotFoundError):
        family.get_crop(photo.faces[0].id)


def test_a_name_can_go_while_its_faces_stay(family):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    family.label(face_id, "ann")
    family.delete_person("ann", keep_faces=True)
    face = family.get_face(face_id)
    assert (face.state, face.erased) == (FaceState.FACE_STATE_UNNAMED, False)


def test_undo_does_not_bring_back_a_deleted_photos_labels(family):
    photo = family.add_photo(photo_of(ANN))
    family.label(photo.faces[0].id, "beth")
    action = family.unlabel(photo.faces[0].id)
    family.delete_photo(photo.id)
    family.undo(action.id)
    beth = family.get_person("beth")
    assert (beth.labelled_count, beth.reference_count) == (0, 1)


def test_a_late_retry_does_not_bring_back_a_photo(library):
    image = photo_of(ANN)
    library.delete_photo(library.add_photo(image).id)
    for retry in (library.add_photo, library.queue_photo):
        with pytest.raises(whosin.FailedPreconditionError, match="reuse_deleted_id"):
            retry(image)

    on_purpose = NewPhoto(image, reuse_deleted_id=True).request(library.id, None)
    library.delete_photo(library.api.AddPhoto(on_purpose).id)
    with pytest.raises(whosin.FailedPreconditionError):
        library.api.AddPhoto(on_purpose)
    assert library.describe().photo_count == 0


def test_a_late_retry_does_not_bring_back_a_person_or_a_library(client, library):
    request = CreatePersonRequest(library_id=library.id, person={"name": "Ann"}, request_id="r")
    library.delete_person(library.api.CreatePerson(request).id)
    with pytest.raises(whosin.FailedPreconditionError, match="deleted"):
        library.api.CreatePerson(request)

    library.add_photo(photo_of(ANN))
    library.delete()
    with pytest.raises(whosin.FailedPreconditionError, match="deleted"):
        client.create_library(library.id)
    reborn = client.create_library(library.id, reuse_deleted_id=True)
    assert reborn.describe().photo_count == 0


def test_a_photo_deleted_while_queued_stays_deleted(library):
    uploads = [library.queue_photo(photo_of(ANN, shot=shot)) for shot in range(6)]
    for upload in reversed(uploads):
        library.delete_photo(upload.photo_id)
    last = library.queue_photo(photo_of(BETH))
    eventually(lambda: not library.describe().queued_count)
    assert [photo.id for photo in library.list_photos()] == [last.photo_id]


def test_someone_who_opted_out_is_never_suggested_and_only_tagged(family):
    family.update_person("ann", name="Anne", opted_out=True)
    family.undo()
    assert family.get_person("ann").opted_out

    photo = family.add_photo(photo_of(ANN, BETH))
    assert "ann" not in {c.person_id for face in photo.faces for c in face.ranking.candidates}
    family.label(photo.faces[0].id, "ann", allow_erasing=True)
    face = family.get_face(photo.faces[0].id)
    assert (face.name, face.erased) == ("Ann", True)
    assert face.id not in stored(family, "descriptors")


def test_a_library_can_keep_enrolled_people_only(library):
    library.add_portrait(library.create_person("Ann").id, photo_of(ANN, shot=99))
    earlier = library.add_photo(photo_of(ANN, BETH))
    library.configure(enrolled_only=True)
    later = library.add_photo(photo_of(ANN, BETH, shot=1), strategy=None)
    for photo in (later, library.get_photo(earlier.id)):
        assert [face.erased for face in photo.faces] == [False, True]

    library.add_portrait(library.create_person("Beth").id, photo_of(BETH, shot=99))
    assert first_names(library.add_photo(photo_of(BETH, shot=2))) == ["Beth"]


def test_expiry_keeps_labels_and_drops_previews(family):
    family.configure(keep_previews=True)
    photo = family.add_photo(photo_of(ANN))
    family.label(photo.faces[0].id, "ann")
    family.configure(face_lifetime=timedelta(days=1))
    assert family.get_photo(photo.id).has_preview
    family.configure(face_lifetime=timedelta(milliseconds=1))
    expired = family.get_photo(photo.id)
    assert (expired.has_preview, expired.faces[0].erased, expired.faces[0].name) == (
        False,
        True,
        "Ann",
    )
    assert not family.configure(face_lifetime=timedelta(0)).settings.HasField("face_lifetime")


def test_gender_evidence_can_be_switched_off(library):
    library.create_person("Ann", gender="female")
    library.create_person("Carl", gender="male")

    def sources():
        candidates = library.identify(photo_of(ANN)).faces[0].ranking.candidates
        return {effect.source for candidate in candidates for effect in candidate.sources}

    assert "gender" in sources()
    library.configure(ignore_gender=True)
    assert "gender" not in sources()


def test_an_unnamed_region_or_drawing_does_not_revive_an_erased_face(family):
    image = photo_of(ANN)
    region = whosin.Region(box=family.add_photo(image).faces[0].box)
    family.delete_person("ann")
    photo = family.add_photo(NewPhoto(image, regions=[region]))
    assert photo.faces[0].erased
    assert family.draw_face(photo.id, region.box, image=image).erased


@pytest.mark.parametrize("way", ["region", "named drawing", "drawing"])
def test_marking_a_face_again_does_not_cancel_an_opt_out(family, way):
    image = photo_of(ANN)
    (face,) = family.add_photo(image).faces
    family.label(face.id, "ann")
    family.update_person("ann", opted_out=True)
    if way == "region":
        family.add_photo(NewPhoto(image, regions=[whosin.Region(box=face.box, person_id="ann")]))
    else:
        family.draw_face(face.photo_id, face.box, image=image, person_id="ann" * (way != "drawing"))
    assert face.id not in stored(family, "descriptors") | stored(family, "crops")


@pytest.mark.parametrize("between", [[], [photo_of(None, BETH)]], ids=["at once", "after a crop"])
def test_new_pixels_do_not_revive_an_erased_face_that_moved(family, between):
    photo = family.add_photo(photo_of(ANN, BETH))
    family.delete_person("ann")
    for image in (*between, photo_of(None, BETH, ANN)):
        shown = family.update_photo(photo.id, image=image)
    assert [(face.name, face.erased) for face in shown.faces] == [("Beth", False), ("", True)]


def test_an_erased_drawn_face_is_not_lost_by_adding_its_photo_again(family):
    image, box = photo_of(slots=2), whosin.Box(x=0.6, y=0.2, width=0.2, height=0.3)
    family.draw_face(family.add_photo(image).id, box, image=image, person_id="ann")
    family.update_person("ann", opted_out=True)
    (face,) = family.add_photo(NewPhoto(image, title="again")).faces
    assert (face.name, face.erased, face.missing) == ("Ann", True, False)


def test_enrolled_only_keeps_a_labelled_face_that_is_marked_again(family):
    family.configure(enrolled_only=True)
    image, box = photo_of(slots=2), whosin.Box(x=0.6, y=0.2, width=0.2, height=0.3)
    face = family.draw_face(family.add_photo(image).id, box, image=image, person_id="ann")
    assert not family.update_photo(face.photo_id, image=image).faces[0].erased
    assert not family.draw_face(face.photo_id, box, image=image).erased


def test_a_photo_queued_under_a_reused_id_and_then_deleted_stays_deleted(start):
    with start(addresses={Service.DETECTION: f"127.0.0.1:{free_port()}"}) as stuck:
        library = stuck.create_library("home")
        photo = NewPhoto(photo_of(ANN), reuse_deleted_id=True).request(library.id, None)
        library.delete_photo(library.api.QueuePhoto(QueuePhotoRequest(photo=photo)).photo_id)
        with pytest.raises(whosin.FailedPreconditionError, match="deleted"):
            library.api.QueuePhoto(QueuePhotoRequest(photo=photo))


def test_someone_who_was_merged_away_is_not_reported_as_erased(family):
    family.merge_people("ann", into="beth")
    with pytest.raises(whosin.FailedPreconditionError, match="merged"):
        family.delete_person("ann")
    family.undo()
    for _ in range(2):
        family.delete_person("ann")


@contextmanager
def held_queue(start, **photos):
    """Queue photos while detection is down, and let the caller act before their turn."""
    with start(addresses={Service.DETECTION: f"127.0.0.1:{free_port()}"}) as stuck:
        library = stuck.create_library("home")
        for name in ("Ann", "Beth", "Cy", "Dee"):
            library.create_person(name, person_id=name.lower())
        for photo_id, photo in photos.items():
            library.queue_photo(replace(photo, photo_id=photo_id))
        yield library


@contextmanager
def drained_queue(start):
    with start() as client:
        library = client.library("home")
        eventually(lambda: not library.describe().queued_count)
        yield library


def naming_ann():
    """A photo for each way in which a request can name someone."""
    left = whosin.Box(x=0.14, y=0.14, width=0.22, height=0.33)
    pair = photo_of(ANN, BETH)
    return {
        "region": NewPhoto(pair, regions=[whosin.Region(box=left, person_id="ann")]),
        "tag": NewPhoto(pair, regions=[whosin.Region(box=left, person_id="ann", by_machine=True)]),
        "mention": NewPhoto(pair, mentions=["ann", "beth"], guesses=["ann"]),
        "portrait": NewPhoto(photo_of(ANN), portrait_of="ann"),
    }


def said_in(library):
    archive = io.BytesIO()
    library.export(archive)
    rows = map(json.loads, zipfile.ZipFile(archive).read("statements.jsonl").splitlines())
    return {(row["photo_id"], row["kind"], row["subject"]) for row in rows}


def erased_in(library):
    return {photo.id: [face.erased for face in photo.faces] for photo in library.list_photos()}


def test_a_queued_photos_names_follow_merges_that_stand(start):
    with held_queue(start, **naming_ann()) as library:
        library.merge_people("ann", into="cy")
        library.merge_people("cy", into="dee")
        library.merge_people("dee", into="beth")
        library.undo()
    with drained_queue(start) as library:
        assert said_in(library) == {
            ("region", "person", "dee"),
            ("tag", "hint", "dee"),
            ("mention", "mention", "dee"),
            ("mention", "mention", "beth"),
            ("mention", "hint", "dee"),
            ("portrait", "person", "dee"),
        }
        retried = library.queue_photo(replace(naming_ann()["region"], photo_id="region"))
        assert retried.state == whosin.UploadState.UPLOAD_STATE_DONE
        with pytest.raises(whosin.NotFoundError, match="ann"):
            library.add_photo(naming_ann()["region"])


@pytest.mark.parametrize("way", ["deleted", "merged and deleted", "deleted and replaced"])
def test_a_queued_photo_is_stored_without_someone_deleted_meanwhile(start, way):
    with held_queue(start, **naming_ann()) as library:
        if way == "merged and deleted":
            library.merge_people("ann", into="cy")
        library.delete_person("cy" if way == "merged and deleted" else "ann")
        if way == "deleted and replaced":
            library.create_person("Another Ann", person_id="ann", reuse_deleted_id=True)
    with drained_queue(start) as library:
        assert said_in(library) == {("mention", "mention", "beth")}
        assert erased_in(library) == {
            "region": [True, False],
            "tag": [True, False],
            "mention": [False, False],
        }
        assert len(stored(library, "descriptors")) == len(stored(library, "crops")) == 4
        assert library.get_upload("portrait").failure.reason == "DELETED"


def test_a_queued_photo_keeps_the_face_of_someone_whose_name_alone_was_deleted(start):
    with held_queue(start, **naming_ann()) as library:
        library.delete_person("ann", keep_faces=True)
        library.delete_person("cy")
        library.create_person("Another Cy", person_id="cy", reuse_deleted_id=True)
        library.queue_photo(NewPhoto(photo_of(BETH), photo_id="later", portrait_of="cy"))
    with drained_queue(start) as library:
        assert said_in(library) == {("mention", "mention", "beth"), ("later", "person", "cy")}
        assert len(stored(library, "descriptors")) == len(every_face(library)) == 8
