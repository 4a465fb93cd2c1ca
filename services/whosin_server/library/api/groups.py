"""Groups of faces, and the questions that name them."""

from typing import NoReturn

from whosin.errors import UnavailableError
from whosin_server.library.api import Methods


class GroupMethods(Methods):
    def _unwritten(self, _request: object) -> NoReturn:
        raise UnavailableError("groups are not served yet")

    list_groups = merge_groups = split_group = list_merge_suggestions = _unwritten
    dismiss_merge_suggestion = find_similar_faces = next_question = _unwritten
