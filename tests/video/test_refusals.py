"""Videos that cannot be used, and files that only pretend to be videos."""

import ctypes
import os
import socket
import struct
import sys

import numpy as np
import pytest

from tests.clips import scene, write_clip
from tests.scenes import ANN
from whosin.errors import InvalidArgumentError
from whosin.limits import MAX_VIDEO_BYTES
from whosin.v1.library_videos_pb2 import AddVideoRequest
from whosin_server.common.limits import MAX_VIDEO_SECONDS
from whosin_server.detection.video.decoding import Video

NOISE = list(np.random.default_rng(0).integers(0, 256, (12, 48, 64, 3), np.uint8))
INDEX_FIRST = {"movflags": "+faststart"}


@pytest.fixture
def reason_for(library):
    def refuse(video):
        with pytest.raises(InvalidArgumentError) as refusal:
            library.add_photo(video) if not isinstance(video, list) else send(video)
        assert not list(library.list_photos())
        return refusal.value.reason

    def send(pieces):
        library.api.AddVideo(AddVideoRequest(library_id=library.id, **piece) for piece in pieces)

    return refuse


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "mpeg4"), ("a.webm", "libvpx"), ("a.avi", "h264"), ("a.flv", "h264")],
)
def test_other_codecs_and_containers_are_refused(reason_for, tmp_path, name, codec):
    assert reason_for(write_clip(tmp_path / name, NOISE, codec=codec)) == "UNSUPPORTED_VIDEO"


@pytest.mark.parametrize(
    ("name", "codec", "muxing"),
    [("a.mp4", "h264", {}), ("a.mp4", "h264", INDEX_FIRST), ("a.webm", "vp9", {})],
)
def test_a_video_that_is_cut_short_is_refused(reason_for, tmp_path, name, codec, muxing):
    whole = write_clip(tmp_path / name, NOISE, codec=codec, muxing=muxing).read_bytes()
    for kept in (16, len(whole) // 2):
        assert reason_for(whole[:kept]) == "DAMAGED_VIDEO"


def test_a_download_that_ends_in_zeros_is_refused(reason_for, tmp_path):
    whole = write_clip(tmp_path / "a.mp4", NOISE * 3, muxing=INDEX_FIRST).read_bytes()
    assert reason_for(whole[: len(whole) // 2].ljust(len(whole), b"\0")) == "DAMAGED_VIDEO"


def test_an_index_that_points_outside_the_file_crashes_nothing(reason_for, tmp_path):
    content = bytearray(write_clip(tmp_path / "a.mp4", NOISE).read_bytes())
    content[content.rindex(b"stco") + 12] = 0xA5
    assert reason_for(bytes(content)) == "DAMAGED_VIDEO"


@pytest.mark.parametrize(
    ("name", "codec", "muxing"),
    [("a.mp4", "h264", {"movflags": "frag_keyframe+empty_moov"}), ("a.webm", "vp9", {"live": "1"})],
)
def test_a_browsers_recording_which_states_no_length_is_read(
    library, tmp_path, name, codec, muxing
):
    clip = write_clip(tmp_path / name, NOISE, codec=codec, muxing=muxing)
    assert library.add_photo(clip).duration == pytest.approx(3)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.webm", "vp9")])
def test_too_long_a_video_is_refused(reason_for, tmp_path, name, codec):
    clip = write_clip(tmp_path / name, NOISE * 130, codec=codec, rate="1/10")
    assert 10 * 130 * len(NOISE) > MAX_VIDEO_SECONDS
    assert reason_for(clip) == "VIDEO_TOO_LONG"


def test_too_large_a_frame_is_refused(reason_for, tmp_path):
    frames = [np.zeros((4608, 8192, 3), np.uint8)]
    clip = write_clip(tmp_path / "a.mp4", frames, preset="ultrafast", threads="1")
    assert reason_for(clip) == "TOO_MANY_PIXELS"


def test_too_large_a_file_is_refused_before_it_is_sent(reason_for, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", NOISE)
    assert reason_for([{"size": MAX_VIDEO_BYTES + 1}]) == "TOO_LARGE"
    os.truncate(clip, MAX_VIDEO_BYTES + 1)  # which takes no room
    assert reason_for(clip) == "TOO_LARGE"


def test_a_stream_must_hold_a_whole_video(reason_for, tmp_path):
    whole = write_clip(tmp_path / "a.mp4", NOISE).read_bytes()
    assert reason_for([{"size": len(whole) + 1}, {"chunk": whole}]) == "DAMAGED_VIDEO"
    assert reason_for([{"chunk": b"\xff\xd8\xff" + bytes(100)}]) == "UNSUPPORTED_VIDEO"
    assert reason_for([{}]) == "UNSUPPORTED_VIDEO"


@pytest.fixture
def outside(tmp_path):
    """Yield a real video's path, and a URL on this machine. Neither may be opened."""
    if sys.platform != "linux":
        pytest.skip("needs inotify")
    target, libc, in_open = write_clip(tmp_path / "private.mov", scene(ANN)), ctypes.CDLL(None), 32
    content = target.read_bytes()
    openings = libc.inotify_init1(os.O_NONBLOCK)
    assert libc.inotify_add_watch(openings, bytes(target), in_open) >= 0
    with socket.create_server(("127.0.0.1", 0)) as listener, os.fdopen(openings, "rb", 0) as events:
        yield target, content, f"http://127.0.0.1:{listener.getsockname()[1]}/a.mov"
        assert events.read(4096) is None
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def playlists_of(place):
    yield f"ffconcat version 1.0\nfile '{place}'\n".encode()
    yield f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{place}\n#EXT-X-ENDLIST\n".encode()


def test_a_playlist_opens_nothing(reason_for, tmp_path, outside):
    path, _, url = outside
    for playlist in (*playlists_of(path), *playlists_of(path.name), *playlists_of(url)):
        (disguised := tmp_path / "playlist.mp4").write_bytes(playlist)
        assert reason_for(disguised) == "NOT_AN_IMAGE"
        assert reason_for(b"\0\0\0\x10ftypisom\0\0\0\0" + playlist) == "DAMAGED_VIDEO"
        # The decoder must hold even with no check of the signature before it.
        with disguised.open("rb") as file, pytest.raises(InvalidArgumentError):
            Video(file)


def referring_to(movie, entry):
    """Replace a MOV's reference to its own data, and blank that data."""
    start = movie.index(b"dref") + 12
    growth = len(entry) - int.from_bytes(movie[start : start + 4])
    changed = bytearray(movie[:start] + entry + movie[start + len(entry) - growth :])
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = movie.index(kind, movie.rindex(b"moov")) - 4
        changed[at : at + 4] = (int.from_bytes(movie[at : at + 4]) + growth).to_bytes(4)
    data, index = movie.index(b"mdat") + 4, movie.rindex(b"moov") - 4
    changed[data:index] = bytes(index - data)
    return bytes(changed)


def test_a_movie_whose_data_lies_elsewhere_opens_nothing(reason_for, outside):
    path, movie, url = outside
    for place in (bytes(path), url.encode()):
        name = place + bytes(2 - len(place) % 2)
        alias = bytes(10 + 28 + 12 + 64 + 16) + struct.pack(">hh", -1, -1) + bytes(16)
        alias += struct.pack(">HH", 2, len(name)) + name + b"\xff\xff\0\0"
        for kind, content in ((b"url ", name), (b"alis", alias)):
            entry = struct.pack(">I4sI", 12 + len(content), kind, 0) + content
            assert reason_for(referring_to(movie, entry)) == "DAMAGED_VIDEO"
