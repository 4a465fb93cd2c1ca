"""Videos through the SDK and a real server."""

import hashlib
import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.clips import scene, write_clip
from tests.scenes import ANN, BETH, first_names, photo_of
from whosin import NewPhoto
from whosin.errors import InvalidArgumentError
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED


def times_of(face):
    return [(span.start, span.end) for span in face.appearances]


def by_name(video):
    assert len(set(first_names(video))) == len(video.faces)
    return dict(zip(first_names(video), video.faces, strict=True))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "h264"),
        ("a.mov", "h264"),
        ("a.mp4", "hevc"),
        ("a.mov", "hevc"),
        ("a.mp4", "vp9"),
        ("a.webm", "vp9"),
    ],
)
def test_each_container_and_codec_gives_one_face_for_each_person(family, tmp_path, name, codec):
    clip = write_clip(tmp_path / name, scene(ANN, BETH), codec=codec)
    video = family.add_photo(clip)
    assert first_names(video) == ["Ann", "Beth"]
    assert (video.title, video.width, video.height, video.duration) == (name, 400, 280, 1)
    assert [times_of(face) for face in video.faces] == [[(0, 1)], [(0, 1)]]
    assert video.sha256 == hashlib.sha256(clip.read_bytes()).hexdigest()
    assert (video.taken_at, video.HasField("position")) == ("", False)


def test_ten_bit_hevc_is_read(family, tmp_path):
    clip = write_clip(tmp_path / "a.mov", scene(ANN), codec="hevc", pixel_format="yuv420p10le")
    assert first_names(family.add_photo(clip)) == ["Ann"]


def test_someone_who_returns_in_a_later_shot_is_one_face(family, tmp_path):
    shots = scene(ANN) + scene(BETH) + scene() + scene(None, ANN)
    faces = by_name(family.add_photo(write_clip(tmp_path / "a.mp4", shots, bf="0")))
    assert times_of(faces["Ann"]) == [(0, 1), (3, 4)]
    assert times_of(faces["Beth"]) == [(1, 2)]


@pytest.mark.parametrize("codec", ["h264", "hevc", "vp9"])
def test_a_longer_video_with_a_key_frame_each_second_is_timed_alike(family, tmp_path, codec):
    shots = scene(ANN) * 5 + scene(BETH) * 4 + scene(ANN) * 3
    clip = write_clip(tmp_path / "a.mp4", shots, codec=codec, g="4")
    faces = by_name(family.add_photo(clip))
    assert np.ravel(times_of(faces["Ann"])) == pytest.approx([0, 5, 9, 12], abs=1)
    assert np.ravel(times_of(faces["Beth"])) == pytest.approx([5, 9], abs=1)


def test_someone_who_passes_between_distant_key_frames_is_found(family, tmp_path):
    shots = scene(seconds=0.25) * 30 + scene(BETH) + scene(seconds=0.25) * 30
    clip = write_clip(tmp_path / "a.mp4", shots, g="999", sc_threshold="0")
    (face,) = family.add_photo(clip).faces
    assert np.ravel(times_of(face)) == pytest.approx([7.5, 8.5], abs=0.5)


@pytest.mark.parametrize("shots", [[(ANN,), (ANN, BETH)], [(ANN,), (BETH,)]])
def test_each_box_is_that_persons_place_in_the_preview(family, tmp_path, shots):
    family.configure(keep_previews=True)
    frames = [frame for heads in shots for frame in scene(*heads)]
    video = family.add_photo(write_clip(tmp_path / "a.mp4", frames))
    preview = family.get_preview(video.id)
    assert Image.open(io.BytesIO(preview)).size == (400, 280)
    in_preview = by_name(family.identify(preview))
    assert by_name(video).keys() == in_preview.keys() == {"Ann", "Beth"}
    for name, face in by_name(video).items():
        for side in ("x", "y", "width", "height"):
            expected = getattr(in_preview[name].box, side)
            assert getattr(face.box, side) == pytest.approx(expected, abs=0.03)


def test_a_video_of_nobody_has_a_preview_that_is_not_its_black_start(library, tmp_path):
    library.configure(keep_previews=True)
    black = np.zeros((64, 96, 3), np.uint8)
    sky = black + np.linspace(0, 255, 96, dtype=np.uint8)[:, None]
    video = library.add_photo(write_clip(tmp_path / "a.mp4", [black] * 4 + [sky] * 4))
    assert not video.faces
    assert np.mean(Image.open(io.BytesIO(library.get_preview(video.id)))) > 100


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_rotation_is_applied(family, tmp_path, quarters):
    stored = [np.rot90(frame, -quarters) for frame in scene(ANN, BETH, seconds=0.5)]
    video = family.add_photo(write_clip(tmp_path / "a.mov", stored, rotation=90 * quarters))
    assert (video.width, video.height, first_names(video)) == (400, 280, ["Ann", "Beth"])


def test_a_video_is_one_item_with_a_time_and_a_place_and_is_found_by_person(family, tmp_path):
    tags = {
        "creation_time": "2025-01-01T00:00:00Z",
        "com.apple.quicktime.creationdate": "2024-05-06T19:08:09-0700",
        "com.apple.quicktime.location.ISO6709": "+37.3349-122.0090+021.500/",
    }
    added = family.add_photo(write_clip(tmp_path / "a.mov", scene(ANN), tags=tags))
    family.settle()
    (video,) = [photo for photo in family.list_photos(people=["ann"]) if photo.duration]
    assert (video.id, video.taken_at) == (added.id, "2024-05-06T19:08:09-07:00")
    assert (video.position.latitude, video.position.longitude) == (37.3349, -122.009)
    assert times_of(video.faces[0]) == [(0, 1)]


@pytest.mark.parametrize(
    ("photos", "expected"),
    [
        (["2024-05-06T09:00:00-07:00", "2024-05-06T01:00:00+02:00"], "2024-05-06T10:08:09-07:00"),
        (
            ["2024-05-06T09:00:00", "2024-05", "2024-05-08T01:00:00-07:00"],
            "2024-05-06T17:08:09+00:00",
        ),
    ],
)
def test_a_video_dated_in_utc_takes_the_zone_of_the_photos_around_it(
    library, tmp_path, photos, expected
):
    for shot, time in enumerate(photos):
        library.add_photo(NewPhoto(photo_of(), photo_id=str(shot), taken_at=time))
    clip = write_clip(tmp_path / "a.mp4", scene(), tags={"creation_time": "2024-05-06T17:08:09Z"})
    assert library.add_photo(clip).taken_at == expected


def test_faces_too_poor_to_know_again_are_not_a_new_person_in_each_shot(library, tmp_path):
    blurred = ANN.filter(ImageFilter.GaussianBlur(7))
    shots = (scene(blurred, seconds=0.5) + scene(seconds=0.5)) * 3
    assert len(library.add_photo(write_clip(tmp_path / "a.mp4", shots)).faces) == 1


def test_every_call_that_takes_a_photo_takes_a_video(family, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", scene(BETH, seconds=0.5))
    seen = family.identify(clip)
    assert (first_names(seen), seen.duration, times_of(seen.faces[0])) == (
        ["Beth"],
        0.5,
        [(0, 0.5)],
    )

    broken = clip.read_bytes()[:2000]
    items = [photo_of(ANN), NewPhoto(clip, photo_id="v"), broken, photo_of(BETH)]
    first, video, error, last = family.add_photos(items)
    assert (first.duration, video.id, error.reason, last.duration) == (0, "v", "DAMAGED_VIDEO", 0)

    family.queue_photo(NewPhoto(clip.read_bytes(), photo_id="queued"))
    assert family.get_photo("queued").duration == 0.5
    whole = NewPhoto(clip, photo_id="whole").request(family.id, "adaptive")
    assert first_names(family.api.AddPhoto(whole)) == ["Beth"]


def test_adding_a_video_again_keeps_its_labels(family, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", scene(ANN) + scene(BETH))
    first = family.add_photo(clip)
    family.label([by_name(first)["Beth"].id], "beth")
    again = family.add_photo(NewPhoto(clip, title="Holiday"))
    assert [face.id for face in again.faces] == [face.id for face in first.faces]
    assert [face.state == FACE_STATE_LABELLED for face in again.faces] == [False, True]


def test_a_face_cannot_be_drawn_in_a_video(family, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", scene(ANN, seconds=0.25))
    video = family.add_photo(clip)
    with pytest.raises(InvalidArgumentError) as refusal:
        family.draw_face(video.id, video.faces[0].box, image=clip)
    assert refusal.value.reason == "BOX_IN_VIDEO"
