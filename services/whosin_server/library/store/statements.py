"""What people said of faces and photos. It is stored apart from anything inferred."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, Protocol, Self

from whosin.errors import FailedPreconditionError
from whosin.v1 import library_faces_pb2 as states
from whosin_server.library.db.schema import faces, people, photos, statements
from whosin_server.library.db.scope import Condition, Record, Scope
from whosin_server.library.store import erasure, listings
from whosin_server.library.store.listings import Listing


class Kind(StrEnum):
    PERSON = "person"
    STRANGER = "stranger"
    NOT_A_FACE = "not_a_face"
    NOT_PERSON = "not_person"
    GROUP = "group"
    APART = "apart"
    """Its subject is one side of a parting between two sets of faces."""
    PICTURE = "picture"
    """The face is only a picture of the person whom it is labelled as."""
    CONFIRMED = "confirmed"
    """The face's label was given a second time, so it is not to be questioned."""
    MENTION = "mention"
    MACHINE_TAG = "hint"
    """Another program's guess, about a face or a photo."""


VERDICTS = {
    Kind.PERSON: states.FACE_STATE_LABELLED,
    Kind.STRANGER: states.FACE_STATE_IGNORED,
    Kind.NOT_A_FACE: states.FACE_STATE_NOT_A_FACE,
}
"""The kinds that settle who a face is, and the states that they put it in. A face has one."""

_BESIDE_A_LABEL = (Kind.PICTURE, Kind.CONFIRMED)
ABOUT_A_PERSON = (Kind.PERSON, *_BESIDE_A_LABEL, Kind.NOT_PERSON, Kind.MENTION, Kind.MACHINE_TAG)


class Statement(NamedTuple):
    photo_id: str
    face_id: str
    """Empty for what is said of the whole photo."""
    kind: Kind
    subject: str = ""
    """A person's or a group's id."""
    probability: float = 0.0
    """What a machine tag's maker gave for it, or 0 if they gave none."""

    @classmethod
    def from_row(cls, row: Record) -> Self:
        return cls(row.photo_id, row.face_id, Kind(row.kind), row.subject, row.probability)

    def overrules(self, other: "Statement") -> bool:
        """Say whether an earlier statement about the same face cannot stand beside this one."""
        if self.kind in VERDICTS and other.kind in VERDICTS:
            return True
        if other.kind in _BESIDE_A_LABEL and self.kind in (*VERDICTS, Kind.NOT_PERSON):
            is_about_them = self.subject == other.subject
            return is_about_them if self.kind == Kind.NOT_PERSON else not is_about_them
        if {self.kind, other.kind} == {Kind.PERSON, Kind.NOT_PERSON}:
            return self.subject == other.subject
        if self.kind == other.kind == Kind.MACHINE_TAG:
            return (self.photo_id, self.subject) == (other.photo_id, other.subject)
        return self.kind == other.kind == Kind.GROUP


@dataclass(frozen=True)
class Amendment:
    """What really changed, which is what undoing it needs."""

    added: Set[Statement] = frozenset()
    removed: Set[Statement] = frozenset()
    authors: Mapping[Statement, str] = field(default_factory=dict)
    """Of each of those: the subject of the token that said it, or "" if that had none."""

    @property
    def face_ids(self) -> set[str]:
        return {said.face_id for said in self.added | self.removed if said.face_id}


def about_faces(scope: Scope, face_ids: Iterable[str]) -> list[Statement]:
    return list(map(Statement.from_row, scope.rows_among(statements, "face_id", face_ids)))


def about_photos(scope: Scope, photo_ids: Iterable[str]) -> list[Statement]:
    return list(map(Statement.from_row, scope.rows_among(statements, "photo_id", photo_ids)))


def authors_in(scope: Scope, photo_ids: Iterable[str]) -> dict[Statement, str]:
    """Return all that is said of some photos, with who said it."""
    rows = scope.rows_among(statements, "photo_id", photo_ids)
    return {Statement.from_row(row): row.author for row in rows}


def matching(scope: Scope, *where: Condition) -> list[Statement]:
    return list(map(Statement.from_row, scope.rows(statements, *where)))


def about_person(scope: Scope, person_id: str) -> list[Statement]:
    return matching(scope, statements.c.subject == person_id, statements.c.kind.in_(ABOUT_A_PERSON))


def saying(rows: Iterable[Record], kind: Kind, subject: str = "") -> list[Statement]:
    return [Statement(face.photo_id, face.id, kind, subject) for face in rows]


class SeenRevision(Protocol):
    seen_revision: int

    def HasField(self, field_name: Literal["seen_revision"], /) -> bool: ...  # noqa: N802


def refuse_stale(rows: Iterable[Record], request: SeenRevision) -> None:
    seen = request.seen_revision
    if request.HasField("seen_revision") and any(face.said_revision > seen for face in rows):
        raise FailedPreconditionError(
            "something has been said of these faces since you saw them; look at them again",
            reason="STALE",
        )


def by_face(said: Iterable[Statement]) -> defaultdict[str, list[Statement]]:
    grouped = defaultdict[str, list[Statement]](list)
    for statement in said:
        grouped[statement.face_id].append(statement)
    return grouped


def unopposed(offered: Iterable[Statement], standing: Iterable[Statement]) -> list[Statement]:
    """Return those of some statements that would overrule none that stands."""
    others = by_face(standing)
    return [said for said in offered if not any(map(said.overrules, others[said.face_id]))]


def amend(
    scope: Scope,
    *,
    add: Sequence[Statement] = (),
    remove: Collection[Statement] = (),
    authors: Mapping[Statement, str] | None = None,
) -> Amendment:
    """Remove some statements, then add others in order, each replacing those that it overrules.

    What is added is the caller's word, unless it has `authors`.
    """
    earlier = authors_in(scope, {said.photo_id for said in (*add, *remove)})
    before = set(earlier)
    standing = by_face(before.difference(remove))
    for new in add:
        others = standing[new.face_id]
        standing[new.face_id] = [*(old for old in others if not new.overrules(old)), new]
    after = {statement for said in standing.values() for statement in said}

    author_of = {**dict.fromkeys(add, scope.viewer.subject), **(authors or {}), **earlier}
    amendment = Amendment(after - before, before - after, {s: author_of[s] for s in after ^ before})
    scope.delete_each(statements, [said._asdict() for said in amendment.removed])
    scope.insert(statements, [{**s._asdict(), "author": author_of[s]} for s in amendment.added])
    _note_revisions(scope, amendment.added | amendment.removed)
    touched = scope.rows_among(faces, "id", amendment.face_ids)
    columns = {face.id: _columns(face, standing[face.id]) for face in touched}
    listings.save(scope, touched, columns, announce_all=True)
    if any(said.kind == Kind.PERSON for said in amendment.added):
        honour_opt_outs(scope)
    return amendment


def _note_revisions(scope: Scope, changed: Collection[Statement]) -> None:
    for table, column, row_ids in (
        (photos, "said_revision", {s.photo_id for s in changed}),
        (photos, "mentions_revision", {s.photo_id for s in changed if s.kind == Kind.MENTION}),
        (faces, "said_revision", {s.face_id for s in changed if s.face_id}),
        (faces, "label_revision", {s.face_id for s in changed if s.kind in VERDICTS}),
    ):
        scope.update_each(table, {row_id: {column: scope.revision} for row_id in row_ids})


def _columns(face: Record, said: Sequence[Statement]) -> dict[str, object]:
    """Work out how a face is listed from what is said of it, without waiting for a settling."""
    subjects = {each.kind: each.subject for each in said}
    rejected = {each.subject for each in said if each.kind == Kind.NOT_PERSON}
    if kind := next((kind for kind in VERDICTS if kind in subjects), None):
        listing = Listing(VERDICTS[kind], subjects[kind], float(kind == Kind.PERSON))
    elif face.state in listings.STATED or face.person_id in rejected:
        listing = Listing()
    else:
        listing = Listing.of(face)
    return {
        **listing._asdict(),
        "is_picture": Kind.PICTURE in subjects,
        "group_id": "" if face.erased else subjects.get(Kind.GROUP, face.found_group_id),
    }


def honour_opt_outs(scope: Scope) -> None:
    """Erase the faces labelled as someone who opted out."""
    if opted_out := scope.ids(people, people.c.opted_out):
        erasure.erase_faces(scope, scope.rows_among(faces, "person_id", opted_out))
