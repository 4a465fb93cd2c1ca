"""What is kept of a photo, a portrait or a drawn face, and what that costs."""

import io
import json
import zipfile
from contextlib import ExitStack

import pytest
from PIL import ImageFilter

import whosin
from tests.library.test_photos import edited
from tests.scenes import ANN, BETH, photo_of
from whosin import FaceState, NewPhoto, Region
from whosin_server.app.assembly import Setup, build_core
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.transport.services import Service

PORTRAIT = photo_of(ANN, shot=99)


def test_adding_a_photo_asks_each_worker_once(models):
    calls = []

    def counted(_, name, call):
        return lambda request: calls.append(name) or call(request)

    with ExitStack() as cleanup:
        core = build_core(Setup(models), None, cleanup, counted)
        client = whosin.Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        library = client.create_library("home")
        for shot, strategy in enumerate([None, "adaptive"]):
            calls.clear()
            photo = library.add_photo(photo_of(ANN, shot=shot), strategy=strategy)
            looking = [name for name in calls if name.startswith(("Detect", "Describe"))]
            assert sorted(looking) == ["DescribeClothes", "DescribeFaces", "DetectFaces"]
            assert strategy or calls == looking
            library.get_photo(photo.id)  # a library's first ranking asks for the calibration


@pytest.mark.parametrize("way", ["add", "update"])
def test_enrolled_only_keeps_the_face_that_identifying_names(library, way):
    """Ann has no portrait, so only the mention says who the face is."""
    library.configure(enrolled_only=True)
    library.create_person("Ann", person_id="ann")
    image = photo_of(ANN)
    assert library.identify(image).faces[0].name == ""
    assert library.identify(image, mentions=["ann"]).faces[0].name == "Ann"
    if way == "add":
        photo = library.add_photo(NewPhoto(image, mentions=["ann"]))
    else:
        empty = library.add_photo(NewPhoto(photo_of(), mentions=["ann"]))
        photo = library.update_photo(empty.id, image=image)
    assert [(face.name, face.erased) for face in photo.faces] == [("Ann", False)]


@pytest.mark.parametrize("way", ["add", "update"])
def test_enrolled_only_goes_by_the_time_that_the_caller_gives(library, way):
    """The camera's clock was reset to before Ann was born."""
    library.configure(enrolled_only=True)
    library.create_person("Ann", person_id="ann", birth_date="2001-01-01")
    library.add_portrait("ann", PORTRAIT)
    image, taken_at = photo_of(ANN, taken_at="2000-01-01T00:03:00"), "2024-05-01T12:00"
    if way == "add":
        photo = library.add_photo(NewPhoto(image, taken_at=taken_at))
    else:
        photo = library.update_photo(
            library.add_photo(photo_of()).id, image=image, taken_at=taken_at
        )
    assert [(face.name, face.erased) for face in photo.faces] == [("Ann", False)]


def test_drawing_round_a_recognised_face_does_not_erase_it(family):
    family.configure(enrolled_only=True)
    photo = family.add_photo(image := photo_of(ANN))
    face = family.draw_face(photo.id, photo.faces[0].box, image=image)
    assert (face.name, face.erased) == ("Ann", False)


def doubted_face(library):
    """Add a photo so blurred that its face is found, but taken to be no face."""
    for radius in range(16, 60):
        image = edited(photo_of(ANN), lambda p, r=radius: p.filter(ImageFilter.GaussianBlur(r / 4)))
        if [f.state for f in library.identify(image).faces] == [FaceState.FACE_STATE_DOUBTFUL]:
            return image, library.add_photo(image).faces[0]
    raise AssertionError("no blur makes the detector doubt the face")


def test_a_doubted_face_that_is_drawn_is_a_face_from_then_on(library):
    library.configure(keep_previews=True)
    image, face = doubted_face(library)
    library.settle()
    drawn = library.draw_face(face.photo_id, face.box)
    assert (drawn.id, drawn.state) == (face.id, FaceState.FACE_STATE_UNNAMED)
    assert library.get_face(face.id, strategy=None).state == FaceState.FACE_STATE_UNNAMED
    for title in ("again", "and again"):
        library.add_photo(NewPhoto(image, title=title))
    library.settle()
    assert [f.id for f in library.list_faces(states=[FaceState.FACE_STATE_UNNAMED])] == [face.id]


def test_undoing_that_drawing_leaves_the_doubted_face_as_it_was(library):
    image, face = doubted_face(library)
    library.settle()
    library.draw_face(face.photo_id, face.box, image=image, new_person_name="Ann")
    library.settle()
    library.undo()
    library.settle()
    assert [(f.id, f.state) for f in library.list_faces(states=[face.state])] == [
        (face.id, face.state)
    ]
    assert library.get_crop(face.id)


def test_another_photo_of_the_same_shape_is_not_the_original(library):
    photo = library.add_photo(photo_of(ANN, slots=2))
    box = whosin.Box(x=0.64, y=0.17, width=0.22, height=0.3)
    with pytest.raises(whosin.InvalidArgumentError, match="is not photo"):
        library.draw_face(photo.id, box, image=photo_of(ANN, BETH))
    assert library.describe().face_count == 1


def test_drawing_adds_a_new_person_in_the_same_action(library):
    photo = library.add_photo(image := photo_of(ANN))
    face = library.draw_face(photo.id, photo.faces[0].box, image=image, new_person_name="Ann")
    assert (face.name, face.state) == ("Ann", FaceState.FACE_STATE_LABELLED)
    library.undo()
    assert not list(library.list_people())


@pytest.mark.parametrize("said", ["labelled", "ignored", "rejected"])
def test_a_portrait_whose_face_is_spoken_for_is_refused(family, said):
    (face,) = family.add_portrait("ann", PORTRAIT).faces
    if said == "ignored":
        family.ignore(face.id)
    elif said == "rejected":
        family.unlabel(face.id)
        family.reject(face.id, "beth")
    with pytest.raises(whosin.FailedPreconditionError, match="someone else") as refused:
        family.add_portrait("beth", PORTRAIT)
    assert refused.value.reason == "FACE_TAKEN"
    assert family.get_face(face.id).person_id != "beth"


def test_a_portrait_that_a_region_gives_to_someone_else_is_refused(family):
    region = Region(box=family.identify(image := photo_of(ANN)).faces[0].box, person_id="ann")
    with pytest.raises(whosin.FailedPreconditionError, match="someone else"):
        family.add_photo(NewPhoto(image, regions=[region], portrait_of="beth"))


@pytest.mark.parametrize("loss", ["cleared", "erased"])
def test_a_portrait_added_again_is_restored_but_not_by_a_retry(library, loss):
    library.create_person("Ann", person_id="ann")
    request = NewPhoto(PORTRAIT, portrait_of="ann").request(library.id, None)
    (face,) = library.api.AddPhoto(request).faces
    library.unlabel(face.id)
    if loss == "erased":
        library.configure(enrolled_only=True)
        assert library.get_face(face.id).erased
    assert not library.api.AddPhoto(request).faces[0].person_id

    (restored,) = library.add_portrait("ann", PORTRAIT).faces
    assert (restored.id, restored.name, restored.erased) == (face.id, "Ann", False)
    assert library.identify(photo_of(ANN)).faces[0].name == "Ann"


def tag_probabilities(library):
    library.export(archive := io.BytesIO())
    rows = map(json.loads, zipfile.ZipFile(archive).read("statements.jsonl").splitlines())
    return {row["subject"]: row["probability"] for row in rows if row["kind"] == "hint"}


def test_a_machine_tag_keeps_its_own_probability_and_a_later_one_replaces_it(family):
    box = family.identify(image := photo_of(ANN)).faces[0].box
    for probability in (0.75, 0.25):
        tag = Region(box=box, person_id="ann", by_machine=True, probability=probability)
        family.add_photo(NewPhoto(image, regions=[tag], guesses={"beth": probability / 2}))
        assert tag_probabilities(family) == {"ann": probability, "beth": probability / 2}
