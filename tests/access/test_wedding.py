"""A platform shares a wedding's photos, from the first upload to a user who leaves."""

from contextlib import ExitStack
from datetime import timedelta

import pytest

import whosin
from tests.library.test_cameras import DAYS, START, taken_by
from tests.scenes import ANN, BETH, photo_of

SKEWS = {"kim": 0, "lee": 9, "max": -7, "noa": 30, "oli": -24 * 400}
"""How many hours ahead each contributor's camera is."""


@pytest.fixture
def connect(client, server, library):
    with ExitStack() as opened:

        def as_user(subject, role):
            token = client.access.create_token(
                library.id, role=role, subject=subject, albums=["wedding"]
            )
            return opened.enter_context(whosin.connect(server, token=token.secret)).library(
                library.id
            )

        yield as_user


def contribute(library, subject, shots):
    skew = timedelta(hours=SKEWS[subject])
    photos = [
        taken_by(subject, START + timedelta(weeks=day, minutes=shot) + skew, day, 10 * day + shot)
        for day in range(DAYS)
        for shot in shots
    ]
    return [photo.id for photo in library.add_photos(photos)]


def test_a_wedding(client, library, connect):
    library.configure(title="Ann and Beth", guest_search=True, keep_previews=True)
    users = {subject: connect(subject, "write") for subject in SKEWS}
    own = {
        subject: contribute(user, subject, [number, 7] if subject == "kim" else [number])
        for number, (subject, user) in enumerate(users.items())
    }
    library.settle()
    assert [event.photo_count for event in users["oli"].list_events()] == [6] * DAYS

    # Lee hides a photo and locks another away, and cannot do that to Kim's.
    hidden, excluded = own["lee"][:2]
    users["lee"].update_photo(hidden, visibility="hidden")
    users["lee"].update_photo(excluded, visibility="excluded")
    with pytest.raises(whosin.PermissionDeniedError):
        users["lee"].update_photo(own["kim"][0], visibility="hidden")
    shown = {photo_id for each in own.values() for photo_id in each} - {hidden, excluded}
    assert {photo.id for photo in users["max"].list_photos(visibility="any")} == shown
    library.settle()

    # Beth, whom nobody has named, finds herself as a guest.
    guest = connect("beth", "guest")
    beths = [match.face for match in guest.search_faces(photo_of(BETH, shot=90))]
    assert sorted(face.photo_id for face in beths) == sorted(shown)
    assert all(face.box.x > 0.5 for face in beths)
    assert guest.get_preview(beths[0].photo_id)
    with pytest.raises(whosin.NotFoundError):
        guest.get_preview(hidden)

    # Both grant their profiles, and are tagged.
    for name, head in (("Ann", ANN), ("Beth", BETH)):
        client.profiles.create(f"{name}-{library.id}", name)
        client.profiles.add_portrait(f"{name}-{library.id}", photo_of(head, shot=99))
    ann, beth = (client.profiles.grant(f"{n}-{library.id}", library.id) for n in ("Ann", "Beth"))
    library.settle()
    together = users["noa"].list_photos(people=[ann.person_id, beth.person_id])
    assert {photo.id for photo in together} == shown

    # Ann changes her mind.
    receipt = client.profiles.revoke(f"Ann-{library.id}", library.id).receipt
    assert library.get_photo(hidden).faces[0].id in receipt.face_ids
    assert library.get_photo(excluded).faces[0].erased
    assert [person.name for person in users["noa"].list_people()] == ["Beth"]
    assert not list(library.search_faces(photo_of(ANN, shot=90)))

    # Beth leaves the platform, and Oli takes their photos away.
    [revocation] = client.profiles.delete(f"Beth-{library.id}")
    assert {face.id for face in beths} <= set(revocation.receipt.face_ids)
    assert not list(guest.search_faces(photo_of(BETH, shot=90)))
    with pytest.raises(whosin.NotFoundError):
        guest.get_crop(beths[0].id)
    for photo in list(users["oli"].list_photos(owner="oli", visibility="any")):
        users["oli"].delete_photo(photo.id)
    assert {photo.id for photo in users["kim"].list_photos()} == shown - set(own["oli"])
    client.profiles.delete(f"Ann-{library.id}")
