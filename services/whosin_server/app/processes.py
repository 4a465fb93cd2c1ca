"""Child processes that run one task at a time, and whose death costs only that task.

`concurrent.futures` would not do: one death breaks its whole pool, its processes inherit the
environment, and the parent unpickles whatever they send. Here only bytes and JSON come back.
"""

import json
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from queue import LifoQueue
from typing import IO

from whosin.errors import UnavailableError, WhosinError, error_for
from whosin_server.common import runtime
from whosin_server.common.failures import as_whosin_error

logger = logging.getLogger(__name__)

Task = Callable[..., bytes]
"""It must be picklable. Its one argument, if any, is a file that was lent to it."""

_LENGTH_BYTES = 4
_GRACE_SECONDS = 10


class ProcessDiedError(UnavailableError):
    def __init__(self, status: int) -> None:
        self.cause = str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"
        super().__init__(f"a worker process died ({self.cause})", reason="PROCESS_DIED")


class ChildProcess:
    """Starts with its first task, and again after it has died. It never outlives this process."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._stop: Callable[[], object] = lambda: None

    def run(self, task: Task, timeout: int | None = None, file: IO[bytes] | None = None) -> bytes:
        """Raise what the task raises, or ProcessDiedError, or TimeoutError."""
        if self._running is None or self._running[0].poll() is not None:
            self._stop()
            self._running = self._start()
        process, channel = self._running
        channel.settimeout(timeout)
        try:
            socket.send_fds(channel, [b"."], [file.fileno()] if file else [])
            _send(channel, pickle.dumps((task, timeout)))
            failure, result = _receive(channel), _receive(channel)
        except BaseException as error:  # Even after Ctrl-C, a late answer must reach no other task.
            self._stop()
            if isinstance(error, EOFError | ConnectionError):
                raise ProcessDiedError(process.returncode) from None
            raise
        if failure:
            code, message, reason, stack = json.loads(failure)
            if stack:
                logger.error("Unexpected failure in a worker process: %s\n%s", message, stack)
            raise error_for(code, message, reason)
        return result

    def kill(self) -> None:
        """Any thread may call this. A task under way fails."""
        if running := self._running:
            running[0].kill()
            running[0].wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],  # -P keeps the user's folder off the path
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=self._environment,
                start_new_session=True,  # Ctrl-C is for the parent to act on
            )
        self._stop = weakref.finalize(self, _stop, process, ours)
        return process, ours


class ProcessPool:
    def __init__(self, size: int, environment: Mapping[str, str]) -> None:
        # The last one used is the next, so that no more start than are needed at once.
        self._idle = LifoQueue[ChildProcess]()
        for _ in range(size):
            self._idle.put(ChildProcess(environment))

    @contextmanager
    def borrow(self) -> Iterator[ChildProcess]:
        process = self._idle.get()
        try:
            yield process
        finally:
            self._idle.put(process)


def _stop(process: subprocess.Popen[bytes], channel: socket.socket) -> None:
    process.kill()
    process.wait()
    channel.close()


def _send(channel: socket.socket, message: bytes) -> None:
    channel.sendall(len(message).to_bytes(_LENGTH_BYTES) + message)


def _receive(channel: socket.socket) -> bytes:
    return _read(channel, int.from_bytes(_read(channel, _LENGTH_BYTES)))


def _read(channel: socket.socket, count: int) -> bytes:
    pieces = []
    while count:
        if not (piece := channel.recv(count)):
            raise EOFError
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)


def _answer(channel: socket.socket, message: bytes, descriptors: list[int]) -> None:
    failure, result = "", b""
    try:
        with as_whosin_error(), ExitStack() as cleanup:
            files = [cleanup.enter_context(os.fdopen(each, "rb")) for each in descriptors]
            task, timeout = pickle.loads(message)
            # Should the parent be killed, the kernel still ends a task that hangs in native code.
            signal.alarm(timeout + _GRACE_SECONDS if timeout else 0)
            result = task(*files)
    except WhosinError as error:
        # The stack without the exception's own words, which may hold names or face data.
        cause = error.__cause__ if error.code == WhosinError.code else None
        stack = "".join(traceback.format_tb(cause.__traceback__)) if cause else ""
        failure = json.dumps([error.code, error.message, error.reason, stack])
    signal.alarm(0)
    _send(channel, failure.encode())
    _send(channel, result)


def _serve_parent() -> None:
    runtime.tune()
    logging.disable()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the parent first finishes the calls under way
    channel = socket.socket(fileno=sys.stdin.fileno())
    # Tasks run on another thread, so that this one sees at once when the parent has gone.
    runner = ThreadPoolExecutor(1)
    with suppress(EOFError, ConnectionError):
        while True:
            _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
            runner.submit(_answer, channel, _receive(channel), descriptors)
    os._exit(0)


if __name__ == "__main__":
    _serve_parent()
