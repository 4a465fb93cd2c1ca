"""Identified photos, as JSON lines and as text."""

import json
import math
from pathlib import Path

from whosin import Candidate, Face, Photo, WhosinError, explain, name_of
from whosin.v1.ranking_pb2 import CandidateKind
from whosin_server.cli.terminal import one_line
from whosin_server.folders.selection import MOST_FOR_A_GUESS

_RUNNER_UP_PROBABILITY = 0.1


def json_line(path: Path, result: Photo | WhosinError) -> str:
    line: dict[str, object] = {"file": str(path)}
    if isinstance(result, WhosinError):
        return json.dumps({**line, "error": f"{path}: {result}", "reason": result.reason})
    if result.taken_at:
        line["taken_at"] = result.taken_at
    if result.HasField("position"):
        line |= {"latitude": result.position.latitude, "longitude": result.position.longitude}
    if result.duration:
        line["duration"] = result.duration
    line["faces"] = list(map(_face, result.faces))
    if result.context_candidates:
        line["context_candidates"] = list(map(_candidate, result.context_candidates))
    return json.dumps({**line, "model": result.model})


def text(path: Path, photo: Photo) -> str:
    lines = [f"  {_face_line(face)}{_times(face)}" for face in photo.faces if not face.missing]
    return "\n".join([one_line(path), *(lines or ["  no faces"])])


def _face_line(face: Face) -> str:
    if not face.ranking.candidates:
        return f"{face.name or 'unnamed':<24} {'':>4}  its face data is not kept"
    best, *others = face.ranking.candidates
    runners_up = [
        f"; or {name_of(other)}, {_percent(other)}"
        for other in others
        if other.probability >= _RUNNER_UP_PROBABILITY
    ]
    return f"{name_of(best):<24} {_percent(best):>4}  {explain(best)}{''.join(runners_up)}"


def _times(face: Face) -> str:
    spans = [f"{_clock(int(s.start))}-{_clock(math.ceil(s.end))}" for s in face.appearances]
    return f"; at {', '.join(spans)}" if spans else ""


def _clock(seconds: int) -> str:
    return f"{seconds // 60}:{seconds % 60:02}"


def _percent(candidate: Candidate) -> str:
    """Only a label is certain, so a guess is never rounded up to 100 %."""
    is_label = any(effect.source == "user" for effect in candidate.sources)
    return f"{min(candidate.probability, 1 if is_label else MOST_FOR_A_GUESS):.0%}"


def _face(face: Face) -> dict[str, object]:
    appearances = [{"start": seen.start, "end": seen.end} for seen in face.appearances]
    return {
        "id": face.id,
        "box": {side: round(getattr(face.box, side), 5) for side in ("x", "y", "width", "height")},
        "candidates": list(map(_candidate, face.ranking.candidates)),
        "conflict": face.ranking.conflict,
        **({"group": face.group_id} if face.group_id else {}),
        **({"appearances": appearances} if appearances else {}),
    }


def _candidate(candidate: Candidate) -> dict[str, object]:
    return {
        "name": candidate.name or None,
        "kind": CandidateKind.Name(candidate.kind).removeprefix("CANDIDATE_KIND_").lower(),
        "probability": candidate.probability,
        "belief": candidate.belief,
        "plausibility": candidate.plausibility,
        "reason": explain(candidate),
        "sources": {effect.source: round(effect.weight, 3) for effect in candidate.sources},
        "witnesses": {witness.face_id: round(witness.weight, 3) for witness in candidate.witnesses},
    }
