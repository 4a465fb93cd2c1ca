"""Names in captions and comments are evidence, and never labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from whosin import FaceState, NewPhoto
from whosin_server.inference.captions import NameFinder

NAMES = {
    "zoe": ["Zo\u00eb O'Neil", "Zuzu"],
    "ann1": ["Ann Smith"],
    "ann2": ["Ann Lee"],
    "may": ["May"],
    "wei": ["\u738b\u4f1f"],
    "soren": ["S\u00f8ren"],
}


def found_in(caption, *comments):
    return {each.people: each.odds for each in NameFinder(NAMES).find(caption, comments)}


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("ZOE o\u2019neil at the beach", ["zoe"]),
        ("zuzu's birthday", ["zoe"]),
        ("#zoeoneil", ["zoe"]),
        ("Ann Lee, laughing", ["ann2"]),
        ("Ann", ["ann1", "ann2"]),
        ("Soren", ["soren"]),
        ("\u4eca\u5929\u548c\u738b\u4f1f\u5728\u4e00\u8d77", ["wei"]),
        ("Annual planning, May 2020, https://example.org/zoe", []),
    ],
)
def test_names_are_found_as_people_write_them(text, people):
    assert [person for ids in found_in(text) for person in ids] == people


def test_some_ways_of_naming_say_more_than_others():
    def odds(*texts):
        (value,) = found_in(*texts).values()
        return value

    assert odds("Out with Zoe") > odds("Zoe") > odds("", "Zoe") > odds("", "@zoe look!")
    assert odds("Zoe, miss you") == odds("Photo by Zoe") == odds("@Zoe look!") < 1
    assert odds("", *["Zoe"] * 50) == odds("", "Zoe")


@given(st.text(), st.lists(st.text(), max_size=3), st.lists(st.text(), max_size=3))
def test_any_text_and_any_names_give_sound_odds(caption, comments, names):
    namings = NameFinder({"a": names, "b": ["Ann"]}).find(f"{caption}\nAnn", comments)
    assert namings
    assert all(naming.odds > 0 for naming in namings)


def test_a_caption_names_a_face_with_a_reason_and_is_no_label(library):
    library.create_person("Ann Smith", person_id="ann")
    photo = library.add_photo(NewPhoto(photo_of(ANN), caption="Lunch with ann"))
    (face,) = photo.faces
    assert (face.name, face.state) == ("Ann Smith", FaceState.FACE_STATE_SUGGESTED)
    assert "caption" in whosin.explain(face.ranking.candidates[0])

    library.update_person("ann", name="Someone Else")
    assert library.settle().suggested_count == 0
    assert first_names(library.update_photo(photo.id, comments=["with someone else"])) != [""]


def test_a_list_from_left_to_right_points_to_faces(library):
    for name in ("Ann", "Beth"):
        library.create_person(name)
    photo = NewPhoto(photo_of(ANN, BETH), caption="From left: Beth and Ann")
    assert first_names(library.add_photo(photo)) == ["Beth", "Ann"]


def test_a_shared_first_name_speaks_for_both_alike(library):
    for name in ("Ann Smith", "Ann Lee", "Beth"):
        library.create_person(name)
    (face,) = library.add_photo(NewPhoto(photo_of(ANN), caption="With Ann")).faces
    chances = {candidate.name: candidate.probability for candidate in face.ranking.candidates}
    assert chances["Ann Smith"] == pytest.approx(chances["Ann Lee"])
    assert chances["Ann Lee"] > 5 * chances.get("Beth", 0)


def test_captions_never_outvote_a_clear_face(family):
    family.create_person("Cy")
    photos = [
        family.add_photo(NewPhoto(photo_of(ANN, shot=shot), caption=f"From left: {name}"))
        for shot, name in enumerate(["Beth", "Cy"] * 4)
    ]
    family.settle()
    assert {first_names(family.get_photo(photo.id))[0] for photo in photos} == {"Ann"}


def test_nothing_of_an_erased_person_stays_derived_from_a_caption(library):
    library.create_person("Ann", person_id="ann")
    photo = library.add_photo(NewPhoto(photo_of(ANN), caption="Ann"))
    library.update_person("ann", opted_out=True)
    library.settle()
    assert [face.person_id for face in library.get_photo(photo.id).faces] == [""]
