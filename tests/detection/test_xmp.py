import codecs
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.detection.files import xmp_of
from whosin.errors import InvalidArgumentError
from whosin_server.common.limits import MAX_XMP_BYTES, MAX_XMP_DEPTH
from whosin_server.common.xmp import field_of, parse_xmp

LABEL = "{http://ns.adobe.com/xap/1.0/}Label"
PACKET = xmp_of('xmp:Label="Zoë"')
TEXT = PACKET.decode()


def nested(depth):
    return b"<a>" * depth + b"</a>" * depth


@pytest.mark.parametrize(
    "packet",
    [
        PACKET,
        xmp_of(elements="<!-- note --><xmp:Label>\n Zoë </xmp:Label>"),
        b'\r\n<?xml version="1.0"?>' + PACKET + b"  \0\0",
        f'<?xpacket begin="\ufeff"?>{TEXT}   <?xpacket end="w"?>'.encode(),
        codecs.BOM_UTF8 + PACKET,
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        f'<?xml version="1.0" encoding="ISO-8859-1"?>{TEXT}'.encode("latin-1"),
    ],
    ids=range(8),
)
def test_a_field_is_read_however_it_was_written(packet):
    assert field_of(parse_xmp(packet), LABEL) == "Zoë"


def test_a_missing_field_is_empty():
    assert field_of(parse_xmp(nested(MAX_XMP_DEPTH)), LABEL) == ""


@pytest.mark.parametrize(
    ("packet", "reason"),
    [
        (PACKET.ljust(MAX_XMP_BYTES + 1), "XMP_TOO_LARGE"),
        (nested(MAX_XMP_DEPTH + 1), "XMP_TOO_DEEP"),
        (nested(100_000), "XMP_TOO_DEEP"),
        (b"", "XMP_MALFORMED"),
        (PACKET[:-5], "XMP_MALFORMED"),
        (b'<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>', "XMP_MALFORMED"),
    ],
    ids=lambda value: value if isinstance(value, str) else "packet",
)
def test_refusals(packet, reason):
    with pytest.raises(InvalidArgumentError) as refusal:
        parse_xmp(packet)
    assert refusal.value.reason == reason


@given(st.integers(0, len(PACKET)), st.integers(0, 8), st.binary(max_size=8))
def test_a_mangled_packet_is_read_or_refused(start, length, junk):
    with suppress(InvalidArgumentError):
        root = parse_xmp(PACKET[:start] + junk + PACKET[start + length :])
        assert len(field_of(root, LABEL)) <= len("Zoë") + len(junk)
