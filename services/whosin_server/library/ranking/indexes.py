"""What is derived from an album, kept for as long as the part that it was derived from lives."""

from collections.abc import Collection, Sequence
from weakref import WeakKeyDictionary

from whosin.v1.fusion_pb2 import Source
from whosin_server.arrays import Indices
from whosin_server.library.album import Album, Photo, Photos, Statements
from whosin_server.library.ranking.book import Book
from whosin_server.library.ranking.gallery import REACH, Gallery
from whosin_server.library.ranking.pairs import Neighbourhood, measure_neighbourhood
from whosin_server.library.ranking.portfolios import revise_portfolios
from whosin_server.library.ranking.priors import Priors
from whosin_server.library.ranking.sources import observed
from whosin_server.library.ranking.surroundings import Surroundings
from whosin_server.workers import Workers

_MOST_SPLICES = 16
"""Past this many photos, making a gallery anew is about as quick."""


class Indexes:
    """For one `Photos`, which it must not hold. Racing threads at worst derive a thing twice."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._books: WeakKeyDictionary[Statements, Book] = WeakKeyDictionary()
        # A small library is settled and ranked in one batch, so the latest batch is worth keeping.
        self._latest: Neighbourhood | None = None
        self._surroundings: WeakKeyDictionary[Priors, dict[int, Surroundings]] = WeakKeyDictionary()
        self._observed: WeakKeyDictionary[Book, tuple[dict[int, int], list[Source]]]
        self._observed = WeakKeyDictionary()

    def revised(self, before: Album, after: Album, photo_ids: Collection[str]) -> "Indexes":
        """Return the indexes of `after`, which differs from `before` only about these photos."""
        gone, new = (
            [by_id[photo_id] for photo_id in photo_ids if photo_id in by_id]
            for by_id in (before.photos.by_id, after.photos.by_id)
        )
        indexes = self
        if after.photos is not before.photos:
            kept = {*map(id, gone)} & {*map(id, new)}
            changed = ([photo for photo in side if id(photo) not in kept] for side in (gone, new))
            indexes = self._spliced(after.photos, *changed)
        if book := self._books.get(before.statements):
            indexes._books[after.statements] = book.revised(after.statements, gone, new)
        return indexes

    def _spliced(self, photos: Photos, gone: Sequence[Photo], new: Sequence[Photo]) -> "Indexes":
        if len(gone) + len(new) > _MOST_SPLICES:
            return Indexes(Gallery(photos))
        indexes = Indexes(self.gallery.revised(gone, new))
        first = min(map(self.gallery.block_of, (*gone, *new)), default=0)
        for reference in self._surroundings.keyrefs():
            if priors := reference():
                known = self._surroundings[priors].copy()
                indexes._surroundings[priors] = {b: known[b] for b in known if b + REACH < first}
        return indexes

    def book(self, statements: Statements) -> Book:
        if (book := self._books.get(statements)) is None:
            portfolios = revise_portfolios({}, {}, self.gallery.photos, statements.labels)
            book = self._books[statements] = Book(statements, portfolios)
        return book

    def surroundings(self, priors: Priors, block: int) -> Surroundings:
        known = self._surroundings.setdefault(priors, {})
        if block not in known:
            known[block] = Surroundings(self.gallery.within_reach(block), priors)
        return known[block]

    def observed(self, workers: Workers, book: Book, rows: dict[int, int]) -> list[Source]:
        latest = self._observed.get(book)
        if latest is None or latest[0] != rows:
            found = observed(workers.recognition, self.gallery, book, rows)
            latest = self._observed[book] = rows, found
        return latest[1]

    def neighbourhood(self, workers: Workers, rows: Indices) -> Neighbourhood:
        latest = self._latest
        if latest is None or latest.rows.tolist() != rows.tolist():
            latest = self._latest = measure_neighbourhood(workers, self.gallery, rows)
        return latest
