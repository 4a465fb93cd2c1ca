"""Fits the fusion service's constants by log loss, in about two minutes of one core.

Composed albums are put into many conditions and ranked once by the real ranker, whose inquiries are
kept. The search then runs the fusion service's own code on them, rounds of settling included.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from training import conditions
from training.albums import FIT_SEEDS, SCENARIOS, compose
from training.libraries import KnownLibrary, load_library, local_workers
from whosin.v1 import fusion_pb2
from whosin.v1.ranking_pb2 import STRATEGY_CONTEST, STRATEGY_REINFORCE, Strategy
from whosin_server.belief import MassFunctions, measure
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN
from whosin_server.fusion.combine import Case, merge_unknowns
from whosin_server.fusion.constants import CONSTANTS_FILE, Adaptive, Constants, Threshold
from whosin_server.fusion.inquiry import Inquiry, read_inquiry
from whosin_server.fusion.servicer import FusionServicer
from whosin_server.inference.ranking import Options, Ranker
from whosin_server.inference.ranking.surroundings import CONTEXT_SOURCES

# Where the search starts, and what it is drawn toward where the albums say little.
_GUESS = Constants(
    Adaptive(
        look_offset=0.1,
        look_slope=1.0,
        look_ceiling=6.0,
        look_own_quality=-5.0,
        look_their_quality=4.0,
        look_power=1.5,
        reference_power=0.55,
        window_offset=-1.3,
        window_fading=1.0,
        window_own_quality=-15.0,
        window_their_quality=6.0,
        window_power=0.8,
        clothes_slope=0.85,
        stranger_rate=0.07,
    ),
    context={"place": 0.5, "event": 0.2, "company": 0.2},
    contest=Threshold(0.05, 20.0),
    reinforce=Threshold(0.7, 15.0),
)
_GUESS_WORTH = 5.0
"""The log loss, in nats, of a constant's straying from its guess by the guess's own size."""
_SLIP = 1e-3
"""Added to each probability, so that a few hopeless faces do not decide the fit."""
_MAX_STEPS = 14


@dataclass(frozen=True)
class _Lesson:
    inquiry: Inquiry
    first_prior: MassFunctions | None
    """What settling starts from."""
    rows: Indices
    answers: Indices


class _Recorder(FusionServicer):
    def __init__(self) -> None:
        super().__init__(_GUESS)
        self.inquiries: list[fusion_pb2.Inquiry] = []
        self.first_prior: MassFunctions | None = None

    def rank_faces(self, request: fusion_pb2.RankFacesRequest) -> fusion_pb2.RankFacesResponse:
        self.inquiries.append(request.inquiry)
        return super().rank_faces(request)

    def settle_faces(
        self, request: fusion_pb2.SettleFacesRequest
    ) -> fusion_pb2.SettleFacesResponse:
        if request.learn_prior:
            self.first_prior = read_inquiry(request.inquiry).prior
        return super().settle_faces(request)


def fit(shared: Path, work: Path, models: Path) -> None:
    lessons = [
        lesson
        for library in _libraries(shared, work, models)
        for lesson in _record(library, models)
    ]
    constants = _fit_adaptive(lessons)
    constants = replace(
        _fit_context([_settled(lesson, constants) for lesson in lessons], constants),
        contest=_fit_threshold(lessons, STRATEGY_CONTEST, _GUESS.contest),
        reinforce=_fit_threshold(lessons, STRATEGY_REINFORCE, _GUESS.reinforce),
    )
    CONSTANTS_FILE.write_text(json.dumps(asdict(constants), indent=2) + "\n")


def _libraries(shared: Path, work: Path, models: Path) -> Iterator[KnownLibrary]:
    """Yield each album in two conditions; over the seeds, each scenario meets all of them."""
    for seed in FIT_SEEDS:
        for number, scenario in enumerate(SCENARIOS):
            whole = load_library(compose(shared, work, scenario, seed), work, models)
            draw = seed * len(SCENARIOS) + number
            sparse = conditions.one_reference(conditions.mostly_strangers(whole, 0.6, draw))
            yield from [
                (whole, conditions.with_bursts(conditions.beginning(sparse, 170), 0.4, draw)),
                (conditions.related(sparse, 0.25, draw), conditions.beginning(whole, 50)),
                (conditions.undated(whole), sparse),
                (conditions.labelled_in_place(whole, 0.1, draw), conditions.beginning(sparse, 50)),
            ][(seed + number) % 4]


def _record(library: KnownLibrary, models: Path) -> Iterator[_Lesson]:
    recorder, album = _Recorder(), library.album
    ranker = Ranker(replace(local_workers(models), fusion=recorder))
    priors = ranker.settle(album, Options(without=frozenset({"feedback"})))
    ranker.rank(album, priors, [p.id for p in album.photos.by_id.values() if not p.is_reference])
    for message in recorder.inquiries:
        number = {name: FIRST_PERSON + at for at, name in enumerate(message.person_ids)}
        answers = {
            row: number.get(library.truths[face.face_id].name, UNKNOWN_MAN)
            for row, face in enumerate(message.faces)
            if face.face_id in library.truths and face.face_id not in album.statements.labels
        }
        for face in message.faces:
            face.ClearField("belief")
        rows, hypotheses = np.array(list(answers.items()), np.intp).reshape(-1, 2).T
        yield _Lesson(read_inquiry(message), recorder.first_prior, rows, hypotheses)


def _fit_adaptive(lessons: Sequence[_Lesson]) -> Constants:
    plain = [_without_context(lesson) for lesson in lessons]

    def chances(values: Sequence[float]) -> list[Doubles]:
        constants = replace(_GUESS, adaptive=Adaptive(*values))
        return [_chances(_settled(lesson, constants), constants) for lesson in plain]

    return replace(_GUESS, adaptive=Adaptive(*_search(astuple(_GUESS.adaptive), chances)))


def _fit_context(lessons: Sequence[_Lesson], constants: Constants) -> Constants:
    """No composed album returns to a place, so the place keeps its guess."""

    def with_powers(values: Sequence[float]) -> Constants:
        event, company = values
        return replace(constants, context={**constants.context, "event": event, "company": company})

    guess = _GUESS.context["event"], _GUESS.context["company"]
    return with_powers(
        _search(guess, lambda values: [_chances(each, with_powers(values)) for each in lessons], 0)
    )


def _fit_threshold(
    lessons: Sequence[_Lesson], strategy: Strategy.ValueType, guess: Threshold
) -> Threshold:
    asked = [replace(x, inquiry=replace(x.inquiry, strategy=strategy)) for x in lessons]
    asked = [_without_context(lesson) for lesson in asked]

    def chances(values: Sequence[float]) -> list[Doubles]:
        constants = replace(_GUESS, contest=Threshold(*values), reinforce=Threshold(*values))
        return [_chances(lesson, constants) for lesson in asked]

    return Threshold(*_search(astuple(guess), chances))


def _without_context(lesson: _Lesson) -> _Lesson:
    sources = {n: s for n, s in lesson.inquiry.sources.items() if n not in CONTEXT_SOURCES}
    return replace(lesson, inquiry=replace(lesson.inquiry, sources=sources))


def _settled(lesson: _Lesson, constants: Constants) -> _Lesson:
    inquiry = lesson.inquiry
    settled = Case(replace(_without_context(lesson).inquiry, prior=lesson.first_prior), constants)
    beliefs = settled.settle(learn_prior=True)
    everyone = np.ones_like(inquiry.has_belief)
    return replace(lesson, inquiry=replace(inquiry, beliefs=beliefs, has_belief=everyone))


def _chances(lesson: _Lesson, constants: Constants) -> Doubles:
    """Return the probability of each right answer. No name is right for a stranger."""
    shares = merge_unknowns(measure(Case(lesson.inquiry, constants).decide().combined).pignistic)
    shares[:, UNKNOWN_MAN] += shares[:, NOT_A_FACE]
    return shares[lesson.rows, lesson.answers]


def _search(
    guess: Sequence[float],
    chances: Callable[[Sequence[float]], Sequence[Doubles]],
    lowest: float = -np.inf,
) -> list[float]:
    """Minimise the log loss, written as a sum of squares so that few steps are needed."""
    scales = np.abs(guess) + 0.1

    def residuals(values: Doubles) -> Doubles:
        right = (np.concatenate(chances(values.tolist())) + _SLIP) / (1 + 2 * _SLIP)
        strayed = _GUESS_WORTH**0.5 * (values - guess) / scales
        return np.concatenate([np.sqrt(-np.log(right)), strayed])

    found = least_squares(
        residuals, guess, bounds=(lowest, np.inf), x_scale=scales, ftol=1e-3, max_nfev=_MAX_STEPS
    )
    return [round(value, 3) for value in found.x.tolist()]
