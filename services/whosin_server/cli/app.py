"""The commands, and the one place where errors reach the terminal."""

import sys
from collections.abc import Iterable
from importlib import import_module

import typer

from whosin.errors import WhosinError
from whosin_server.cli.terminal import warn

_COMMANDS = {
    "identify": "identify:identify",
    "import": "import_:import_",
    "export": "export:export",
    "serve": "serve:serve",
    "evaluate": "evaluate:evaluate",
    "people": "manage.people:people",
    "groups": "manage.groups:groups",
    "faces": "manage.faces:faces",
    "photos": "manage.photos:photos",
    "cameras": "manage.cameras:cameras",
    "undo": "manage.faces:undo",
    "changes": "manage.changes:changes",
    "libraries": "manage.libraries:libraries",
    "profiles": "manage.profiles:profiles",
    "consent": "manage.consent:consent",
    "models": "models:models",
    "keys": "keys:keys",
    "backfill": "manage.backfill:backfill",
    "migrate": "manage.libraries:migrate",
}


def build_app(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they would print local variables, face data among them
    )
    app.callback()(_about)
    for name in names:
        module, _, attribute = _COMMANDS[name].partition(":")
        command = getattr(import_module(f"{__package__}.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run() -> None:
    # Only the command that was asked for is loaded, which saves a tenth of a second.
    app = build_app(_COMMANDS.keys() & sys.argv[1:2] or _COMMANDS)
    try:
        app()
    except (WhosinError, OSError) as error:  # such as a data folder that cannot be written
        warn(f"whosin: {error}")
        sys.exit(1)
    except UnicodeEncodeError as error:  # protobuf met an argument typed in another encoding
        warn(f"whosin: {error.object!r} is not UTF-8 text")
        sys.exit(1)


def _about() -> None:
    """Tell who is in each photo, from faces, clothes, time, place and company."""
