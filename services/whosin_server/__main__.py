"""The `whosin` command."""

import gc
import signal
import sys
from importlib.util import find_spec

from whosin_server.common import runtime


def main() -> None:
    if not all(map(find_spec, ("typer", "onnxruntime"))):
        sys.exit(
            "This is the Whosin SDK alone. The command needs the `server` extra: "
            'in a checkout, run: pip install ".[server]"'
        )
    runtime.tune()
    try:
        from whosin_server.cli.app import run

        run()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        gc.freeze()  # and so exit without looking for cycles in all that is loaded


if __name__ == "__main__":
    main()
