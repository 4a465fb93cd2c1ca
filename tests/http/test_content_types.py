import base64
import select
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.http.calls import envelope, fetch, frames, from_base64, post, trailers_in
from tests.scenes import ANN, BETH, photo_of
from whosin.v1.library_photos_pb2 import AddPhotoRequest, AddPhotosRequest, AddPhotosResponse
from whosin.v1.library_settings_pb2 import GetLibraryRequest, Library


@pytest.fixture
def call_in_text(http_url, admin_key):
    def call(name, body, content_type="application/grpc-web-text"):
        path, headers = f"/whosin.v1.LibraryService/{name}", {"content-type": content_type}
        reply = fetch(http_url, path, method="POST", token=admin_key, body=body, headers=headers)
        assert reply.headers["content-type"].startswith("application/grpc-web-text")
        binary = from_base64(reply.body)
        return [*frames(binary)][:-1], trailers_in(binary)

    return call


def in_text(message):
    return base64.b64encode(envelope(message.SerializeToString()))


@pytest.mark.parametrize("suffix", ["", "+proto"])
def test_grpc_web_may_come_as_text(call_in_text, library, suffix):
    body = in_text(GetLibraryRequest(library_id=library.id))
    (answer,), trailers = call_in_text("GetLibrary", body, f"application/grpc-web-text{suffix}")
    assert (Library.FromString(answer).id, trailers["grpc-status"]) == (library.id, "0")


def test_text_may_be_padded_after_each_message_and_arrive_in_any_pieces(call_in_text, library):
    photos = [
        AddPhotoRequest(library_id=library.id, photo_id="x" * count, image=photo_of(ANN, BETH))
        for count in (1, 2, 3)
    ]
    text = b"".join(in_text(AddPhotosRequest(photo=photo)) for photo in photos)
    answers, _ = call_in_text("AddPhotos", (text[at : at + 999] for at in range(0, len(text), 999)))
    assert [len(AddPhotosResponse.FromString(each).photo.faces) for each in answers] == [2, 2, 2]


@pytest.mark.parametrize("body", [b"not base64!", b"AAAAA", b"===="])
def test_text_that_is_not_base64_is_named(call_in_text, body):
    _, trailers = call_in_text("GetLibrary", body)
    assert (trailers["grpc-status"], "base64" in trailers["grpc-message"]) == ("3", True)


@pytest.mark.parametrize("method", ["GetLibrary", "ExportLibrary"])
@pytest.mark.parametrize(
    "given", ["application/x-www-form-urlencoded", "application/grpc-web-text+x"]
)
def test_another_content_type_is_told_the_right_ones(http_url, admin_key, method, given):
    reply = post(http_url, method, {}, token=admin_key, headers={"content-type": given})
    assert reply.status == 415
    assert given in reply.json["message"]
    assert "application/json" in reply.json["message"]


def test_an_idle_connection_outlasts_uvicorns_own_five_seconds(http_url):
    with closing(HTTPConnection(urlsplit(http_url).netloc)) as connection:
        connection.request("GET", "/")
        connection.getresponse().read()
        closed, _, _ = select.select([connection.sock], [], [], 5.5)
        assert not closed
