"""`whosin groups`."""

from itertools import islice
from typing import Annotated

import typer

from whosin import MergeSide, Question, QuestionKind
from whosin_server.cli.manage.common import Session, Who, Yes, in_session
from whosin_server.cli.manage.faces import FaceIds
from whosin_server.cli.terminal import counted, say

groups = typer.Typer(help="Faces that seem to be one person.", no_args_is_help=True)

Most = Annotated[int, typer.Option(min=1, help="How many to list.")]


def _side(side: MergeSide) -> str:
    return f"{side.name} ({side.person_id})" if side.person_id else f"group {side.group_id}"


def _wording(question: Question) -> list[str]:
    faces = counted(len(question.face_ids), "face")
    match question.kind:
        case QuestionKind.QUESTION_KIND_NAME_GROUP:
            text = f"Who is in group {question.group_id}, of {faces}?"
        case QuestionKind.QUESTION_KIND_CONFIRM_PERSON:
            text = f"Is {question.name} ({question.person_id}) in these {faces}?"
        case QuestionKind.QUESTION_KIND_CHECK_LABEL:
            text = (
                f"Is {question.name} ({question.person_id}) really in these {faces}, as labelled?"
            )
        case _:
            text = f"Are {_side(question.merge.source)} and {_side(question.merge.into)} the same?"
    return [text, f"[{question.id}]", *question.face_ids]


@groups.command("list")
@in_session
def list_groups(
    session: Session,
    around: Annotated[str, typer.Option(metavar="GROUP", help="The most alike first.")] = "",
    most: Most = 50,
) -> None:
    """List the groups that still have unlabelled faces, the largest first."""
    session.show(
        islice(session.library.list_groups(around=around), most),
        lambda g: [g.id, counted(g.size, "face"), g.name and f"{g.name}? {g.probability:.0%}"],
    )


@groups.command()
@in_session
def name(session: Session, group: str, who: Who, yes: Yes = False) -> None:
    """Name a group's unlabelled faces. A new name adds a person."""
    session.show_action(session.library.label_group(group, **session.naming(who, yes)))


@groups.command()
@in_session
def ignore(session: Session, group: str) -> None:
    """Say that a group is a stranger."""
    session.show_action(session.library.ignore(group_id=group))


@groups.command()
@in_session
def merge(
    session: Session, group: list[str], into: Annotated[str, typer.Option(metavar="GROUP")]
) -> None:
    """Say that some groups are one person."""
    session.show_action(session.library.merge_groups(group, into=into))


@groups.command()
@in_session
def split(session: Session, group: str, face_ids: FaceIds) -> None:
    """Move some of a group's faces to a new group."""
    session.show_action(session.library.split_group(group, face_ids))


@groups.command()
@in_session
def suggestions(session: Session, most: Most = 50) -> None:
    """List groups and people that may be one."""
    session.show(
        islice(session.library.list_merge_suggestions(), most),
        lambda merge: [f"{merge.probability:4.0%}", _side(merge.source), _side(merge.into)],
    )


@groups.command("next")
@in_session
def next_question(
    session: Session,
    skip: Annotated[list[str] | None, typer.Option(metavar="QUESTION")] = None,
) -> None:
    """Ask the question that would settle the most faces."""
    if question := session.library.next_question(skip=skip or ()):
        session.show([question], _wording)
    elif not session.json:
        say("There is nothing to ask.")
