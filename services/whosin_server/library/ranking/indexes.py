"""What is derived from an album, kept for as long as the part that it was derived from lives."""

from weakref import WeakKeyDictionary

from whosin.v1.fusion_pb2 import Source
from whosin_server.arrays import Indices
from whosin_server.library.album import Photos, Statements
from whosin_server.library.ranking.book import Book
from whosin_server.library.ranking.gallery import Gallery
from whosin_server.library.ranking.pairs import Neighbourhood, measure_neighbourhood
from whosin_server.library.ranking.priors import Priors
from whosin_server.library.ranking.sources import observed
from whosin_server.library.ranking.surroundings import Surroundings
from whosin_server.workers import Workers


class Indexes:
    """For one `Photos`, which it must not hold. Racing threads at worst derive a thing twice."""

    def __init__(self, photos: Photos) -> None:
        self.gallery = Gallery(photos)
        self._books: WeakKeyDictionary[Statements, Book] = WeakKeyDictionary()
        # A small library is settled and ranked in one batch, so the latest batch is worth keeping.
        self._latest: Neighbourhood | None = None
        self._surroundings: WeakKeyDictionary[Priors, tuple[int, Surroundings]]
        self._surroundings = WeakKeyDictionary()
        self._observed: WeakKeyDictionary[Book, tuple[dict[int, int], list[Source]]]
        self._observed = WeakKeyDictionary()

    def book(self, statements: Statements) -> Book:
        if (book := self._books.get(statements)) is None:
            book = self._books[statements] = Book(self.gallery, statements)
        return book

    def surroundings(self, priors: Priors, block: int) -> Surroundings:
        latest = self._surroundings.get(priors)
        if latest is None or latest[0] != block:
            found = Surroundings(self.gallery.within_reach(block), priors)
            latest = self._surroundings[priors] = block, found
        return latest[1]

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
