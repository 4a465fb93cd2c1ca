"""The commands, and the one place where errors reach the terminal."""

import sys

import typer

from whosin.errors import WhosinError
from whosin_server.cli.identify import identify
from whosin_server.cli.serve import serve
from whosin_server.cli.terminal import warn

app = typer.Typer(
    help="Tell who is in each photo, from faces, clothes, time, place and company.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, face data among them
)
app.command()(identify)
app.command()(serve)


def run() -> None:
    try:
        app()
    except WhosinError as error:
        warn(f"whosin: {error}")
        sys.exit(1)
