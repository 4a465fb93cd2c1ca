"""Who each face of a library may be. The library chooses and relays; fusion combines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from whosin.errors import NotFoundError
from whosin.v1.ranking_pb2 import Ranking
from whosin.v1.recognition_pb2 import Calibration, DescribeFacesRequest
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Album, Photo, Photos, Statements
from whosin_server.inference.cutting import SEGMENT_FACES
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import Frame
from whosin_server.inference.inquirer import Inquirer
from whosin_server.inference.neighbours import Neighbours, find_neighbours
from whosin_server.inference.options import Options
from whosin_server.inference.people.constants import FITTED, Constants
from whosin_server.inference.people.looks import SettledState, current_looks
from whosin_server.inference.people.matching import Matcher
from whosin_server.inference.people.model import Census, Model
from whosin_server.inference.people.pictures import find_copies
from whosin_server.inference.people.settling import Settling
from whosin_server.inference.segments.excerpt import Sums
from whosin_server.inference.segments.outside import Outside

_DEFAULT_OPTIONS = Options()
_CELLS = 280_000
"""Faces times hypotheses in one inquiry, which keeps it under 15 MB."""


class _Derived:
    """What is kept for one `Photos`, which it must not hold. Racing threads at worst derive a
    thing twice."""

    def __init__(self, index: FaceIndex) -> None:
        self.index = index
        self.neighbours: dict[tuple[int, int], Neighbours] = {}
        """Of whole segments, by their first row and length. Settling goes over each many times."""
        self.latest: tuple[object, Inquirer] | None = None


class Ranker:
    """Thread-safe. Results depend on neither the order of arrival nor ids."""

    def __init__(self, workers: Workers, constants: Constants = FITTED) -> None:
        self._workers, self._constants = workers, constants
        self._derived: WeakKeyDictionary[Photos, _Derived] = WeakKeyDictionary()
        self._calibrations: dict[str, Calibration] = {}

    def settle(
        self,
        album: Album,
        options: Options = _DEFAULT_OPTIONS,
        *,
        outside: Outside | None = None,
        copies: Mapping[str, str] | None = None,
    ) -> SettledState:
        """Find an album's people, named or not. Only `options.without` matters."""
        derived = self._derived_from(album.photos)
        for rows in derived.index.segments():
            if (key := (int(rows[0]), len(rows))) not in derived.neighbours:
                derived.neighbours[key] = find_neighbours(
                    derived.index, rows, self._workers.clothing
                )
        segments = [derived.neighbours[key] for key in sorted(derived.neighbours)]
        if copies is None:
            copies = find_copies(derived.index, album.statements)
        said, model = album.statements, self.model_of(album, options)
        if outside:
            census = outside.others.census(outside.looks, said.people, model)
            said, model = outside.said, replace(model, elsewhere=census)
        return Settling(derived.index, Frame(said, copies), model, segments, outside).run()

    def rank(
        self,
        album: Album,
        settled: SettledState,
        photo_ids: Iterable[str],
        options: Options = _DEFAULT_OPTIONS,
        sums: Sums | None = None,
    ) -> dict[str, Ranking]:
        """Rank every face of these photos, by the album's current labels."""
        inquirer = self._inquirer(album, settled, options, sums)
        derived = self._derived_from(album.photos)
        index = derived.index
        rows = index.rows_of(_photo(album, photo_id) for photo_id in photo_ids)
        elsewhere = options.evidence.keys() - index.ids_at(rows)
        if unknown := [face for face in elsewhere if face not in index.row_of]:
            raise NotFoundError(
                f"evidence is given for {min(unknown)!r}, but there is no such face"
            )
        rankings: dict[str, Ranking] = {}
        for batch in index.batches(rows, min(SEGMENT_FACES, _CELLS // inquirer.frame.size + 1)):
            neighbours = derived.neighbours.get((int(batch[0]), len(batch)))
            ranked = inquirer.rank(batch, neighbours, options)
            rankings.update(zip(index.ids_at(batch), ranked, strict=True))
        return rankings

    def rank_names(
        self,
        album: Album,
        settled: SettledState,
        photo_ids: Sequence[str],
        options: Options = _DEFAULT_OPTIONS,
        sums: Sums | None = None,
    ) -> dict[str, Ranking]:
        """Rank who else may be in each photo, besides its faces and mentions, by context alone."""
        inquirer = self._inquirer(album, settled, options, sums)
        photos = [_photo(album, photo_id) for photo_id in photo_ids]
        return dict(zip(photo_ids, inquirer.rank_names(photos, options), strict=True))

    def index_of(self, photos: Photos) -> FaceIndex:
        return self._derived_from(photos).index

    def model_of(self, album: Album, options: Options = _DEFAULT_OPTIONS) -> Model:
        faces = (face for photo in album.photos.by_id.values() for face in photo.faces)
        return self.model_for(next((f.look.model for f in faces), None), album.statements, options)

    def model_for(
        self, recogniser: str | None, said: Statements, options: Options = _DEFAULT_OPTIONS
    ) -> Model:
        calibration = (
            Calibration(scatter=1) if recogniser is None else self._calibration(recogniser)
        )
        without = options.without | (set() if said.use_gender else {"gender"})
        return Model(self._constants, calibration, without)

    def _calibration(self, recogniser: str) -> Calibration:
        if recogniser in self._calibrations:
            return self._calibrations[recogniser]
        described = self._workers.recognition.describe_faces(DescribeFacesRequest(model=recogniser))
        return self._calibrations.setdefault(described.model, described.calibration)

    def _inquirer(
        self, album: Album, settled: SettledState, options: Options, sums: Sums | None
    ) -> Inquirer:
        derived = self._derived_from(album.photos)
        basis = album.statements, settled, options.without
        if (latest := derived.latest) and latest[0] == basis:
            return latest[1]
        summaries, census = sums or (settled.summarise(derived.index), Census())
        frame = Frame(album.statements, settled.copies)
        model = replace(self.model_of(album, options), elsewhere=census)
        looks = current_looks(settled, summaries, derived.index, frame, model)
        matcher = Matcher(derived.index, frame, looks, model, settled.clothes_weight)
        inquirer = Inquirer(self._workers, derived.index, frame, model, matcher)
        derived.latest = basis, inquirer
        return inquirer

    def _derived_from(self, photos: Photos) -> _Derived:
        if (derived := self._derived.get(photos)) is None:
            derived = self._derived[photos] = _Derived(FaceIndex(photos.by_id.values()))
        return derived


def _photo(album: Album, photo_id: str) -> Photo:
    if photo_id not in album.photos.by_id:
        raise NotFoundError(f"there is no photo {photo_id!r}")
    return album.photos.by_id[photo_id]
