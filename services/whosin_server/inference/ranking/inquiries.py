"""Putting the question to the fusion service: which faces, with what evidence and neighbours."""

from collections.abc import Callable, Iterator, Sequence
from weakref import ref

import numpy as np

from whosin.v1.fusion_pb2 import Inquiry, SettleFacesRequest, Sighting
from whosin.v1.ranking_pb2 import STRATEGY_ADAPTIVE, STRATEGY_FACE, STRATEGY_UNSPECIFIED
from whosin_server.belief import MassFunctions
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.evidence import (
    FIRST_PERSON,
    NOT_A_FACE,
    UNKNOWN_MAN,
    from_messages,
    to_messages,
)
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Album, Face, Photo
from whosin_server.inference.context.estimators import MAX_COMPANY
from whosin_server.inference.ranking import sources
from whosin_server.inference.ranking.gallery import BLOCK
from whosin_server.inference.ranking.indexes import Indexes
from whosin_server.inference.ranking.neighbours import SEARCHED_FACES
from whosin_server.inference.ranking.options import Options
from whosin_server.inference.ranking.pairs import write_links
from whosin_server.inference.ranking.priors import Belief, Priors
from whosin_server.inference.ranking.recall import Recall, read_belief, write_belief
from whosin_server.inference.ranking.surroundings import CONTEXT_SOURCES, Company, company_of

RANKING_CELLS, SETTLING_CELLS = 200_000, 800_000
"""Faces times hypotheses in one inquiry, which keeps it under 10 MB. Ranking has more sources."""
_DERIVED = frozenset({"look-alikes", "clothes", "recurrence", "uniqueness"})


class Inquirer:
    """Serves one call of the ranker."""

    def __init__(
        self, workers: Workers, indexes: Indexes, album: Album, priors: Priors, options: Options
    ) -> None:
        self._workers, self._indexes, self._priors = workers, indexes, priors
        self._options = options
        self.gallery, self.book = indexes.gallery, indexes.book(album.statements)
        self._recall = Recall(priors, self.book)
        self._without = options.without | (set() if album.statements.use_gender else {"gender"})
        self._is_adaptive = options.strategy in (STRATEGY_UNSPECIFIED, STRATEGY_ADAPTIVE)
        counted = Recall(Priors(), self.book) if "popularity" in self._without else self._recall
        self._base_rates = counted.base_rates()

    def batches(
        self, rows: Indices, cells: int = RANKING_CELLS, *, is_close: bool = True
    ) -> Iterator[Indices]:
        limit = min(BLOCK, max(cells // self.book.size, 1))
        return self.gallery.batches(rows, limit, is_close=is_close)

    def face_ids(self, rows: Indices) -> list[str]:
        return [self.gallery.faces[row].id for row in rows.tolist()]

    def inquire(self, rows: Indices, inquiry: Inquiry, *, afresh: bool = False) -> None:
        """Fill in `inquiry` with all that bears on `rows`, which are whole photos.

        If `afresh`, leave out what was believed of these faces, and the context that rests on it.
        """
        self._describe(rows, inquiry)
        inquiry.strategy = self._options.strategy
        evidence = self._options.evidence
        inquiry.sources.extend(sources.supplied(evidence, self.book, self.face_ids(rows)))
        if inquiry.strategy != STRATEGY_FACE:
            self._add_neighbours(rows, inquiry, afresh)
        if self._is_adaptive and not afresh:
            self._add_context(rows, inquiry)
        self._weigh(inquiry)

    def inquire_about_names(self, photo: Photo, inquiry: Inquiry) -> None:
        """Fill in `inquiry` with one more person in `photo`, of whom only the context is known."""
        book = self.book
        company = self._company(photo.faces, book.mentioned(photo.id))
        tables = self._consult([(photo, company)], ["popularity", *CONTEXT_SOURCES])
        prior = np.exp(tables.pop("popularity", np.zeros((1, book.size))))
        prior[:, :FIRST_PERSON] = 0
        absent = {h: p for h, p in company.items() if "uniqueness" not in self._without}
        prior[0, list(absent)] *= 1 - np.array(list(absent.values()))
        prior[0, [] if "birth" in self._without else book.unborn(photo)] = 0
        prior[0, UNKNOWN_MAN] = not prior.any()

        inquiry.strategy = STRATEGY_FACE
        inquiry.person_ids.extend(book.people)
        inquiry.faces.add()
        inquiry.prior.CopyFrom(to_messages(MassFunctions.from_probabilities(prior))[0])
        for name, table in tables.items():
            inquiry.sources.extend(sources.from_log_ratios(name, [0], table))

    def settle(self, rows: Indices) -> dict[str, Belief]:
        request = SettleFacesRequest(learn_prior="popularity" not in self._without)
        self.inquire(rows, request.inquiry, afresh=True)
        beliefs = map(read_belief, self._workers.fusion.settle_faces(request).beliefs)
        return {
            face_id: self._stated_belief(face_id) or belief
            for face_id, belief in zip(self.face_ids(rows), beliefs, strict=True)
        }

    def _describe(self, rows: Indices, inquiry: Inquiry) -> None:
        """Fill in the faces and what their own photos say of them."""
        gallery, book, open_rows = self.gallery, self.book, self._open(rows)
        inquiry.person_ids.extend(book.people)
        self._add_sightings(rows, inquiry.faces.add)
        prior = self._base_rates.copy()
        # The detector's masses are probabilities already, so the prior must not take a side.
        prior[NOT_A_FACE] = 1e-9 if "detector" in self._without else 1.0
        inquiry.prior.CopyFrom(to_messages(MassFunctions.from_probabilities(prior[None]))[0])
        matches = self._indexes.matches(self._workers, book, open_rows.values())
        found = [
            *sources.stated(book, self.face_ids(rows)),
            *sources.observed(gallery, open_rows, matches),
            *sources.births(gallery, book, open_rows),
            *sources.mentions(gallery, book, open_rows, self._base_rates),
        ]
        inquiry.sources.extend(source for source in found if source.name not in self._without)

    def _add_neighbours(self, rows: Indices, inquiry: Inquiry, afresh: bool) -> None:
        measures = self._indexes.measures(self._workers, rows)
        # A copy of a face repeats its evidence, but what a user said of that copy is news.
        for link in np.flatnonzero(measures["redundancy"] == 1):
            if self.book.stated(self.gallery.faces[measures["neighbour"][link]].id):
                measures["redundancy"][link] = 0
        witnesses = np.setdiff1d(measures["neighbour"], rows).astype(np.intp)
        write_links(measures, np.concatenate([rows, witnesses]), inquiry.links)
        inquiry.population = min(len(self.gallery), SEARCHED_FACES)
        members, sightings = witnesses, self._add_sightings(witnesses, inquiry.witnesses.add)
        if not afresh:
            members, sightings = np.concatenate([rows, members]), [*inquiry.faces, *sightings]
        for sighting, belief in zip(sightings, self._beliefs(members), strict=True):
            write_belief(belief, sighting.belief)

    def _beliefs(self, rows: Indices) -> list[Belief]:
        """Return what each face is taken to be: a user's word, else what was settled, else what
        its own photo suggests."""
        face_ids, recall = self.face_ids(rows), self._recall
        stated = list(map(self._stated_belief, face_ids))
        settled = [recall.belief(face_id) if self._is_adaptive else None for face_id in face_ids]
        is_open = np.array([not said for said in stated], np.bool_)
        is_known = np.array([known is not None for known in settled], np.bool_)
        doubtful, recalled = is_open & ~is_known, np.flatnonzero(is_open & is_known)
        if recall.gained and len(recalled):
            beliefs_then = [known for place in recalled if (known := settled[place])]
            doubtful[recalled] = recall.may_revise(
                beliefs_then, self._odds_of_gained(rows[recalled])
            )
        fresh = self._hunches(rows[doubtful])
        return [
            said or recall.revise(known, fresh.get(face_id, ([], [])))
            for face_id, said, known in zip(face_ids, stated, settled, strict=True)
        ]

    def _hunches(self, rows: Indices) -> dict[str, Belief]:
        """Return what their own photos suggest of some faces."""
        basis = ref(self._priors), self._without, self._is_adaptive
        known, face_ids = self._indexes.hunches(self.book, basis), self.face_ids(rows)
        is_new = np.array([face_id not in known for face_id in face_ids], np.bool_)
        for batch in self.batches(rows[is_new], is_close=False):
            request = SettleFacesRequest(inquiry=Inquiry(strategy=STRATEGY_FACE))
            self._describe(batch, request.inquiry)
            self._weigh(request.inquiry)
            beliefs = self._workers.fusion.settle_faces(request).beliefs
            known.update(zip(self.face_ids(batch), map(read_belief, beliefs), strict=True))
        return {face_id: known[face_id] for face_id in face_ids}

    def _odds_of_gained(self, rows: Indices) -> Doubles:
        """Return, by face, the most that the log odds of each person with new references can be
        against a stranger. That is far quicker to find than the face's whole belief."""
        gallery, book, gained = self.gallery, self.book, self._recall.gained
        people = [book.people[hypothesis - FIRST_PERSON] for hypothesis in gained]
        matches = sources.match(self._workers.recognition, gallery, book, rows.tolist(), people)
        likeness = [match.likeness for match in matches]
        contour = from_messages(likeness, FIRST_PERSON + len(people), str).log_contour()
        ratios = self._weight("face") * (contour[:, FIRST_PERSON:] - contour[:, [UNKNOWN_MAN]])
        odds: Doubles = ratios + np.log(self._base_rates[gained] / self._base_rates[UNKNOWN_MAN])
        photos = map(gallery.photos.__getitem__, gallery.photo_of[rows].tolist())
        odds[[bool(book.mentioned(photo.id)) for photo in photos]] = np.inf
        return odds

    def _stated_belief(self, face_id: str) -> Belief | None:
        hypotheses = self.book.stated(face_id)
        return (list(hypotheses), [1 / len(hypotheses)] * len(hypotheses)) if hypotheses else None

    def _add_context(self, rows: Indices, inquiry: Inquiry) -> None:
        gallery, open_rows = self.gallery, self._open(rows)
        questions = []
        for row in open_rows.values():
            photo = gallery.photos[gallery.photo_of[row]]
            others = [face for face in photo.faces if face is not gallery.faces[row]]
            questions.append((photo, self._company(others)))
        for name, table in self._consult(questions, CONTEXT_SOURCES).items():
            inquiry.sources.extend(sources.from_log_ratios(name, list(open_rows), table))

    def _company(self, faces: Sequence[Face], mentioned: Sequence[int] = ()) -> Company:
        """In a crowd, who else is there says little, and would cost the square of its size."""
        faces = faces if len(faces) <= MAX_COMPANY else ()
        beliefs = (self._stated_belief(f.id) or self._recall.belief(f.id) for f in faces)
        return company_of(beliefs, mentioned)

    def _consult(
        self, questions: Sequence[tuple[Photo, Company]], names: Sequence[str]
    ) -> dict[str, Doubles]:
        """All of the questions' photos must start in one block."""
        names = [name for name in names if name not in self._without]
        if not (questions and names and self._priors.people):
            return {}
        block = self.gallery.block_of(questions[0][0])
        surroundings = self._indexes.surroundings(self._priors, block)
        return surroundings.log_ratios(questions, names, self._recall.hypotheses, self.book.size)

    def _weigh(self, inquiry: Inquiry) -> None:
        for name in _DERIVED.union(source.name for source in inquiry.sources):
            inquiry.weights[name] = self._weight(name)

    def _weight(self, source: str) -> float:
        if source in self._without:
            return 0.0
        return self._priors.weights.get(source, 1.0) if self._is_adaptive else 1.0

    def _open(self, rows: Indices) -> dict[int, int]:
        """Map the places of the faces that no user has spoken for to their rows."""
        faces, stated = self.gallery.faces, self.book.stated
        return {place: row for place, row in enumerate(rows.tolist()) if not stated(faces[row].id)}

    def _add_sightings(self, rows: Indices, add: Callable[..., Sighting]) -> list[Sighting]:
        faces, photos = self.gallery.faces, self.gallery.photos
        return [
            add(face_id=faces[row].id, photo_id=photos[photo].id, quality=faces[row].look.quality)
            for row, photo in zip(rows.tolist(), self.gallery.photo_of[rows].tolist(), strict=True)
        ]
