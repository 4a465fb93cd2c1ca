"""What a token with a subject or albums is told. Each of its answers passes through here.

Whatever names a photo, a face or a person that it may not see is taken out, whichever method
answered: an item of a list, or else the whole answer.
"""

from collections.abc import Mapping, Set
from functools import cache

from google.protobuf.message import Message
from sqlalchemy import func, select

from whosin.errors import NotFoundError
from whosin.v1.library_faces_pb2 import FACE_STATE_UNNAMED, Face
from whosin.v1.library_photos_pb2 import Event, Photo, Place
from whosin.v1.ranking_pb2 import CANDIDATE_KIND_UNKNOWN, Ranking
from whosin_server.library.db.schema import photos
from whosin_server.library.db.scope import Scope
from whosin_server.library.store import visibility
from whosin_server.library.store.visibility import Noun
from whosin_server.transport.access.id_fields import ids_in, messages_in, noun_of, values_of

_SCENE_FIELDS: dict[type[Message], dict[str, str]] = {
    Photo: {"event_id": "event_id", "place_id": "place_id"},
    Event: {"id": "event_id"},
    Place: {"id": "place_id"},
}
"""The fields that hold an event's or a place's id, each with its column."""


def redact(scope: Scope, answer: Message) -> None:
    parts = list(messages_in(answer))
    seen = {noun: visibility.seen_ids(scope, noun, ids) for noun, ids in ids_in(*parts).items()}
    _rename_scenes(scope, parts)
    for part in parts:
        if isinstance(part, Photo) and (own := scope.viewer.album_ids):
            part.album_ids[:] = sorted(own.intersection(part.album_ids))
        elif isinstance(part, Face):
            _withhold_names(part, seen.get("person", set()))
    if not _prune(answer, seen):
        raise NotFoundError("this token can no longer see what it asked for")


def _prune(message: Message, seen: Mapping[Noun, Set[str]]) -> bool:
    """Shorten the lists in a message, and return whether the rest of it may be told."""
    for field, value in message.ListFields():
        noun = noun_of(field)
        if not (noun or field.message_type):
            continue
        kept = [v in seen[noun] if noun else _prune(v, seen) for v in values_of(field, value)]
        if isinstance(value, str | Message) and not all(kept):
            return False
        for place in reversed([place for place, is_kept in enumerate(kept) if not is_kept]):
            del value[place]
    return True


def _withhold_names(face: Face, known: Set[str]) -> None:
    """Someone whom the caller may not know of is, to them, nobody known."""
    if face.person_id and face.person_id not in known:
        face.state, face.person_id, face.name, face.probability = FACE_STATE_UNNAMED, "", "", 0
    candidates = face.ranking.candidates
    if all(each.person_id in known for each in candidates if each.person_id):
        return
    told = Ranking()
    nobody = told.candidates.add(kind=CANDIDATE_KIND_UNKNOWN)
    for each in candidates:
        if each.kind == CANDIDATE_KIND_UNKNOWN or (each.person_id and each.person_id not in known):
            nobody.probability = min(nobody.probability + each.probability, 1)
            nobody.belief = min(nobody.belief + each.belief, nobody.probability)
            nobody.plausibility = min(nobody.plausibility + each.plausibility, 1)
        else:
            told.candidates.append(each)
    del candidates[:]
    candidates.extend(sorted(told.candidates, key=lambda each: -each.probability))


def _rename_scenes(scope: Scope, parts: list[Message]) -> None:
    """An event or a place has the id of a photo, and the id of any other in it finds it too."""
    slots = [
        (part, field, column, getattr(part, field))
        for part in parts
        for field, column in _SCENE_FIELDS.get(type(part), {}).items()
        if getattr(part, field)
    ]
    seen = visibility.seen_ids(scope, "photo", {scene_id for *_, scene_id in slots})

    @cache
    def stand_in(column: str, scene_id: str) -> str:
        rows = visibility.listed(scope, photos, visibilities=visibility.ANY, references=True)
        first = select(func.min(rows.c.id)).where(rows.c[column] == scene_id)
        return scope.connection.scalar(first) or ""

    for part, field, column, scene_id in slots:
        if scene_id not in seen:
            setattr(part, field, stand_in(column, scene_id))
