"""Telling, before anything is stored, which faces a library may not keep."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from whosin.v1.photo_pb2 import FaceCrop
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.library.analysis import likeness
from whosin_server.library.analysis.analyser import Analyser, Analysis
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import opt_out_templates as templates
from whosin_server.library.db.scope import Record
from whosin_server.library.store import crop_encoding


class Unwanted(NamedTuple):
    """Faces, by their index in an analysis, of which only the box may be kept."""

    unenrolled: Set[int] = frozenset()
    opted_out: Set[int] = frozenset()
    """Those that match the template of someone who opted out."""


def opted_out_faces(
    database: Database, analyser: Analyser, stored: Sequence[Record], analysis: Analysis
) -> set[int]:
    """Return the faces that match one of a library's `stored` templates."""
    looks = [face.look for face in analysis.faces]
    known = [_look(database, analyser, row, looks[0].model) for row in stored if looks]
    return likeness.unmistakable(analyser.workers.recognition, known, looks)


def _look(database: Database, analyser: Analyser, template: Record, model: str) -> FaceDescriptor:
    """The first photo after a change of recogniser has the template described again."""
    if (look := FaceDescriptor.FromString(template.look)).model == model:
        return look
    (look,), _ = analyser.describe_faces([crop_encoding.unpack(template.crop, FaceCrop)], model)
    with database.write(template.library_id, unsettles=False) as scope:
        this = (templates.c.person_id == template.person_id, templates.c.crop == template.crop)
        scope.update(templates, *this, look=look.SerializeToString())
    return look
