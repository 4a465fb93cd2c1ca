"""Finding the ids in any request or answer, by the names that the protos give their fields."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, cast

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from whosin_server.library.store.visibility import Noun

_ID_FIELD = re.compile(r"(?:\w+_)?(photo|face|person)_ids?")
_OTHER_ID_FIELDS: dict[str, Noun] = {
    "whosin.v1.Photo.id": "photo",
    "whosin.v1.Person.id": "person",
    "whosin.v1.AddPhotoRequest.portrait_of": "person",
}
"""A face's own id is not among them, since it comes with its photo's."""


@cache
def noun_of(field: FieldDescriptor) -> Noun | None:
    """Return the kind of thing whose id a field holds, if it holds one."""
    named = _ID_FIELD.fullmatch(field.name)
    return cast("Noun", named[1]) if named else _OTHER_ID_FIELDS.get(field.full_name)


def values_of(field: FieldDescriptor, value: Any) -> Any:
    """Return the values of a field that is set, however many it has."""
    if field.message_type and field.message_type.GetOptions().map_entry:
        return ()
    return [value] if isinstance(value, str | Message) else value


def messages_in(message: Message) -> Iterator[Message]:
    """Yield a message, and then all those inside it."""
    yield message
    for field, value in message.ListFields():
        for inner in values_of(field, value) if field.message_type else ():
            yield from messages_in(inner)


def ids_in(*messages: Message) -> defaultdict[Noun, set[str]]:
    """Return the ids in the messages' own fields."""
    ids = defaultdict[Noun, set[str]](set)
    for message in messages:
        for field, value in message.ListFields():
            if noun := noun_of(field):
                ids[noun].update(values_of(field, value))
    return ids
