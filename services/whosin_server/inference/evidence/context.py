"""Who a photo's event, place and company suggest, from where people were settled to be."""

from collections.abc import Iterable, Sequence

import numpy as np

from whosin_server.common.arrays import Doubles
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.album import Face, Photo
from whosin_server.inference.context import Context, Presence, Scenes
from whosin_server.inference.context.estimators import MAX_COMPANY
from whosin_server.inference.evidence.sources import Tables
from whosin_server.inference.frame import Frame
from whosin_server.inference.people.looks import Looks

POWERS = {"place": 0.5, "event": 0.1, "company": 0.5}
"""Beside a face's neighbours in time, with which these sources overlap."""


class ContextEvidence:
    def __init__(self, photos: Sequence[Photo], frame: Frame, looks: Looks) -> None:
        self._frame, self._looks = frame, looks
        self._scenes = Scenes(photos)
        faces = [face.id for photo in photos for face in photo.faces]
        owners, sureness = looks.owners_of(faces)
        self._person_of = {
            face_id: (owner - FIRST_PERSON, share)
            for face_id, owner, share in zip(faces, owners.tolist(), sureness.tolist(), strict=True)
            if owner >= FIRST_PERSON
        }
        sightings = [
            (self._scenes.row_of[photo.id], *sighting)
            for photo in photos
            if not photo.is_reference
            for sighting in self.company(photo.faces, frame.mentioned(photo.id)).items()
        ]
        rows, people, weights = np.reshape(sightings, (-1, 3)).T
        presence = Presence(rows.astype(np.intp), people.astype(np.intp), weights)
        self._context = Context(self._scenes, presence, len(frame.people))

    def company(self, faces: Iterable[Face], mentioned: Iterable[int] = ()) -> dict[int, float]:
        """Return the probability that each person is in a photo, by their place in the frame's."""
        seen = dict(self._person_of[face.id] for face in faces if face.id in self._person_of)
        return seen | {hypothesis - FIRST_PERSON: 1.0 for hypothesis in mentioned}

    def of_faces(self, photos: Sequence[Photo], faces: Sequence[Face]) -> Tables:
        """In a crowd, who else is there says little, and would cost the square of its size."""
        companies = [
            self.company(it for it in photo.faces if it is not face)
            if len(photo.faces) <= MAX_COMPANY
            else {}
            for photo, face in zip(photos, faces, strict=True)
        ]
        rows = [self._scenes.row_of.get(photo.id) for photo in photos]
        log_ratios = self._context.estimate_each(rows, companies).log_ratios
        return {name: self._in_frame(power * log_ratios[name]) for name, power in POWERS.items()}

    def of_photo(self, photo: Photo, company: dict[int, float]) -> dict[str, Doubles]:
        """Return each source's log ratios for one more person in a photo, popularity's too."""
        estimate = self._context.estimate(self._scenes.row_of.get(photo.id), company)
        return {name: self._in_frame(it[None])[0] for name, it in estimate.log_ratios.items()}

    def _in_frame(self, table: Doubles) -> Doubles:
        return np.hstack([np.zeros((len(table), FIRST_PERSON)), table])
