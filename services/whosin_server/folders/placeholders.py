"""What other programs write where a name should be, and that is nobody's name."""

import re

from whosin_server.common.validation import folded_name

# digiKam translates the names of its special tags, and writes them into files as it does any other.
_IGNORED = """
    ignored, ignore, ignored face, ignored faces, ignored people, stranger, strangers, diabaikan,
    genegeerd, hunsað, ignorada, ignoradas, ignorado, ignorados, ignorati, ignorerade, ignoriert,
    ignorované, ignorováno, ignoré, ignorés, kihagyva, ohitettu, pomijany, prezrto, ігнаруюцца,
    ігноровані, игнорируемые, игонорируемые, مُتجاهَل, იგნორირებულია, 已忽略, 무시됨
"""
_DIGIKAM_UNKNOWN = """
    unknown, anaithnid, bilinmeyen, desconeguda, desconhecidas, desconhecido, desconocido,
    descoñecido, ezezaguna, inconnu, inconnus, ismeretlen, necunoscut, nekonata, nepoznata,
    nezināmi, neznano, neznáme, neznámý, nežinoma, nieznany, okända, onbekend, sconosciuti,
    sconosciuto, tundmatu, tuntematon, ukendt, ukjend, ukjent, unbekannt, óþekkt, άγνωστα, невядома,
    невідомі, неизвестные, مجهول, ناشناخته, ਅਣਜਾਣ, უცნობია, មិនស្គាល់, 不明, 未知, 알 수 없음
"""
_DIGIKAM_UNCONFIRMED = """
    unconfirmed, berretsi gabea, ei vahvistettu, ikkje stadfesta, kinnitamata, neapstiprināti,
    nepotrjeno, nepotvrdené, nepotvrzeno, niepotwierdzona, non confermati, non confirmé,
    obekräftade, onaylanmamış, onbevestigd, sem confirmação, sen confirmar, sense confirmació,
    sin confirmar, unbestätigt, óstaðfest, χωρίς επιβεβαίωση, не пацверджана, не підтверджено,
    неподтверждённые, დაუდასტურებელი, 未确认, 미확인
"""  # noqa: RUF001
_OTHER_UNKNOWN = """
    unknown face, unknown faces, unknown person, unknown people, unnamed, unnamed person,
    unnamed people, unidentified, no name, n/a, unbenannt, sans nom, sin nombre, ffffffffffffffff
"""
"""The last is Picasa's id for a face with no name."""

_SURROUNDING_PUNCTUATION = re.compile(r"^[\s<(\[_?-]+|[\s>)\]_?-]+$")


def _key(name: str) -> str:
    return _SURROUNDING_PUNCTUATION.sub("", folded_name(name))


_IGNORED_KEYS = frozenset(map(_key, _IGNORED.split(",")))
_KEYS = _IGNORED_KEYS.union(
    map(_key, f",{_DIGIKAM_UNKNOWN},{_DIGIKAM_UNCONFIRMED},{_OTHER_UNKNOWN}".split(","))
)


def is_placeholder(name: str) -> bool:
    """An empty name is one too. "Unknown 2" is not: someone has told that person apart."""
    return _key(name) in _KEYS


def means_ignored(name: str) -> bool:
    """Say whether a placeholder means "a stranger", and not just "nobody has said yet"."""
    return _key(name) in _IGNORED_KEYS
