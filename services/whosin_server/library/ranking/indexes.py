"""What is derived from an album, kept for as long as the part that it was derived from lives."""

from weakref import WeakKeyDictionary

from whosin_server.arrays import Indices
from whosin_server.library.album import Photos, Statements
from whosin_server.library.context import Scenes
from whosin_server.library.ranking.book import Book
from whosin_server.library.ranking.gallery import Gallery
from whosin_server.library.ranking.pairs import Neighbourhood, measure_neighbourhood
from whosin_server.library.ranking.priors import Priors
from whosin_server.library.ranking.surroundings import Surroundings
from whosin_server.workers import Workers


class Indexes:
    """For one `Photos`, which it must not hold. Racing threads at worst derive a thing twice."""

    def __init__(self, photos: Photos) -> None:
        self.gallery = Gallery(photos)
        self._scenes: Scenes | None = None
        self._books: WeakKeyDictionary[Statements, Book] = WeakKeyDictionary()
        self._surroundings: WeakKeyDictionary[Priors, Surroundings] = WeakKeyDictionary()
        self._latest: Neighbourhood | None = None

    def book(self, statements: Statements) -> Book:
        if (book := self._books.get(statements)) is None:
            book = self._books[statements] = Book(self.gallery, statements)
        return book

    def surroundings(self, photos: Photos, priors: Priors) -> Surroundings:
        if (found := self._surroundings.get(priors)) is None:
            self._scenes = self._scenes or Scenes(photos)
            found = self._surroundings[priors] = Surroundings(photos, self._scenes, priors)
        return found

    def neighbourhood(self, workers: Workers, rows: Indices) -> Neighbourhood:
        """The latest is kept, since a small library is settled and ranked in one batch."""
        latest = self._latest
        if latest is None or latest.rows.tolist() != rows.tolist():
            latest = self._latest = measure_neighbourhood(workers, self.gallery, rows)
        return latest
