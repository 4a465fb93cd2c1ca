import ssl

import pytest
import trustme

import whosin
from tests.http.calls import post
from tests.rpc.processes import WHOSIN, run
from tests.scenes import ANN, photo_of
from whosin_server.app.assembly import Setup, embedded_client
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service


class Authority:
    def __init__(self, folder, name):
        authority = trustme.CA()
        self.ca = folder / f"{name}.pem"
        authority.cert_pem.write_to_path(self.ca)
        self.issued = authority.issue_cert("127.0.0.1")
        self.files = {"tls_certificate": folder / "chain.pem", "tls_key": folder / "key.pem"}

    def install_chain(self):
        self.issued.cert_chain_pems[0].write_to_path(self.files["tls_certificate"])

    def install(self):
        self.install_chain()
        self.issued.private_key_pem.write_to_path(self.files["tls_key"])
        return Listening(port=0, http_port=0, **self.files)

    def is_shown_on_both_ports(self, running):
        with whosin.connect(running.address, token=running.admin_key, ca=self.ca) as client:
            assert list(client.list_libraries()) == []
        tls = ssl.create_default_context(cafile=self.ca)
        return (
            post(running.http_url, "ListLibraries", {}, token=running.admin_key, tls=tls).json == {}
        )


def test_both_ports_follow_a_rotation(tmp_path, models):
    old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
    listening = old.install()
    with serving([Service.LIBRARY], Setup(models), data=tmp_path, listening=listening) as running:
        assert old.is_shown_on_both_ports(running)
        new.install_chain()
        assert old.is_shown_on_both_ports(running)
        new.install()
        assert new.is_shown_on_both_ports(running)
        with pytest.raises(ssl.SSLCertVerificationError):
            post(
                running.http_url, "ListLibraries", {}, tls=ssl.create_default_context(cafile=old.ca)
            )
        for address in (running.address, running.address.removeprefix("grpcs://")):
            with (
                whosin.connect(address, ca=old.ca, timeout=1) as client,
                pytest.raises(whosin.UnavailableError, match="TLS"),
            ):
                client.access.describe_caller()
        listed = run(*WHOSIN, "keys", "list", "--data", tmp_path, WHOSIN_CA=new.ca)
        assert listed.stdout.startswith("admin")


def test_the_library_reaches_a_worker_over_tls(tmp_path, models):
    authority = Authority(tmp_path, "workers")
    shared = {"models": models, "worker_secret": "s" * 32}
    listening = authority.install()
    with serving(
        [Service.DETECTION], Setup(**shared), data=tmp_path, listening=listening
    ) as worker:
        setup = Setup(**shared, addresses={Service.DETECTION: worker.address}, ca=authority.ca)
        with embedded_client(setup) as client:
            assert len(client.create_library("album").add_photo(photo_of(ANN)).faces) == 1


def test_a_key_that_is_not_the_certificates_stops_the_start(tmp_path, models):
    listening = Authority(tmp_path, "old").install()
    Authority(tmp_path, "new").install_chain()
    with pytest.raises(whosin.InvalidArgumentError, match="PEM certificate"):
        serving([Service.FUSION], Setup(models), data=tmp_path, listening=listening).__enter__()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "photos.invalid"])
def test_listening_beyond_loopback_takes_tls_or_a_setting(host):
    with pytest.raises(whosin.InvalidArgumentError, match="--plaintext"):
        Listening(host=host)
    assert not Listening(host=host, plaintext=True).is_loopback


def test_a_worker_beyond_loopback_needs_a_secret(tmp_path, models):
    listening = Listening(host="0.0.0.0", port=0, plaintext=True)
    with pytest.raises(whosin.InvalidArgumentError, match="WHOSIN_WORKER_SECRET"):
        serving([Service.FUSION], Setup(models), data=tmp_path, listening=listening).__enter__()
