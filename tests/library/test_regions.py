"""Imported regions are checked against the faces found, and against who those faces are."""

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import whosin
from tests.library.test_photos import edited
from tests.scenes import ANN, BETH, photo_of
from whosin import Box, FaceState, NewPhoto, Region

LEFT = Box(x=0.14, y=0.14, width=0.22, height=0.3)
RIGHT = Box(x=0.64, y=0.17, width=0.22, height=0.3)
BOTH = [Region(box=LEFT, person_id="ann"), Region(box=RIGHT, person_id="beth")]


def covered(head):
    """The face is hidden by something with stripes, so that no detector finds it."""
    hidden = head.filter(ImageFilter.GaussianBlur(25))
    for x in range(40, 160, 24):
        ImageDraw.Draw(hidden).rectangle((x, 30, x + 12, 150), fill="navy")
    return hidden


def labels(photo):
    return [
        face.name if face.state == FaceState.FACE_STATE_LABELLED else "" for face in photo.faces
    ]


@pytest.fixture
def strangers(library):
    """A library that has Ann's and Beth's names, and no face of either."""
    for name in ("Ann", "Beth"):
        library.create_person(name, person_id=name.lower())
    return library


def test_regions_that_fit_are_labels_with_no_note(strangers):
    photo = strangers.add_photo(NewPhoto(photo_of(ANN, BETH), regions=BOTH))
    assert (labels(photo), photo.region_notes) == (["Ann", "Beth"], [])


@pytest.mark.parametrize("regions", [BOTH, BOTH[:1]], ids=["both named", "one named"])
def test_a_mirrored_photo_is_told_by_who_is_in_it(family, regions):
    image = edited(photo_of(ANN, BETH), ImageOps.mirror)
    photo = family.add_photo(NewPhoto(image, regions=regions))
    assert labels(photo) == ["Beth" if regions == BOTH else "", "Ann"]
    note = photo.region_notes[0]
    assert (note.region, note.face_id) == (regions[0], photo.faces[1].id)
    assert "mirrored" in note.message
    assert family.get_photo(photo.id).region_notes == photo.region_notes


@pytest.mark.parametrize("transpose", list(Image.Transpose), ids=lambda each: each.name)
def test_regions_follow_every_flip_and_turn(family, transpose):
    image = edited(photo_of(ANN, BETH), lambda picture: picture.transpose(transpose))
    truth = [face.name for face in family.identify(image).faces]
    assert sorted(truth) == ["Ann", "Beth"]
    assert labels(family.add_photo(NewPhoto(image, regions=BOTH))) == truth


def test_regions_follow_a_crop(family):
    """They were drawn on a picture with a wide margin, which has since been cut off."""
    regions = [
        Region(
            box=Box(x=0.4 + b.x / 2, y=0.4 + b.y / 2, width=b.width / 2, height=b.height / 2),
            person_id=who,
        )
        for b, who in ((LEFT, "ann"), (RIGHT, "beth"))
    ]
    photo = family.add_photo(NewPhoto(photo_of(ANN, BETH), regions=regions))
    assert labels(photo) == ["Ann", "Beth"]
    assert all("cropped" in note.message for note in photo.region_notes)


def test_a_lone_region_is_moved_without_references_only_if_it_may_be_stale(strangers):
    image = edited(photo_of(ANN, slots=3), lambda picture: picture.rotate(180))
    box = Box(x=0.09, y=0.14, width=0.15, height=0.3)
    doubted = Region(box=box, person_id="ann", may_be_stale=True)
    photo = strangers.add_photo(NewPhoto(image, photo_id="doubted", regions=[doubted]))
    assert labels(photo) == ["Ann"]
    strangers.delete_photo(photo.id)

    photo = strangers.add_photo(NewPhoto(image, regions=[Region(box=box, person_id="ann")]))
    assert (labels(photo), photo.mentioned_person_ids) == ([""], ["ann"])
    assert [(note.face_id, "without a box" in note.message) for note in photo.region_notes] == [
        ("", True)
    ]


def test_names_that_no_edit_explains_become_mentions(family):
    image = photo_of(BETH, ANN, slots=3)
    boxes = [face.box for face in family.identify(image).faces]
    swapped = [Region(box=b, person_id=who) for b, who in zip(boxes, ("ann", "beth"), strict=True)]
    photo = family.add_photo(NewPhoto(image, regions=swapped))
    assert (labels(photo), photo.mentioned_person_ids) == (["", ""], ["ann", "beth"])
    assert [face.name for face in photo.faces] == ["Beth", "Ann"]


@pytest.mark.parametrize(
    ("beside", "regions", "expected"),
    [(None, BOTH[:1], ["Ann"]), (BETH, BOTH[:1], ["Ann", ""]), (BETH, BOTH, ["Ann", "Beth"])],
    ids=["alone", "beside an unnamed face", "beside a named face"],
)
def test_a_region_round_a_face_that_the_detector_misses_is_a_label(
    family, beside, regions, expected
):
    image = photo_of(covered(ANN), beside)
    assert len(family.identify(image).faces) == len(expected) - 1
    photo = family.add_photo(NewPhoto(image, regions=regions))
    family.settle()
    assert labels(photo) == labels(family.get_photo(photo.id)) == expected


def test_a_label_stands_on_a_face_that_is_unlike_the_references(family):
    family.create_person("Cy", person_id="cy")
    family.add_portrait("cy", photo_of(BETH, shot=98))
    image = photo_of(ANN, ANN)
    photo = family.add_photo(NewPhoto(image, regions=[Region(box=LEFT, person_id="cy")]))
    family.settle()
    assert labels(family.get_photo(photo.id)) == ["Cy", ""]


def pairs():
    plain = {f"plain{shot}": photo_of(ANN, BETH, shot=shot) for shot in range(3)}
    return {"mirrored": edited(photo_of(ANN, BETH, shot=3), ImageOps.mirror), **plain}


@pytest.mark.parametrize("turn", range(4))
def test_a_mirrored_photo_is_put_right_whenever_it_arrives(strangers, turn):
    images = pairs()
    order = list(images)[1:]
    order.insert(turn, "mirrored")
    for photo_id in order:
        strangers.add_photo(NewPhoto(images[photo_id], photo_id=photo_id, regions=BOTH))
        strangers.settle()
    photos = {photo.id: photo for photo in strangers.list_photos()}
    mirrored = photos.pop("mirrored")
    assert (labels(mirrored), len(mirrored.region_notes)) == (["Beth", "Ann"], 2)
    for photo in photos.values():
        assert (labels(photo), photo.mentioned_person_ids) == (["Ann", "Beth"], [])
        assert not photo.region_notes


def test_two_photos_that_contradict_each_other_label_nobody(strangers):
    for photo_id, image in list(pairs().items())[:2]:
        strangers.add_photo(NewPhoto(image, photo_id=photo_id, regions=BOTH))
    strangers.settle()
    for photo in strangers.list_photos():
        assert (labels(photo), photo.mentioned_person_ids) == (["", ""], ["ann", "beth"])


def test_nothing_is_moved_in_a_photo_that_the_user_has_seen_to(strangers):
    images = pairs()
    photo = strangers.add_photo(NewPhoto(images.pop("mirrored"), regions=BOTH))
    strangers.unlabel(photo.faces[1].id)
    for image in images.values():
        strangers.add_photo(NewPhoto(image, regions=BOTH))
    strangers.settle()
    assert labels(strangers.get_photo(photo.id)) == ["Ann", ""]


def test_a_label_on_the_background_goes_once_the_person_is_known(strangers):
    image = photo_of(ANN, None, covered(BETH).crop((0, 0, 200, 200)), slots=4)
    clutter = Region(box=Box(x=0.56, y=0.14, width=0.12, height=0.3), person_id="ann")
    photo = strangers.add_photo(NewPhoto(image, regions=[clutter]))
    assert labels(photo) == ["", "Ann"]
    strangers.add_portrait("ann", photo_of(ANN, shot=99))
    strangers.settle()
    (face,) = strangers.get_photo(photo.id).faces
    assert (face.id, face.name) == (photo.faces[0].id, "Ann")


def test_a_missed_face_gets_its_label_once_the_face_opposite_is_known_to_be_another(strangers):
    photo = strangers.add_photo(NewPhoto(photo_of(covered(ANN), BETH), regions=BOTH[:1]))
    assert (labels(photo), photo.mentioned_person_ids) == ([""], ["ann"])
    strangers.add_portrait("ann", photo_of(ANN, shot=99))
    strangers.settle()
    photo = strangers.get_photo(photo.id)
    assert (labels(photo), photo.mentioned_person_ids, photo.region_notes) == (["Ann", ""], [], [])


def test_an_ignored_region_marks_a_stranger_but_makes_no_face(family):
    regions = [Region(box=box, ignored=True) for box in (LEFT, RIGHT)]
    photo = family.add_photo(NewPhoto(photo_of(ANN, slots=2), regions=regions))
    assert [face.state for face in photo.faces] == [FaceState.FACE_STATE_IGNORED]
    assert not photo.region_notes


@pytest.mark.parametrize(
    "fields",
    [
        {"person_id": "ann", "ignored": True},
        {"person_id": "ann", "probability": 0.5},
        {"person_id": "ann", "by_machine": True, "probability": 90},
        {"person_id": "ann", "by_machine": True, "probability": float("nan")},
    ],
)
def test_a_region_that_contradicts_itself_is_refused(strangers, fields):
    with pytest.raises(whosin.InvalidArgumentError, match=r"^regions\[0\]"):
        strangers.add_photo(NewPhoto(photo_of(ANN, BETH), regions=[Region(box=LEFT, **fields)]))
