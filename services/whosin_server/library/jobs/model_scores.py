"""Scoring a recogniser on one library's own labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from whosin.v1.recognition_pb2 import DatedFace, Enrolment, FaceDescriptor, MatchFacesRequest
from whosin_server.common.evidence import FIRST_PERSON, from_messages
from whosin_server.common.workers import Recognition
from whosin_server.inference.album import Album

_FOLDS = 5


def recognised(
    recognition: Recognition, album: Album, descriptors: Mapping[str, FaceDescriptor]
) -> list[bool]:
    """Say, for each labelled face, whether the labels in other photos name it rightly."""
    labels = album.statements.labels
    folds = defaultdict[int, list[str]](list)
    photos_in_order = (album.photos.by_id[photo_id] for photo_id in sorted(album.photos.by_id))
    scored = (
        [face.id for face in photo.faces if face.id in descriptors] for photo in photos_in_order
    )
    for number, face_ids in enumerate(filter(None, scored)):
        folds[number % _FOLDS] += face_ids

    outcomes: list[bool] = []
    for held_out in folds.values():
        known = defaultdict[str, list[str]](list)
        for face_id in (f for fold in folds.values() if fold is not held_out for f in fold):
            known[labels[face_id]].append(face_id)
        people = sorted(known)
        probes = [face_id for face_id in held_out if labels[face_id] in known]
        request = MatchFacesRequest(
            probes=_dated(probes, descriptors),
            people=[Enrolment(references=_dated(known[who], descriptors)) for who in people],
        )
        likeness = [match.likeness for match in recognition.match_faces(request).matches]
        best = from_messages(likeness, FIRST_PERSON + len(people), str).log_contour().argmax(1)
        truth = [FIRST_PERSON + people.index(labels[face_id]) for face_id in probes]
        outcomes += (best == truth).tolist()
    return outcomes


def _dated(face_ids: Sequence[str], descriptors: Mapping[str, FaceDescriptor]) -> list[DatedFace]:
    return [DatedFace(face=descriptors[face_id]) for face_id in face_ids]
