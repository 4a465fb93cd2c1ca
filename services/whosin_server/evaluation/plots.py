"""The report's plots, as SVG. They show no faces and no names."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from whosin_server.evaluation.experiment import DEFAULT_STRATEGY, LONGEST_LIST, Findings
from whosin_server.evaluation.scores import Scores

# Okabe and Ito's colours, which stay apart for the colour-blind.
_COLOURS = {"face": "#777777", "contest": "#009e73", "reinforce": "#e69f00", "adaptive": "#0072b2"}
_MIN_FACES_IN_BIN = 5
_LOWEST_FALSE_RATE = 1e-4
_ROC_STEPS = 200
_INCHES = (4.4, 3.5)


def draw_plots(findings: Findings) -> dict[str, bytes]:
    painters = {"roc": _roc, "hit-rates": _hit_rates, "reliability": _reliability}
    return {name: _to_svg(paint, findings) for name, paint in painters.items()}


def _roc(axes: Axes, findings: Findings) -> None:
    rates = np.geomspace(_LOWEST_FALSE_RATE, 1, _ROC_STEPS)
    for scores, style in _styled(findings):
        false, true = scores.roc(len(findings.album.names))
        axes.plot(rates, true[false.searchsorted(rates, side="right") - 1], **style)
    axes.set(title="ROC", xscale="log", xlim=(_LOWEST_FALSE_RATE, 1))
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda rate, _: f"{100 * rate:g}%"))


def _hit_rates(axes: Axes, findings: Findings) -> None:
    lengths = range(1, LONGEST_LIST + 1)
    for scores, style in _styled(findings):
        axes.plot(lengths, list(map(scores.hit_rate, lengths)), marker=".", **style)
    axes.set(title="h-hit rate", xticks=lengths)
    axes.set(xlabel="Names offered, h", ylabel="Right name among them")


def _reliability(axes: Axes, findings: Findings) -> None:
    axes.plot((0, 1), (0, 1), color="black", linewidth=0.7, linestyle=":")
    for scores, style in _styled(findings):
        bins = scores.reliability
        shown = bins.faces >= _MIN_FACES_IN_BIN
        points = bins.claimed[shown], bins.observed[shown]
        axes.plot(*points, **style)
        axes.scatter(*points, 5 * np.sqrt(bins.faces[shown]), style["color"], alpha=0.6, lw=0)
    axes.set(title="Reliability", xlabel="Probability of the first candidate", ylabel="Share right")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _styled(findings: Findings) -> Iterator[tuple[Scores, dict[str, Any]]]:
    for name, scores in findings.strategies.items():
        width = 2.2 if name == DEFAULT_STRATEGY else 1.2
        yield scores, {"label": name, "color": _COLOURS[name], "linewidth": width}


def _to_svg(paint: Callable[[Axes, Findings], None], findings: Findings) -> bytes:
    figure = Figure(_INCHES, layout="constrained")
    axes = figure.subplots()
    paint(axes, findings)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.legend(loc="lower right", frameon=False)
    svg = io.BytesIO()
    # With a fixed salt and no date, the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "whosin"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
