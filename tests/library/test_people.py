import pytest
from PIL import ImageFilter

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from whosin.v1.library_people_pb2 import CreatePersonRequest, ListPeopleRequest


def test_two_people_may_share_a_name(library):
    ids = {library.create_person("Sam").id for _ in range(2)}
    assert {person.id for person in library.list_people(name="sam")} == ids
    assert len(ids) == 2


@pytest.mark.parametrize(
    "typed", ["zoë  o'neil", " ZOE\u0308 O'NEIL ", "\ufeffZoë\u00a0O'Neil", "zo"]
)
def test_a_name_is_found_however_it_is_typed(library, typed):
    zoe = library.create_person("Zoe\u0308  O'Neil ", nicknames=["Zo"])
    library.create_person("Zoe O'Neil")
    assert zoe.name == "Zoë O'Neil"
    assert list(library.list_people(name=typed)) == [zoe]


@pytest.mark.parametrize(
    ("details", "field"),
    [
        ({"name": " "}, "person.name"),
        ({"name": "x" * 257}, "person.name"),
        ({"name": "Ann", "nicknames": ["a"] * 33}, "person.nicknames"),
        ({"name": "Ann", "birth_date": "01/02/2003"}, "person.birth_date"),
    ],
)
def test_bad_details_are_refused_by_name(library, details, field):
    with pytest.raises(whosin.InvalidArgumentError, match=field):
        library.create_person(**details)


def test_a_retried_creation_happens_once_even_after_a_rename(library):
    request = CreatePersonRequest(library_id=library.id, person={"name": "Ann"}, request_id="r")
    person = library.api.CreatePerson(request)
    library.update_person(person.id, name="Anne")
    assert library.api.CreatePerson(request).name == "Anne"
    assert library.describe().person_count == 1


def test_an_id_is_not_given_to_someone_else(family):
    with pytest.raises(whosin.AlreadyExistsError):
        family.create_person("Carol", person_id="ann")


def test_an_update_changes_only_what_it_names(library):
    ann = library.create_person(
        "Ann", nicknames=["Annie"], gender="female", birth_date="1990-01-02"
    )
    changed = library.update_person(ann.id, gender="unspecified", nicknames=[])
    assert changed == whosin.Person(id=ann.id, name="Ann", birth_date="1990-01-02")
    library.undo()
    assert library.get_person(ann.id) == ann


def test_a_rename_shows_at_once(family):
    photo = family.add_photo(photo_of(ANN))
    family.update_person("ann", name="Anne")
    assert first_names(family.get_photo(photo.id)) == ["Anne"]


def test_merging_people_moves_labels_and_can_be_undone(family):
    family.create_person("Annie", person_id="annie", birth_date="1956-11-19")
    photo = family.add_photo(whosin.NewPhoto(photo_of(ANN), mentions=["annie"]))
    family.label(photo.faces[0].id, "annie")
    before = list(family.list_people())

    family.merge_people("annie", into="ann")
    ann = family.get_person("ann")
    assert (ann.labelled_count, ann.nicknames, ann.birth_date) == (1, ["Annie"], "1956-11-19")
    assert family.get_photo(photo.id).mentioned_person_ids == ["ann"]
    with pytest.raises(whosin.NotFoundError):
        family.get_person("annie")

    family.undo()
    assert list(family.list_people()) == before
    assert family.get_photo(photo.id).mentioned_person_ids == ["annie"]


@pytest.mark.parametrize(("labelled", "rejected"), [("ann", "beth"), ("beth", "ann")])
def test_a_merge_loses_no_label_to_a_rejection(family, labelled, rejected):
    face_id = family.add_photo(photo_of(BETH)).faces[0].id
    family.reject(face_id, rejected)
    family.label(face_id, labelled)
    family.merge_people("beth", into="ann")
    face = family.get_face(face_id)
    assert (face.state, face.person_id) == (whosin.FaceState.FACE_STATE_LABELLED, "ann")
    assert not face.rejected_person_ids


def test_a_photo_from_before_someones_birth_is_flagged(family):
    family.update_person("ann", birth_date="2000-01-01")
    for year, is_flagged in ((1999, True), (2020, False)):
        [face] = family.identify(photo_of(ANN), taken_at=f"{year}-06-01T12:00").faces
        assert (face.name, face.ranking.candidates[0].before_birth) == ("Ann", is_flagged)


def test_undo_does_not_overwrite_someone_who_took_a_merged_persons_id(family):
    family.merge_people("ann", into="beth")
    family.create_person("Anna", person_id="ann", reuse_deleted_id=True)
    with pytest.raises(whosin.FailedPreconditionError, match="nothing to undo"):
        family.undo()
    assert family.get_person("ann").name == "Anna"
    family.delete_person("ann")


def test_the_only_person_is_not_suggested_before_they_have_a_label(library):
    library.create_person("Ann")
    photo = library.add_photo(photo_of(BETH))
    assert first_names(photo) == [""]
    library.settle()
    assert first_names(library.get_photo(photo.id)) == [""]


@pytest.mark.parametrize(
    ("prefix", "names"),
    [
        ("zoe", ["Zoë Müller-Ødegård"]),
        ("MUL", ["Zoë Müller-Ødegård"]),
        ("odega", ["Zoë Müller-Ødegård"]),
        ("łuk", ["Lukas", "Łukasz"]),
        ("wooki", ["Łukasz"]),
        ("kas", []),
        ("%", []),
    ],
)
def test_people_are_found_by_the_start_of_any_word_without_accents(library, prefix, names):
    library.create_person("Zoë Müller-Ødegård")
    library.create_person("Łukasz", nicknames=["Wookie"])
    library.create_person("Lukas")
    assert [person.name for person in library.list_people(prefix=prefix)] == names


def test_people_are_hidden_made_favourites_and_sorted_by_count(family):
    def listed(**options):
        return [person.id for person in family.list_people(**options)]

    family.create_person("Abe", person_id="abe")
    list(family.add_photos([photo_of(ANN, BETH), photo_of(BETH)]))
    family.settle()
    assert listed(by_count=True) == ["beth", "ann", "abe"]
    family.update_person("abe", favourite=True)
    family.update_person("abe", name="Zeb")
    assert (listed(by_count=True), listed(favourites_only=True)) == (
        ["abe", "beth", "ann"],
        ["abe"],
    )
    request = ListPeopleRequest(library_id=family.id, order="PEOPLE_ORDER_COUNT", page_size=2)
    request.page_token = family.api.ListPeople(request).next_page_token
    assert [person.id for person in family.api.ListPeople(request).people] == ["ann"]

    assert family.update_person("ann", hidden=True).hidden
    assert (listed(), listed(name="ann")) == (["beth", "abe"], ["ann"])
    assert listed(include_hidden=True) == ["ann", "beth", "abe"]


def test_a_cover_is_the_clearest_face_unless_one_is_chosen(library):
    def cover():
        return library.get_person("ann").cover_face_id

    library.create_person("Ann", person_id="ann")
    blurred = ANN.crop((20, 20, 180, 240)).resize(ANN.size).filter(ImageFilter.GaussianBlur(3))
    large, sharp, other = library.add_photo(photo_of(blurred, ANN, BETH)).faces
    assert large.box.height > sharp.box.height
    library.label([large.id, sharp.id], "ann")
    assert cover() == sharp.id
    library.update_person("ann", cover_face_id=large.id)
    assert cover() == large.id
    with pytest.raises(whosin.FailedPreconditionError, match="a face of this person"):
        library.update_person("ann", cover_face_id=other.id)
    library.reject(large.id, "ann")
    assert cover() == sharp.id


def test_counts_and_searches_by_person_use_the_auto_tag_threshold(family):
    photo = family.add_photo(photo_of(ANN))
    family.configure(auto_tag_threshold=1)
    family.settle()
    ann = family.get_person("ann")
    assert (ann.suggested_count, ann.unsure_count) == (0, 1)
    assert not list(family.list_photos(people=["ann"]))
    assert [p.id for p in family.list_photos(people=["ann"], min_probability=0.5)] == [photo.id]
