"""The one face that someone who opted out may leave. Only the screening of new faces reads it."""

from whosin.errors import FailedPreconditionError
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.library.db.schema import opt_out_templates as templates
from whosin_server.library.db.schema import people
from whosin_server.library.db.scope import Scope


def require_opted_out(scope: Scope, person_id: str) -> None:
    if not scope.get(people, "person", person_id).opted_out:
        raise FailedPreconditionError(
            f"person {person_id!r} has not opted out; opt them out first", reason="NOT_OPTED_OUT"
        )


def put(scope: Scope, person_id: str, look: FaceDescriptor, crop: bytes) -> None:
    require_opted_out(scope, person_id)
    drop(scope, person_id)
    row = {"person_id": person_id, "look": look.SerializeToString(), "crop": crop}
    scope.insert(templates, [row])


def drop(scope: Scope, person_id: str, *, merged_into: str = "") -> None:
    """Erase someone's template, unless they live on as a person who has none."""
    theirs = templates.c.person_id == person_id
    if not scope.count(templates, theirs):
        return
    if merged_into and not scope.find(templates, person_id=merged_into):
        scope.update(templates, theirs, person_id=merged_into)
    else:
        scope.delete(templates, theirs)
        scope.has_erased = True
