"""Telling a caption from what cameras and programs write in its place."""

import re

from whosin_server.common.validation import MAX_CAPTION_LENGTH

_MAKERS = (
    "agfaphoto|benq|canon|casio|fuji(?:film)?|gopro|hp|huawei|kodak|konica|lg|minolta|nikon|olympus"
    "|om|panasonic|pentax|praktica|ricoh|samsung|sanyo|sony|toshiba|vivitar"
)
_BOILERPLATE = re.compile(
    rf"(?:(?:{_MAKERS}) )*(?:digital (?:still )?(?:camera|image)|dsc|camera(?: pictures)?)"
    r"|default|untitled|description|screenshot|my beautiful picture|exif_jpeg_\w+|[\W_]*"
    r"|<.*(?:samsung|digimax|kenox)[^>]*>|dcim[\\/].*|\S+\.(?:jpe?g|png|heic|tiff?)"
    r"|(?:img|dsc[nf]?|pict)[-_]?\d+|lead technologies.*"
    r"|(?:processed|created|made) with (?:vsco|gimp|moldiv).*"
    r"|hdr(?:pl)?|cof|dav|sdr|mde|ptr|rpt|rbt|rhdr|fbt|fptbty|bty|oplus_\d+",  # phones' modes
    re.IGNORECASE,
)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def tidy_text(text: str) -> str:
    """Return a caption or a comment as the library takes it."""
    return _NOT_TEXT.sub("", text).strip()[:MAX_CAPTION_LENGTH]


def as_caption(text: str) -> str:
    """Return "" for what nobody wrote."""
    text = tidy_text(text)
    return "" if _BOILERPLATE.fullmatch(" ".join(text.split())) else text
