"""A library's groups of faces, and the questions that name them."""

from collections.abc import Iterable, Iterator, Sequence

from whosin import arguments
from whosin._base import LibraryCalls
from whosin.arguments import listed, new_id
from whosin.v1 import library_groups_pb2 as pb
from whosin.v1.library_faces_pb2 import Action, FaceState

Ids = str | Iterable[str]
"""One id, or several."""


class GroupCalls(LibraryCalls):
    def list_groups(self, *, around: str = "", min_size: int = 1) -> Iterator[pb.Group]:
        """Yield the groups with open faces: the largest first, or the likest to group `around`."""
        request = pb.ListGroupsRequest(
            library_id=self.id, around_group_id=around, min_size=min_size
        )
        for page in arguments.pages(self.api.ListGroups, request):
            yield from page.groups

    def merge_groups(self, groups: Ids, *, into: str, seen_revision: int | None = None) -> Action:
        """Say that some groups are the same person as group `into`."""
        request = pb.MergeGroupsRequest(
            library_id=self.id,
            group_ids=listed(groups),
            into_group_id=into,
            seen_revision=seen_revision,
            request_id=new_id(),
        )
        return self.api.MergeGroups(request)

    def split_group(self, group_id: str, faces: Ids, *, seen_revision: int | None = None) -> Action:
        """Move some of a group's faces to a new group."""
        request = pb.SplitGroupRequest(
            library_id=self.id,
            group_id=group_id,
            face_ids=listed(faces),
            seen_revision=seen_revision,
            request_id=new_id(),
        )
        return self.api.SplitGroup(request)

    def list_merge_suggestions(self) -> Iterator[pb.MergeSuggestion]:
        """Yield groups and people that may be one, the likeliest first."""
        request = pb.ListMergeSuggestionsRequest(library_id=self.id)
        for page in arguments.pages(self.api.ListMergeSuggestions, request):
            yield from page.suggestions

    def dismiss_merge(
        self, suggestion: pb.MergeSuggestion, *, seen_revision: int | None = None
    ) -> Action:
        """Say that a suggestion's two sides are not one, for good."""
        request = pb.DismissMergeSuggestionRequest(
            library_id=self.id,
            source=suggestion.source,
            into=suggestion.into,
            seen_revision=seen_revision,
            request_id=new_id(),
        )
        return self.api.DismissMergeSuggestion(request)

    def find_similar_faces(
        self, face_id: str, *, states: Sequence[FaceState.ValueType] = ()
    ) -> Iterator[pb.SimilarFace]:
        """Yield up to 1000 faces of other photos, the most alike first."""
        request = pb.FindSimilarFacesRequest(library_id=self.id, face_id=face_id, states=states)
        for page in arguments.pages(self.api.FindSimilarFaces, request):
            yield from page.faces

    def next_question(self, *, skip: Ids = (), max_faces: int = 1000) -> pb.Question | None:
        """Return the question that would settle the most faces, but none whose id is in `skip`."""
        request = pb.NextQuestionRequest(
            library_id=self.id, skip_question_ids=listed(skip), max_faces=max_faces
        )
        response = self.api.NextQuestion(request)
        return response.question if response.HasField("question") else None
