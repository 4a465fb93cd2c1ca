"""Groups of faces: listing and correcting them, and the questions that name them."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from whosin.errors import InvalidArgumentError, NotFoundError
from whosin.v1 import library_groups_pb2 as pb
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, Action, FaceState
from whosin_server.common import validation
from whosin_server.inference.groups import finding, questions
from whosin_server.inference.groups.merges import Merge
from whosin_server.inference.groups.overview import OPEN_STATES, FaceSet, Overview
from whosin_server.library.api import Methods
from whosin_server.library.db import idempotency, paging
from whosin_server.library.db.schema import faces
from whosin_server.library.db.scope import Scope
from whosin_server.library.reading import group_views, views
from whosin_server.library.store import group_corrections

SAMPLE_FACES = 6
MAX_GROUPS_IN_MERGE = 1000
MAX_SKIPPED_QUESTIONS = 10_000
DEFAULT_FACES_IN_QUESTION = 1000

_Item = TypeVar("_Item")
_Correction = TypeVar(
    "_Correction", pb.MergeGroupsRequest, pb.SplitGroupRequest, pb.DismissMergeSuggestionRequest
)


class GroupMethods(Methods):
    def list_groups(self, request: pb.ListGroupsRequest) -> pb.ListGroupsResponse:
        overview = self._overview(request.library_id)
        groups = [g for g in overview.groups.values() if len(g.rows) >= request.min_size]
        if around := request.around_group_id:
            if not len(members := overview.members(around)):
                raise NotFoundError(
                    f"library {request.library_id!r} has no group {around!r}",
                    reason="GROUP_NOT_FOUND",
                )
            likeness = finding.likeness_of_groups(overview, members) | {around: math.inf}
            page, token = _page(groups, lambda group: (-likeness[group.id], group.id), request)
        else:
            page, token = _page(groups, lambda group: (-len(group.rows), group.id), request)
        samples = _samples(overview, page)
        shown = [_group(overview, group, samples[group]) for group in page]
        return pb.ListGroupsResponse(groups=shown, next_page_token=token, total_size=len(groups))

    def merge_groups(self, request: pb.MergeGroupsRequest) -> Action:
        validation.at_most(request.group_ids, MAX_GROUPS_IN_MERGE, "group_ids")
        into = validation.identifier(request.into_group_id, "into_group_id")
        going = {validation.identifier(each, "group_ids") for each in request.group_ids} - {into}
        if not going:
            raise InvalidArgumentError("group_ids must hold a group other than into_group_id")
        return self._correct(request, group_corrections.merge)

    def split_group(self, request: pb.SplitGroupRequest) -> Action:
        validation.identifier(request.group_id, "group_id")
        validation.at_most(request.face_ids, validation.MAX_FACES_IN_LABEL, "face_ids")
        if not request.face_ids:
            raise InvalidArgumentError("face_ids is empty")
        return self._correct(request, group_corrections.split)

    def list_merge_suggestions(
        self, request: pb.ListMergeSuggestionsRequest
    ) -> pb.ListMergeSuggestionsResponse:
        overview = self._overview(request.library_id)
        page, token = _page(
            self._core.overviews.merges(overview),
            lambda merge: (-merge.probability, f"{merge.source.id}\n{merge.into.id}"),
            request,
        )
        shown = _suggestions(overview, page)
        return pb.ListMergeSuggestionsResponse(suggestions=shown, next_page_token=token)

    def dismiss_merge_suggestion(self, request: pb.DismissMergeSuggestionRequest) -> Action:
        source, into = request.source, request.into
        for field, side in (("source", source), ("into", into)):
            if bool(side.group_id) == bool(side.person_id):
                raise InvalidArgumentError(f"{field} takes either a group_id or a person_id")
            validation.identifier(side.group_id or side.person_id, field)
        if (source.group_id, source.person_id) == (into.group_id, into.person_id):
            raise InvalidArgumentError("source and into are the same")
        return self._correct(request, group_corrections.dismiss)

    def find_similar_faces(
        self, request: pb.FindSimilarFacesRequest
    ) -> pb.FindSimilarFacesResponse:
        states = set(request.states) or {*OPEN_STATES, FACE_STATE_LABELLED}
        for state in states:
            validation.choice(state, FaceState.DESCRIPTOR, "states")
        overview = self._overview(request.library_id)
        row = group_views.row_of(self._database, request.library_id, overview, request.face_id)
        ratios = finding.similar_faces(overview, row, list(states))
        page, token = _page(list(ratios), lambda face_id: (-ratios[face_id], face_id), request)
        with self._database.read(request.library_id) as scope:
            found = {f.id: f for f in views.faces_of(scope, scope.rows_among(faces, "id", page))}
        shown = [pb.SimilarFace(face=found[f], log_ratio=ratios[f]) for f in page if f in found]
        return pb.FindSimilarFacesResponse(faces=shown, next_page_token=token)

    def next_question(self, request: pb.NextQuestionRequest) -> pb.NextQuestionResponse:
        validation.at_most(request.skip_question_ids, MAX_SKIPPED_QUESTIONS, "skip_question_ids")
        limit = min(request.max_faces or DEFAULT_FACES_IN_QUESTION, validation.MAX_FACES_IN_LABEL)
        overview = self._overview(request.library_id)
        merges, skipped = self._core.overviews.merges(overview), set(request.skip_question_ids)
        chosen = questions.choose_question(overview, merges, skipped, limit)
        return pb.NextQuestionResponse(
            question=_question(overview, chosen, limit) if chosen else None,
            open_face_count=int(overview.is_open.sum()),
        )

    def _overview(self, library_id: str) -> Overview:
        overview = self._core.overviews.current(library_id)
        with self._database.read(library_id) as scope:
            return group_views.narrowed(scope, overview)

    def _correct(
        self, request: _Correction, write: Callable[[Scope, _Correction], Action]
    ) -> Action:
        with self._database.write(request.library_id) as scope:
            return idempotency.once(
                scope, request, request.request_id, Action, lambda: write(scope, request)
            )


def _page(
    items: Sequence[_Item], key: Callable[[_Item], tuple[float, str]], request: paging.PageRequest
) -> tuple[Sequence[_Item], str]:
    """Return one page of items, in the order of their keys, and the next page's token."""
    rest, limit = paging.remaining(items, key, request), paging.page_limit(request.page_size)
    return rest[:limit], paging.make_token(key(rest[limit - 1])) if len(rest) > limit else ""


def _samples(overview: Overview, sets: Sequence[FaceSet]) -> dict[FaceSet, list[str]]:
    chosen = overview.most_typical([each.rows for each in sets], SAMPLE_FACES)
    return dict(zip(sets, chosen, strict=True))


def _group(overview: Overview, group: FaceSet, samples: list[str]) -> pb.Group:
    shown = pb.Group(
        id=group.id,
        size=len(group.rows),
        sample_face_ids=samples,
        revision=overview.roster.revision,
    )
    if guess := overview.guesses.get(group.id):
        shown.person_id, shown.probability = guess.person_id, guess.probability
        shown.name = overview.names.get(guess.person_id, "")
    return shown


def _side(overview: Overview, chosen: FaceSet, samples: list[str]) -> pb.MergeSide:
    side = pb.MergeSide(size=len(chosen.rows), sample_face_ids=samples)
    if chosen.is_person:
        side.person_id, side.name = chosen.id, overview.names.get(chosen.id, "")
    else:
        side.group_id = chosen.id
    return side


def _suggestions(overview: Overview, merges: Sequence[Merge]) -> list[pb.MergeSuggestion]:
    samples = _samples(overview, [side for merge in merges for side in (merge.source, merge.into)])
    return [
        pb.MergeSuggestion(
            source=_side(overview, merge.source, samples[merge.source]),
            into=_side(overview, merge.into, samples[merge.into]),
            probability=merge.probability,
            revision=overview.roster.revision,
        )
        for merge in merges
    ]


def _question(overview: Overview, question: questions.Question, max_faces: int) -> pb.Question:
    face_ids = questions.surest_faces(overview, question, max_faces)
    shown = pb.Question(id=question.id, face_ids=face_ids, revision=overview.roster.revision)
    if question.merge:
        shown.kind = pb.QUESTION_KIND_SAME_PERSON
        shown.merge.CopyFrom(*_suggestions(overview, [question.merge]))
    elif question.person_id:
        is_check = question.is_check
        shown.kind = pb.QUESTION_KIND_CHECK_LABEL if is_check else pb.QUESTION_KIND_CONFIRM_PERSON
        shown.person_id = question.person_id
        shown.name = overview.names.get(question.person_id, "")
    else:
        shown.kind, shown.group_id = pb.QUESTION_KIND_NAME_GROUP, question.group_id
    return shown
