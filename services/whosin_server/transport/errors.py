"""What an error says on the wire, on either port."""

from typing import Any

from google.rpc import error_details_pb2

from whosin.errors import WhosinError

_MAX_CHARACTERS = 500
"""An error travels in trailers, twice, and clients refuse more than 8 KB of those."""


def short_message(error: WhosinError) -> str:
    return error.message[:_MAX_CHARACTERS].encode(errors="backslashreplace").decode()


def error_info(error: WhosinError) -> Any:
    return error_details_pb2.ErrorInfo(reason=error.reason, domain="whosin")
