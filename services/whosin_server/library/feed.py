"""Writing the change feed."""

from collections.abc import Iterable

from whosin.v1.library_changes_pb2 import CHANGE_KIND_FACE_MOVED, ChangeKind
from whosin_server.library.storage.schema import changes
from whosin_server.library.storage.scope import Record, Scope


def announce(
    scope: Scope, kind: ChangeKind.ValueType, *, photo_id: str = "", person_id: str = ""
) -> None:
    """Add a change in place of earlier ones about the same thing, so the feed stays bounded."""
    about = {"photo_id": photo_id, "face_id": "", "person_id": person_id}
    scope.delete_each(changes, [about])
    scope.insert(changes, [{"kind": kind, **about}])


def announce_moved(scope: Scope, faces: Iterable[Record]) -> None:
    abouts = [{"photo_id": face.photo_id, "face_id": face.id} for face in faces]
    scope.delete_each(changes, abouts)
    scope.insert(changes, [{"kind": CHANGE_KIND_FACE_MOVED, **about} for about in abouts])
