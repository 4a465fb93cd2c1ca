"""The library service's methods, one module for each kind of thing."""

from whosin_server.library.core import Core


class Methods:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.database
