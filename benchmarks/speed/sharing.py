"""Search and a limited token's lists, in a small library and in a large one."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import whosin
from benchmarks import usage
from benchmarks.filling import Filling
from benchmarks.speed.bench import Bench, Target, progress
from benchmarks.speed.libraries import LIBRARY, settled, source_folder
from benchmarks.speed.servers import one_process
from whosin.v1 import library_groups_pb2, library_people_pb2, library_photos_pb2
from whosin.v1.library_faces_pb2 import ListFacesRequest
from whosin.v1.library_search_pb2 import SearchFacesRequest
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database

_SMALL, _LARGE = 1_000, 100_000
_ALBUM, _PHOTOS_IN_ALBUM = "wedding", 200
_CALLS = 20


def sharing(bench: Bench) -> Iterator[Target]:
    """The server's CPU time for a first page. The album is the same in both libraries.

    Sampled people have no pictures, so a selfie finds nobody; a search by a face pays for matches.
    """
    small, large = (_cpu_seconds(bench, faces) for faces in (_SMALL, _LARGE))
    for name in small:
        detail = f"{1000 * small[name]:.0f} ms, then {1000 * large[name]:.0f} ms"
        what = f"{name}, at {_LARGE:,} faces against {_SMALL:,}"
        yield Target(what, detail, large[name] / small[name], at_most=3)


def _cpu_seconds(bench: Bench, faces: int) -> dict[str, float]:
    progress(f"{faces:,} faces")
    with settled(bench, faces) as (data, sampled):
        face_id, person_id = _fill_album(data, sampled)
        with one_process(bench, data) as server:
            token = server.client.access.create_token(LIBRARY, role="read", albums=[_ALBUM])
            with whosin.connect(server.running.address, token=token.secret) as limited:
                selfie = min(source_folder(bench).glob("people/*/*.jpg")).read_bytes()
                calls = _calls(server.client, limited, selfie, face_id, person_id)
                return {name: _time(call, server.pid) for name, call in calls.items()}


def _fill_album(data: Path, sampled: Filling) -> tuple[str, str]:
    """Return a labelled face in the album, and its person."""
    photos = [photo for photo in sampled.album.photos.by_id.values() if not photo.is_reference]
    members, labels = photos[:_PHOTOS_IN_ALBUM], sampled.album.statements.labels
    with (
        closing(Database.open(data)) as database,
        database.write(LIBRARY, unsettles=False) as scope,
    ):
        scope.insert(schema.photo_albums, [{"photo_id": p.id, "album_id": _ALBUM} for p in members])
    return next((f.id, labels[f.id]) for photo in members for f in photo.faces if f.id in labels)


def _calls(
    admin: whosin.Client, limited: whosin.Client, selfie: bytes, face_id: str, person_id: str
) -> dict[str, Callable[[], object]]:
    api, search = limited.api, partial(SearchFacesRequest, library_id=LIBRARY)
    photos = partial(library_photos_pb2.ListPhotosRequest, library_id=LIBRARY)
    people = library_people_pb2.ListPeopleRequest(
        library_id=LIBRARY, order=library_people_pb2.PEOPLE_ORDER_COUNT
    )
    events = library_photos_pb2.ListEventsRequest(library_id=LIBRARY)
    groups = library_groups_pb2.ListGroupsRequest(library_id=LIBRARY)
    return {
        "Search by a selfie": partial(admin.api.SearchFaces, search(image=selfie)),
        "Search by a face": partial(admin.api.SearchFaces, search(face_id=face_id)),
        "Search an album by a selfie": partial(api.SearchFaces, search(image=selfie)),
        "Search an album by a face": partial(api.SearchFaces, search(face_id=face_id)),
        "An album's photos": partial(api.ListPhotos, photos()),
        "An album's photos of a person": partial(api.ListPhotos, photos(person_ids=[person_id])),
        "An album's faces": partial(api.ListFaces, ListFacesRequest(library_id=LIBRARY)),
        "An album's people, by count": partial(api.ListPeople, people),
        "An album's events": partial(api.ListEvents, events),
        "An album's groups": partial(api.ListGroups, groups),
        "An album's counts": limited.library(LIBRARY).describe,
    }


def _time(call: Callable[[], object], pid: int) -> float:
    """The first call, which loads the library, is not counted."""
    call()
    before = usage.cpu_seconds(pid)
    for _ in range(_CALLS):
        call()
    return (usage.cpu_seconds(pid) - before) / _CALLS
