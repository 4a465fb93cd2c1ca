"""Finding an event or a place by an id that it once had.

Each has the id of its earliest photo, so an old id is looked up as a photo: the event or place is
wherever that photo now is. A photo that leaves hands its id over to one that stays.
"""

import hashlib
from typing import Literal, get_args

from whosin_server.library.db.schema import former_scene_ids, photos
from whosin_server.library.db.scope import Scope

SceneKind = Literal["event", "place"]


def current(scope: Scope, kind: SceneKind, scene_id: str) -> str:
    """Return the id as it is today; one that finds nothing is returned as it was given."""
    column = photos.c[f"{kind}_id"]
    if scope.run(scope.query(photos, photos.c.id).where(column == scene_id).limit(1)):
        return scene_id
    former = scope.find(former_scene_ids, kind=kind, id_hash=_hashed(scene_id))
    photo = scope.find(photos, id=former.photo_id if former else scene_id)
    return getattr(photo, column.name, "") or scene_id


def hand_over(scope: Scope, photo_id: str) -> None:
    """Call before a photo is deleted, or is given another time or position."""
    photo = scope.find(photos, id=photo_id)
    for kind in get_args(SceneKind):
        column, former = photos.c[f"{kind}_id"], former_scene_ids.c
        if not (scene_id := getattr(photo, column.name, "")):
            continue
        others = scope.query(photos, photos.c.id).where(column == scene_id, photos.c.id != photo_id)
        if heir := scope.connection.scalar(others.order_by(photos.c.wall_clock).limit(1)):
            key = {"kind": kind, "id_hash": _hashed(photo_id)}
            held = (former.kind == kind, former.photo_id == photo_id)
            scope.update(former_scene_ids, *held, photo_id=heir)
            scope.delete_each(former_scene_ids, [key])
            scope.insert(former_scene_ids, [{**key, "photo_id": heir}])


def _hashed(photo_id: str) -> str:
    """A deleted photo's id may hold a name."""
    return hashlib.sha256(photo_id.encode()).hexdigest()
