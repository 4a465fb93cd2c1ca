"""Who each face of a library may be. The library chooses and relays; fusion combines."""

from collections.abc import Collection, Iterable
from weakref import WeakKeyDictionary

from whosin.errors import NotFoundError
from whosin.v1.ranking_pb2 import Ranking
from whosin.v1.recognition_pb2 import Calibration, DescribeFacesRequest
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Album, Photo, Photos
from whosin_server.inference.face_index import SEGMENT_FACES, FaceIndex
from whosin_server.inference.frame import Frame
from whosin_server.inference.inquirer import Inquirer
from whosin_server.inference.neighbours import Neighbours, find_neighbours
from whosin_server.inference.options import Options
from whosin_server.inference.people.constants import FITTED, Constants
from whosin_server.inference.people.looks import SettledState, current_looks
from whosin_server.inference.people.matching import Matcher
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.pictures import find_copies
from whosin_server.inference.people.settling import Settling
from whosin_server.inference.people.summaries import Summaries

_DEFAULT_OPTIONS = Options()
_CELLS = 200_000
"""Faces times hypotheses in one inquiry, which keeps it under 10 MB."""
_MOST_SPLICES = 16
"""Past this many photos, making an index anew is about as quick."""


class _Derived:
    """What is kept for one `Photos`, which it must not hold. Racing threads at worst derive a
    thing twice."""

    def __init__(self, index: FaceIndex, calibration: Calibration | None = None) -> None:
        self.index, self.calibration = index, calibration
        self.neighbours: dict[tuple[int, int], Neighbours] = {}
        """Of whole segments, by their first row and length. Settling goes over each many times."""
        self.summaries: WeakKeyDictionary[SettledState, Summaries] = WeakKeyDictionary()
        self.latest: tuple[object, Inquirer] | None = None


class Ranker:
    """Thread-safe. Results depend on neither the order of arrival nor ids."""

    def __init__(self, workers: Workers, constants: Constants = FITTED) -> None:
        self._workers, self._constants = workers, constants
        self._derived: WeakKeyDictionary[Photos, _Derived] = WeakKeyDictionary()

    def settle(self, album: Album, options: Options = _DEFAULT_OPTIONS) -> SettledState:
        """Find the whole library's people, named or not. Only `options.without` matters."""
        derived = self._derived_from(album.photos)
        for rows in derived.index.segments():
            if (key := (int(rows[0]), len(rows))) not in derived.neighbours:
                derived.neighbours[key] = find_neighbours(
                    derived.index, rows, self._workers.clothing
                )
        segments = [derived.neighbours[key] for key in sorted(derived.neighbours)]
        frame = Frame(album.statements, find_copies(derived.index, album.statements))
        return Settling(derived.index, frame, self.model_of(album, options), segments).run()

    def rank(
        self,
        album: Album,
        settled: SettledState,
        photo_ids: Iterable[str],
        options: Options = _DEFAULT_OPTIONS,
    ) -> dict[str, Ranking]:
        """Rank every face of these photos, by the album's current labels."""
        derived, inquirer = (
            self._derived_from(album.photos),
            self._inquirer(album, settled, options),
        )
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
        photo_id: str,
        options: Options = _DEFAULT_OPTIONS,
    ) -> Ranking:
        """Rank who else may be in a photo, besides its faces and mentions, by context alone."""
        return self._inquirer(album, settled, options).rank_names(_photo(album, photo_id), options)

    def follow(self, before: Album, after: Album, photo_ids: Collection[str]) -> None:
        """Carry what was derived from an album over to the next, so that a change costs little.

        Their photos may differ only in these.
        """
        known, old, new = self._derived.get(before.photos), before.photos.by_id, after.photos.by_id
        changed = [each for each in photo_ids if old.get(each) is not new.get(each)]
        if known and after.photos is not before.photos and len(changed) <= _MOST_SPLICES:
            gone, added = ([side[each] for each in changed if each in side] for side in (old, new))
            derived = _Derived(known.index.revised(gone, added), known.calibration)
            for reference in () if gone else known.summaries.keyrefs():
                if (settled := reference()) and not any(
                    face.id in settled.look_of for photo in added for face in photo.faces
                ):
                    derived.summaries[settled] = known.summaries[settled]
            self._derived[after.photos] = derived

    def index_of(self, photos: Photos) -> FaceIndex:
        return self._derived_from(photos).index

    def model_of(self, album: Album, options: Options = _DEFAULT_OPTIONS) -> Model:
        derived = self._derived_from(album.photos)
        if derived.calibration is None and derived.index.faces:
            request = DescribeFacesRequest(model=derived.index.faces[0].look.model)
            derived.calibration = self._workers.recognition.describe_faces(request).calibration
        without = options.without | (set() if album.statements.use_gender else {"gender"})
        return Model(self._constants, derived.calibration or Calibration(scatter=1), without)

    def _inquirer(self, album: Album, settled: SettledState, options: Options) -> Inquirer:
        derived, basis = (
            self._derived_from(album.photos),
            (album.statements, settled, options.without),
        )
        if (latest := derived.latest) and latest[0] == basis:
            return latest[1]
        if (summaries := derived.summaries.get(settled)) is None:
            summaries = settled.summarise(derived.index)
            if derived.index.faces:  # until then, the width of an embedding is not known
                derived.summaries[settled] = summaries
        frame, model = Frame(album.statements, settled.copies), self.model_of(album, options)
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
