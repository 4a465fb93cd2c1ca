"""Parses XMP from untrusted files: within limits, and with no entities or external documents."""

from lxml import etree

from whosin.errors import InvalidArgumentError
from whosin_server.common.limits import MAX_XMP_BYTES, MAX_XMP_DEPTH

Element = etree._Element


def parse_xmp(packet: bytes) -> Element:
    """Return the root of an embedded packet or a sidecar, in any encoding that XML allows."""
    if len(packet) > MAX_XMP_BYTES:
        raise InvalidArgumentError(
            f"The XMP has {len(packet):,} bytes; the limit is {MAX_XMP_BYTES:,}",
            reason="XMP_TOO_LARGE",
        )
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(_trimmed(packet), parser)
    except etree.XMLSyntaxError as error:
        # The parser has its own, larger, limit on nesting.
        raise (_too_deep() if "depth" in error.msg else _malformed(error.msg)) from error
    if root.getroottree().docinfo.doctype:
        raise _malformed("it has a DOCTYPE")
    if root.xpath(f"boolean({'/*' * (MAX_XMP_DEPTH + 1)})"):
        raise _too_deep()
    return root


def field_of(element: Element, name: str) -> str:
    """Return the first `{namespace}Name` at or below the element, or "" if there is none.

    RDF lets a writer choose between an attribute and a child element.
    """
    for node in element.iter(etree.Element):
        value = node.text if node.tag == name else node.get(name)
        if value and value.strip():
            return value.strip()
    return ""


def _too_deep() -> InvalidArgumentError:
    message = f"The XMP is nested more than {MAX_XMP_DEPTH} deep"
    return InvalidArgumentError(message, reason="XMP_TOO_DEEP")


def _malformed(cause: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"The XMP is malformed: {cause}", reason="XMP_MALFORMED")


def _trimmed(packet: bytes) -> bytes:
    """Drop the padding that writers leave. In UTF-16, a zero byte is half of a letter."""
    is_wide = b"\0" in packet[:4]
    return packet if is_wide else packet.strip(b"\0 \t\r\n")
