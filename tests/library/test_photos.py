import io
import queue
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually
from whosin import FaceState, NewPhoto, UploadState
from whosin.limits import MAX_PHOTO_BYTES


def edited(jpeg, edit):
    file = io.BytesIO()
    edit(Image.open(io.BytesIO(jpeg))).save(file, "JPEG", quality=90)
    return file.getvalue()


def test_faces_are_named_with_a_probability_a_reason_and_the_model(family):
    photo = family.add_photo(photo_of(BETH, ANN))
    assert first_names(photo) == ["Beth", "Ann"]
    for face in photo.faces:
        best = face.ranking.candidates[0]
        assert 0.9 < best.belief <= best.probability <= best.plausibility <= 1
        assert whosin.explain(best).startswith("for: face")
        assert (face.state, face.name) == (FaceState.FACE_STATE_SUGGESTED, best.name)
        assert face.model == family.describe().model
        assert face.model in photo.model


@pytest.mark.parametrize("strategy", ["adaptive", "contest", "reinforce", "face"])
def test_identifying_stores_nothing(family, strategy):
    before = family.settle()
    assert first_names(family.identify(photo_of(ANN, BETH), strategy=strategy)) == ["Ann", "Beth"]
    assert family.describe() == before


def test_a_photo_added_many_times_at_once_is_stored_once(library):
    with ThreadPoolExecutor(4) as pool:
        copies = list(pool.map(library.add_photo, [photo_of(ANN)] * 4))
    assert len({(photo.id, photo.faces[0].id) for photo in copies}) == 1
    assert (library.describe().photo_count, library.describe().face_count) == (1, 1)


def test_an_id_is_not_given_to_other_pixels(library):
    library.add_photo(NewPhoto(photo_of(ANN), photo_id="a"))
    with pytest.raises(whosin.AlreadyExistsError, match="UpdatePhoto"):
        library.add_photo(NewPhoto(photo_of(BETH), photo_id="a"))


def test_a_late_retry_does_not_undo_later_changes(library):
    original = NewPhoto(photo_of(ANN), photo_id="a", taken_at="2020-01-01T10:00:00")
    library.add_photo(original)
    updated = library.update_photo("a", image=photo_of(ANN, shot=1), taken_at="2021-01-01T10:00")
    assert library.add_photo(original).sha256 == updated.sha256
    assert library.get_photo("a").taken_at == "2021-01-01T10:00:00"


def test_the_callers_time_and_place_overrule_the_files_until_withdrawn(library):
    image = photo_of(ANN, taken_at="2020-01-01T10:00:00")
    given = NewPhoto(image, taken_at="2024-06-30T18:05+02:00", position=(-33.9, -70.7))
    photo = library.add_photo(given)
    assert (photo.taken_at, photo.position.longitude) == ("2024-06-30T18:05:00+02:00", -70.7)
    withdrawn = library.update_photo(photo.id, taken_at="", position=(0, 0))
    assert withdrawn.taken_at == "2020-01-01T10:00:00"
    assert not withdrawn.HasField("position")
    assert withdrawn.faces[0].id == photo.faces[0].id


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"taken_at": "30/06/2024"}, "taken_at"),
        ({"position": (91, 0)}, "position"),
        ({"position": (float("nan"), 0)}, "position"),
        ({"regions": [whosin.Region(box=whosin.Box(x=40, y=9, width=80, height=80))]}, "regions"),
        ({"photo_id": "x" * 300}, "photo_id"),
        ({"mentions": [""]}, "mentioned_person_ids"),
        ({"guesses": [""]}, "guessed_person_ids"),
        ({"guesses": {"ann": 90}}, "guess_probabilities"),
    ],
)
def test_a_bad_field_is_refused_by_name(library, given, field):
    with pytest.raises(whosin.InvalidArgumentError, match=field):
        library.add_photo(NewPhoto(photo_of(ANN), **given))
    assert library.describe().photo_count == 0


@pytest.mark.parametrize(
    ("edit", "order"),
    [
        (lambda picture: picture.resize((800, 560)), [0, 1]),
        (lambda picture: picture.crop((30, 0, 400, 200)), [0, 1]),
        (lambda picture: picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT), [1, 0]),
        (lambda picture: picture.rotate(180), [1, 0]),
    ],
)
def test_new_pixels_keep_face_ids_and_labels(family, edit, order):
    image = photo_of(ANN, BETH)
    photo = family.add_photo(image)
    family.label(photo.faces[0].id, "ann")
    updated = family.update_photo(photo.id, image=edited(image, edit))
    assert [face.id for face in updated.faces] == [photo.faces[index].id for index in order]
    assert family.get_face(photo.faces[0].id).state == FaceState.FACE_STATE_LABELLED


def test_a_label_waits_for_a_face_that_was_cropped_out(family):
    photo = family.add_photo(photo_of(ANN, BETH))
    ann = photo.faces[0].id
    family.label(ann, "ann")
    cropped = family.update_photo(photo.id, image=photo_of(BETH))
    assert {face.id: face.missing for face in cropped.faces} == {
        ann: True,
        photo.faces[1].id: False,
    }
    restored = family.update_photo(photo.id, image=photo_of(ANN, BETH)).faces[0]
    assert (restored.id, restored.missing, restored.probability) == (ann, False, 1)


def test_someone_else_in_the_same_spot_does_not_inherit_the_label(family):
    photo = family.add_photo(photo_of(ANN))
    family.label(photo.faces[0].id, "ann")
    faces = family.update_photo(photo.id, image=photo_of(BETH)).faces
    assert [face.name for face in faces if not face.missing] == ["Beth"]


def test_bad_pixels_leave_the_photo_as_it_was(family):
    photo = family.add_photo(photo_of(ANN))
    with pytest.raises(whosin.InvalidArgumentError):
        family.update_photo(photo.id, image=b"junk", title="new")
    assert family.get_photo(photo.id).title == photo.title


def test_regions_are_labels_that_never_overrule_a_correction(family):
    image = photo_of(ANN, BETH)
    regions = [whosin.Region(box=f.box, person_id="ann") for f in family.identify(image).faces]
    photo = family.add_photo(NewPhoto(image, regions=regions))
    assert first_names(photo) == ["Ann", "Ann"]
    family.label(photo.faces[1].id, "beth")
    again = family.add_photo(NewPhoto(image, regions=regions, title="imported again"))
    assert (first_names(again), again.title) == (["Ann", "Beth"], "imported again")


def test_a_stream_reports_each_bad_file_and_adds_the_rest(library, tmp_path):
    huge = tmp_path / "huge.jpg"
    with huge.open("wb") as file:
        file.truncate(MAX_PHOTO_BYTES + 1)
    good = photo_of(ANN)
    files = [tmp_path / "absent.jpg", b"text", good, good[:3000], photo_of(BETH), huge]
    results = list(library.add_photos(files))
    failed = [isinstance(result, whosin.InvalidArgumentError) for result in results]
    assert failed == [True, True, False, True, False, True]
    assert "too large" in str(results[-1])
    assert library.describe().photo_count == 2


def test_a_stream_answers_a_sender_that_waits_for_each_answer(library):
    outbox = queue.SimpleQueue()
    results = library.add_photos(iter(outbox.get, None))
    for shot in range(2):
        outbox.put(photo_of(ANN, shot=shot))
        assert len(next(results).faces) == 1
    outbox.put(None)
    assert not list(results)


def test_a_failure_in_the_callers_own_iterator_is_raised(library):
    def photos():
        yield photo_of(ANN)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        list(library.add_photos(photos()))


def test_an_error_names_the_file(library, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    with pytest.raises(whosin.InvalidArgumentError, match=r"notes\.jpg"):
        library.add_photo(tmp_path / "notes.jpg")


@pytest.mark.parametrize("url", ["https://photos.example/a.jpg", Path("s3://bucket/a.jpg")])
def test_a_url_is_refused_as_one(library, url):
    with pytest.raises(whosin.InvalidArgumentError, match="is a URL"):
        library.add_photo(url)


def finished(library, photo_id):
    eventually(lambda: library.get_upload(photo_id).state != UploadState.UPLOAD_STATE_QUEUED)
    return library.get_upload(photo_id)


def test_queued_photos_finish_or_say_why_not(family):
    good, bad = family.queue_photo(photo_of(ANN)), family.queue_photo(b"junk")
    assert finished(family, good.photo_id).state == UploadState.UPLOAD_STATE_DONE
    assert first_names(family.get_photo(good.photo_id)) == ["Ann"]
    assert finished(family, bad.photo_id).failure.code == "INVALID_ARGUMENT"
    assert family.queue_photo(photo_of(ANN)).state == UploadState.UPLOAD_STATE_DONE


def test_photos_are_found_by_people_date_event_and_place(family):
    paris, tokyo = (48.86, 2.35), (35.68, 139.69)
    for photo_id, heads, taken_at, position in [
        ("both", (ANN, BETH), "2024-05-01T12:00", paris),
        ("ann", (ANN,), "2024-05-01T12:05", paris),
        ("beth", (BETH,), "2024-09-01T09:00", tokyo),
        ("undated", (ANN,), "", None),
    ]:
        image = photo_of(*heads, shot=len(photo_id))
        family.add_photo(NewPhoto(image, photo_id=photo_id, taken_at=taken_at, position=position))
    family.settle()

    def found(**conditions):
        return [photo.id for photo in family.list_photos(**conditions) if not photo.is_reference]

    assert found() == ["beth", "ann", "both", "undated"]
    assert found(people=["ann"]) == ["ann", "both", "undated"]
    assert found(people=["ann", "beth"]) == ["both"]
    assert found(taken_from="2024-06-01") == ["beth"]
    assert found(taken_before="2024-06-01") == ["ann", "both"]
    autumn, spring = family.list_events()
    assert (spring.first_taken_at, spring.photo_count) == ("2024-05-01T12:00:00", 2)
    assert found(event_id=autumn.id) == ["beth"]
    busiest, _ = family.list_places()
    assert (busiest.position.latitude, busiest.position.longitude) == paris
    assert found(place_id=busiest.id) == ["ann", "both"]


def test_context_alone_suggests_names_for_a_photo_with_no_face(family):
    for minute in range(3):
        family.add_photo(photo_of(BETH, shot=minute, taken_at=f"2024-05-01T12:0{minute}:00"))
    family.settle()
    photo = family.add_photo(photo_of(taken_at="2024-05-01T12:04:00"))
    assert not photo.faces
    assert photo.context_candidates[0].name == "Beth"


def test_once_settled_the_order_of_arrival_does_not_matter(client):
    photos = [
        NewPhoto(photo_of(*heads, shot=shot, taken_at=f"2024-05-01T12:0{shot}:00"))
        for shot, heads in enumerate([(ANN, BETH), (BETH,), (ANN,), (BETH, ANN)])
    ] + [NewPhoto(photo_of(ANN, shot=99), portrait_of="ann")]
    rankings = []
    for name, order in (("forwards", photos), ("backwards", photos[::-1])):
        library = client.create_library(name)
        library.create_person("Ann", person_id="ann")
        for photo in order:
            library.add_photo(photo)
            library.settle()
        listed = library.list_photos(strategy="adaptive", include_references=True)
        rankings.append([face.ranking for photo in listed for face in photo.faces])
        library.delete()
    assert len(rankings[0]) == 7
    assert rankings[0] == rankings[1]


def test_an_imported_region_follows_its_face_and_leaves_no_ghost(family):
    image = photo_of(ANN, slots=2)
    region = whosin.Region(box=family.identify(image).faces[0].box, person_id="ann")
    photo = family.add_photo(NewPhoto(image, regions=[region]))
    (moved,) = family.update_photo(photo.id, image=photo_of(None, ANN)).faces
    assert (moved.id, moved.box.x > 0.5) == (photo.faces[0].id, True)


def test_two_names_on_one_face_are_mentions_and_neither_is_a_label(family):
    image = photo_of(ANN)
    box = family.identify(image).faces[0].box
    regions = [whosin.Region(box=box, person_id=who) for who in ("ann", "beth")]
    photo = family.add_photo(NewPhoto(image, regions=regions))
    assert photo.mentioned_person_ids == ["ann", "beth"]
    assert (photo.faces[0].state, photo.faces[0].name) == (FaceState.FACE_STATE_SUGGESTED, "Ann")


@pytest.mark.parametrize("taken_at", ["0001-01-01T00:00:00", "9999-12-31T23:59:59.999999"])
def test_the_first_and_last_instants_are_events_like_any_other(library, taken_at):
    library.add_photo(NewPhoto(photo_of(ANN), taken_at=taken_at))
    library.settle()
    assert [event.last_taken_at for event in library.list_events()] == [taken_at]


@pytest.mark.parametrize(
    "edit", [ImageOps.mirror, lambda picture: picture.rotate(180)], ids=["mirrored", "turned"]
)
def test_erased_faces_that_change_places_do_not_swap_labels(family, edit):
    # Headroom puts the faces halfway down, where a half turn leaves them.
    image = edited(photo_of(ANN, BETH), lambda picture: picture.crop((0, -100, 400, 280)))
    photo = family.add_photo(image)
    for face, who in zip(photo.faces, ("ann", "beth"), strict=True):
        family.label(face.id, who)
        family.update_person(who, opted_out=True)

    def shown_after(edit):
        faces = family.update_photo(photo.id, image=edited(image, edit)).faces
        assert all(face.erased for face in faces)
        return [face.name for face in faces if not face.missing]

    assert shown_after(lambda picture: picture.resize((600, 570))) == ["Ann", "Beth"]
    assert shown_after(edit) == ["", ""]
    assert shown_after(lambda picture: picture) == ["Ann", "Beth"]


@pytest.mark.parametrize(
    ("x", "width"), [(0.5, 1e-30), (0.5, 1.6), (-1.5, 2), (0.5, 0), (0.5, float("nan"))]
)
def test_a_degenerate_box_is_refused_under_the_callers_name_for_it(library, x, width):
    image = photo_of(ANN)
    photo = library.add_photo(image)
    for box in (
        whosin.Box(x=x, width=width, y=0.1, height=0.5),
        whosin.Box(y=x, height=width, x=0.1, width=0.5),
    ):
        with pytest.raises(whosin.InvalidArgumentError, match=r"^regions\[0\]\.box "):
            library.add_photo(NewPhoto(image, regions=[whosin.Region(box=box)]))
        with pytest.raises(whosin.InvalidArgumentError, match=r"^box "):
            library.draw_face(photo.id, box, image=image)


def test_a_copy_is_known_as_one_and_can_leave_the_details_as_they_are(library):
    image = photo_of(ANN)
    first = library.queue_photo(whosin.NewPhoto(image, title="first.jpg"))
    copy = whosin.NewPhoto(image, title="copy.jpg", keep_details=True)
    assert (first.was_there, library.queue_photo(copy).was_there) == (False, True)
    eventually(lambda: library.describe().photo_count and not library.describe().queued_count)
    assert library.queue_photo(copy).was_there
    assert library.add_photo(copy).title == "first.jpg"

    library.configure(keep_previews=True)
    stored = library.add_photo(copy)
    assert (stored.title, stored.has_preview) == ("first.jpg", True)
