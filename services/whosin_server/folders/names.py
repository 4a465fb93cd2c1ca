"""From the names in files to the people in a library."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import MutableMapping

from whosin import FailedPreconditionError, InvalidArgumentError, LibraryClient, Person
from whosin_server.common.validation import folded_name


class Names:
    """Finds or adds the person for each name. Threads may share it."""

    def __init__(
        self, library: LibraryClient, remembered: MutableMapping[str, str] | None = None
    ) -> None:
        """`remembered` maps the hash of each name met on earlier runs to its person's id."""
        self._library = library
        self._remembered = {} if remembered is None else remembered
        self._lock = threading.Lock()
        self._ids: set[str] = set()
        self._by_name = defaultdict[str, list[str]](list)
        self._by_nickname = defaultdict[str, list[str]](list)
        for person in library.list_people():
            self._learn(person)

    def id_for(self, name: str) -> str:
        """Raise InvalidArgumentError if the name is a deleted person's, or several people's."""
        folded = folded_name(name)
        name_hash = hashlib.sha256(f"person:{folded}".encode()).hexdigest()[:32]
        with self._lock:
            # Someone who was renamed in the library is still who the old name means.
            person_id = self._remembered.get(name_hash, name_hash)
            if person_id not in self._ids:
                person_id = self._called(folded) or self._create(name, person_id)
            if self._remembered.get(name_hash, name_hash) != person_id:
                self._remembered[name_hash] = person_id
            return person_id

    def _called(self, folded: str) -> str | None:
        """A merge leaves one person's name as a nickname of the other."""
        found = self._by_name[folded] or self._by_nickname[folded]
        if len(found) > 1:
            raise InvalidArgumentError(f"{len(found)} people in the library go by that name")
        return next(iter(found), None)

    def _create(self, name: str, person_id: str) -> str:
        try:
            self._learn(self._library.create_person(name, person_id=person_id))
        except FailedPreconditionError as error:
            if error.reason not in ("DELETED", "MERGED"):
                raise
            raise InvalidArgumentError(
                "that person was deleted from the library", reason="DELETED"
            ) from None
        return person_id

    def _learn(self, person: Person) -> None:
        self._ids.add(person.id)
        self._by_name[folded_name(person.name)].append(person.id)
        for nickname in set(map(folded_name, person.nicknames)):
            self._by_nickname[nickname].append(person.id)
