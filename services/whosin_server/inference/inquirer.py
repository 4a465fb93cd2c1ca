"""Putting the question to the fusion service: which faces, and with what evidence."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from whosin.errors import UnavailableError
from whosin.v1.fusion_pb2 import Inquiry, RankFacesRequest, Sighting
from whosin.v1.ranking_pb2 import STRATEGY_FACE, Ranking
from whosin_server.belief import MassFunctions
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON, to_messages
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Photo
from whosin_server.inference.evidence import adaptive, caller, paper, sources
from whosin_server.inference.evidence.context import POWERS, ContextEvidence
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame, years_of
from whosin_server.inference.neighbours import Neighbours, find_neighbours
from whosin_server.inference.options import Options
from whosin_server.inference.people.matching import Matcher
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.things import not_a_face_log_odds


class Inquirer:
    """Ranks faces of one album, by one settled state."""

    def __init__(
        self, workers: Workers, index: FaceIndex, frame: Frame, model: Model, matcher: Matcher
    ) -> None:
        self.frame = frame
        self._workers, self._index, self._model, self._matcher = workers, index, model, matcher
        self._base_rates = adaptive.base_rates(matcher, frame)
        self._told_apart = matcher.looks.told_apart(frame)
        self._context: tuple[slice, ContextEvidence] | None = None

    def rank(self, rows: Indices, known: Neighbours | None, options: Options) -> Sequence[Ranking]:
        """`rows` are whole photos of one segment, whose neighbours may be `known` already."""
        index, frame, fusion = self._index, self.frame, self._workers.fusion
        request = RankFacesRequest(
            max_candidates=options.max_candidates, without_reasons=not options.has_reasons
        )
        inquiry, matches = request.inquiry, None
        inquiry.strategy = options.strategy
        inquiry.sources.extend(caller.supplied(options.evidence, frame, index.ids_at(rows)))
        if options.is_adaptive:
            matches = self._matcher.match(
                known or find_neighbours(index, rows, self._workers.clothing)
            )
            not_a_face = self._not_a_face[0][rows], self._not_a_face[1][rows]
            tables = adaptive.weigh_people(self._matcher, matches, frame, not_a_face)
            self._describe(inquiry, rows, tables | self._context_of(rows))
        else:
            writer = self._describe_by_references(inquiry, rows)
            if options.strategy != STRATEGY_FACE and "clothes" not in self._model.without:
                window = (known or find_neighbours(index, rows, self._workers.clothing)).window
                paper.add_neighbours(writer, window, index, fusion, self._describe_by_references)
        rankings = self._fused(request)
        if matches and options.has_reasons:
            adaptive.add_witnesses(rankings, matches, self._matcher.looks, index, frame)
        if np.isfinite(frame.births).any():
            for ranking, seconds in zip(rankings, index.seconds[rows].tolist(), strict=True):
                self._flag_dates(ranking, seconds)
        return rankings

    def rank_names(self, photos: Sequence[Photo], options: Options) -> list[Ranking]:
        """Rank one more person in each photo, of whom only the context is known."""
        if not self.frame.people:
            return [Ranking() for _ in photos]

        @cache  # the empty photos of one event and place all ask the same
        def fused(packed: bytes) -> Ranking:
            inquiry = Inquiry.FromString(packed)
            request = RankFacesRequest(inquiry=inquiry, max_candidates=options.max_candidates)
            [ranking] = self._fused(request)
            people = [candidate for candidate in ranking.candidates if candidate.person_id]
            return Ranking(candidates=people, conflict=ranking.conflict)

        return [fused(self._about_one_more(photo).SerializeToString()) for photo in photos]

    def _about_one_more(self, photo: Photo) -> Inquiry:
        frame, without = self.frame, self._model.without
        context = self._context_around(self._index.place_of(photo))
        company = context.company(photo.faces, frame.mentioned(photo.id))
        tables = context.of_photo(photo, company)
        prior = np.exp(tables.pop("popularity") * ("popularity" not in without))
        prior[:FIRST_PERSON] = 0
        for person, probability in company.items() if "uniqueness" not in without else ():
            prior[FIRST_PERSON + person] *= 1 - probability
        prior[(years_of(photo.seconds) < frame.births) & ("birth" not in without)] = 0
        prior[UNKNOWN] = not prior.any()

        inquiry = Inquiry(strategy=STRATEGY_FACE, person_ids=frame.people, faces=[Sighting()])
        inquiry.prior.CopyFrom(to_messages(MassFunctions.from_probabilities(prior[None]))[0])
        for name in sorted(tables.keys() - without):
            sources.add_log_ratios(inquiry, name, tables[name][None])
        return inquiry

    def _fused(self, request: RankFacesRequest) -> Sequence[Ranking]:
        response = self._workers.fusion.rank_faces(request)
        if not response.reads_weights:
            raise UnavailableError(
                "the fusion worker is of an earlier release; replace it with this one",
                reason="WORKER_UNAVAILABLE",
            )
        return response.rankings

    def _describe(
        self, inquiry: Inquiry, rows: Indices, tables: sources.Tables
    ) -> sources.InquiryWriter:
        """Fill in the faces, with `tables` and with what every strategy hears of them."""
        index, frame = self._index, self.frame
        writer = sources.InquiryWriter(inquiry, index, frame, rows, self._model.without)
        writer.add_prior(self._base_rates)
        writer.add_own_evidence(self._told_apart)
        said = sources.said_of(index, frame, self._model, rows)
        if not tables:  # the recogniser weighs stated genders itself
            said.pop("gender", None)
        writer.add_tables(tables | {name: said[name] + tables.get(name, 0.0) for name in said})
        return writer

    def _describe_by_references(self, inquiry: Inquiry, rows: Indices) -> sources.InquiryWriter:
        writer = self._describe(inquiry, rows, {})
        self._references.add_to(writer)
        return writer

    @cached_property
    def _not_a_face(self) -> tuple[Doubles, Doubles]:
        return not_a_face_log_odds(self._index, self._model)

    @cached_property
    def _references(self) -> paper.References:
        return paper.References(self._index, self.frame, self._workers.recognition)

    def _context_of(self, rows: Indices) -> sources.Tables:
        if not (self.frame.people and POWERS.keys() - self._model.without):
            return {}
        context = self._context_around(int(self._index.photo_of[rows[0]]))
        return context.of_faces(self._index.photos_at(rows), self._index.faces_at(rows))

    def _context_around(self, place: int) -> ContextEvidence:
        photos, _ = self._index.reach(place)
        if not ((known := self._context) and known[0] == photos):
            context = ContextEvidence(self._index.photos[photos], self.frame, self._matcher.looks)
            known = self._context = photos, context
        return known[1]

    def _flag_dates(self, ranking: Ranking, seconds: float) -> None:
        for candidate in ranking.candidates:
            born = self.frame.births[self.frame.hypothesis_of.get(candidate.person_id, UNKNOWN)]
            candidate.before_birth = bool(years_of(seconds) < born)
