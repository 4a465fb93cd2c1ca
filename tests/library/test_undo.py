"""Undo says what it takes back, takes back all of it, and nothing that can be undone erases."""

from contextlib import contextmanager
from datetime import date, timedelta

import pytest

import whosin
from tests.library.test_erasing_people import erased_ids
from tests.scenes import ANN, BETH, first_names, photo_of
from whosin import FaceState
from whosin_server.library.store import retention


@contextmanager
def refused(reason):
    with pytest.raises(whosin.WhosinError) as refusal:
        yield
    assert refusal.value.reason == reason


@pytest.fixture
def group(library):
    """Three faces of someone who has no name yet."""
    for shot in range(3):
        library.add_photo(photo_of(ANN, shot=shot))
    library.settle()
    (found,) = library.list_groups()
    return found


def test_naming_someone_who_opted_out_must_be_confirmed_and_is_final(library, group):
    library.create_person("Ann", person_id="ann")
    library.update_person("ann", opted_out=True)
    library.reject(group.sample_face_ids[0], library.create_person("Beth").id)
    with refused("WOULD_ERASE"):
        library.label_group(group.id, "ann")
    assert erased_ids(library) == set()

    action = library.label_group(group.id, "ann", allow_erasing=True)
    assert (action.id, action.face_count, len(erased_ids(library))) == (0, 3, 3)
    with refused("NOTHING_TO_UNDO"):
        library.undo()


def test_undo_does_not_erase_by_bringing_back_the_label_of_someone_who_opted_out(family):
    face_id = family.add_photo(photo_of(BETH)).faces[0].id
    family.label(face_id, "ann")
    correction = family.label(face_id, "beth")
    family.update_person("ann", opted_out=True)
    with refused("NOTHING_TO_UNDO"):
        family.undo(correction.id)
    assert erased_ids(family) == set()


@pytest.mark.parametrize(
    "slip",
    [
        lambda library, face: library.unlabel(library.get_person("ann").cover_face_id),
        lambda library, face: library.update_person("ann", birth_date="2025-01-01"),
        lambda library, face: library.ignore(face.id),
        lambda library, face: library.mark_not_a_face(face.id),
        lambda library, face: library.reject(face.id, "ann"),
    ],
)
def test_under_enrolled_only_a_slip_can_be_undone(family, slip):
    family.configure(enrolled_only=True)
    photo = family.add_photo(photo_of(ANN, taken_at="2020-05-01T12:00:00"))
    family.settle()
    slip(family, photo.faces[0])
    family.settle()
    family.undo()
    family.settle()
    assert erased_ids(family) == set()
    assert first_names(family.get_photo(photo.id)) == ["Ann"]


def test_under_enrolled_only_a_face_goes_with_its_undo_once_the_grace_is_over(family, monkeypatch):
    monkeypatch.setattr(retention, "GRACE_SECONDS", 0)
    family.configure(enrolled_only=True)
    ann, _ = family.add_photo(photo_of(ANN, BETH)).faces
    family.ignore(ann.id)
    for _ in range(2):  # the first starts the grace
        family.settle()
    assert erased_ids(family) == {ann.id}
    with refused("NOTHING_TO_UNDO"):
        family.undo()


def test_a_birth_date_in_the_future_is_refused(family):
    with pytest.raises(whosin.InvalidArgumentError, match="2085-03-01, which is in the future"):
        family.update_person("ann", birth_date="2085-03-01")
    with pytest.raises(whosin.InvalidArgumentError, match="future"):
        family.create_person("Cy", birth_date=date.today() + timedelta(days=3))


@pytest.mark.parametrize("way", ["opt out", "delete a photo"])
def test_after_an_erasure_undo_takes_back_only_what_is_asked_for(family, way):
    face_id = family.add_photo(photo_of(BETH)).faces[0].id
    other = family.add_photo(photo_of(ANN))
    action = family.label(face_id, "beth")
    if way == "opt out":
        family.update_person("ann", opted_out=True)
    else:
        family.delete_photo(other.id)
    with refused("ERASED_SINCE"):
        family.undo()
    assert family.get_face(face_id).state == FaceState.FACE_STATE_LABELLED
    assert family.undo(dry_run=True).id == family.undo(action.id).id
    assert family.get_face(face_id).state == FaceState.FACE_STATE_SUGGESTED


def test_undo_by_id_spares_what_another_client_did_since(family):
    ann, beth = family.add_photo(photo_of(ANN, BETH)).faces
    mine = family.label(ann.id, "ann")
    family.label(beth.id, "beth")
    with pytest.raises(whosin.FailedPreconditionError, match="naming 1 face Beth"):
        family.undo(mine.id)


def test_an_answer_with_a_new_name_and_odd_ones_out_is_undone_whole(library, group):
    *named, odd = group.sample_face_ids
    library.label(named, new_person_name="Annn", rejected=odd)
    (person,) = library.list_people()
    assert library.get_face(odd).rejected_person_ids == [person.id]
    assert library.undo().description == "naming 2 faces Annn"
    assert list(library.list_people()) == []
    assert not any(face.person_id or face.rejected_person_ids for face in library.list_faces())


def test_a_new_person_who_has_a_portrait_by_now_outlives_the_undo(library, group):
    library.label_group(group.id, new_person_name="Ann")
    (person,) = library.list_people()
    library.add_portrait(person.id, photo_of(ANN, shot=99))
    library.undo()
    assert library.get_person(person.id).reference_count == 1


def test_a_refused_answer_adds_nobody(library):
    with pytest.raises(whosin.NotFoundError):
        library.label("nope", new_person_name="Ann")
    assert list(library.list_people()) == []


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda it, face: it.reject(face, "ann"), "marking 1 face as not Ann"),
        (lambda it, face: it.ignore(face), "ignoring 1 face"),
        (lambda it, face: it.mark_not_a_face(face), "marking 1 face as not a face"),
        (lambda it, face: it.unlabel(face), "resetting 1 face"),
        (lambda it, face: it.label(face, "ann"), "confirming 1 face as Ann"),
        (
            lambda it, face: it.label(face, "ann", as_picture=True),
            "marking 1 face as a picture of Ann",
        ),
        (lambda it, face: it.merge_people("beth", into="ann"), "merging Ann and Beth"),
        (lambda it, face: it.update_person("ann", name="{x}"), "changing the details of Ann"),
    ],
)
def test_a_dry_run_says_what_undo_would_take_back(family, act, words):
    face_id = family.get_person("ann").cover_face_id
    before = family.get_face(face_id, strategy=None)
    act(family, face_id)
    assert family.undo(dry_run=True).description == family.undo().description == words
    after = family.get_face(face_id, strategy=None)
    assert (after.name, after.state, after.is_picture) == (before.name, before.state, False)


def test_a_picture_stays_one_through_a_merge_and_not_through_a_new_label(family):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    family.label(face_id, "ann", as_picture=True)
    family.merge_people("ann", into="beth")
    assert family.get_face(face_id).is_picture
    family.label(face_id, "beth")
    assert not family.get_face(face_id).is_picture


def test_a_write_is_refused_if_its_faces_were_spoken_of_since_it_looked(library, group):
    question = library.next_question()
    library.create_person("Beth", person_id="beth")  # which says nothing of these faces
    library.label(question.face_ids, new_person_name="Ann", seen_revision=question.revision)
    with refused("STALE"):
        library.label(question.face_ids, "beth", seen_revision=question.revision)
    with refused("STALE"):
        library.ignore(question.face_ids, seen_revision=question.revision)
    for revision in (question.revision, None):
        with refused("STALE"):
            library.label_group(group.id, new_person_name="Cy", seen_revision=revision)
    assert {face.name for face in library.list_faces()} == {"Ann"}
    face = library.get_face(question.face_ids[0])
    assert library.unlabel(face.id, seen_revision=face.revision).face_count == 1
    with refused("STALE"):
        library.split_group(face.group_id, face.id, seen_revision=group.revision)


@pytest.mark.parametrize(("rejected", "named"), [(1, 2), (3, 3)])
def test_naming_a_group_spares_odd_ones_out_but_overrules_a_rejection_of_it(
    library, group, rejected, named
):
    library.create_person("Ann", person_id="ann")
    library.reject(group.sample_face_ids[:rejected], "ann")
    assert library.label_group(group.id, "ann").face_count == named
