"""Finding the address book's names in a photo's caption and comments."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from whosin_server.common.validation import folded_name
from whosin_server.inference.album import Face, Photo

Words = tuple[str, ...]


class Cue(Enum):
    """How a sentence names someone. Its value is the odds that they are then in the photo."""

    LEFT_TO_RIGHT = 12.0
    WITH = 9.0
    PLAIN = 3.0
    ABSENT = 0.15


_PHRASES = {
    Cue.LEFT_TO_RIGHT: "from left, from the left, left to right, l to r, l r, "
    "de gauche, von links, de izquierda, da sinistra",
    Cue.WITH: "with, w, featuring, me and, avec, mit, con, com",
    Cue.ABSENT: "by, for, without, thanks, thank you, miss you, missing you, miss u, wish, "
    "tu me manques, merci, danke, gracias",
}
_ANYWHERE_ABSENT = {("miss", "you"), ("miss", "u"), ("were", "here"), ("me", "manques")}
"""These speak of an absent person on whichever side of the name they stand."""
_CUES = {tuple(each.split()): cue for cue, text in _PHRASES.items() for each in text.split(", ")}
_COMMENT_SHARE = 0.25
"""Of a caption's odds. Whoever comments may be talking of anyone."""
_MISCOUNTED = 0.05

_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff"
"""Chinese and Japanese put no spaces around a name, so each character is a word."""
_WORD = re.compile(rf"[{_UNSPACED}@]|[^\W_{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"[!?;\n\u3002]|(?<=\w{3})\.\s")
_LINK = re.compile(r"https?://\S+|www\.\S+")
_UNCOMPOSED = str.maketrans("øłđı", "oldi")


class Naming(NamedTuple):
    """One name in a text."""

    people: tuple[str, ...]
    """All who go by it."""
    odds: float
    place: int | None = None
    """In a list from left to right, its position."""


class NameFinder:
    def __init__(self, names: Mapping[str, Sequence[str]]) -> None:
        """`names` gives each person's name and then their nicknames, by id."""
        people = defaultdict[Words, set[str]](set)
        for person_id, own in names.items():
            for words in filter(None, map(_words, own)):
                people[words].add(person_id)
                people["".join(words),].add(person_id)  # as in @annsmith
            if own and len(parts := own[0].split()) > 1 and len(parts[0].rstrip(".")) > 1:
                people[_words(parts[0])].add(person_id)
        self._people = {words: tuple(sorted(ids)) for words, ids in people.items()}
        self._longest = max(map(len, [*self._people, *_CUES]))

    def find(self, caption: str, comments: Iterable[str]) -> list[Naming]:
        """Return each name once, with its strongest odds: comments repeat each other."""
        found = [*self._in_text(caption)]
        for comment in comments:
            found += [Naming(n.people, n.odds * _COMMENT_SHARE) for n in self._in_text(comment)]
        return list({each.people: each for each in sorted(found, key=lambda n: n.odds)}.values())

    def _in_text(self, text: str) -> Iterator[Naming]:
        for sentence in _SENTENCE_END.split(_LINK.sub(" ", text)):
            yield from self._in_sentence(_words(sentence))

    def _in_sentence(self, words: Words) -> Iterator[Naming]:
        is_absent = not _ANYWHERE_ABSENT.isdisjoint(pairwise(words))
        cue, start, listed = Cue.PLAIN, 0, 0
        while start < len(words):
            phrase = self._longest_phrase(words[start : start + self._longest])
            before, start = words[start - 1 : start], start + len(phrase)
            if phrase not in self._people:
                cue = _CUES.get(phrase, cue)
            elif not any(word.isdigit() for word in words[start : start + 1]):  # "May 2020"
                is_called = before == ("@",) and cue == Cue.PLAIN
                odds = (Cue.ABSENT if is_absent or is_called else cue).value
                is_listed = cue == Cue.LEFT_TO_RIGHT
                yield Naming(self._people[phrase], odds, listed if is_listed else None)
                listed += is_listed

    def _longest_phrase(self, words: Words) -> Words:
        phrases = (words[:length] for length in range(len(words), 1, -1))
        return next((each for each in phrases if each in self._people or each in _CUES), words[:1])


def odds_for(face: Face, photo: Photo, namings: Sequence[Naming]) -> dict[str, float]:
    """Return the odds that each person is in a photo, as they bear on one of its faces.

    A list from left to right that is as long as the row of faces points to one face each.
    """
    listed = sum(naming.place is not None for naming in namings)
    row = [each.id for each in photo.faces if listed and _is_surely_a_face(each)]
    odds: dict[str, float] = {}
    for naming in namings:
        share = 1 / len(naming.people)
        if naming.place is not None and naming.place < listed == len(row):
            share *= len(photo.faces) if row[naming.place] == face.id else _MISCOUNTED
        for person in naming.people:
            odds[person] = max(odds.get(person, 0.0), share * naming.odds)
    return odds


def _is_surely_a_face(face: Face) -> bool:
    return sum(face.detection.singletons.masses) < 0.5


def _words(text: str) -> Words:
    letters = unicodedata.normalize("NFKD", folded_name(text)).translate(_UNCOMPOSED)
    return tuple(_WORD.findall("".join(c for c in letters if not unicodedata.combining(c))))
