"""The `whosin` command."""

import sys
from importlib.util import find_spec


def main() -> None:
    if not all(map(find_spec, ("typer", "onnxruntime"))):
        sys.exit(
            "This is the Whosin SDK alone. The command needs the `server` extra: "
            'in a checkout, run: pip install ".[server]"'
        )
    from whosin_server.cli.app import run

    run()


if __name__ == "__main__":
    main()
