"""Logs that say where something went wrong, and never with what.

An exception's text may quote a name, a key or a descriptor, and so may another package's message.
Both are left out; types and places in the code are kept.
"""

import errno
import json
import logging
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from whosin.errors import WhosinError

logger = logging.getLogger(__name__)

_TRUSTED = ("whosin_server.", "opentelemetry.exporter.")
"""The loggers whose messages hold nothing from a request."""


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def configure(log_format: LogFormat) -> None:
    """Send all that Python would print of its own accord through our formats."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if log_format == LogFormat.JSON else _Text())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.raiseExceptions = (
        False  # a message that cannot be written is printed, arguments and all
    )
    threading.excepthook = sys.unraisablehook = _log_uncaught


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields_of(record))


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields_of(record)
        line = "{time} {level} {logger}: {message}".format_map(fields)
        if "trace_id" in fields:
            line += f" (trace {fields['trace_id']})"
        return "\n".join([line, *fields.get("exception", ())])


def _fields_of(record: logging.LogRecord) -> dict[str, Any]:
    from opentelemetry.trace import get_current_span

    withheld = f"(text withheld) {record.filename}:{record.lineno} in {record.funcName}"
    fields: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": record.getMessage() if record.name.startswith(_TRUSTED) else withheld,
    }
    if (span := get_current_span().get_span_context()).is_valid:
        fields |= {"trace_id": f"{span.trace_id:032x}", "span_id": f"{span.span_id:016x}"}
    if record.exc_info and (error := record.exc_info[1]):
        fields["exception"] = list(_stack_trace(error))
    return fields


def _stack_trace(error: BaseException | None) -> Iterator[str]:
    """Yield the kind and the frames of an exception, and then of each of its causes."""
    seen: set[int] = set()
    while error and id(error) not in seen:
        yield f"{'caused by ' * bool(seen)}{_kind_of(error)}"
        for frame, line in traceback.walk_tb(error.__traceback__):
            yield f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_qualname}"
        seen.add(id(error))
        error = error.__cause__ or error.__context__


def _kind_of(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    if isinstance(error, WhosinError):
        return f"{name} {error.reason}"
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name} {errno.errorcode.get(error.errno, error.errno)}"
    return name


def _log_uncaught(details: "threading.ExceptHookArgs | sys.UnraisableHookArgs") -> None:
    logger.error("Uncaught failure", exc_info=details.exc_value)
