"""The page of the commands, from their own help."""

import inspect
from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from scripts.reference.markdown import table
from whosin_server.cli.app import build_app
from whosin_server.cli.options import DEFAULT_DATA


def page() -> Iterator[str]:
    yield "# Command reference\n\nEach command also prints its part of this page with `--help`."
    yield from _command("whosin", get_command(build_app()))


def _command(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, below in command.commands.items():
            yield from _command(f"{name} {word}", below)
    elif not command.hidden:
        yield f"## {name}\n\n{inspect.cleandoc(command.help or '')}"
        rows = [_parameter(each) for each in command.params if not each.hidden]
        yield table(("Parameter", "Variable", "Default", "Description"), rows)


def _parameter(parameter: Any) -> tuple[str, ...]:
    if parameter.param_type_name == "argument":
        names = parameter.name.upper() + "..." * (parameter.nargs == -1)
    else:
        names = " / ".join([*parameter.opts, *parameter.secondary_opts])
    choices = ", ".join(f"`{each}`" for each in parameter.type_descriptor.choices or ())
    return (
        f"`{names}`",
        f"`{parameter.envvar}`" if parameter.envvar else "",
        "Required" if parameter.required else _default(parameter.default),
        (parameter.help or "") + (f" One of {choices}." if choices else ""),
    )


def _default(value: object) -> str:
    if value == DEFAULT_DATA:  # which differs from one machine to the next
        return "The user's data folder"
    return f"`{value}`" if value else ""
