"""`whosin cameras`."""

from datetime import timedelta
from typing import Annotated

import typer

from whosin import Camera
from whosin_server.cli.manage.common import Session, in_session
from whosin_server.cli.terminal import counted

cameras = typer.Typer(help="Cameras, and the corrections of their clocks.", no_args_is_help=True)

_MAX_DAYS = 100_000


def _columns(camera: Camera) -> list[object]:
    offset = (
        f"{'-' if camera.clock_offset < 0 else '+'}{timedelta(seconds=abs(camera.clock_offset))}"
    )
    source = "given" if camera.is_given else "estimated"
    return [camera.id, counted(camera.photo_count, "photo"), offset, source]


@cameras.command("list")
@in_session
def list_cameras(session: Session) -> None:
    """List the cameras, with what is added to the times of each."""
    session.show(session.library.list_cameras(), _columns)


@cameras.command("set")
@in_session
def set_offset(
    session: Session,
    camera: str,
    days: Annotated[int, typer.Option(min=-_MAX_DAYS, max=_MAX_DAYS)] = 0,
    hours: Annotated[int, typer.Option(min=-_MAX_DAYS, max=_MAX_DAYS)] = 0,
    minutes: Annotated[int, typer.Option(min=-_MAX_DAYS, max=_MAX_DAYS)] = 0,
) -> None:
    """Say what to add to a camera's times. With no option, say that its clock is right."""
    offset = timedelta(days=days, hours=hours, minutes=minutes)
    session.show([session.library.set_clock_offset(camera, offset)], _columns)


@cameras.command()
@in_session
def clear(session: Session, camera: str) -> None:
    """Have a camera's correction estimated again."""
    session.show([session.library.set_clock_offset(camera, None)], _columns)
