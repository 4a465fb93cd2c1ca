import base64
import json
import socket
from urllib.parse import urlsplit

import pytest

from tests.http.calls import envelope, fetch, frames, post
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin.limits import MAX_MESSAGE_BYTES, MAX_PHOTO_BYTES
from whosin.v1.library_photos_pb2 import Visibility
from whosin.v1.photo_pb2 import Position


@pytest.fixture
def stream(http_url, admin_key):
    """Call a streaming method in JSON; return its responses, and its error or None."""

    def call(name, requests):
        body = b"".join(
            envelope(r if isinstance(r, bytes) else json.dumps(r).encode()) for r in requests
        )
        reply = fetch(
            http_url,
            f"/whosin.v1.LibraryService/{name}",
            method="POST",
            token=admin_key,
            body=body,
            headers={"content-type": "application/connect+json"},
        )
        *responses, end = map(json.loads, frames(reply.body))
        return responses, end.get("error")

    return call


@pytest.fixture
def upload(http_url, admin_key, library):
    def call(method="GET", **options):
        options = {"token": admin_key, "library_id": library.id, **options}
        return fetch(http_url, "/v1/upload", method=method, **options)

    return call


def as_text(file):
    return base64.b64encode(file).decode()


def announce(url, line, size, token=None):
    """Send only a request's headers, and return the first line of the answer."""
    place = urlsplit(url)
    headers = [f"{line} HTTP/1.1", f"host: {place.netloc}", f"content-length: {size}"]
    headers += ["content-type: application/json", "expect: 100-continue"]
    headers += [f"authorization: Bearer {token}"] if token else []
    with socket.create_connection((place.hostname, place.port), timeout=30) as connection:
        connection.sendall("\r\n".join([*headers, "", ""]).encode())
        return int(connection.makefile().readline().split()[1])


def test_json_gives_what_grpc_gives(http_url, admin_key, family):
    photo = family.add_photo(photo_of(BETH, ANN))
    wanted = {"libraryId": family.id, "photo_id": photo.id}
    reply = post(http_url, "GetPhoto", wanted, token=admin_key)
    firsts = [face["ranking"]["candidates"][0] for face in reply.json["faces"]]
    assert [first["name"] for first in firsts] == ["Beth", "Ann"]
    assert [face["id"] for face in reply.json["faces"]] == [face.id for face in photo.faces]


def test_an_error_keeps_its_code_message_and_reason(http_url, admin_key):
    reply = post(http_url, "GetLibrary", {"libraryId": "né"}, token=admin_key)
    assert (reply.status, reply.reason) == (404, "LIBRARY_NOT_FOUND")
    assert (reply.json["code"], reply.json["message"]) == ("not_found", "there is no library 'né'")
    assert reply.json["details"][0]["type"] == "google.rpc.ErrorInfo"


def test_a_mistyped_field_or_method_is_refused(http_url, admin_key):
    reply = post(http_url, "ListChanges", {"libary_id": "a"}, token=admin_key)
    assert reply.status == 400
    assert "libary_id" in reply.json["message"]
    assert post(http_url, "ListEverything", {}, token=admin_key).status == 404


def test_streams_run_both_ways(stream, client, family):
    files = [photo_of(ANN), b"no image"]
    requests = [{"photo": {"libraryId": family.id, "image": as_text(file)}} for file in files]
    responses, error = stream("AddPhotos", requests)
    assert ([list(response) for response in responses], error) == ([["photo"], ["failure"]], None)

    pieces, _ = stream("ExportLibrary", [{"libraryId": family.id}])
    copy = f"{family.id}-copy"
    (imported,), _ = stream("ImportLibrary", [{"libraryId": copy, **piece} for piece in pieces])
    assert (imported["photoCount"], imported["personCount"]) == (1, 2)
    client.library(copy).delete()


def test_a_broken_message_ends_a_stream_after_the_good_ones(stream, library):
    good = {"photo": {"libraryId": library.id, "image": as_text(photo_of(ANN))}}
    responses, error = stream("AddPhotos", [good, b"{"])
    assert (len(responses), error["code"]) == (1, "invalid_argument")


@pytest.mark.parametrize("photo_id", ["plain", "../a b/c?d&e+f%2Fé#"])
def test_an_upload_is_queued_then_added(upload, http_url, admin_key, library, photo_id):
    given = {"title": "<b>Día 1</b>", "taken_at": "2024-06-30T18:05:00+02:00"}
    reply = upload("PUT", body=photo_of(ANN), photo_id=photo_id, **given)
    assert (reply.status, reply.json) == (
        202,
        {"photoId": photo_id, "state": "UPLOAD_STATE_QUEUED"},
    )
    eventually(lambda: upload(photo_id=photo_id).json["state"] == "UPLOAD_STATE_DONE")
    photo = library.get_photo(photo_id)
    assert (photo.title, photo.taken_at) == tuple(given.values())
    repeated = upload("PUT", body=photo_of(ANN), photo_id=photo_id, **given)
    assert repeated.json["state"] == "UPLOAD_STATE_DONE"

    face_id = photo.faces[0].id
    crop = fetch(http_url, "/v1/picture", token=admin_key, library_id=library.id, face_id=face_id)
    assert crop.body == library.get_crop(face_id)
    assert (crop.headers["content-type"], crop.headers["cache-control"]) == (
        "image/jpeg",
        "no-store",
    )


def test_an_upload_carries_a_position_mentions_and_details(upload, family):
    texts = {"owner": "zoë", "camera": "Pixel 8", "caption": "Ann & Beth, 100 %"}
    lists = {"mentioned_person_ids": ["ann", "beth"], "album_ids": ["a,b", "c"], "comments": ["Hi"]}
    place = {"latitude": -33.86, "longitude": 151.21}
    upload("PUT", body=photo_of(ANN), photo_id="p", visibility="hidden", **texts, **lists, **place)
    eventually(lambda: upload(photo_id="p").json["state"] == "UPLOAD_STATE_DONE")
    photo = family.get_photo("p")
    assert {name: getattr(photo, name) for name in texts | lists} == texts | lists
    assert (photo.position, photo.visibility) == (Position(**place), Visibility.VISIBILITY_HIDDEN)


def test_the_upload_role_gives_a_position_but_no_mention(upload, client, family):
    token = client.access.create_token(family.id, role="upload").secret
    put = {"method": "PUT", "body": photo_of(ANN), "token": token}
    assert upload(**put, mentioned_person_ids=["ann"]).reason == "WRONG_ROLE"
    assert upload(**put, latitude=1, longitude=2).status == 202


def test_a_deleted_photo_is_uploaded_again_only_on_request(upload, library):
    library.delete_photo(library.add_photo(photo_of(ANN)).id)
    assert upload("PUT", body=photo_of(ANN)).reason == "DELETED"
    assert upload("PUT", body=photo_of(ANN), reuse_deleted_id="true", request_id="r").status == 202


def test_a_bad_upload_says_why_when_polled(upload):
    photo_id = upload("PUT", body=b"no image").json["photoId"]
    failure = eventually(lambda: upload(photo_id=photo_id).json.get("failure"))
    assert failure["code"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"body": b""}, "empty"),
        ({"headers": {"content-type": "multipart/form-data; boundary=x"}}, "not a form"),
        ({"photoid": "p"}, "photoid"),
        ({"library_id": ""}, "needs library_id"),
        ({"title": b"\xff"}, "not UTF-8"),
        ({"reuse_deleted_id": "yes"}, "true or false"),
        ({"taken_at": "yesterday"}, "ISO 8601"),
        ({"title": ["a", "b"]}, "title twice"),
        ({"latitude": 1}, "both latitude and longitude"),
        ({"latitude": "48,8", "longitude": 2}, "as numbers"),
        ({"latitude": "nan", "longitude": 2}, "-90 to 90"),
        ({"visibility": "secret"}, "shown, hidden, excluded"),
    ],
)
def test_a_malformed_upload_is_refused_at_once(upload, options, cause):
    reply = upload("PUT", **{"body": b"x", **options})
    assert (reply.status, reply.json["code"]) == (400, "invalid_argument")
    assert cause in reply.json["message"]


def test_a_body_is_asked_for_only_with_a_key_and_within_the_limit(http_url, admin_key):
    put, service = "PUT /v1/upload?library_id=a", "POST /whosin.v1.LibraryService"
    for line, limit, too_large in [
        (put, MAX_PHOTO_BYTES, 413),
        (f"{service}/AddPhoto", MAX_MESSAGE_BYTES, 429),
        (f"{service}/CreatePerson", 4 * 2**20, 429),
    ]:
        assert announce(http_url, line, limit) == 401
        assert announce(http_url, line, limit + 1, admin_key) == too_large
        assert announce(http_url, line, limit, admin_key) == 100


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(upload):
    reply = upload("PUT", body=(bytes(2**20) for _ in range(MAX_PHOTO_BYTES // 2**20 + 1)))
    assert (reply.status, reply.reason) == (413, "TOO_LARGE")


def test_the_page_is_served_and_nothing_beside_it(http_url):
    page = fetch(http_url, "/")
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    assert fetch(http_url, "/", headers={"if-none-match": page.headers["etag"]}).status == 304
    for path in ("/../__init__.py", "/%2e%2e/__init__.py", "/a%00b", "/" + "a" * 5000):
        assert fetch(http_url, path).status == 404
