"""What these commands share: reaching a library, naming a person, and printing."""

import inspect
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Concatenate, ParamSpec, TypedDict, TypeVar

import typer
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from whosin import Action, Client, InvalidArgumentError, LibraryClient, NotFoundError, Person
from whosin_server.cli import options
from whosin_server.cli.terminal import counted, one_line, say

_P = ParamSpec("_P")
_M = TypeVar("_M", bound=Message)

Who = Annotated[str, typer.Argument(metavar="PERSON", help="A name, a nickname or an id.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
Album = Annotated[str, typer.Option(help="Only the photos of this album.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do, and do nothing.")]


class Naming(TypedDict):
    person_id: str
    new_person_name: str
    allow_erasing: bool


@dataclass(frozen=True)
class Session:
    client: Client
    library: LibraryClient
    json: bool

    def show(self, messages: Iterable[_M], columns: Callable[[_M], Iterable[object]]) -> None:
        for message in messages:
            if self.json:
                say(json.dumps(MessageToDict(message, preserving_proto_field_name=True)))
            else:
                say("  ".join(map(one_line, columns(message))).rstrip())

    def show_action(self, action: Action) -> None:
        self.show([action], lambda done: [f"Changed {counted(done.face_count, 'face')}."])

    def person_id(self, who: str) -> str:
        if person := self.find_person(who):
            return person.id
        raise NotFoundError(f"nobody is called {who!r}")

    def naming(self, who: str, yes: bool) -> Naming:
        """Return the SDK's options that name faces as someone, who may be new."""
        person = self.find_person(who)
        if person is None:
            return Naming(person_id="", new_person_name=who, allow_erasing=False)
        if person.opted_out:
            confirm(f"{person.name} has opted out, so this erases the face data. Go on?", yes)
        return Naming(person_id=person.id, new_person_name="", allow_erasing=person.opted_out)

    def find_person(self, who: str) -> Person | None:
        with suppress(NotFoundError):
            return self.library.get_person(who)
        called = list(self.library.list_people(name=who)) if who else []
        if len(called) > 1:
            ids = ", ".join(person.id for person in called)
            raise InvalidArgumentError(f"several people are called {who!r}; give an id: {ids}")
        return called[0] if called else None


def _session_options(
    library: Annotated[str, typer.Option(envvar="WHOSIN_LIBRARY", help="Its id.")] = "local",
    json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
) -> None:
    """Only its signature is used."""


def in_session(command: Callable[Concatenate[Session, _P], None]) -> Callable[..., None]:
    """Give a command the options that reach a library, in place of its first parameter."""

    @wraps(command)
    def run(
        *, library: str, json: bool, data: Path, server: str | None, token: str | None, **own: Any
    ) -> None:
        call: Callable[..., None] = command
        with options.client_from(data, server, token) as client:
            call(Session(client, client.library(library), json), **own)

    _, *own_parameters = inspect.signature(command).parameters.values()
    parameters = [*own_parameters, *inspect.signature(_session_options).parameters.values()]
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(f"{one_line(question)} This cannot be undone.", abort=True, err=True)


def enum_word(name: str, prefix: str) -> str:
    return name.removeprefix(prefix).lower().replace("_", "-")
