"""Every method and picture, on both ports, with every kind of key that must not open it."""

from datetime import timedelta

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message_factory import GetMessageClass

import whosin
from tests.http.calls import PROTOCOLS, fetch
from tests.scenes import ANN, photo_of
from whosin_server.transport.access.permissions import permission_for
from whosin_server.transport.services import ACCESS, Service

SERVICES = [Service.LIBRARY.descriptor, Service.FUSION.descriptor, ACCESS]
METHODS = [method for service in SERVICES for method in service.methods]
OF_NO_LIBRARY = {"DescribeCaller", *Service.FUSION.descriptor.methods_by_name}
READING = ("Get", "List", "Find", "Identify", "Next", "Settle", "Watch", "BatchGet", "Search")
LIMITS = {"subject": "kim", "albums": ["party"]}
REFUSALS = {"UNAUTHENTICATED", "PERMISSION_DENIED"}


@pytest.fixture(scope="module")
def photo(client):
    """The one photo of library "private"."""
    private = client.create_library("private", settings=whosin.LibrarySettings(keep_previews=True))
    other = client.create_library("other")
    yield private.add_photo(photo_of(ANN))
    private.delete()
    other.delete()


@pytest.fixture(scope="module")
def tokens(client, photo):
    access = client.access
    revoked = access.create_key("revoked", role="admin")
    access.revoke_key(revoked.key.id)
    moment = timedelta(microseconds=1)
    return {
        "none": None,
        "made up": "whosin_" + "a" * 43,
        "revoked": revoked.secret,
        "expired": access.create_token("private", role="write", lifetime=moment).secret,
        "other's token": access.create_token("other", role="write").secret,
        "other's admin": access.create_key("other", role="admin", library_id="other").secret,
        **{
            role: access.create_key(role, role=role, library_id="private").secret
            for role in ("upload", "read", "write", "tag")
        },
        **{
            (role, limit): access.create_token("private", role=role, **{limit: value}).secret
            for role in ("guest", "upload", "read", "tag", "write")
            for limit, value in LIMITS.items()
        },
    }


def request_for(method, library_id):
    request = GetMessageClass(method.input_type)()
    for holder in (request, getattr(request, "photo", None)):
        if hasattr(holder, "library_id"):
            holder.library_id = library_id
    return request


@pytest.mark.parametrize("call", PROTOCOLS)
@pytest.mark.parametrize("kind", ["none", "made up", "revoked", "expired"])
def test_nothing_answers_without_a_valid_token(running, tokens, call, kind):
    codes = {m.name: call(running, m, request_for(m, "private"), tokens[kind]) for m in METHODS}
    assert codes == dict.fromkeys(codes, "UNAUTHENTICATED")


@pytest.mark.parametrize("call", PROTOCOLS)
@pytest.mark.parametrize("kind", ["other's token", "other's admin"])
@pytest.mark.parametrize("library_id", ["private", "absent", ""])
def test_a_key_opens_no_other_library(running, tokens, call, kind, library_id):
    methods = [method for method in METHODS if method.name not in OF_NO_LIBRARY]
    codes = {m.name: call(running, m, request_for(m, library_id), tokens[kind]) for m in methods}
    assert codes == dict.fromkeys(codes, "PERMISSION_DENIED")


@pytest.mark.parametrize("call", PROTOCOLS)
def test_each_role_may_do_just_what_it_says(running, tokens, call):
    def allowed(role):
        codes = {m.name: call(running, m, request_for(m, "private"), tokens[role]) for m in METHODS}
        assert "INTERNAL" not in codes.values()
        return {name for name, code in codes.items() if code not in REFUSALS}

    names = {method.name for method in METHODS}
    for_admins = {f"{verb}Library" for verb in ("Create", "Update", "Delete", "Export", "Import")}
    for_admins |= {"CreateKey", "ListKeys", "RevokeKey", "SetQuota", "UpgradeModel"}
    for_admins |= {name for name in names if "Profile" in name or "OptOutTemplate" in name}
    for_admins |= {"EraseByPortrait"}
    writable = names - for_admins - {"ListLibraries"}
    assert allowed("upload") == OF_NO_LIBRARY | {"QueuePhoto", "UploadVideo", "GetUpload"}
    readable = OF_NO_LIBRARY | {name for name in writable if name.startswith(READING)}
    assert allowed("read") == readable
    assert allowed("write") == writable

    seeing = readable - {"ListChanges", "WatchChanges", "ListJobs", "GetUpgrade"}
    seeing -= {"ListCameras", "ListDiscardedPhotos"}
    tagging = {"LabelFaces", "MergeGroups", "SplitGroup", "DismissMergeSuggestion", "Undo"}
    adding = {"AddPhoto", "AddPhotos", "AddVideo", "QueuePhoto", "UploadVideo", "DrawFace"}
    contributing = seeing | tagging | adding | {"UpdatePhoto", "DeletePhoto", "MakePreview"}
    assert allowed("tag") == seeing | tagging
    for limit in LIMITS:
        assert allowed(("guest", limit)) == {"DescribeCaller", "SearchFaces", "GetPicture"}
        assert allowed(("upload", limit)) == allowed("upload")
        assert allowed(("read", limit)) == seeing
        assert allowed(("tag", limit)) == seeing | tagging
    assert allowed(("write", "albums")) == contributing
    assert allowed(("write", "subject")) == contributing | {"CreatePerson"}


def test_pictures_and_uploads_need_the_right_key(http_url, tokens, photo):
    secrets = [secret for kind, secret in tokens.items() if isinstance(kind, str) and kind != "tag"]

    def statuses(path, method="GET", **query):
        options = {"method": method, "library_id": "private", **query}
        return [fetch(http_url, path, token=token, **options).status for token in secrets]

    outsiders = [401, 401, 401, 401, 403, 403]
    assert statuses("/v1/picture", face_id=photo.faces[0].id) == [*outsiders, 403, 200, 200]
    assert statuses("/v1/picture", photo_id=photo.id) == [*outsiders, 403, 200, 200]
    assert statuses("/v1/upload", photo_id=photo.id) == [*outsiders, 200, 200, 200]
    assert statuses("/v1/upload", "PUT", body=photo_of(ANN)) == [*outsiders, 202, 403, 202]


def test_every_method_has_a_permission_and_a_new_one_has_none():
    for service in Service:
        assert all(permission_for(method).roles for method in service.descriptor.methods)
    method = {"name": "LeakAll", "input_type": ".Nothing", "output_type": ".Nothing"}
    proto = descriptor_pb2.FileDescriptorProto(
        name="new.proto",
        message_type=[{"name": "Nothing"}],
        service=[{"name": "LibraryService", "method": [method]}],
    )
    file = descriptor_pool.DescriptorPool().AddSerializedFile(proto.SerializeToString())
    with pytest.raises(whosin.FailedPreconditionError, match="LeakAll has no permission"):
        permission_for(file.services_by_name["LibraryService"].methods[0])
