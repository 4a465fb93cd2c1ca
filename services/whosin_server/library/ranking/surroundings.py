"""Who a photo's event, place and company suggest, from where people were settled to be."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from whosin.v1.fusion_pb2 import Source
from whosin_server.arrays import Doubles
from whosin_server.belief import MassFunctions
from whosin_server.evidence import FIRST_PERSON, to_messages
from whosin_server.library.album import Photo, Photos
from whosin_server.library.context import Context, Presence, Scenes
from whosin_server.library.ranking.priors import Belief
from whosin_server.library.ranking.sources import gather

CONTEXT_SOURCES = ("place", "event", "company")
_FAINTEST_PRESENCE = 0.1


class Surroundings:
    """Covers the people of one frame. Strangers are left out: they are no one person."""

    def __init__(
        self,
        photos: Photos,
        scenes: Scenes,
        beliefs: Mapping[str, Belief],
        people_count: int,
        mentions: Mapping[str, Iterable[int]],
    ) -> None:
        self._scenes, self._beliefs, self._people_count = scenes, beliefs, people_count
        self._mentions = mentions
        entries = [
            (row, person, weight)
            for row, photo_id in enumerate(scenes.photo_ids)
            for person, weight in self._present(photos.by_id[photo_id]).items()
        ]
        rows, people, weights = np.array(entries).reshape(-1, 3).T
        presence = Presence(rows.astype(np.intp), people.astype(np.intp), weights)
        self._context = Context(scenes, presence, people_count)

    def log_ratios(
        self, photo: Photo, face_id: str, sources: Collection[str]
    ) -> Mapping[str, Doubles]:
        """Return what each source says of one face, for each person."""
        company = self._present(photo, besides=face_id)
        row = self._scenes.row_of.get(photo.id)
        return self._context.estimate(row, company, sources={"popularity", *sources}).log_ratios

    def odds_of_others(self, photo: Photo, sources: Collection[str]) -> Mapping[str, Doubles]:
        known = self._present(photo)
        row = self._scenes.row_of.get(photo.id)
        return self._context.estimate(row, known, sources=sources).log_ratios

    def _present(self, photo: Photo, besides: str | None = None) -> dict[int, float]:
        present: dict[int, float] = {}
        for face in photo.faces:
            if face.id != besides:
                for hypothesis, mass in zip(*self._beliefs.get(face.id, ((), ())), strict=True):
                    if hypothesis >= FIRST_PERSON and mass >= _FAINTEST_PRESENCE:
                        person = hypothesis - FIRST_PERSON
                        present[person] = min(present.get(person, 0.0) + mass, 1.0)
        return present | {h - FIRST_PERSON: 1.0 for h in self._mentions.get(photo.id, ())}


def context_sources(
    surroundings: Surroundings,
    faces: Mapping[int, tuple[Photo, str]],
    hypotheses: list[int],
    size: int,
    names: Collection[str],
) -> list[Source]:
    """`faces` is by place in the inquiry; `hypotheses` renumbers the surroundings' frame."""
    estimates = [surroundings.log_ratios(photo, face, names) for photo, face in faces.values()]
    columns = np.array(hypotheses[FIRST_PERSON:], np.intp)
    kept = columns >= FIRST_PERSON
    sources = []
    for name in names if estimates and kept.any() else ():
        table = np.zeros((len(faces), size))
        table[:, columns[kept]] = np.array([estimate[name] for estimate in estimates])[:, kept]
        speaking = np.flatnonzero(np.abs(table).max(axis=1) > 1e-6)
        functions = to_messages(MassFunctions.from_log_ratios(table[speaking]))
        sources += gather(
            name, zip(np.array(list(faces))[speaking].tolist(), functions, strict=True)
        )
    return sources
