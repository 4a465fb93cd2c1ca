"""Deleting a person or opting them out takes what is theirs, at once, and nothing else."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import whosin
from tests.library.test_erasure import every_face, stored
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import free_port
from whosin import FaceState, NewPhoto
from whosin.v1.library_people_pb2 import ErasePersonRequest
from whosin_server.app.assembly import Setup, embedded_client
from whosin_server.transport.services import Service


def erased_ids(library):
    return {face.id for face in every_face(library) if face.erased}


def down(*services):
    return dict.fromkeys(services, f"127.0.0.1:{free_port()}")


@pytest.fixture
def doubtful(family):
    """A face that may be Ann or her twin."""
    family.create_person("Twin", person_id="twin")
    family.add_portrait("twin", photo_of(ANN, shot=99) + b"\0")  # another file, the same picture
    face_id = family.add_photo(photo_of(ANN, shot=3)).faces[0].id
    family.settle()
    face = family.get_face(face_id, strategy=None)
    assert face.person_id
    assert face.probability < 0.9
    return face


@pytest.mark.parametrize("opt_out", [False, True])
def test_a_face_that_may_be_someone_elses_is_listed_and_kept(family, doubtful, opt_out):
    receipt = family.erase_person(doubtful.person_id, opt_out=opt_out)
    assert receipt.doubtful_face_ids == [doubtful.id]
    assert doubtful.id not in receipt.face_ids
    assert family.get_face(doubtful.id, strategy=None).person_id != doubtful.person_id
    assert family.get_crop(doubtful.id)


def test_the_caller_can_add_doubtful_faces_but_none_labelled_as_another(family, doubtful):
    beths = family.get_person("beth").cover_face_id
    with pytest.raises(whosin.FailedPreconditionError, match="someone else"):
        family.erase_person(doubtful.person_id, also=beths)
    receipt = family.erase_person(doubtful.person_id, also=doubtful.id)
    assert (doubtful.id in receipt.face_ids, receipt.doubtful_face_ids) == (True, [])
    assert erased_ids(family) == {doubtful.id}


def test_a_dry_run_changes_nothing_and_lists_what_then_goes(family):
    ann, _ = family.add_photo(photo_of(ANN, BETH)).faces
    portrait = family.get_face(family.get_person("ann").cover_face_id)
    plan = family.erase_person("ann", dry_run=True)
    assert (set(plan.face_ids), plan.photo_ids) == ({ann.id, portrait.id}, [portrait.photo_id])
    assert (erased_ids(family), family.get_face(ann.id).name) == (set(), "Ann")
    assert family.erase_person("ann") == plan
    assert erased_ids(family) == {ann.id}


def test_a_retry_gets_the_same_receipt(family):
    family.add_photo(photo_of(ANN))
    family.settle()
    request = ErasePersonRequest(library_id=family.id, person_id="ann", request_id="once")
    receipt = family.api.ErasePerson(request)
    assert len(receipt.face_ids) == 2
    assert family.api.ErasePerson(request) == receipt


def test_suggestions_that_rested_on_a_corrected_label_are_not_erased(models):
    with embedded_client(Setup(models)) as client:  # which settles only when asked
        library = client.create_library("home")
        first, *_ = (library.add_photo(photo_of(BETH, shot=shot)).faces[0] for shot in range(3))
        library.label(first.id, library.create_person("Ann", person_id="ann").id)
        assert library.settle().suggested_count == 2
        library.label(first.id, new_person_name="Beth")
        assert library.erase_person("ann").face_ids == []
        assert erased_ids(library) == set()


@pytest.mark.parametrize("opt_out", [False, True])
def test_it_is_recorded_with_every_worker_down_and_finished_when_they_are_back(start, opt_out):
    with start() as client:
        library = client.create_library("home")
        library.create_person("Ann", person_id="ann")
        faces = [library.add_photo(photo_of(ANN, BETH, shot=shot)).faces for shot in range(2)]
    workers = (Service.DETECTION, Service.RECOGNITION, Service.CLOTHING, Service.FUSION)
    with start(addresses=down(*workers)) as client:
        library = client.library("home")
        library.label(faces[0][0].id, "ann")
        receipt = library.erase_person("ann", opt_out=opt_out)
        assert (receipt.face_ids, receipt.pending) == ([faces[0][0].id], True)
        assert [person.opted_out for person in library.list_people()] == [True] * opt_out
        assert faces[0][0].id not in stored(library, "crops")
    with start() as client:
        library = client.library("home")
        assert first_names(library.identify(photo_of(ANN, shot=7))) == [""]
        library.settle()
        assert erased_ids(library) == {ann.id for ann, _ in faces}
        assert stored(library, "pending_erasures") == {}


def test_with_clothing_down_it_is_complete(start):
    with start(addresses=down(Service.CLOTHING)) as client:
        library = client.create_library("home")
        library.add_portrait(library.create_person("Ann", person_id="ann").id, photo_of(ANN))
        photo = library.add_photo(photo_of(ANN, BETH, shot=1))
        assert not library.erase_person("ann", opt_out=True).pending
        assert erased_ids(library) == {photo.faces[0].id}


def test_many_erasures_at_once_are_all_recorded(family):
    ann, beth = family.add_photo(photo_of(ANN, BETH)).faces
    others = [family.create_person(f"Guest {number}").id for number in range(14)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(family.delete_person, ["ann", *others, "beth"]))
    assert family.settle().person_count == 0
    assert erased_ids(family) == {ann.id, beth.id}


def test_a_name_leaves_the_titles_of_reference_photos_that_stay(library):
    library.create_person("Ann", person_id="ann")
    titled = NewPhoto(photo_of(ANN), title="people/Ann/0.jpg", portrait_of="ann")
    photo = library.add_photo(titled)
    library.delete_person("ann", keep_faces=True)
    assert library.get_photo(photo.id).title == ""


def test_an_erased_face_is_not_left_to_name_and_joins_no_group(library):
    faces = [library.add_photo(photo_of(ANN, shot=shot)).faces[0].id for shot in range(4)]
    library.create_person("Ann", person_id="ann")
    library.settle()
    (group,) = library.list_groups()
    library.split_group(group.id, faces[0])
    merged = library.merge_groups(library.get_face(faces[0]).group_id, into=group.id)
    library.erase_person("ann", opt_out=True, also=faces[0])
    library.undo(merged.id)
    assert library.get_face(faces[0]).group_id == ""
    assert library.settle().unnamed_count == 3
    assert faces[0] not in {f.id for f in library.list_faces(states=[FaceState.FACE_STATE_UNNAMED])}
    assert library.ignore(photo_id=library.get_face(faces[0]).photo_id).face_count == 0


def test_a_merged_id_leads_to_the_person_until_they_are_deleted(family):
    family.create_person("Cy", person_id="cy")
    family.merge_people("ann", into="beth")
    family.merge_people("beth", into="cy")
    assert family.get_person("ann", follow_merges=True).id == "cy"
    family.delete_person("cy")
    for person_id, reason in (("ann", "MERGED"), ("cy", "DELETED")):
        with pytest.raises(whosin.FailedPreconditionError) as refusal:
            family.get_person(person_id, follow_merges=True)
        assert refusal.value.reason == reason
