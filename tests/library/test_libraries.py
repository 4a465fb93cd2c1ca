import base64
import io
import re
import zipfile

import pytest

import whosin
from tests.scenes import ANN, BETH, first_names, photo_of
from whosin import ChangeKind
from whosin.v1.library_settings_pb2 import DeleteLibraryRequest, ListLibrariesRequest


def test_creating_a_library_again_opens_it(client, family):
    assert client.create_library(family.id).describe().person_count == 2
    with pytest.raises(whosin.AlreadyExistsError, match="other settings"):
        client.create_library(family.id, settings=whosin.LibrarySettings(enrolled_only=True))


@pytest.mark.parametrize("bad_id", ["", "x" * 257, "line\nbreak", "nul\0"])
def test_a_bad_id_is_refused_by_name(client, bad_id):
    with pytest.raises(whosin.InvalidArgumentError, match="library_id"):
        client.create_library(bad_id)


def test_any_text_serves_as_an_id(client):
    odd = "Zoë's / '; DROP TABLE photos; -- %s 家族"
    library = client.create_library(odd)
    library.create_person("Ann", person_id=odd)
    photo = library.add_photo(whosin.NewPhoto(photo_of(ANN), photo_id=odd, portrait_of=odd))
    assert (photo.id, photo.faces[0].person_id) == (odd, odd)
    library.delete()


def test_a_missing_library_is_named(client):
    with pytest.raises(whosin.NotFoundError, match="'nowhere'") as raised:
        client.library("nowhere").add_photo(photo_of(ANN))
    assert raised.value.reason == "LIBRARY_NOT_FOUND"


def test_nothing_matches_across_libraries(client, family):
    other = client.create_library(f"{family.id}-other")
    other.create_person("Ann", person_id="ann")
    theirs = other.add_photo(photo_of(ANN))
    assert first_names(theirs) == [""]
    with pytest.raises(whosin.NotFoundError):
        family.get_face(theirs.faces[0].id)
    other.delete()


def test_libraries_are_paged(client):
    made = [client.create_library(f"~paged-{number}") for number in range(3)]
    request, seen = ListLibrariesRequest(page_size=2), []
    while True:
        page = client.api.ListLibraries(request)
        assert len(page.libraries) <= 2
        seen += [library.id for library in page.libraries]
        if not page.next_page_token:
            break
        request.page_token = page.next_page_token
    assert [name for name in seen if name.startswith("~paged")] == [each.id for each in made]


@pytest.mark.parametrize("token", ["nonsense", "e30=", "WzEsMiwzXQ==", "WyJcdWQ4MDAiXQ==", "é"])
def test_a_made_up_page_token_is_refused(client, token):
    with pytest.raises(whosin.InvalidArgumentError, match="token"):
        client.api.ListLibraries(ListLibrariesRequest(page_token=token))


def test_a_cursor_beyond_any_number_is_refused(client):
    with pytest.raises(whosin.InvalidArgumentError, match="cursor"):
        client.list_changes(base64.b64encode(b"[1e30]").decode())


def test_the_feed_tells_what_finished_moved_and_went(client, family):
    family.settle()
    cursor = family.list_changes().cursor
    photo = family.add_photo(photo_of(ANN))
    family.settle()
    news = family.list_changes(cursor)
    assert [(change.kind, change.face_id) for change in news.changes] == [
        (ChangeKind.CHANGE_KIND_PHOTO_STORED, ""),
        (ChangeKind.CHANGE_KIND_FACE_MOVED, photo.faces[0].id),
    ]
    assert not family.list_changes(news.cursor).changes

    family.delete_photo(photo.id)
    for feed in (family, client):
        about = [c.kind for c in feed.list_changes(cursor).changes if c.photo_id == photo.id]
        assert about == [ChangeKind.CHANGE_KIND_PHOTO_DELETED]
    assert family.list_changes(news.cursor).changes[0].photo_id == photo.id


def exported(library):
    archive = io.BytesIO()
    library.export(archive)
    return archive.getvalue()


def test_a_library_exports_and_imports_whole(client, family):
    family.configure(keep_previews=True)
    party = family.add_photo(photo_of(ANN, BETH, taken_at="2024-05-01T12:00:00"))
    gone = family.add_photo(photo_of(BETH, shot=1))
    family.delete_photo(gone.id)
    family.reject(party.faces[0].id, "beth")
    family.label(party.faces[1].id, "beth")
    family.settle()

    copy = client.import_library(f"{family.id}-copy", io.BytesIO(exported(family)))

    assert list(copy.list_people()) == list(family.list_people())
    assert list(copy.list_photos(strategy="adaptive")) == list(
        family.list_photos(strategy="adaptive")
    )
    assert copy.describe().settings.keep_previews
    assert copy.get_preview(party.id) == family.get_preview(party.id)
    assert copy.get_crop(party.faces[0].id) == family.get_crop(party.faces[0].id)
    assert copy.undo().kind == "label"
    with pytest.raises(whosin.FailedPreconditionError, match="deleted"):
        copy.add_photo(photo_of(BETH, shot=1))
    copy.delete()


def without_member(archive, name):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(result, "w") as target:
        for member in source.namelist():
            target.writestr(member, b"" if member == name else source.read(member))
    return result.getvalue()


@pytest.mark.parametrize(
    "damage",
    [
        lambda archive: archive[: len(archive) // 2],
        lambda archive: b"not a zip file",
        lambda archive: re.sub(rb"(?s)(PK\x01\x02.{4}).", b"\\1\x01", archive),  # has a password
        lambda archive: without_member(archive, "photos.jsonl"),
        lambda archive: without_member(archive, "library.json"),
    ],
)
def test_a_damaged_archive_imports_nothing(client, family, damage):
    with pytest.raises(whosin.InvalidArgumentError, match="archive"):
        client.import_library("half", io.BytesIO(damage(exported(family))))
    with pytest.raises(whosin.NotFoundError):
        client.library("half").describe()


def test_an_import_never_overwrites(client, family):
    with pytest.raises(whosin.AlreadyExistsError):
        client.import_library(family.id, io.BytesIO(exported(family)))


@pytest.mark.parametrize("seconds", [-1, 2**62])
def test_a_lifetime_out_of_range_is_refused(client, seconds):
    settings = whosin.LibrarySettings(face_lifetime={"seconds": seconds})
    with pytest.raises(whosin.InvalidArgumentError, match="face_lifetime"):
        client.create_library("endless", settings=settings)


def test_a_late_retry_of_a_deletion_spares_the_next_library_of_that_id(client, library):
    request = DeleteLibraryRequest(library_id=library.id, request_id="once")
    client.api.DeleteLibrary(request)
    client.create_library(library.id, reuse_deleted_id=True).create_person("Ann")
    client.api.DeleteLibrary(request)
    assert library.describe().person_count == 1


def test_a_library_is_renamed(client, library):
    assert library.configure(title=" Our  wedding ").title == "Our wedding"
    assert library.configure(ignore_gender=False).title == "Our wedding"
    assert client.create_library(library.id).describe().title == "Our wedding"
    assert library.configure(title="").title == ""
