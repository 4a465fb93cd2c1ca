"""What is derived from an album, kept for as long as the part that it was derived from lives."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from whosin.v1.recognition_pb2 import FaceMatch
from whosin_server.common.arrays import Indices
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Album, Photo, Photos, Statements
from whosin_server.inference.ranking.book import Book
from whosin_server.inference.ranking.gallery import BLOCK, REACH, Gallery
from whosin_server.inference.ranking.pairs import Measures, measure_pairs
from whosin_server.inference.ranking.portfolios import revise_portfolios
from whosin_server.inference.ranking.priors import Belief, Priors
from whosin_server.inference.ranking.sources import match
from whosin_server.inference.ranking.surroundings import Surroundings

_MOST_SPLICES = 16
"""Past this many photos, making a gallery anew is about as quick."""
_IN_BULK = 100
"""What is worked out for this many faces at once is kept, since settling will ask for it again."""
_MOST_KEPT_MATCHES = 4_000_000
"""Faces times hypotheses, which is about 50 MB."""


class Hunches(NamedTuple):
    """What their own photos suggest of faces that are not settled yet."""

    basis: object
    """Whatever they rest on, besides the book."""
    beliefs: dict[str, Belief]


class Indexes:
    """For one `Photos`, which it must not hold. Racing threads at worst derive a thing twice."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._books: WeakKeyDictionary[Statements, Book] = WeakKeyDictionary()
        self._measures: dict[int, Measures] = {}
        """By block, for the photos that start in it. Settling goes over each several times."""
        self._surroundings: WeakKeyDictionary[Priors, dict[int, Surroundings]] = WeakKeyDictionary()
        self._matches: WeakKeyDictionary[Book, dict[int, FaceMatch]] = WeakKeyDictionary()
        self._hunches: WeakKeyDictionary[Book, Hunches] = WeakKeyDictionary()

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
            labels = before.statements.labels
            is_same = after.statements is before.statements and not any(
                face.id in labels for photo in (*gone, *new) for face in photo.faces
            )
            indexes._books[after.statements] = (
                book if is_same else book.revised(after.statements, gone, new)
            )
            if is_same and not gone and (hunches := self._hunches.get(book)):
                indexes._hunches[book] = Hunches(hunches.basis, hunches.beliefs.copy())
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

    def hunches(self, book: Book, basis: object) -> dict[str, Belief]:
        """Return those found so far, to add to. Each photo of a burst needs the earlier ones'."""
        known = self._hunches.get(book)
        if known is None or known.basis != basis:
            known = self._hunches[book] = Hunches(basis, {})
        return known.beliefs

    def matches(self, workers: Workers, book: Book, rows: Collection[int]) -> list[FaceMatch]:
        """Return how each face compares with everyone in the book."""
        known = self._matches.setdefault(book, {})
        new = [row for row in rows if row not in known]
        found = match(workers.recognition, self.gallery, book, new, book.people) if new else ()
        fresh = dict(zip(new, found, strict=True))
        if len(rows) >= _IN_BULK and len(known) * book.size < _MOST_KEPT_MATCHES:
            known.update(fresh)
        return [fresh.get(row) or known[row] for row in rows]

    def measures(self, workers: Workers, rows: Indices) -> Measures:
        """Return the pairs of the faces of some photos, which must all start in one block."""
        gallery = self.gallery
        block = int(gallery.starts[gallery.photo_of[rows[0]]]) // BLOCK
        if block not in self._measures:
            whole = gallery.rows_starting_in(block)
            if len(rows) < max(len(whole) / 2, _IN_BULK):
                return measure_pairs(workers, gallery, rows)
            self._measures[block] = measure_pairs(workers, gallery, whole)
        known = self._measures[block]
        return known[np.isin(known["face"], rows)]
