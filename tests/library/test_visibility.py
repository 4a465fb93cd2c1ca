"""Hidden, excluded and reference photos, and albums."""

import pytest

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from whosin import FaceState, NewPhoto
from whosin.v1.library_people_pb2 import BatchGetPeopleRequest


def add(library, photo_id, *heads, minute, **details):
    image = photo_of(*heads, shot=minute, taken_at=f"2024-06-01T12:{minute:02}:00")
    return library.add_photo(NewPhoto(image, photo_id=photo_id, position=(48.85, 2.35), **details))


def ids(things):
    return [each.id for each in things]


@pytest.fixture
def locked(library):
    """The only photo in which Ann is labelled. It and "open" show an unnamed Beth too."""
    library.create_person("Ann", person_id="ann")
    photo = add(library, "locked", ANN, BETH, minute=1)
    add(library, "open", ANN, BETH, minute=2)
    library.label(photo.faces[0].id, "ann")
    library.settle()
    return photo


@pytest.mark.parametrize("visibility", ["hidden", "excluded"])
def test_a_photo_that_is_not_shown_is_in_no_answer_unless_asked_for(library, locked, visibility):
    def answers():
        [event], [place] = library.list_events(), library.list_places()
        return [
            *library.list_photos(strategy="adaptive"),
            *library.list_faces(),
            *library.list_people(),
            *library.list_groups(),
            *library.list_merge_suggestions(),
            *library.find_similar_faces(library.get_photo("open").faces[1].id),
            *library.search_faces(photo_of(BETH, shot=9)),
            library.next_question(),
            library.get_photo("open"),
            (event.cover_photo_id, place.cover_photo_id),
        ]

    def counts():
        about, [event] = library.describe(), library.list_events()
        labelled = library.get_person("ann").labelled_count
        return about.photo_count, about.face_count, event.photo_count, labelled

    assert all(face.id in str(answers()) for face in locked.faces)
    library.update_photo("locked", visibility=visibility)
    for _ in ("at once", "once settled"):
        assert not any(face.id in str(answers()) for face in locked.faces)
        assert (answers()[-1], counts()) == (("open", "open"), (1, 2, 1, 0))
        library.settle()
    assert ids(library.list_photos(visibility=visibility)) == ["locked"]
    assert library.get_photo("locked").faces[0].state == FaceState.FACE_STATE_LABELLED

    library.update_photo("locked", visibility="shown")
    library.settle()
    assert counts() == (2, 4, 2, 1)
    assert first_names(library.get_photo("open")) == ["Ann", ""]


@pytest.mark.parametrize(("visibility", "name"), [("hidden", "Ann"), ("excluded", "")])
def test_a_hidden_photo_is_evidence_and_an_excluded_one_is_not(library, locked, visibility, name):
    library.update_photo("locked", visibility=visibility)
    assert first_names(library.get_photo("open")) == [name, ""]
    library.settle()
    assert library.get_photo("open", strategy=None).faces[0].name == name


def test_an_excluded_photo_has_no_suggestions(library, locked):
    library.update_photo("open", visibility="excluded")
    library.settle()
    assert [face.name for face in library.get_photo("open").faces] == ["", ""]


def test_naming_a_group_spares_the_hidden_faces_that_it_did_not_show(library, locked):
    library.update_photo("locked", visibility="hidden")
    group_id = library.get_photo("open").faces[1].group_id
    assert library.label_group(group_id, new_person_name="Beth").face_count == 1


def test_portraits_stay_out_of_galleries_and_counts(family):
    about, ann = family.describe(), family.get_person("ann")
    assert (about.photo_count, about.face_count, ann.labelled_count) == (0, 0, 0)
    assert not [*family.list_photos(), *family.list_faces(), *family.search_faces(photo_of(ANN))]
    assert ids(family.list_faces(person_id="ann", include_references=True)) == [ann.cover_face_id]
    assert (ann.reference_count, len(list(family.list_photos(include_references=True)))) == (1, 2)


@pytest.mark.parametrize("others", [0, 8], ids=["most of the library", "a small part"])
def test_lists_and_searches_keep_to_an_album_or_an_owner(family, others):
    photo = add(family, "ours", ANN, minute=1, albums=["party"], owner="kim")
    add(family, "theirs", ANN, minute=2, albums=["work"])
    for minute in range(others):
        add(family, f"empty-{minute}", minute=3 + minute)
    family.settle()
    assert ids(family.list_photos(album_id="party", people=["ann"])) == ["ours"]
    assert ids(family.list_photos(owner="kim")) == ["ours"]
    assert ids(family.list_faces(album_id="party")) == ids(photo.faces)
    assert [event.photo_count for event in family.list_events(album_id="party")] == [1]
    found = family.search_faces(photo_of(ANN, shot=9), album_id="party")
    assert [match.face.id for match in found] == ids(photo.faces)


def test_many_things_are_read_by_id(library, locked):
    library.update_photo("locked", visibility="excluded")
    assert ids(library.get_photos(["open", "gone", "locked", "open"])) == ["open", "locked"]
    assert ids(library.get_faces([*ids(locked.faces)[::-1], "gone"])) == ids(locked.faces)[::-1]
    assert list(library.get_people(["gone", "ann"])) == [library.get_person("ann")]
    request = BatchGetPeopleRequest(library_id=library.id, person_ids=["ann"] * 1001)
    with pytest.raises(whosin.InvalidArgumentError, match="1,001"):
        library.api.BatchGetPeople(request)
