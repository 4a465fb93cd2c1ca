"""Which models the workers run, remembered from their answers so that reads need not ask."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from whosin.errors import UnavailableError, WhosinError

_Worker = TypeVar("_Worker")


class ModelVersions(NamedTuple):
    """The versions of the models that describe faces and clothes."""

    recogniser: str
    clothes_model: str
    """Empty while the clothing service is down."""

    def __str__(self) -> str:
        return "+".join(filter(None, self))


class ServedVersions:
    def __init__(self) -> None:
        self._by_recogniser: dict[str, ModelVersions] = {}

    def __contains__(self, model_versions: ModelVersions) -> bool:
        return self._by_recogniser.get(model_versions.recogniser) == model_versions

    def note(self, asked_for: str, answered: ModelVersions) -> ModelVersions:
        self._by_recogniser |= dict.fromkeys((asked_for, answered.recogniser), answered)
        return answered

    def watching(self, worker: _Worker) -> _Worker:
        """Wrap a worker, to forget the versions when it refuses what it described earlier."""
        return cast(_Worker, _Watched(worker, self._by_recogniser.clear))


class _Watched:
    def __init__(self, worker: object, forget: Callable[[], None]) -> None:
        self._worker, self._forget = worker, forget

    def __getattr__(self, name: str) -> Callable[[Any], Any]:
        def call(request: Any) -> Any:
            try:
                return getattr(self._worker, name)(request)
            except WhosinError as error:
                if error.reason != "MODEL_MISMATCH":
                    raise
                self._forget()
                raise UnavailableError(
                    f"a worker's model has just changed; try again: {error}", reason="MODEL_CHANGED"
                ) from error

        return call
