import io
import queue
import socket
import stat
import time
import zipfile
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

import whosin
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin import NewPhoto, UploadState
from whosin.v1.access_pb2 import ROLE_ADMIN, ROLE_READ, CreateTokenRequest
from whosin.v1.library_photos_pb2 import AddPhotoRequest, AddPhotosRequest
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.library.db.database import Database
from whosin_server.transport.access.guard import FRESH_SECONDS
from whosin_server.transport.access.keys import KeyStore
from whosin_server.transport.access.settings import Access
from whosin_server.transport.services import Service


@pytest.fixture
def holder(server, client, library):
    """Connect with a new key for `library`."""

    def connect(role):
        key = client.access.create_key("test", role=role, library_id=library.id)
        return whosin.connect(server, token=key.secret)

    return connect


def finished(library, photo_id):
    eventually(lambda: library.get_upload(photo_id).state != UploadState.UPLOAD_STATE_QUEUED)
    return library.get_upload(photo_id)


def test_only_its_owner_can_read_the_admin_key(data, admin_key):
    assert (data / "admin.key").read_text().strip() == admin_key
    assert stat.S_IMODE((data / "admin.key").stat().st_mode) == 0o600


def test_no_secret_is_stored_listed_or_exported(client, library, data, admin_key):
    key = client.access.create_key("phone", role="read", library_id=library.id)
    token = client.access.create_token(library.id, role="read")
    stored = b"".join(file.read_bytes() for file in data.glob("whosin.db*"))
    assert key.key.id.encode() in stored
    assert not any(secret.encode() in stored for secret in (admin_key, key.secret, token.secret))
    assert [k for k in client.access.list_keys() if k.library_id == library.id] == [key.key]
    library.export(archive := io.BytesIO())
    assert not [name for name in zipfile.ZipFile(archive).namelist() if "key" in name]


def test_revoking_a_key_ends_its_tokens_too(server, client, library, holder):
    with holder("write") as backend:
        token = backend.access.create_token(library.id, role="read")
        with whosin.connect(server, token=token.secret) as phone:
            caller = phone.access.describe_caller()
            assert (caller.role, caller.library_id) == (ROLE_READ, library.id)
            client.access.revoke_key(caller.key_id)
            for revoked in (backend, phone):
                with pytest.raises(whosin.UnauthenticatedError):
                    revoked.library(library.id).describe()


def test_a_key_that_is_revoked_during_its_upload_stores_nothing(http_url, client, library):
    key = client.access.create_key("phone", role="upload", library_id=library.id)
    place = urlsplit(http_url)
    head = (
        f"PUT /v1/upload?library_id={library.id} HTTP/1.1\r\nhost: {place.netloc}\r\n"
        f"authorization: Bearer {key.secret}\r\ncontent-length: 4\r\nexpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection((place.hostname, place.port)) as phone:
        phone.sendall(head.encode())
        assert phone.recv(1024).startswith(b"HTTP/1.1 100")  # the call has been let in
        stale_at = time.monotonic() + FRESH_SECONDS
        client.access.revoke_key(key.key.id)
        eventually(lambda: time.monotonic() > stale_at)
        phone.sendall(b"file")
        assert phone.recv(1024).startswith(b"HTTP/1.1 401")


def test_a_mistyped_id_is_not_reported_as_revoked(client):
    with pytest.raises(whosin.NotFoundError):
        client.access.revoke_key("0123")


def test_a_token_is_short_lived_and_makes_no_other(server, client, library):
    token = client.access.create_token(library.id, role="write")
    with (
        whosin.connect(server, token=token.secret) as phone,
        pytest.raises(whosin.PermissionDeniedError, match="cannot make another"),
    ):
        phone.access.create_token(library.id, role="write")
    for lifetime in (timedelta(0), timedelta(days=1, seconds=1)):
        with pytest.raises(whosin.InvalidArgumentError, match="lifetime"):
            client.access.create_token(library.id, role="read", lifetime=lifetime)
    with pytest.raises(whosin.InvalidArgumentError, match="role"):
        client.access.api.CreateToken(CreateTokenRequest(library_id=library.id, role=ROLE_ADMIN))
    with pytest.raises(whosin.InvalidArgumentError, match="library_id"):
        client.access.create_token("", role="read")


def test_keys_of_a_deleted_library_do_not_open_a_later_one(server, client, library):
    key = client.access.create_key("old", role="admin", library_id=library.id)
    token = client.access.create_token(library.id, role="read")
    library.delete()
    client.create_library(library.id, reuse_deleted_id=True)
    for secret in (key.secret, token.secret):
        with (
            whosin.connect(server, token=secret) as old,
            pytest.raises(whosin.UnauthenticatedError),
        ):
            old.library(library.id).describe()


def test_every_message_of_a_stream_must_name_the_keys_library(client, library, holder):
    other = client.create_library(f"{library.id}-other")
    requests = [
        AddPhotosRequest(photo=AddPhotoRequest(library_id=target.id, image=photo_of(ANN)))
        for target in (library, other)
    ]
    with holder("write") as writer, pytest.raises(whosin.PermissionDeniedError):
        list(writer.api.AddPhotos(iter(requests)))
    assert (library.describe().photo_count, other.describe().photo_count) == (1, 0)
    other.delete()


def test_a_revoked_key_cannot_go_on_with_an_open_stream(client, library, holder):
    photos = queue.SimpleQueue()
    with holder("write") as writer:
        added = writer.library(library.id).add_photos(iter(photos.get, None))
        photos.put(photo_of(ANN))
        assert next(added).faces
        client.access.revoke_key(writer.access.describe_caller().key_id)
        photos.put(photo_of(BETH))
        photos.put(None)
        with pytest.raises(whosin.UnauthenticatedError):
            next(added)
    assert library.describe().photo_count == 1


@pytest.mark.parametrize(
    "extra",
    [
        {"portrait_of": "ann"},
        {"mentions": ["ann"]},
        {"regions": [whosin.Region(box=whosin.Box(width=0.5, height=0.5), person_id="ann")]},
        {"reuse_deleted_id": True},
    ],
)
def test_an_uploader_cannot_label_or_revive(library, holder, extra):
    with (
        holder("upload") as phone,
        pytest.raises(whosin.PermissionDeniedError, match="may not set"),
    ):
        phone.library(library.id).queue_photo(NewPhoto(photo_of(ANN), **extra))


def test_an_uploader_adds_photos_and_changes_none(library, holder):
    with holder("upload") as phone:
        uploads = phone.library(library.id)
        uploads.queue_photo(NewPhoto(photo_of(ANN), photo_id="p", title="First"))
        assert finished(uploads, "p").state == UploadState.UPLOAD_STATE_DONE
        again = NewPhoto(photo_of(ANN), photo_id="p", title="Second", taken_at="2001-01-01")
        assert uploads.queue_photo(again).state == UploadState.UPLOAD_STATE_DONE
        with pytest.raises(whosin.AlreadyExistsError):
            uploads.queue_photo(NewPhoto(photo_of(BETH), photo_id="p"))
        uploads.queue_photo(NewPhoto(b"no image", photo_id="bad"))
        assert finished(uploads, "bad").failure == library.get_upload("bad").failure
    assert (library.get_photo("p").title, library.get_photo("p").taken_at) == ("First", "")


def test_the_admin_key_lasts_until_it_is_replaced(models, tmp_path):
    def start(access=None):
        listening = Listening(port=0, http_port=0)
        return serving(
            [Service.LIBRARY], Setup(models), data=tmp_path, listening=listening, access=access
        )

    def opens(running, secret):
        with whosin.connect(running.address, token=secret) as client:
            try:
                return client.access.describe_caller().role == ROLE_ADMIN
            except whosin.UnauthenticatedError:
                return False

    with start() as first:
        pass
    with start() as second:
        assert opens(second, first.admin_key)
    (tmp_path / "admin.key").unlink()
    with start() as third:
        assert (opens(third, first.admin_key), opens(third, third.admin_key)) == (False, True)
    with start(Access(admin_key="k" * 32)) as fourth:
        assert (opens(fourth, third.admin_key), opens(fourth, "k" * 32)) == (False, True)


def test_a_replica_with_a_key_of_its_own_does_not_replace_the_shared_one():
    keys = KeyStore(Database.in_memory())
    for _ in range(2):
        keys.set_admin_key("first", may_replace=False)
    with pytest.raises(whosin.FailedPreconditionError, match="WHOSIN_ADMIN_KEY"):
        keys.set_admin_key("second", may_replace=False)
    assert keys.caller_with("first").role == ROLE_ADMIN
