"""A profile makes someone recognisable where they agree to it, and only for as long as they do."""

import base64
import io
import os
from datetime import timedelta

import pytest

import whosin
from tests.library.test_durability import finished_upgrade, other_recogniser
from tests.library.test_erasing_people import down, erased_ids
from tests.library.test_erasure import on_disk, stored  # noqa: F401 - a fixture
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import eventually
from whosin.v1.library_profiles_pb2 import DeleteProfileRequest, GrantProfileRequest
from whosin_server.library.jobs.granting import Granter
from whosin_server.library.store import person_erasure
from whosin_server.transport.services import Service

WORKERS = (Service.DETECTION, Service.RECOGNITION, Service.CLOTHING, Service.FUSION)


def profile_of_ann(client, profile_id="ann", shot=99):
    client.profiles.create(profile_id, "Ann", gender="female")
    client.profiles.add_portrait(profile_id, photo_of(ANN, shot=shot))
    return profile_id


def names_in(library):
    return first_names(library.identify(photo_of(ANN, BETH, shot=7)))


def references(library):
    return [p.id for p in library.list_photos(include_references=True) if p.is_reference]


def archive_of(library):
    library.export(archive := io.BytesIO())
    return io.BytesIO(archive.getvalue())


@pytest.fixture
def ann(client):
    return profile_of_ann(client, os.urandom(4).hex())


@pytest.fixture
def other(client):
    created = client.create_library(os.urandom(8).hex())
    yield created
    created.delete()


def test_someone_is_recognised_only_where_they_are_granted(client, ann, library, other):
    earlier = library.add_photo(photo_of(ANN, BETH))
    grant = client.profiles.grant(ann, library.id)
    assert grant == whosin.Grant(library_id=library.id, person_id=ann)
    assert first_names(library.get_photo(earlier.id)) == ["Ann", ""]
    assert (names_in(other), list(other.list_people())) == (["", ""], [])
    assert client.profiles.grant(ann, library.id) == grant
    assert list(client.profiles.get(ann).grants) == [grant]
    assert len(references(library)) == 1


def test_revoking_erases_them_there_and_granting_again_revives_no_face(client, ann, library, other):
    for each in (library, other):
        client.profiles.grant(ann, each.id)
        hers, _ = each.add_photo(photo_of(ANN, BETH)).faces
    (portrait,) = references(library)
    receipt = client.profiles.revoke(ann, library.id).receipt
    assert (hers.id in receipt.face_ids, receipt.photo_ids, receipt.pending) == (
        True,
        [portrait],
        False,
    )
    assert (erased_ids(library), list(library.list_people())) == ({hers.id}, [])
    assert (erased_ids(other), names_in(other)) == (set(), ["Ann", ""])
    assert client.profiles.revoke(ann, library.id).receipt == receipt

    client.profiles.grant(ann, library.id)
    assert names_in(library) == ["Ann", ""]
    assert library.add_photo(photo_of(ANN, BETH)).faces[0].erased


def test_revoking_what_was_never_granted_is_refused(client, ann, library):
    library.create_person("Ann", person_id=ann)
    with pytest.raises(whosin.NotFoundError, match="not granted"):
        client.profiles.revoke(ann, library.id)
    assert library.get_person(ann)


def test_a_late_retry_of_a_grant_does_not_undo_its_revocation(client, ann, library):
    request = GrantProfileRequest(library_id=library.id, profile_id=ann, request_id="once")
    client.api.GrantProfile(request)
    client.profiles.revoke(ann, library.id)
    with pytest.raises(whosin.NotFoundError):
        client.api.GrantProfile(request)
    assert names_in(library) == ["", ""]


def test_a_grant_adopts_someone_known_and_follows_them_through_a_merge(client, ann, library):
    library.create_person("Mum", person_id="mum")
    library.create_person("Annie", person_id="annie")
    client.profiles.grant(ann, library.id, person_id="mum")
    assert names_in(library) == ["Mum", ""]
    with pytest.raises(whosin.AlreadyExistsError, match="already granted"):
        client.profiles.grant(ann, library.id, person_id="annie")
    client.profiles.create(f"{ann}2", "Impostor")
    with pytest.raises(whosin.AlreadyExistsError, match="another profile"):
        client.profiles.grant(f"{ann}2", library.id, person_id="mum")
    library.merge_people("mum", into="annie")
    library.undo()
    assert client.profiles.get(ann).grants[0].person_id == "mum"
    library.merge_people("mum", into="annie")
    newcomer = library.create_person("Newcomer", person_id="mum", reuse_deleted_id=True)
    assert client.profiles.revoke(ann, library.id).person_id == "annie"
    assert (list(library.list_people()), stored(library, "crops")) == ([newcomer], {})


@pytest.mark.parametrize("keep_faces", [False, True])
def test_a_library_that_deletes_the_person_ends_the_grant(client, ann, library, keep_faces):
    client.profiles.grant(ann, library.id)
    library.delete_person(ann, keep_faces=keep_faces)
    assert stored(library, "crops") == {}
    library.create_person("Someone else", person_id=ann, reuse_deleted_id=True)
    assert list(client.profiles.delete(ann)) == []
    assert library.get_person(ann)


def test_no_portrait_reaches_someone_who_opted_out_until_they_grant_again(client, ann, library):
    client.profiles.grant(ann, library.id)
    library.erase_person(ann, opt_out=True)
    client.profiles.add_portrait(ann, photo_of(ANN, shot=98))
    assert stored(library, "crops") == {}
    client.profiles.grant(ann, library.id)
    assert (names_in(library), len(references(library))) == (["Ann", ""], 2)


def test_granting_again_restores_expired_portraits(client, ann, library):
    client.profiles.grant(ann, library.id)
    library.configure(face_lifetime=timedelta(milliseconds=1))
    library.configure(face_lifetime=timedelta(0))
    assert names_in(library) == ["", ""]
    client.profiles.grant(ann, library.id)
    assert names_in(library) == ["Ann", ""]


def test_a_change_reaches_its_libraries_and_spares_their_own_edits(client, ann, library, other):
    for each in (library, other):
        client.profiles.grant(ann, each.id)
    other.update_person(ann, name="Mum")
    (first,) = client.profiles.get(ann).portrait_ids
    second = client.profiles.add_portrait(ann, photo_of(BETH, shot=99))
    assert client.profiles.add_portrait(ann, photo_of(BETH, shot=99)) == second
    for _ in range(2):
        assert client.profiles.delete_portrait(ann, first).portrait_ids == [second]
    assert (names_in(library), names_in(other)) == (["", "Ann"], ["", "Mum"])
    client.profiles.update(ann, birth_date="1960-05")
    assert (other.get_person(ann).name, other.get_person(ann).birth_date) == ("Mum", "1960-05")
    client.profiles.update(ann, name="Anna")
    assert library.get_person(ann).name == "Anna"


def test_bad_input_is_refused_with_its_cause(client, ann, library):
    profiles = client.profiles
    for call, error, cause in [
        (lambda: profiles.create("", "Ann"), whosin.InvalidArgumentError, "id is empty"),
        (lambda: profiles.create(ann, "Beth"), whosin.AlreadyExistsError, "other details"),
        (lambda: profiles.update(ann, name=" "), whosin.InvalidArgumentError, "name"),
        (lambda: profiles.add_portrait(ann, photo_of()), whosin.InvalidArgumentError, "no face"),
        (lambda: profiles.delete_portrait(ann, "x"), whosin.NotFoundError, "no portrait"),
        (lambda: profiles.grant("absent", library.id), whosin.NotFoundError, "no profile"),
        (lambda: profiles.grant(ann, "absent"), whosin.NotFoundError, "no library"),
        (lambda: profiles.delete("absent"), whosin.NotFoundError, "no profile"),
    ]:
        with pytest.raises(error, match=cause):
            call()


@pytest.mark.parametrize(("shot", "is_granted"), [(2001, True), (2002, False)])
def test_a_deleted_profile_leaves_no_bytes(client, library, on_disk, shot, is_granted):  # noqa: F811
    profile_id = profile_of_ann(client, os.urandom(4).hex(), shot)
    client.profiles.update(profile_id, name=f"Quarrington {shot}")
    client.profiles.grant(profile_id, library.id)
    (row,) = stored(library, "crops").values()
    crop = base64.b64decode(row["face"])
    traces = [crop[1000:1024], crop[2000:2024], f"Quarrington {shot}".encode()]
    if not is_granted:
        library.delete_person(profile_id)
    assert on_disk(traces[:2])
    client.profiles.delete(profile_id)
    assert not on_disk(traces)
    assert profile_id not in [profile.id for profile in client.profiles.list()]


def test_a_deleted_id_is_refused_and_a_late_deletion_spares_its_next_holder(client, ann):
    request = DeleteProfileRequest(profile_id=ann, request_id="once")
    client.api.DeleteProfile(request)
    with pytest.raises(whosin.FailedPreconditionError, match="was deleted"):
        client.profiles.create(ann, "Ann")
    client.profiles.create(ann, "Ann", reuse_deleted_id=True)
    client.api.DeleteProfile(request)
    assert client.profiles.get(ann).portrait_ids == []


def two_libraries(client):
    """Grant Ann to both, and return her face in each."""
    profile_of_ann(client)
    faces = {}
    for shot, library in enumerate(map(client.create_library, ("home", "work"))):
        client.profiles.grant("ann", library.id)
        faces[library.id] = library.add_photo(photo_of(ANN, BETH, shot=shot)).faces[0].id
    return faces


def assert_erased(client, faces):
    revocations = client.profiles.delete("ann")
    assert [each.library_id for each in revocations] == list(faces)
    for each in revocations:
        assert (faces[each.library_id] in each.receipt.face_ids, each.receipt.pending) == (
            True,
            False,
        )
        assert erased_ids(client.library(each.library_id)) == {faces[each.library_id]}


def test_with_the_workers_down_a_deletion_is_recorded_and_its_receipts_fill_up_later(start):
    with start() as client:
        faces = two_libraries(client)
    with start(addresses=down(*WORKERS)) as client:
        for library_id in faces:
            client.library(library_id).create_person("Unsettling")
        revocations = client.profiles.delete("ann")
        assert [(len(r.receipt.photo_ids), r.receipt.pending) for r in revocations] == [
            (1, True)
        ] * 2
    with start() as client:
        for library_id in faces:
            client.library(library_id).settle()
        assert_erased(client, faces)


def test_a_deletion_that_dies_half_way_is_finished_by_the_next_server(start, monkeypatch):
    revoke = person_erasure.revoke

    def dying(scope, grant):
        if scope.library_id == "work":
            raise whosin.WhosinError("the process died")
        revoke(scope, grant)

    with start() as client:
        faces = two_libraries(client)
        monkeypatch.setattr(person_erasure, "revoke", dying)
        with pytest.raises(whosin.WhosinError, match="died"):
            client.profiles.delete("ann")
        assert client.library("work").get_person("ann")
    monkeypatch.undo()
    with start() as client:
        eventually(lambda: erased_ids(client.library("work")))
        client.library("home").settle()
        assert_erased(client, faces)


def test_a_portrait_goes_with_the_workers_down_and_a_missed_one_arrives_later(start, monkeypatch):
    with start() as client, monkeypatch.context() as patch:
        two_libraries(client)
        (first,) = client.profiles.get("ann").portrait_ids
        patch.setattr(Granter, "catch_up", lambda *_: [])
        client.profiles.add_portrait("ann", photo_of(BETH, shot=99))
    with start(addresses=down(*WORKERS)) as client:
        grants = client.profiles.delete_portrait("ann", first).grants
        assert [grant.pending for grant in grants] == [True, True]
        assert references(client.library("home")) == []
    with start() as client:
        eventually(lambda: not any(grant.pending for grant in client.profiles.get("ann").grants))
        assert names_in(client.library("work")) == ["", "Ann"]


def test_a_restored_archive_follows_its_profile_even_into_deletion(start):
    with start() as client:
        faces = two_libraries(client)
        archives = [archive_of(client.library("home")) for _ in range(2)]
        client.profiles.update("ann", name="Anna")
        assert names_in(client.import_library("copy", archives[0])) == ["Anna", ""]
        assert len(client.profiles.delete("ann")) == 3
        late = client.import_library("late", archives[1])
        late.settle()
        assert (list(late.list_people()), erased_ids(late)) == ([], {faces["home"]})


def test_in_another_deployment_an_archive_works_and_meets_no_profile_by_chance(
    client, ann, library, start
):
    client.profiles.grant(ann, library.id)
    with start() as elsewhere:
        elsewhere.profiles.create(ann, "A namesake")
        copy = elsewhere.import_library("copy", archive_of(library))
        assert list(elsewhere.profiles.delete(ann)) == []
        assert names_in(copy) == ["Ann", ""]
        elsewhere.profiles.grant(profile_of_ann(elsewhere), "copy", person_id=ann)
        elsewhere.profiles.delete("ann")
        assert stored(copy, "crops") == {}


def test_each_library_describes_a_profile_with_its_own_recogniser(start, tmp_path, models):
    manifest, version = other_recogniser(tmp_path, models, "next")
    with start(other_recognisers=[manifest]) as client:
        two_libraries(client)
        home, work = client.library("home"), client.library("work")
        home.upgrade_model(version)
        finished_upgrade(home)
        assert home.describe().model.startswith(version)
        assert names_in(home) == ["Ann", ""]
        client.profiles.create("beth", "Beth")
        for library in (home, work):
            client.profiles.grant("beth", library.id)
        client.profiles.add_portrait("beth", photo_of(BETH, shot=99))
        assert names_in(home) == names_in(work) == ["Ann", "Beth"]
