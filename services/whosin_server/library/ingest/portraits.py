"""Finding the person in a photo that was given to show what they look like.

Only the framing counts. Recognising them would make the answer depend on which photo came first.
"""

from collections.abc import Mapping, Sequence

from whosin.errors import InvalidArgumentError
from whosin.v1.photo_pb2 import Box
from whosin_server.library.analysis.analyser import Analysis, FoundFace
from whosin_server.library.ingest import detections, names

# Sizes relative to the subject's face.
_BYSTANDER_SIZE = 0.5
"""A face this small is in the background."""
_PEER_SIZE = 0.65
"""One this large may be as near the camera as the subject: a small child's is."""
_SAME_SIZE = 0.85

_AT_THE_EDGE = 1e-3
_MIDDLE_THIRD = 1 / 6
_CLOSE_UP_HEIGHT = 0.25
"""A face that fills this much of the height makes it a picture of head and shoulders."""
_CENTRED = 0.25
"""In widths of the face. Of two people cheek to cheek, each is twice as far off centre."""


def face_of(
    person_id: str, faces: Mapping[int, FoundFace], labels: Mapping[int, str]
) -> int | None:
    """Return the face that a region gives this person's name, or else the one the photo is of."""
    if not person_id:
        return None
    if named := [index for index, who in labels.items() if who == person_id]:
        return named[0]
    if (subject := _subject_of(faces)) in labels:
        raise names.face_taken()
    return subject


def subject_in(analysis: Analysis) -> FoundFace:
    return analysis.faces[_subject_of(dict(enumerate(analysis.faces)))]


def _subject_of(faces: Mapping[int, FoundFace]) -> int:
    chances = detections.face_probabilities([face.detected.evidence for face in faces.values()])
    boxes = {i: faces[i].detected.box for i, p in zip(faces, chances, strict=True) if p > 0.5}
    if not boxes:
        raise InvalidArgumentError("no face was found in this reference photo", reason="NO_FACE")
    subjects = [
        index
        for index, box in boxes.items()
        if _stands_out(box, [other for i, other in boxes.items() if i != index])
    ]
    if len(subjects) == 1:
        return subjects[0]
    raise InvalidArgumentError(
        f"this reference photo shows {len(boxes)} people, and it is not clear which is meant; "
        "add a photo of the person alone",
        reason="SEVERAL_FACES",
    )


def _stands_out(face: Box, others: Sequence[Box]) -> bool:
    """Say whether the photo is framed on this face, and not on a group or on someone beyond it."""
    if _off_centre(face) > max(_MIDDLE_THIRD, min(map(_off_centre, others), default=1)):
        return False
    if all(other.height <= _BYSTANDER_SIZE * face.height for other in others):
        return True
    is_close_up = face.height > _CLOSE_UP_HEIGHT and _off_centre(face) < _CENTRED * face.width
    peers = [other for other in others if other.height > _PEER_SIZE * face.height]
    return is_close_up and len(peers) <= 1 and all(_is_half_hidden(peer, face) for peer in peers)


def _off_centre(face: Box) -> float:
    return abs(face.x + face.width / 2 - 0.5)


def _is_half_hidden(peer: Box, face: Box) -> bool:
    """Say whether a face, no larger than the subject's, is partly behind it or out of frame."""
    is_behind = peer.x < face.x + face.width and face.x < peer.x + peer.width
    is_cut = min(peer.x, 1 - peer.x - peer.width) < _AT_THE_EDGE
    return (is_behind or is_cut) and face.height > _SAME_SIZE * peer.height
