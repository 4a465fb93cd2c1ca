"""From the names in files to the people in a library."""

import hashlib
import threading
import unicodedata
from collections import defaultdict
from contextlib import suppress

from whosin import (
    FailedPreconditionError,
    InvalidArgumentError,
    LibraryClient,
    NotFoundError,
    Person,
)
from whosin_server.common.validation import APOSTROPHES, folded_name
from whosin_server.folders.import_state import ImportState, salted_hash
from whosin_server.folders.metadata import PhotoMetadata
from whosin_server.folders.tags import Label, Tags


class PeopleByName:
    """Finds or adds the person for each name. Threads may share it.

    A new person's id is a hash of their name under the library's salt. It gives nothing away
    outside the library, and lets any machine find them when renamed, or see that they were deleted.
    """

    def __init__(self, library: LibraryClient, state: ImportState | None = None) -> None:
        """With no state, the library is a temporary one, and gets the same ids on every run."""
        self._library = library
        self._state = state
        self._salt = library.describe().salt if state else ""
        self._lock = threading.RLock()
        self._ids: set[str] = set()
        self._by_name = defaultdict[str, list[str]](list)
        self._by_nickname = defaultdict[str, list[str]](list)
        for person in library.list_people(include_hidden=True):
            self._index(person)

    def tags_from(self, metadata: PhotoMetadata) -> Tags:
        """The names that are left out join `metadata.notes`."""

        def id_or_note(name: str) -> str:
            try:
                return self.find_or_add(name)
            except InvalidArgumentError as error:
                metadata.notes.append(f"left out {name}: {error}")
                return ""

        labels = [
            Label(person_id, rectangle, may_be_stale)
            for name, rectangle, may_be_stale in metadata.faces
            if (person_id := name and id_or_note(name)) or not name
        ]
        mentions = list(dict.fromkeys(filter(None, map(id_or_note, metadata.mentions))))
        return Tags(
            labels,
            mentions,
            metadata.taken_at,
            metadata.position,
            is_dated_by_name=metadata.is_dated_by_name,
        )

    def find_or_add(self, name: str) -> str:
        with self._lock:
            if not (person_id := self.find(name)):
                person_id = salted_hash(self._salt, _plain_hash(folded_name(name)))
                self._index(self._library.create_person(name, person_id=person_id))
            return person_id

    def find(self, name: str) -> str:
        """Return the person's id or "". Raise if it is a deleted person's name, or several's."""
        plain = _plain_hash(folded_name(name))
        candidates = [
            each for form in _spellings(name) for each in self._ids_for(_plain_hash(form))
        ]
        with self._lock:
            # Someone who was renamed in the library is still who the old name means.
            if person_id := next(filter(self._ids.__contains__, candidates), ""):
                return person_id
            if person_id := self._called(folded_name(name)):
                if self._state:
                    self._state.remember_name(plain, person_id)
                return person_id
        return next(filter(None, map(self._successor, candidates)), "")

    def _ids_for(self, plain: str) -> list[str]:
        remembered = self._state.person_called(plain) if self._state else ""
        # Release 0.1.0 took the plain hash as the id.
        return list(filter(None, (remembered, salted_hash(self._salt, plain), plain)))

    def _called(self, folded: str) -> str:
        found = self._by_name[folded] or self._by_nickname[folded]
        if len(found) > 1:
            raise InvalidArgumentError(f"{len(found)} people in the library go by that name")
        return next(iter(found), "")

    def _successor(self, person_id: str) -> str:
        try:
            with suppress(NotFoundError):
                return self._library.get_person(person_id, follow_merges=True).id
        except FailedPreconditionError:
            raise InvalidArgumentError(
                "that person was deleted from the library", reason="DELETED"
            ) from None
        return ""

    def _index(self, person: Person) -> None:
        self._ids.add(person.id)
        self._by_name[folded_name(person.name)].append(person.id)
        for nickname in set(map(folded_name, person.nicknames)):
            self._by_nickname[nickname].append(person.id)


def _spellings(name: str) -> list[str]:
    """Release 0.1.0 told apostrophes apart, and ids last. The name's own kind comes first."""
    kinds = sorted(APOSTROPHES, key=lambda kind: kind not in name)
    spelled = (folded_name(name).replace("'", kind) for kind in kinds)
    return list(dict.fromkeys(unicodedata.normalize("NFKC", form) for form in spelled))


def _plain_hash(folded: str) -> str:
    return hashlib.sha256(f"person:{folded}".encode()).hexdigest()[:32]
