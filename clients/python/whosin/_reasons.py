"""Candidates in words."""

from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, Candidate

_NOTABLE_WEIGHT = 0.25
"""Sources that move the odds by less than about a quarter go unmentioned."""


def name_of(candidate: Candidate) -> str:
    """Return a candidate's name, or else "nobody known" or "not a face"."""
    if candidate.kind == CANDIDATE_KIND_NOT_A_FACE:
        return "not a face"
    return candidate.name or candidate.person_id or "nobody known"


def explain(candidate: Candidate) -> str:
    """Give the reason for a candidate, such as "for: face, clothes; against: uniqueness"."""
    # That it is a face at all says nothing of whose.
    obvious = None if candidate.kind == CANDIDATE_KIND_NOT_A_FACE else "detector"
    sides = {
        "for": [
            s.source
            for s in candidate.sources
            if s.weight > _NOTABLE_WEIGHT and s.source != obvious
        ],
        "against": [s.source for s in candidate.sources if s.weight < -_NOTABLE_WEIGHT],
    }
    clauses = [f"{side}: {', '.join(sources)}" for side, sources in sides.items() if sources]
    if candidate.before_birth:
        clauses.append("the photo is dated before their birth")
    return "; ".join(clauses) or "no source says much"
