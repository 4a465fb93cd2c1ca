"""`whosin backfill`: a platform's existing photos, with its own ids, times and tags."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from whosin import InvalidArgumentError, WhosinError
from whosin_server.cli import options
from whosin_server.cli.terminal import say, warn
from whosin_server.folders.backfill import backfill_from


def backfill(
    manifest: Annotated[
        Path,
        typer.Argument(
            callback=options.existing_path, dir_okay=False, help="A line of JSON for each photo."
        ),
    ],
    update: Annotated[
        bool,
        typer.Option(
            "--update", help="Also give photos that are present the tags and details of their line."
        ),
    ] = False,
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
) -> None:
    """Import photos in bulk, yielding to live traffic. Run it again to resume.

    A line's `file` is a path from the manifest's folder, or an https:// or s3:// URL.
    """
    totals = Counter[str]()
    with options.client_from(data, server, token) as client:
        for number, item, outcome, notes in backfill_from(client, manifest, update=update):
            report: dict[str, object] = {"line": number}
            report |= {"library": item.library, "id": item.id} if item else {}
            if isinstance(outcome, WhosinError):
                report |= {"status": "failed", "reason": outcome.reason, "error": outcome.message}
            else:
                report |= {"status": outcome, "notes": notes} if notes else {"status": outcome}
            totals[str(report["status"])] += 1
            say(json.dumps(report))
    if not totals:
        raise InvalidArgumentError(f"{manifest} lists no photos")
    warn(", ".join(f"{count:,} {status}" for status, count in sorted(totals.items())))
    if totals["failed"]:
        raise typer.Exit(1)
