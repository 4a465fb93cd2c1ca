"""Erasing by portrait, consenting late, and the template of someone who opted out."""

import base64
import json
import zipfile
from datetime import timedelta

import pytest

import whosin
from tests.library.test_durability import finished_upgrade, other_recogniser
from tests.library.test_erasing_people import erased_ids
from tests.library.test_erasure import on_disk, stored  # noqa: F401 - a fixture
from tests.library.test_profiles import archive_of
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually
from whosin import NewPhoto, Region, UploadState

PORTRAIT = photo_of(ANN, shot=50)
PAIR = photo_of(ANN, BETH)


def three_photos(library):
    """Return Ann's faces."""
    return {library.add_photo(photo_of(ANN, BETH, shot=shot)).faces[0].id for shot in range(3)}


def which_erased(photo):
    return [face.erased for face in photo.faces]


def test_someone_who_was_never_named_is_erased_by_portrait_even_where_ignored(library):
    hers = three_photos(library)
    library.ignore(min(hers))
    plan = library.erase_by_portrait(PORTRAIT, dry_run=True)
    assert (set(plan.receipt.face_ids), plan.person_id, erased_ids(library)) == (hers, "", set())
    assert library.erase_by_portrait(PORTRAIT) == plan
    assert len(stored(library, "crops")) == len(stored(library, "descriptors")) == 3
    assert hers.isdisjoint(stored(library, "crops"))
    assert library.describe().photo_count == 3


def test_someone_who_is_named_is_deleted_by_portrait(family):
    hers = three_photos(family)
    family.label(min(hers), "ann")
    plan = family.erase_by_portrait(PORTRAIT, dry_run=True)
    assert (plan.person_id, len(plan.receipt.photo_ids)) == ("ann", 1)
    assert family.erase_by_portrait(PORTRAIT) == plan
    assert ([person.id for person in family.list_people()], erased_ids(family)) == (["beth"], hers)


@pytest.mark.parametrize("visibility", ["hidden", "excluded"])
@pytest.mark.parametrize(
    "erase", [lambda it: it.erase_person("ann"), lambda it: it.erase_by_portrait(PORTRAIT).receipt]
)
def test_an_erasure_reaches_photos_that_are_not_shown(family, erase, visibility):
    photo = family.add_photo(NewPhoto(PAIR, visibility=visibility), strategy=None)
    family.settle()
    assert photo.faces[0].id in erase(family).face_ids
    assert [face.id in stored(family, "crops") for face in photo.faces] == [False, True]


def test_a_portrait_of_someone_who_is_not_there_erases_nothing(library):
    assert library.erase_by_portrait(PORTRAIT).receipt == whosin.ErasureReceipt()
    library.add_photo(photo_of(BETH))
    assert library.erase_by_portrait(PORTRAIT).receipt.face_ids == []
    with pytest.raises(whosin.InvalidArgumentError, match="2 people"):
        library.erase_by_portrait(PAIR)
    assert erased_ids(library) == set()


def test_of_twins_neither_is_erased_by_portrait_but_the_caller_can_add_faces(family):
    family.create_person("Twin", person_id="twin")
    family.add_portrait("twin", photo_of(ANN, shot=99) + b"\0")  # another file, the same picture
    face_id = family.add_photo(photo_of(ANN, shot=3)).faces[0].id
    erased = family.erase_by_portrait(PORTRAIT)
    assert (erased.person_id, set(erased.doubtful_person_ids)) == ("", {"ann", "twin"})
    assert erased_ids(family) == set()
    with pytest.raises(whosin.FailedPreconditionError, match="someone else"):
        family.erase_by_portrait(PORTRAIT, also=family.get_person("beth").cover_face_id)
    assert family.erase_by_portrait(PORTRAIT, also=face_id).receipt.face_ids == [face_id]
    assert erased_ids(family) == {face_id}


@pytest.fixture
def closed(library):
    """An `enrolled_only` library with the photo "pair", of two people whom it does not know."""
    library.configure(enrolled_only=True)
    assert which_erased(library.add_photo(NewPhoto(PAIR, photo_id="pair"))) == [True, True]
    return library


def enrol(library, person_id, head, shot=99):
    library.create_person(person_id.title(), person_id=person_id, reuse_deleted_id=True)
    library.add_portrait(person_id, photo_of(head, shot=shot))


def discarded(library):
    return {photo.photo_id: photo.face_count for photo in library.list_discarded_photos()}


def queue_again(library):
    library.queue_photo(NewPhoto(PAIR, photo_id="pair"))
    eventually(lambda: library.get_upload("pair").state == UploadState.UPLOAD_STATE_DONE)


WAYS_TO_SEND = {
    "the same request": lambda library: library.add_photo(NewPhoto(PAIR, photo_id="pair")),
    "another request": lambda library: library.add_photo(
        NewPhoto(PAIR, photo_id="pair", title="2")
    ),
    "the queue": queue_again,
    "new pixels": lambda library: library.update_photo("pair", image=photo_of(ANN, BETH, shot=1)),
}


@pytest.mark.parametrize("way", WAYS_TO_SEND)
def test_someone_who_consents_late_is_found_when_the_pixels_come_again(closed, way):
    ann, beth = closed.get_photo("pair").faces
    enrol(closed, "ann", ANN)
    assert discarded(closed) == {"pair": 2}
    WAYS_TO_SEND[way](closed)
    found = closed.get_photo("pair")
    assert [(f.id, f.erased, f.name) for f in found.faces] == [
        (ann.id, False, "Ann"),
        (beth.id, True, ""),
    ]
    assert (discarded(closed), beth.id in stored(closed, "crops")) == ({"pair": 1}, False)


def test_faces_that_went_when_the_setting_came_on_are_found_too(library):
    library.add_photo(NewPhoto(PAIR, photo_id="pair"))
    library.configure(enrolled_only=True)
    enrol(library, "beth", BETH)
    assert which_erased(library.add_photo(NewPhoto(PAIR, photo_id="pair"))) == [True, False]


def test_a_repeated_request_restores_faces_and_no_label_that_was_cleared(closed):
    closed.create_person("Beth", person_id="beth")
    image = photo_of(ANN, BETH, shot=5)
    box = closed.identify(image).faces[1].box
    photo = NewPhoto(image, regions=[Region(box=box, person_id="beth")])
    closed.unlabel(closed.add_photo(photo).faces[1].id)
    enrol(closed, "ann", ANN)
    assert [face.name for face in closed.add_photo(photo).faces] == ["Ann", ""]


def expire(library):
    library.configure(face_lifetime=timedelta(milliseconds=1))
    library.configure(face_lifetime=timedelta(0))


def opt_out_and_in(library):
    library.update_person("ann", opted_out=True)
    library.update_person("ann", opted_out=False)


@pytest.mark.parametrize("was_kept", [True, False])
@pytest.mark.parametrize("erase", [lambda it: it.erase_person("ann"), opt_out_and_in, expire])
def test_a_face_that_was_erased_on_purpose_never_comes_back(closed, erase, was_kept):
    enrol(closed, "ann", ANN)
    if was_kept:
        WAYS_TO_SEND["the same request"](closed)
    closed.label(closed.get_photo("pair").faces[0].id, "ann")
    erase(closed)
    enrol(closed, "ann", ANN, shot=98)
    for send in WAYS_TO_SEND.values():
        send(closed)
    assert which_erased(closed.get_photo("pair")) == [True, True]
    assert discarded(closed) == ({} if erase is expire else {"pair": 1})


def test_a_discarded_face_that_is_rejected_as_someone_is_not_kept_as_them(closed):
    enrol(closed, "ann", ANN)
    closed.reject(closed.get_photo("pair").faces[0].id, "ann")
    assert which_erased(WAYS_TO_SEND["the same request"](closed)) == [True, True]


@pytest.fixture
def left(family):
    """Ann has opted out, and left a template."""
    family.erase_person("ann", opt_out=True)
    family.set_opt_out_template("ann", PORTRAIT)
    return family


def test_a_template_discards_new_faces_and_serves_nothing_else(left):
    photo = left.add_photo(PAIR)
    assert which_erased(photo) == [True, False]
    assert first_names(left.identify(photo_of(ANN, BETH, shot=3))) == ["", "Beth"]
    left.settle()
    assert photo.faces[0].id not in left.next_question().face_ids
    assert (left.get_person("ann").cover_face_id, discarded(left)) == ("", {})
    assert len(stored(left, "descriptors")) == len(stored(left, "crops")) == 2
    assert list(left.list_opt_out_templates()) == ["ann"]
    blank = left.add_photo(photo_of(BETH, shot=4))
    assert which_erased(left.update_photo(blank.id, image=photo_of(BETH, ANN))) == [False, True]


def test_a_label_that_comes_with_a_photo_outweighs_a_template(left):
    left.create_person("Twin", person_id="twin")
    assert which_erased(left.add_portrait("twin", photo_of(ANN, shot=8))) == [False]


def test_a_template_needs_an_opt_out(family):
    with pytest.raises(whosin.FailedPreconditionError, match="not opted out"):
        family.set_opt_out_template("ann", PORTRAIT)


@pytest.mark.parametrize(
    ("shot", "remove"),
    [
        (3001, lambda library: library.delete_opt_out_template("ann")),
        (3002, lambda library: library.update_person("ann", opted_out=False)),
        (3003, lambda library: library.delete_person("ann")),
    ],
)
def test_a_removed_template_leaves_no_bytes(left, on_disk, shot, remove):  # noqa: F811
    left.set_opt_out_template("ann", photo_of(ANN, shot=shot))
    row = json.loads(zipfile.ZipFile(archive_of(left)).read("opt_out_templates.jsonl"))
    traces = [base64.b64decode(row["look"])[100:124], base64.b64decode(row["crop"])[1000:1024]]
    assert on_disk(traces)
    remove(left)
    assert not on_disk(traces)
    assert which_erased(left.add_photo(PAIR)) == [False, False]


def test_a_template_outlasts_a_merge_and_an_archive(client, left):
    left.create_person("Annie", person_id="annie")
    left.update_person("annie", opted_out=True)
    left.merge_people("ann", into="annie")
    copy = client.import_library(f"{left.id}-copy", archive_of(left))
    assert list(copy.list_opt_out_templates()) == ["annie"]
    assert which_erased(copy.add_photo(PAIR)) == [True, False]
    copy.delete()


def test_a_template_works_right_after_a_change_of_recogniser(start, tmp_path, models):
    manifest, version = other_recogniser(tmp_path, models, "next")
    with start(other_recognisers=[manifest]) as client:
        library = client.create_library("home")
        enrol(library, "ann", ANN)
        library.erase_person("ann", opt_out=True)
        library.set_opt_out_template("ann", PORTRAIT)
        library.upgrade_model(version)
        finished_upgrade(library)
        photo = library.add_photo(PAIR)
        assert (photo.faces[1].model[:4], which_erased(photo)) == ("next", [True, False])
    with start() as client:  # the other one is gone, so the library falls back on the default
        assert which_erased(client.library("home").add_photo(photo_of(ANN, shot=2))) == [True]
