import random

import pytest

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from whosin import FaceState, MassFunction
from whosin.v1.library_faces_pb2 import LabelFacesRequest, UndoRequest
from whosin_server.app.assembly import Setup, embedded_client

BLANK = whosin.Box(x=0.6, y=0.2, width=0.2, height=0.3)


def test_a_new_label_moves_other_suggestions_at_once(library):
    first, second = (library.add_photo(photo_of(ANN, shot=shot)) for shot in (1, 2))
    assert first_names(second) == [""]
    library.label(first.faces[0].id, library.create_person("Ann").id)
    assert first_names(library.get_photo(second.id)) == ["Ann"]


def test_a_rejected_person_is_not_suggested_again(family):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    family.settle()
    family.reject(face_id, "ann")
    for face in (family.get_face(face_id, strategy=None), family.get_face(face_id)):
        assert (face.person_id, face.rejected_person_ids) == ("", ["ann"])
    family.label(face_id, "ann")
    assert not family.get_face(face_id).rejected_person_ids


@pytest.mark.parametrize("is_labelled", [True, False])
def test_ignoring_a_photos_strangers_spares_labels_and_suggestions(library, is_labelled):
    library.add_portrait(library.create_person("Ann", person_id="ann").id, photo_of(ANN, shot=99))
    photo = library.add_photo(photo_of(ANN, BETH))
    if is_labelled:
        library.label(photo.faces[0].id, "ann")
    assert library.ignore(photo_id=photo.id).face_count == 1
    library.settle()
    ann, stranger = library.get_photo(photo.id).faces
    assert (ann.name, stranger.state) == ("Ann", FaceState.FACE_STATE_IGNORED)


def test_what_is_not_a_face_gets_no_name(family):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    family.mark_not_a_face(face_id)
    face = family.get_face(face_id)
    assert (face.state, face.name) == (FaceState.FACE_STATE_NOT_A_FACE, "")
    family.unlabel(face_id)
    assert family.get_face(face_id).name == "Ann"


def test_one_person_may_be_suggested_and_labelled_twice_in_a_photo(family):
    mirror = family.add_photo(photo_of(ANN, ANN))
    assert first_names(mirror) == ["Ann", "Ann"]
    assert first_names(family.get_photo(mirror.id, strategy="face")).count("Ann") == 1
    family.label([face.id for face in mirror.faces], "ann")
    assert first_names(family.get_photo(mirror.id)) == ["Ann", "Ann"]


def test_one_unknown_face_fails_the_whole_selection(family):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    with pytest.raises(whosin.NotFoundError, match="'nope'"):
        family.label([face_id, "nope"], "beth")
    with pytest.raises(whosin.NotFoundError, match="'nobody'"):
        family.label(face_id, "nobody")
    assert family.get_face(face_id).state == FaceState.FACE_STATE_SUGGESTED


def test_a_late_retry_of_a_label_does_not_overrule_a_newer_one(family):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    request = LabelFacesRequest(
        library_id=family.id, face_ids=[face_id], person_id="beth", request_id="first"
    )
    action = family.api.LabelFaces(request)
    family.label(face_id, "ann")
    assert family.api.LabelFaces(request) == action
    assert family.get_face(face_id).name == "Ann"


def test_a_retried_undo_takes_back_one_action(family):
    face_id = family.add_photo(photo_of(ANN)).faces[0].id
    family.label(face_id, "beth")
    family.ignore(face_id)
    for _ in range(2):
        family.api.Undo(UndoRequest(library_id=family.id, request_id="once"))
    assert family.get_face(face_id).name == "Beth"


def test_undo_walks_back_through_any_run_of_actions(family):
    faces = [face.id for face in family.add_photo(photo_of(ANN, BETH)).faces]
    chance = random.Random(0)
    acts = [
        lambda chosen: family.label(chosen, chance.choice(["ann", "beth"])),
        lambda chosen: family.reject(chosen, chance.choice(["ann", "beth"])),
        family.ignore,
        family.mark_not_a_face,
        family.unlabel,
    ]

    def said():
        shown = map(family.get_face, faces)
        return [(face.state, face.person_id, face.rejected_person_ids) for face in shown]

    history = []
    for _ in range(25):
        history.append(said())
        chance.choice(acts)(chance.sample(faces, chance.randint(1, 2)))
    for expected in reversed(history):
        family.undo()
        assert said() == expected
    with pytest.raises(whosin.FailedPreconditionError, match="nothing to undo"):
        family.undo()


def test_a_drawn_face_survives_re_adding_and_new_pixels_and_can_be_undone(family):
    image = photo_of(ANN, slots=2)
    photo = family.add_photo(image)
    drawn = family.draw_face(photo.id, BLANK, image=image, person_id="beth")
    assert drawn.state == FaceState.FACE_STATE_LABELLED

    family.add_photo(whosin.NewPhoto(image, title="again"))
    updated = family.update_photo(photo.id, image=photo_of(ANN, slots=2, shot=1))
    assert [(f.id, f.missing) for f in updated.faces] == [
        (photo.faces[0].id, False),
        (drawn.id, False),
    ]
    assert family.undo().kind == "draw_face"
    assert [face.id for face in family.get_photo(photo.id).faces] == [photo.faces[0].id]


def test_drawing_over_a_known_face_labels_it(family):
    family.configure(keep_previews=True)
    photo = family.add_photo(photo_of(ANN))
    assert family.draw_face(photo.id, photo.faces[0].box, person_id="ann").id == photo.faces[0].id


def test_drawing_needs_the_photos_own_pixels(family):
    photo = family.add_photo(photo_of(ANN, slots=2))
    with pytest.raises(whosin.FailedPreconditionError, match="send its file"):
        family.draw_face(photo.id, BLANK)
    with pytest.raises(whosin.InvalidArgumentError, match="is not photo"):
        family.draw_face(photo.id, BLANK, image=photo_of(ANN))


def test_faces_are_listed_by_person_and_state(family):
    photo = family.add_photo(photo_of(ANN, BETH))
    family.settle()
    suggested = family.list_faces(person_id="ann", states=[FaceState.FACE_STATE_SUGGESTED])
    assert [face.id for face in suggested] == [photo.faces[0].id]
    ann = family.get_person("ann")
    assert (ann.reference_count, ann.suggested_count) == (1, 1)
    assert family.get_crop(ann.cover_face_id).startswith(b"\xff\xd8")


def test_a_caller_adds_evidence_of_their_own(family):
    face_id = family.add_photo(photo_of(BETH)).faces[0].id
    abroad = MassFunction(contests={"hypotheses": [3], "masses": [1.0]})
    face = family.get_face(face_id, evidence={"passport": abroad}, evidence_people=["beth"])
    assert face.name == ""
    assert "passport" in whosin.explain(face.ranking.candidates[0])


def test_malformed_evidence_is_refused_by_name(family):
    face_id = family.add_photo(photo_of(BETH)).faces[0].id
    too_much = MassFunction(singletons={"hypotheses": [3], "masses": [1.5]})
    with pytest.raises(whosin.InvalidArgumentError, match=r"evidence\['radio'\]\.singletons"):
        family.get_face(face_id, evidence={"radio": too_much}, evidence_people=["beth"])


def test_undo_spares_a_label_that_came_with_the_photo_since(family):
    image = photo_of(ANN, slots=2)
    photo = family.add_photo(image)
    family.ignore(photo.faces[0].id)
    family.unlabel(photo.faces[0].id)
    family.draw_face(photo.id, BLANK, image=image)
    regions = [{"box": photo.faces[0].box, "person_id": "ann"}, {"box": BLANK, "person_id": "beth"}]
    family.add_photo(whosin.NewPhoto(image, regions=regions))
    for _ in range(2):
        family.undo()
    assert [(face.state, face.name) for face in family.get_photo(photo.id).faces] == [
        (FaceState.FACE_STATE_LABELLED, name) for name in ("Ann", "Beth")
    ]


@pytest.mark.parametrize("taken_at", [None, "2024-05-01T12:00:00"])
@pytest.mark.parametrize(
    "withdraw",
    [
        lambda library, photo: library.undo(),
        lambda library, photo: library.unlabel(photo.faces[0].id),
        lambda library, photo: library.delete_photo(photo.id),
    ],
)
def test_suggestions_go_at_once_with_the_label_that_they_rested_on(models, withdraw, taken_at):
    with embedded_client(Setup(models)) as client:  # which settles only when asked
        library = client.create_library("home")
        first, *others = (
            library.add_photo(photo_of(ANN, shot=s, taken_at=taken_at)) for s in range(4)
        )
        library.label(first.faces[0].id, library.create_person("Ann").id)
        library.settle()
        withdraw(library, first)
        assert [first_names(library.get_photo(photo.id)) for photo in others] == [[""]] * 3
