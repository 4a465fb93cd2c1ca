"""Libraries in memory, kept level with the database by reading only what changed."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date

from whosin.errors import NotFoundError
from whosin.v1.clothing_pb2 import ClothesDescriptor
from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.library import records, statements
from whosin_server.library.album import Album, Face, Person, Photo, Photos, Statements
from whosin_server.library.analysis import Describers
from whosin_server.library.ranking import Priors
from whosin_server.library.redescribing import Redescriber, describers_of
from whosin_server.library.statements import ABOUT_A_PERSON, Kind
from whosin_server.library.storage.database import Database
from whosin_server.library.storage.schema import descriptors, faces, people, photos
from whosin_server.library.storage.scope import Record, Scope

MAX_CACHED_PHOTOS = 200_000
MAX_CACHED_LIBRARIES = 1_000


@dataclass(frozen=True)
class Snapshot:
    epoch: str
    describers: Describers
    revision: int = -1
    priors_revision: int = -1
    album: Album = field(default_factory=Album)
    priors: Priors = field(default_factory=Priors)
    names: Mapping[str, str] = field(default_factory=dict)
    lacks_clothes: bool = False
    """Whether some faces came while the clothing service was down, and it still is."""

    def is_of(self, library: Record) -> bool:
        return (self.epoch, self.describers) == (library.epoch, describers_of(library))


class Snapshots:
    def __init__(self, database: Database, redescriber: Redescriber) -> None:
        self._database = database
        self._redescriber = redescriber
        self._cache = OrderedDict[str, Snapshot]()
        self._lock = threading.Lock()

    def current(self, library_id: str) -> Snapshot:
        """Return the library as of every acknowledged write, described by the models on offer."""
        with self._database.read(library_id) as scope:
            library = scope.library
        self._redescriber.level(library)
        known = self._cache.get(library_id)
        with self._database.read(library_id) as scope:
            if not (known and known.is_of(scope.library)):
                known = Snapshot(scope.library.epoch, describers_of(scope.library))
            snapshot = _caught_up(known, scope)
        self._keep(library_id, snapshot)
        return snapshot

    def purge(self, library_id: str) -> None:
        """Let go of whatever was erased from a library, without waiting for its next reader."""
        with self._lock:
            known = self._cache.pop(library_id, None)
        with suppress(NotFoundError), self._database.read(library_id) as scope:
            if known and known.is_of(scope.library):
                self._keep(library_id, _caught_up(known, scope))

    def cached_ids(self) -> list[str]:
        with self._lock:
            return list(self._cache)

    def _keep(self, library_id: str, snapshot: Snapshot) -> None:
        with self._lock:
            is_new = self._cache.pop(library_id, None) is None
            self._cache[library_id] = snapshot
            while is_new and self._is_full():
                self._cache.popitem(last=False)

    def _is_full(self) -> bool:
        held = sum(len(snapshot.album.photos.by_id) for snapshot in self._cache.values())
        count = len(self._cache)
        return count > MAX_CACHED_LIBRARIES or (count > 1 and held > MAX_CACHED_PHOTOS)


def _caught_up(known: Snapshot, scope: Scope) -> Snapshot:
    library = scope.library
    if known.lacks_clothes != library.has_stale_faces:
        known = replace(known, lacks_clothes=library.has_stale_faces)
    if known.priors_revision != library.settled_revision:
        priors = Priors.from_bytes(library.priors) if library.priors else Priors()
        known = replace(known, priors=priors, priors_revision=library.settled_revision)
    if known.revision == library.revision:
        return known
    names = {row.id: row.name for row in scope.run(scope.query(people, people.c.id, people.c.name))}
    album = Album(_photos(known, scope), _statements(scope))
    return replace(known, revision=library.revision, album=album, names=names)


def _photos(known: Snapshot, scope: Scope) -> Photos:
    before = known.album.photos
    is_newer = photos.c.revision > known.revision
    changed = scope.rows(photos, is_newer)
    any_deleted = scope.library.erased_revision > known.revision
    if not changed and not any_deleted:
        return before
    by_id = dict(before.by_id)
    if any_deleted:
        by_id = {kept: by_id[kept] for kept in scope.ids(photos) if kept in by_id}

    described = scope.query(photos, *faces.c, *descriptors.c["detection", "look", "clothes"])
    joined = described.join(faces).join(descriptors).where(is_newer)
    faces_of = defaultdict[str, list[Face]](list)
    recogniser, clothes_model = known.describers
    # A face under another model comes in when it has been described again.
    for row in scope.run(joined.where(faces.c.recogniser == recogniser)):
        has_clothes = row.clothes is not None and row.clothes_model == clothes_model
        clothes = ClothesDescriptor.FromString(row.clothes) if has_clothes else None
        evidence, look = MassFunction.FromString(row.detection), FaceDescriptor.FromString(row.look)
        faces_of[row.photo_id].append(Face(row.id, records.box_of(row), evidence, look, clothes))
    for row in changed:
        by_id[row.id] = Photo(
            id=row.id,
            faces=tuple(sorted(faces_of[row.id], key=lambda face: (face.box.x, face.id))),
            taken_at=records.parse_moment(records.taken_at_of(row)),
            position=records.position_of(row),
            is_reference=row.is_reference,
        )
    return Photos(by_id)


def _statements(scope: Scope) -> Statements:
    """Read what ranking may use: nothing of people who opted out, or of erased faces."""
    recognisable = {
        row.id: Person(row.id, row.gender, date.fromisoformat(day) if day else None)
        for row in scope.rows(people, ~people.c.opted_out)
        for day in [row.birth_date]
    }
    erased = set(scope.ids(faces, faces.c.erased))
    subjects = {kind: defaultdict[str, set[str]](set) for kind in Kind}
    for said in statements.matching(scope):
        if said.face_id in erased or (
            said.kind in ABOUT_A_PERSON and said.subject not in recognisable
        ):
            continue
        subjects[said.kind][said.face_id or said.photo_id].add(said.subject)
    return Statements(
        people=recognisable,
        labels={face_id: min(who) for face_id, who in subjects[Kind.PERSON].items()},
        rejections={face_id: frozenset(who) for face_id, who in subjects[Kind.NOT_PERSON].items()},
        strangers=frozenset(subjects[Kind.STRANGER]),
        non_faces=frozenset(subjects[Kind.NOT_A_FACE]),
        mentions={photo_id: frozenset(who) for photo_id, who in subjects[Kind.MENTION].items()},
        pins={face_id: min(group) for face_id, group in subjects[Kind.GROUP].items()},
        partings={face_id: frozenset(sides) for face_id, sides in subjects[Kind.APART].items()},
        hints={about: frozenset(who) for about, who in subjects[Kind.HINT].items()},
        use_gender=not scope.library.ignore_gender,
    )
