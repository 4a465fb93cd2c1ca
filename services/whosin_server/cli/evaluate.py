"""`whosin evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from whosin import WhosinError
from whosin_server.cli import options
from whosin_server.cli.terminal import say, warn, with_progress
from whosin_server.common.extras import require_extra


def evaluate(
    album: Annotated[
        Path,
        typer.Argument(
            callback=options.existing_path,
            file_okay=False,
            help="Holds photos/, people/ and truth.csv.",
        ),
    ],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The report.")] = Path("report.html"),
    plots: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="A folder for the plots alone, which show no faces."),
    ] = None,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
    worker: options.RemoteWorkers = None,
) -> None:
    """Score every strategy and source on an album whose faces are known, and write a report."""
    require_extra("plots", "`whosin evaluate`")
    from whosin_server.evaluation.experiment import KnownAlbum, run_experiment
    from whosin_server.evaluation.plots import draw_plots
    from whosin_server.evaluation.report import render_report

    if out.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter(f"{out} does not end in .html", param_hint="--out")
    known = KnownAlbum.read(album)
    setup = options.setup_from(models, recogniser, worker)
    findings = run_experiment(known, setup, with_progress, _announce_sources())
    for path, error in {**findings.unused_references, **findings.failures}.items():
        warn(f"Left out {path}: {error}")
    for name, scores in findings.strategies.items():
        say(
            f"{name:<10} error {scores.error:6.1%}  tagged {scores.tagged:6.1%}  "
            f"3-hit {scores.hit_rate(3):6.1%}  calibration error {scores.calibration_error:5.1%}"
        )

    drawn = draw_plots(findings)
    # A file's name need not be valid Unicode.
    _write(out, render_report(findings, drawn).encode(errors="replace"))
    if plots:
        for name, svg in drawn.items():
            _write(plots / f"{album.resolve().name}-{name}.svg", svg)
    say(f"Wrote {out}")
    if findings.failures:
        raise WhosinError(
            f"{len(findings.failures)} of {len(known.photos)} photos could not be read"
        )


def _announce_sources() -> Iterator[str]:
    from whosin_server.inference.options import SOURCES

    for number, source in enumerate(SOURCES, 1):
        warn(f"Ranking without {source} ({number} of {len(SOURCES)})")
        yield source


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise WhosinError(f"{path} cannot be written: {error.strerror}") from error
