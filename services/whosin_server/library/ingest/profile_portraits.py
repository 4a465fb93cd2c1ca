"""Cutting the portrait that a profile keeps, and making a library's reference photo of it."""

from whosin.v1.detection_pb2 import DetectedFace
from whosin.v1.photo_pb2 import FaceCrop
from whosin_server.library.analysis.analyser import Analyser, Analysis, FoundFace
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.scope import Scope
from whosin_server.library.ingest import photo_store, portraits
from whosin_server.library.ingest.names import Names
from whosin_server.library.ingest.screening import Unwanted
from whosin_server.library.store import crop_encoding, grants, statements
from whosin_server.library.store.profiles import Portrait
from whosin_server.library.store.statements import Kind, Statement


def cut(analyser: Analyser, image: bytes) -> Portrait:
    """Leave out where it was taken, and the clothes, which no library has any claim to."""
    analysis = analyser.analyse(image, "")
    face = portraits.subject_in(analysis)
    return Portrait(
        width=analysis.width,
        height=analysis.height,
        taken_at=analysis.taken_at,
        detector=analysis.detector,
        detected=face.detected.SerializeToString(),
        crop=face.packed_face,
    )


def describe(analyser: Analyser, portrait: Portrait, recogniser: str) -> Analysis:
    crop = crop_encoding.unpack(portrait.crop, FaceCrop)
    (look,), model = analyser.describe_faces([crop], recogniser)
    face = FoundFace(DetectedFace.FromString(portrait.detected), look, None, portrait.crop, None)
    return Analysis(
        width=portrait.width,
        height=portrait.height,
        taken_at=portrait.taken_at,
        position=None,
        faces=[face],
        known_faces=[],
        undetected=set(),
        preview=b"",
        detector=portrait.detector,
        model_versions=analyser.model_versions(recogniser)._replace(recogniser=model),
    )


def store(scope: Scope, portrait_id: str, described: Analysis, person_id: str) -> None:
    """Store it as a new reference photo, in place of whatever is left of an earlier one."""
    photo_id = grants.photo_id(portrait_id)
    grants.delete_photos(scope, [portrait_id])
    Tombstone.of(scope, "photo", photo_id).remove()
    match = photo_store.FaceMatch(photo_id, {0: photo_store.face_id(photo_id, 0)}, {})
    label = Statement(photo_id, match.ids[0], Kind.PERSON, person_id)
    photo_store.save_photo(scope, None, described, match, {"sha256": "", "is_reference": True})
    photo_store.save_faces(scope, described, match, Names([label]), Unwanted())
    statements.amend(scope, add=[label])
