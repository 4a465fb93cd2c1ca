"""The public keys that a platform publishes. No call waits long for them."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jwt
import msgspec

from whosin.errors import UnavailableError

logger = logging.getLogger(__name__)

_RSA_ALGORITHMS = [kind + bits for kind in ("PS", "RS") for bits in ("256", "384", "512")]
ALGORITHMS = ["EdDSA", "ES256", "ES384", "ES512", *_RSA_ALGORITHMS]

_LIFETIME_SECONDS, _RENEWAL_SECONDS = 300, 240
_PAUSE_SECONDS = 30
"""Between fetches, since anybody can send an unknown key's id."""
_FETCH_SECONDS = 5
_WAIT_SECONDS = 2
"""Counted from a fetch's start. Calls that wait hold threads which all other calls need too."""


class PublicKeys:
    def __init__(self, jwks_url: str) -> None:
        self._client = jwt.PyJWKClient(jwks_url, cache_jwk_set=False, timeout=_FETCH_SECONDS)
        self._changed = threading.Condition()
        self._keys: dict[tuple[str, str], jwt.PyJWK] = {}
        self._asked_at = self._fetched_at = self._wait_until = -math.inf

    def find(self, key_id: str, algorithm: str) -> jwt.PyJWK | None:
        """Return None if the platform has no such key, and raise if that cannot be known now."""
        wanted = key_id, algorithm
        with self._changed:
            if wanted not in self._keys or self._age() > _RENEWAL_SECONDS:
                self._start_fetching()
            if wanted not in self._keys or self._age() > _LIFETIME_SECONDS:
                self._changed.wait_for(self._has_answered, self._wait_until - time.monotonic())
                if not self._has_answered():
                    raise UnavailableError(
                        "the platform's public keys cannot be fetched", reason="JWKS_UNAVAILABLE"
                    )
            return self._keys.get(wanted)

    def _age(self) -> float:
        return time.monotonic() - self._fetched_at

    def _has_answered(self) -> bool:
        return self._fetched_at >= self._asked_at

    def _start_fetching(self) -> None:
        now, is_up = time.monotonic(), self._has_answered()
        if now - self._asked_at > (_PAUSE_SECONDS if is_up else _FETCH_SECONDS):
            self._asked_at, self._wait_until = now, now + (_WAIT_SECONDS if is_up else 0)
            threading.Thread(target=self._fetch, name="jwks", daemon=True).start()

    def _fetch(self) -> None:
        try:
            published = msgspec.convert(self._client.fetch_data().get("keys"), list[dict[str, Any]])
            if not (keys := {name: key for each in published for name, key in _uses_of(each)}):
                raise ValueError("none of them has a `kid` and is for signatures")
        except (jwt.PyJWTError, msgspec.MsgspecError, OSError, ValueError) as error:
            logger.warning("Cannot fetch the platform's public keys: %s", error)
            return
        with self._changed:
            self._keys, self._fetched_at = keys, time.monotonic()
            self._changed.notify_all()


def _uses_of(published: dict[str, Any]) -> Iterator[tuple[tuple[str, str], jwt.PyJWK]]:
    """Yield a key under its id and each algorithm that it is for. A curve implies one; RSA not."""
    if published.get("kid") and published.get("use", "sig") == "sig":
        is_for_any = published.get("kty") == "RSA" and not published.get("alg")
        for algorithm in _RSA_ALGORITHMS if is_for_any else [""]:
            with suppress(jwt.PyJWTError):  # of a kind that is not ours to use
                key = jwt.PyJWK(published, algorithm)
                yield (str(published["kid"]), key.algorithm_name), key
