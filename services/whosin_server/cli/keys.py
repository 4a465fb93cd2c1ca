"""`whosin keys`. A secret goes alone to standard output, so that a script can take it."""

from datetime import timedelta
from typing import Annotated

import typer

from whosin.arguments import KeyRole, TokenRole, role_name
from whosin.errors import FailedPreconditionError
from whosin_server.cli import options
from whosin_server.cli.terminal import say, warn
from whosin_server.transport.access import admin_key

keys = typer.Typer(help="Make, list and revoke keys and tokens.", no_args_is_help=True)


@keys.command()
def admin(data: options.Data = options.DEFAULT_DATA) -> None:
    """Print the admin key."""
    if not (secret := admin_key.stored_in(data)):
        raise FailedPreconditionError(f"{data} has no admin key yet; `whosin serve` makes one")
    say(secret)


@keys.command()
def link(data: options.Data = options.DEFAULT_DATA) -> None:
    """Print the page's link, with the admin key in it."""
    say(options.require_running(data).page_link())


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="What the key is for.")],
    role: Annotated[KeyRole, typer.Option(help="What it may do.")],
    library: Annotated[
        str | None, typer.Option(help="The one library that it opens. By default, all.")
    ] = None,
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
) -> None:
    """Make a key, and print its secret."""
    if library == "":  # such as an unset shell variable, which must not open every library
        raise typer.BadParameter("it is empty", param_hint="--library")
    with options.client_from(data, server, token) as client:
        made = client.access.create_key(name, role=role, library_id=library or "")
    warn(f"Made key {made.key.id}. Its secret is shown only now:")
    say(made.secret)


@keys.command("list")
def list_keys(
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
) -> None:
    """List the keys, without their secrets."""
    with options.client_from(data, server, token) as client:
        for key in client.access.list_keys():
            reach = f"library {key.library_id}" if key.library_id else "all libraries"
            made = key.created_at.ToDatetime().date()
            say(f"{key.id:16}  {made}  {role_name(key.role):6}  {key.name} ({reach})")


@keys.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="As `whosin keys list` shows it.")],
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
) -> None:
    """Revoke a key, and the tokens that it made."""
    with options.client_from(data, server, token) as client:
        client.access.revoke_key(key_id.strip())
    say(f"Revoked key {key_id}.")


@keys.command("token")
def create_token(
    library: Annotated[str, typer.Argument(help="The one library that it opens.")],
    role: Annotated[TokenRole, typer.Option(help="What it may do.")],
    minutes: Annotated[int, typer.Option(min=1, max=24 * 60, help="How long it lasts.")] = 60,
    subject: Annotated[str | None, typer.Option(help="The user whom it acts for.")] = None,
    album: Annotated[
        list[str] | None, typer.Option(help="Limit it to this album. Repeat it for several.")
    ] = None,
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
) -> None:
    """Make a short-lived token, and print it."""
    with options.client_from(data, server, token) as client:
        made = client.access.create_token(
            library,
            role=role,
            lifetime=timedelta(minutes=minutes),
            subject=subject,
            albums=album or None,
        )
    say(made.secret)
