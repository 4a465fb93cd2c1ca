"""Write the bytecode of the modules that Whosin imports, so that it starts quickly.

pip would compile every module of every dependency, which takes 80 MB more.
"""

import pkgutil
import sys
from contextlib import suppress
from importlib import import_module

_IMPORTED_LATE = ("tqdm", "typer._adapters")
"""Typer loads Pydantic only when it reads a command's arguments."""


def main() -> None:
    sys.dont_write_bytecode = False
    server = import_module("whosin_server")
    for module in pkgutil.walk_packages(server.__path__, "whosin_server."):
        if module.name.endswith(".migrations.env"):  # importing it runs a migration
            continue
        with suppress(ModuleNotFoundError):  # it belongs to an extra
            import_module(module.name)
    for name in _IMPORTED_LATE:
        with suppress(ModuleNotFoundError):
            import_module(name)
    import_module("PIL.Image").init()  # its plugins


if __name__ == "__main__":
    main()
