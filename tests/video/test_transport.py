"""A video's way to its decoder, by each port and through real processes."""

import hashlib
import os
from contextlib import suppress

import psutil
import pytest

import whosin
from tests.clips import scene, write_clip
from tests.http.calls import fetch
from tests.rpc.processes import launched, ready
from tests.scenes import ANN, BETH, first_names
from tests.servers import eventually
from whosin.limits import MAX_MESSAGE_BYTES
from whosin.transport.channel import Channel
from whosin.v1.detection_pb2 import DetectFacesRequest
from whosin.v1.library_photos_pb2 import AddPhotoRequest
from whosin.v1.library_videos_pb2 import AddVideoRequest
from whosin_server.app.assembly import Setup, embedded_client
from whosin_server.detection.video.decoding import Video
from whosin_server.transport.services import Service


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "a.mp4", scene(ANN, BETH, seconds=0.5))


def pad(clip, size):
    """Add an empty box, which takes no room on disk."""
    with clip.open("ab") as file:
        file.write(size.to_bytes(4) + b"free")
        file.truncate(file.tell() + size - 8)
    return clip


def test_a_video_larger_than_a_message_is_added(family, clip):
    assert first_names(family.add_photo(pad(clip, MAX_MESSAGE_BYTES))) == ["Ann", "Beth"]


def test_the_commands_client_adds_a_path_or_bytes(models, clip):
    with embedded_client(Setup(models)) as client:
        library = client.create_library("embedded")
        by_path, by_bytes = library.add_photo(clip), library.add_photo(clip.read_bytes())
        seen = library.identify(pad(clip, 2**20))
    assert (by_path.id, len(by_path.faces)) == (by_bytes.id, 2)
    assert seen.sha256 == hashlib.sha256(clip.read_bytes()).hexdigest()


def test_an_index_that_lies_beyond_four_gigabytes_is_found(clip):
    content, gap = clip.read_bytes(), 5 * 2**30
    index = content.rindex(b"moov") - 4
    with clip.open("w+b") as file:
        file.write(content[:index] + b"\0\0\0\1free" + gap.to_bytes(8))
        file.seek(index + gap)
        file.write(content[index:])
        assert [time for time, _ in Video(file).frames(0.25)] == [0, 0.25]


def test_an_upload_key_puts_a_video_and_learns_and_changes_nothing(client, family, http_url, clip):
    body = pad(clip, 3 * 2**20).read_bytes()
    token = client.access.create_token(family.id, role="upload").secret

    def put(body, **query):
        options = {"method": "PUT", "token": token, "headers": {"content-type": "video/mp4"}}
        return fetch(http_url, "/v1/upload", body=body, library_id=family.id, **options, **query)

    done = {"photoId": "v", "state": "UPLOAD_STATE_DONE"}
    for title, answer in (("first", done), ("second", done | {"wasThere": True})):
        reply = put(body, photo_id="v", title=title)
        assert (reply.status, reply.json) == (202, answer)
    video = family.get_photo("v")
    assert (video.title, first_names(video)) == ("first", ["Ann", "Beth"])
    assert put(body[:500], portrait_of="ann").reason == "WRONG_ROLE"
    assert put(body[:500]).reason == "DAMAGED_VIDEO"


def test_a_video_goes_only_to_the_library_that_the_key_opens(client, server, library, clip):
    other = client.create_library(f"not {library.id}")
    token = client.access.create_token(library.id, role="write").secret
    photo = AddPhotoRequest(library_id=other.id)
    request = AddVideoRequest(library_id=library.id, photo=photo, chunk=clip.read_bytes())
    with whosin.connect(server, token=token) as confined, suppress(whosin.PermissionDeniedError):
        confined.api.AddVideo(iter([request]))
    assert not list(other.list_photos())
    other.delete()


def spooled_by(process, folder):
    """Return what a server's processes have open in a folder, whether or not it has a name."""
    parent, links = psutil.Process(process.pid), []
    for each in (parent, *parent.children()):
        with suppress(OSError):
            links += [os.readlink(entry) for entry in os.scandir(f"/proc/{each.pid}/fd")]  # noqa: PTH115
    return [link for link in links if link.startswith(str(folder))]


@pytest.mark.skipif(not psutil.LINUX, reason="needs /proc")
def test_a_remote_detector_reads_a_video_and_no_copy_outlives_the_call(tmp_path, models, clip):
    (spool := tmp_path / "spool").mkdir()
    with launched(tmp_path, models, "--service=detection", TMPDIR=spool) as worker:
        address = ready(worker).address
        with launched(tmp_path, models, f"--worker=detection={address}", TMPDIR=spool) as hub:
            running = ready(hub, tmp_path)
            with whosin.connect(running.address, token=running.admin_key) as client:
                library = client.create_library("remote")
                assert len(library.add_photo(clip).faces) == 2

                def abandoned():
                    yield AddVideoRequest(library_id=library.id, chunk=clip.read_bytes())
                    eventually(lambda: spooled_by(hub, spool))
                    assert not list(spool.iterdir())
                    seen_spooling.append(True)
                    raise ConnectionError

                seen_spooling = []
                with pytest.raises(whosin.WhosinError):
                    library.api.AddVideo(abandoned())
                assert seen_spooling
                eventually(lambda: not spooled_by(hub, spool) + spooled_by(worker, spool))

        channel = Channel(address, timeout=60)
        detect = channel.methods(Service.DETECTION.descriptor)["DetectFaces"]
        found = detect(DetectFacesRequest(image=clip.read_bytes()))
        channel.close()
    assert [(len(face.other_crops), len(face.appearances)) for face in found.faces] == [(1, 1)] * 2
