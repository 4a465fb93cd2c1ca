"""The findings as one HTML file that needs nothing else."""

import base64
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import jinja2

from whosin_server.evaluation.experiment import DEFAULT_STRATEGY, Findings
from whosin_server.evaluation.pictures import show_face
from whosin_server.evaluation.scores import TAG_PRECISION, Outcome, Scores

MISTAKES_SHOWN = 24
MISSES_SHOWN = 6


@dataclass(frozen=True)
class _Effect:
    """What a source does to the default strategy."""

    source: str
    without: Scores
    fixed: int
    broken: int
    points: float


def render_report(findings: Findings, plots: Mapping[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}\N{NO-BREAK SPACE}%"
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    effects = [_measure_effect(source, findings) for source in findings.without]
    return environment.get_template("report.html").render(
        title=findings.album.folder.resolve().name,
        findings=findings,
        default_strategy=DEFAULT_STRATEGY,
        tag_precision=TAG_PRECISION,
        kinds=Counter(face.kind for face in findings.album.truth.faces if face.kind),
        effects=sorted(effects, key=lambda effect: -effect.points),
        plots=plots,
        exhibits=[(mistake, show_face(mistake.spot)) for mistake in _choose_exhibits(findings)],
    )


def _measure_effect(source: str, findings: Findings) -> _Effect:
    whole, without = findings.default, findings.without[source]
    changes = Counter(
        (before.is_right, after.is_right)
        for before, after in zip(without.listed, whole.listed, strict=True)
    )
    points = 100 * (without.error - whole.error)
    return _Effect(source, without, changes[False, True], changes[True, False], points)


def _choose_exhibits(findings: Findings) -> list[Outcome]:
    mistakes = [m for m in findings.default.mistakes if m.spot.photo not in findings.failures]
    missed = [mistake for mistake in mistakes if not mistake.answer][:MISSES_SHOWN]
    wrong = [mistake for mistake in mistakes if mistake.answer]
    return wrong[: MISTAKES_SHOWN - len(missed)] + missed
