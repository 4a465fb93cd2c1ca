"""Each face's own evidence: what the workers and the users say of it, as mass functions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from whosin.v1.evidence_pb2 import FocalSet, Masses, MassFunction
from whosin.v1.fusion_pb2 import Source
from whosin.v1.recognition_pb2 import FaceMatch, MatchFacesRequest
from whosin_server.belief import MassFunctions
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.evidence import from_messages, to_messages
from whosin_server.common.workers import Recognition
from whosin_server.inference.ranking.book import Book
from whosin_server.inference.ranking.gallery import Gallery
from whosin_server.inference.ranking.options import USER
from whosin_server.inference.ranking.portfolios import dated_face

_FAINTEST_LOG_RATIO = 1e-6
_LEAST_DOUBT = 1e-12
"""In a caller's source, so that it is never in total conflict with a user's rejection."""
_MENTION_ODDS = 20.0
"""That someone said to be in a photo is one of its faces, rather than turned away or hidden."""

Placed = Iterable[tuple[int, MassFunction]]
"""Mass functions, each with its face's place in the inquiry."""


def gather(name: str, evidence: Placed) -> list[Source]:
    """Make a source, unless it has nothing to say."""
    placed = list(evidence)
    faces, functions = [place for place, _ in placed], [function for _, function in placed]
    return [Source(name=name, faces=faces, evidence=functions)] if placed else []


def from_log_ratios(name: str, places: Sequence[int], table: Doubles) -> list[Source]:
    telling = np.flatnonzero(np.abs(table).max(axis=1) > _FAINTEST_LOG_RATIO)
    functions = to_messages(MassFunctions.from_log_ratios(table[telling]))
    return gather(name, zip((places[row] for row in telling.tolist()), functions, strict=True))


def match(
    recognition: Recognition,
    gallery: Gallery,
    book: Book,
    rows: Iterable[int],
    people: Sequence[str],
) -> Sequence[FaceMatch]:
    probes = [dated_face(gallery.faces[row], float(gallery.seconds[row])) for row in rows]
    request = MatchFacesRequest(probes=probes)
    book.enrol(recognition, people, request)
    return recognition.match_faces(request).matches


def observed(
    gallery: Gallery, rows: Mapping[int, int], matches: Sequence[FaceMatch]
) -> list[Source]:
    """Return the workers' evidence on `rows`, which maps places in the inquiry to the gallery."""
    evidence = {
        "detector": [gallery.faces[row].detection for row in rows.values()],
        "face": [each.likeness for each in matches],
        "gender": [each.gender for each in matches],
    }
    return [s for name in evidence for s in gather(name, zip(rows, evidence[name], strict=True))]


def stated(book: Book, face_ids: Iterable[str]) -> list[Source]:
    def evidence() -> Iterator[tuple[int, MassFunction]]:
        for place, face_id in enumerate(face_ids):
            if hypotheses := book.stated(face_id):
                yield place, MassFunction(focal_sets=[FocalSet(hypotheses=hypotheses, mass=1)])
            elif rejected := book.rejected(face_id):
                yield place, _rule_out(rejected)

    return gather(USER, evidence())


def births(gallery: Gallery, book: Book, rows: Mapping[int, int]) -> list[Source]:
    def evidence() -> Iterator[tuple[int, MassFunction]]:
        for place, row in rows.items():
            if unborn := book.unborn(gallery.photos[gallery.photo_of[row]]):
                yield place, _rule_out(unborn)

    return gather("birth", evidence()) if book.births.any() else []


def mentions(
    gallery: Gallery, book: Book, rows: Mapping[int, int], base_rates: Doubles
) -> list[Source]:
    """Make each mentioned person likely for every face; uniqueness then picks one of them."""
    places, ratios = [], []
    for place, row in rows.items():
        photo = gallery.photos[gallery.photo_of[row]]
        if mentioned := book.mentioned(photo.id):
            found = {hypothesis for face in photo.faces for hypothesis in book.stated(face.id)}
            sought: Indices = np.array(sorted(set(mentioned) - found), np.intp)
            odds = np.zeros(book.size)
            odds[sought] = _MENTION_ODDS / len(photo.faces) * (1 / base_rates[sought] - 1)
            places.append(place)
            ratios.append(np.log1p(odds))
    return from_log_ratios("mentions", places, np.array(ratios).reshape(-1, book.size))


def supplied(
    evidence: Mapping[str, Mapping[str, MassFunction]], book: Book, face_ids: Iterable[str]
) -> list[Source]:
    """Return a caller's own sources. They are checked always, but do not overrule a user."""
    by_name = defaultdict(list)
    for place, face_id in enumerate(face_ids):
        for name, function in evidence.get(face_id, {}).items():
            _check(function, book.size, f"evidence[{face_id!r}][{name!r}]")
            if not book.stated(face_id):
                by_name[name].append((place, function))
    found = [source for name in sorted(by_name) for source in gather(name, by_name[name])]
    for source in found:
        source.discount = _LEAST_DOUBT
    return found


def _check(function: MassFunction, size: int, field: str) -> None:
    from_messages([function], size, lambda _: field)


def _rule_out(hypotheses: list[int]) -> MassFunction:
    return MassFunction(contests=Masses(hypotheses=hypotheses, masses=[1.0] * len(hypotheses)))
