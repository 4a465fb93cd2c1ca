"""This machine's address on the local network, and a self-signed certificate for it."""

import socket
import tempfile
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from whosin.errors import FailedPreconditionError

_FOLDER = "certificates"
_ELSEWHERE = ("198.51.100.1", 9)
"""Reserved for documentation. Connecting a datagram socket picks a route, and sends nothing."""
_SHARED_ADDRESSES = IPv4Network("100.64.0.0/10")
"""Where private overlay networks put their machines."""
_VALID_FOR = timedelta(days=825)
"""The most that Apple's systems accept."""
_RENEW_BEFORE = timedelta(days=90)


def certificate_for(address: IPv4Address, data: Path) -> Path:
    """Return a file of a certificate and its key. It is kept, so that phones go on trusting it."""
    path = data / _FOLDER / f"{address}.pem"
    if not path.exists() or _read(path).not_valid_after_utc < datetime.now(UTC) + _RENEW_BEFORE:
        _write_certificate(path, address)
    return path


def fingerprint(certificate: Path) -> str:
    return _read(certificate).fingerprint(hashes.SHA256()).hex(" ").upper()


def own_address() -> IPv4Address:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(_ELSEWHERE)
        except OSError as error:
            raise FailedPreconditionError("--lan needs a network, and none is connected") from error
        address = IPv4Address(probe.getsockname()[0])
    if not (address.is_private or address in _SHARED_ADDRESSES):
        raise FailedPreconditionError(
            f"this machine's address, {address}, is on the internet and not on a local network; "
            "to serve there, give --host, --tls-certificate and --tls-key in place of --lan"
        )
    return address


def _read(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except ValueError as error:
        raise FailedPreconditionError(f"{path} is damaged; delete it to get a new one") from error


def _write_certificate(path: Path, address: IPv4Address) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Whosin at {address}")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(since := now - timedelta(days=1))  # for a phone whose clock is slow
        .not_valid_after(since + _VALID_FOR)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(address)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
        draft.write(certificate.public_bytes(pem))
    Path(draft.name).replace(path)
