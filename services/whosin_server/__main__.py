"""The `whosin` command."""

import gc
import signal
import sys

from whosin.errors import WhosinError
from whosin_server.common import runtime
from whosin_server.common.extras import require_extra


def main() -> None:
    try:
        require_extra("server", "The `whosin` command")
    except WhosinError as error:
        sys.exit(str(error))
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
