"""No answer to a limited token holds an id, a name, a count or a picture from outside its scope."""

import base64
import re
from types import SimpleNamespace

import pytest
from google.protobuf.message_factory import GetMessageClass

import whosin
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin import NewPhoto
from whosin_server.transport.access.permissions import permission_for
from whosin_server.transport.services import Service

METHODS = [m for m in Service.LIBRARY.descriptor.methods if not m.client_streaming]
PARIS = (48.85, 2.35)


def fill(library, *, with_secrets):
    """Album "party" shows Ann and a stranger. In the same hour, others' photos show them too."""

    def add(photo_id, *heads, minute, **details):
        image = photo_of(*heads, shot=minute, taken_at=f"2024-06-01T12:{minute:02}:00")
        return library.add_photo(NewPhoto(image, photo_id=photo_id, position=PARIS, **details))

    library.create_person("Ann", person_id="ann")
    secrets = []
    if with_secrets:
        library.create_person("Secret Sue", person_id="secret-sue")
        secrets = [
            add("secret-elsewhere", ANN, BETH, minute=1, albums=["secret-album"]),
            add("secret-hidden", ANN, BETH, minute=2, albums=["party"], visibility="hidden"),
            add("secret-excluded", ANN, BETH, minute=3, albums=["party"], visibility="excluded"),
        ]
        library.label([photo.faces[0].id for photo in secrets], "ann")
    albums = ["party", "secret-album"][: 1 + with_secrets]
    own = [add(f"party-{n}", ANN, BETH, minute=10 + n, albums=albums, owner="kim") for n in (0, 1)]
    library.label(own[0].faces[0].id, "ann")
    library.settle()
    return own, secrets


@pytest.fixture(scope="module")
def party(client):
    settings = whosin.LibrarySettings(keep_previews=True, guest_search=True)
    library = client.create_library("party", settings=settings)
    own, secrets = fill(library, with_secrets=True)
    face_ids = [face.id for photo in secrets for face in photo.faces]
    yield SimpleNamespace(library=library, own=own, secrets=secrets, words=["secret", *face_ids])
    library.delete()


@pytest.fixture
def as_token(client, server):
    opened = []

    def connect(library, **limits):
        token = client.access.create_token(library.id, **limits)
        opened.append(whosin.connect(server, token=token.secret))
        return opened[-1].library(library.id)

    yield connect
    for each in opened:
        each.close()


def asking(method, **values):
    """Return a request with whichever of these fields the method takes."""
    request = GetMessageClass(method.input_type)(library_id="party") if _is_flat(method) else None
    fields = method.input_type.fields_by_name
    for name, value in values.items() if request is not None else ():
        if name in fields:
            setattr(request, name, value)
        if f"{name}s" in fields:
            getattr(request, f"{name}s").append(value)
    return request


def _is_flat(method):
    return "library_id" in method.input_type.fields_by_name


def answer(library, method, request):
    try:
        answered = getattr(library.api, method.name)(request)
        told = str(next(iter(answered)) if method.server_streaming else answered)
    except whosin.WhosinError as error:
        if error.code == "INTERNAL":
            raise
        return f"{error.code} {error.reason} {error}"
    return told + str(base64.urlsafe_b64decode(getattr(answered, "next_page_token", "")))


@pytest.mark.parametrize("role", ["guest", "upload", "read", "tag", "write"])
def test_no_answer_names_anything_outside_the_albums(party, as_token, role):
    limited, photo = as_token(party.library, role=role, albums=["party"]), party.own[1]
    ways = [
        {"page_size": 1},
        {"include_hidden": True, "include_references": True, "dry_run": True},
        {"photo_id": photo.id},
        {"face_id": photo.faces[0].id},
        {"face_id": photo.faces[1].id},
        {"person_id": "ann"},
    ]
    told = ""
    for method in filter(_is_flat, METHODS):
        takes_selfie = method.name in ("SearchFaces", "IdentifyPhoto")
        for way in [{"image": photo_of(ANN, shot=50)}] if takes_selfie else ways:
            told += (said := answer(limited, method, asking(method, **way)))
            assert not [word for word in party.words if word in said.lower()], (method.name, said)
    assert (photo.faces[0].id in told) == (role != "upload")
    assert ('"Ann"' in told) == (role not in ("guest", "upload"))


@pytest.mark.parametrize("role", ["guest", "upload", "read", "tag", "write"])
@pytest.mark.parametrize("limits", [{"albums": ["party"]}, {"subject": "kim"}], ids=str)
def test_what_is_outside_is_answered_like_what_does_not_exist(party, as_token, role, limits):
    limited = as_token(party.library, role=role, **limits)
    photos = party.secrets[0 if "albums" in limits else 1 :]
    outside = [("photo_id", each.id) for each in photos]
    outside += [("face_id", each.faces[0].id) for each in photos]
    outside += [("person_id", "secret-sue")] if "albums" in limits else []
    for method in filter(_is_flat, METHODS):
        fields = method.input_type.fields_by_name
        for field, real in outside if method.name != "AddPhoto" else ():
            if field in fields or f"{field}s" in fields:
                said = answer(limited, method, asking(method, **{field: real}))
                absent = answer(limited, method, asking(method, **{field: "absent"}))
                assert said.replace(real, "absent") == absent, method.name


@pytest.mark.parametrize("limits", [{"albums": ["party"]}, {"subject": "kim"}], ids=str)
def test_a_method_that_is_not_scoped_is_closed(party, as_token, limits):
    limited = as_token(party.library, role="write", **limits)
    closed = [m for m in METHODS if _is_flat(m) and not permission_for(m).is_scoped]
    assert {"ErasePerson", "MergePeople", "UpdatePerson", "ListChanges"} < {m.name for m in closed}
    for method in closed:
        assert answer(limited, method, asking(method)).startswith("PERMISSION_DENIED"), method.name


def test_counts_are_those_of_a_library_that_holds_nothing_else(party, as_token, library):
    def counts(of):
        about, [ann] = of.describe(), of.list_people()
        return (
            (about.photo_count, about.face_count, about.person_count),
            (about.suggested_count, about.unnamed_count),
            (ann.labelled_count, ann.suggested_count + ann.unsure_count, ann.cover_face_id),
            [(each.id, each.photo_count, each.first_taken_at) for each in of.list_events()],
            [(each.id, each.photo_count, each.cover_photo_id) for each in of.list_places()],
            [(each.id, each.photo_count, each.cover_photo_id) for each in of.list_albums()],
            sorted((group.size, sorted(group.sample_face_ids)) for group in of.list_groups()),
            sorted(of.next_question().face_ids),
        )

    fill(library, with_secrets=False)
    limited = as_token(party.library, role="read", albums=["party"])
    assert counts(limited) == counts(library)
    [event] = limited.list_events()
    assert [each.id for each in limited.list_photos(event_id=event.id)] == ["party-1", "party-0"]


def test_a_picture_does_not_tell_the_name_of_someone_outside(family, as_token):
    family.add_photo(NewPhoto(photo_of(ANN, shot=1), albums=["party"]))
    family.settle()
    limited = as_token(family, role="read", albums=["party"])
    ann, beth = limited.identify(photo_of(ANN, BETH, shot=2)).faces
    assert (ann.name, beth.name, beth.state) == ("Ann", "", whosin.FaceState.FACE_STATE_UNNAMED)
    assert "beth" not in str(beth).lower()
    assert not beth.ranking.candidates[0].person_id
    assert beth.ranking.candidates[0].probability > 0.9
    assert [person.id for person in limited.get_people(["beth", "ann"])] == ["ann"]


def test_a_contributor_changes_only_their_own_photos(library, as_token):
    kim, lee = (
        as_token(library, role="write", subject=s, albums=["party"]) for s in ("kim", "lee")
    )
    photo = kim.add_photo(photo_of(ANN))
    assert (photo.owner, photo.album_ids) == ("kim", ["party"])
    for change in (lee.delete_photo, lambda each: lee.update_photo(each, visibility="hidden")):
        with pytest.raises(whosin.PermissionDeniedError, match="someone else's"):
            change(photo.id)
    with pytest.raises(whosin.AlreadyExistsError):
        lee.add_photo(NewPhoto(photo_of(ANN), photo_id=photo.id, title="Mine now"))
    for details in ({"owner": "kim"}, {"albums": ["other"]}):
        with pytest.raises(whosin.PermissionDeniedError):
            lee.add_photo(NewPhoto(photo_of(BETH), **details))
    [copy] = lee.add_photos([photo_of(ANN)])
    assert (copy.owner, copy.id == photo.id) == ("lee", False)

    library.update_photo(photo.id, albums=["party", "private"])
    assert kim.update_photo(photo.id, albums=["party"], visibility="hidden").album_ids == ["party"]
    assert library.get_photo(photo.id).album_ids == ["party", "private"]
    assert [each.id for each in kim.list_photos(visibility="hidden")] == [photo.id]
    assert [each.id for each in lee.list_photos(visibility="any")] == [copy.id]
    kim.delete_photo(photo.id)
    kim.delete_photo(photo.id)
    assert [each.id for each in library.list_photos(visibility="any")] == [copy.id]


def test_an_upload_goes_to_its_tokens_album_and_only_its_owner_follows_it(library, as_token):
    kim, lee = (as_token(library, role="upload", subject=s, albums=[s]) for s in ("kim", "lee"))
    photo_id = kim.queue_photo(photo_of(ANN)).photo_id
    with pytest.raises(whosin.NotFoundError):
        lee.get_upload(photo_id)
    eventually(lambda: kim.get_upload(photo_id).state == whosin.UploadState.UPLOAD_STATE_DONE)
    photo = library.get_photo(photo_id)
    assert (photo.owner, photo.album_ids) == ("kim", ["kim"])


def test_labels_have_authors_and_each_undoes_their_own(family, as_token):
    kim, lee, owner = (as_token(family, role="tag", subject=s) for s in ("kim", "lee", "owner"))
    left, right = family.add_photo(NewPhoto(photo_of(ANN, BETH), owner="owner")).faces

    def labels():
        return [
            (face.labelled_by, face.person_id) for face in family.get_faces([left.id, right.id])
        ]

    kim.label(left.id, "ann")
    lee.label(right.id, "beth")
    assert labels() == [("kim", "ann"), ("lee", "beth")]
    for overrule in (lee.unlabel, lee.ignore, lambda face_id: lee.label(face_id, "beth")):
        with pytest.raises(whosin.PermissionDeniedError, match="someone else"):
            overrule(left.id)
    with pytest.raises(whosin.FailedPreconditionError, match="nothing to undo"):
        family.undo()

    owner.label(left.id, "beth")
    with pytest.raises(whosin.FailedPreconditionError, match="someone else has changed"):
        kim.undo()
    owner.undo()
    assert labels() == [("kim", "ann"), ("lee", "beth")]
    assert kim.undo().description == "naming 1 face Ann"
    assert [author for author, _ in labels()] == ["", "lee"]
    family.merge_people("beth", into="ann")
    assert labels()[1] == ("lee", "ann")


def test_the_role_tag_erases_nothing(family, as_token):
    family.update_person("beth", opted_out=True)
    [face] = family.add_photo(photo_of(ANN)).faces
    with pytest.raises(whosin.PermissionDeniedError, match="allow_erasing"):
        as_token(family, role="tag").label(face.id, "beth", allow_erasing=True)
    assert family.get_crop(face.id)


def test_a_guest_gets_their_own_matches_and_nothing_else(party, as_token, caplog):
    guest, other = (as_token(party.library, role="guest", albums=["party"]) for _ in range(2))
    ann, beth = party.own[0].faces
    with pytest.raises(whosin.NotFoundError):
        guest.get_crop(ann.id)
    matches = list(guest.search_faces(photo_of(ANN, shot=50)))
    assert {match.face.id for match in matches} == {photo.faces[0].id for photo in party.own}
    assert {f.name for m in matches for f, _ in m.face.ListFields()} == {"id", "photo_id", "box"}
    assert guest.get_crop(ann.id)
    assert guest.get_preview(ann.photo_id)
    for library, face in ((guest, beth), (other, ann)):
        with pytest.raises(whosin.NotFoundError):
            library.get_crop(face.id)
    for widened in ({"face_id": ann.id}, {"image": photo_of(ANN), "min_probability": 0.01}):
        with pytest.raises(whosin.PermissionDeniedError):
            list(guest.search_faces(**widened))
    [line] = [each for each in caplog.messages if each.startswith("Searched")]
    assert re.fullmatch(r"Searched library 'party' for guest \w{16}: 2 matches", line)


def test_guest_search_is_off_until_it_is_turned_on_and_is_rate_limited(library, as_token):
    [face] = library.add_photo(photo_of(ANN)).faces
    guest, selfie = as_token(library, role="guest"), photo_of(ANN, shot=50)
    with pytest.raises(whosin.PermissionDeniedError, match="guest_search"):
        list(guest.search_faces(selfie))
    library.configure(guest_search=True)
    assert [match.face.id for match in guest.search_faces(selfie)] == [face.id]
    for _ in range(9):
        with pytest.raises(whosin.InvalidArgumentError):
            list(guest.search_faces(b"no picture"))
    with pytest.raises(whosin.ResourceExhaustedError, match="10 times a minute"):
        list(guest.search_faces(selfie))
    assert list(as_token(library, role="guest").search_faces(selfie))
    library.configure(guest_search=False)
    with pytest.raises(whosin.NotFoundError):
        guest.get_crop(face.id)


@pytest.mark.parametrize("limits", [{"albums": []}, {"albums": [""]}, {"subject": ""}], ids=str)
def test_an_empty_limit_is_refused_and_not_taken_for_none(library, as_token, limits):
    with pytest.raises(whosin.InvalidArgumentError):
        as_token(library, role="read", **limits)
