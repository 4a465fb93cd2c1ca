"""Backfill from web and S3 servers on loopback."""

import hashlib
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from tests.cli.test_backfill import backfill
from tests.scenes import ANN, photo_of
from tests.servers import s3_server
from whosin_server.common.object_storage import open_bucket
from whosin_server.folders import downloads

__all__ = ["backfill"]

PHOTO = photo_of(ANN)


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        plain = f"http://127.0.0.1:{self.server.server_port}/a.jpg"
        status, headers = {
            "/a.jpg?signature=secret": (200, {}),
            "/moved": (302, {"location": "/a.jpg?signature=secret"}),
            "/downgraded": (302, {"location": plain}),
            "/loop": (302, {"location": "/loop"}),
            "/huge": (200, {"content-length": 2**40}),
            "/cut": (200, {"content-length": len(PHOTO) + 1}),
            **dict.fromkeys(["/endless", "/stalled"], (200, {})),
        }.get(self.path, (404, {}))
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(PHOTO)
            while self.path == "/endless":
                self.wfile.write(PHOTO)
            if self.path == "/stalled":
                self.rfile.read(1)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.asked = f"https://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_files_are_downloaded_once_and_each_answer_keeps_its_line(backfill, library, site):
    files = [f"{site.url}/a.jpg?signature=secret", f"{site.url}/gone", "a.jpg", f"{site.url}/moved"]
    items = [{"id": number, "file": file} for number, file in enumerate(files)]
    statuses = [report["status"] for report in backfill(*items, status=1)]
    assert statuses == ["added", "failed", "added", "added"]
    photo = library.get_photo("0")
    assert (photo.title, photo.sha256) == ("a.jpg", hashlib.sha256(PHOTO).hexdigest())
    site.asked.clear()
    backfill(*items, status=1)
    assert site.asked == ["/gone"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/gone?signature=secret", "/gone: the answer is 404 Not Found"),
        ("/downgraded", "only an https:// or s3:// URL"),
        ("/loop", "redirects"),
        ("/huge", "too large"),
        ("/endless", "too large"),
        ("/cut", "cannot be downloaded"),
    ],
)
def test_a_failed_download_names_its_cause_and_no_secret(backfill, site, monkeypatch, path, cause):
    monkeypatch.setattr(downloads, "MAX_PHOTO_BYTES", 2**20)
    url = site.url.replace("://", "://user:secret@") + path
    (report,) = backfill({"id": 1, "file": url}, status=1)
    assert cause in report["error"]
    assert "secret" not in report["error"]


@pytest.mark.parametrize("path", ["/stalled", "/endless"])
def test_a_download_is_given_up_in_time(backfill, site, monkeypatch, path):
    monkeypatch.setattr(downloads, "MAX_SECONDS", 0.02)
    (report,) = backfill({"id": 1, "file": site.url + path}, status=1)
    assert report["error"].endswith(("did not answer in time", "took over 0.02 seconds"))


def test_an_untrusted_or_unencrypted_server_is_asked_nothing(backfill, site, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    files = [site.url + "/moved", site.url.replace("https", "http") + "/moved"]
    untrusted, plain = backfill(*({"id": 1, "file": file} for file in files), status=1)
    assert "certificate" in untrusted["error"]
    assert "only an https://" in plain["error"]
    assert site.asked == []


def test_files_are_read_from_a_bucket(backfill, library, tmp_path_factory, monkeypatch):
    def report_on(url, status=1):
        return backfill({"id": url, "file": url}, status=status)[0]

    with s3_server(tmp_path_factory.mktemp("s3"), "originals") as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        key = "2021/día 1+2 #3?%20.jpg"
        open_bucket("s3://originals").put(key, PHOTO)
        report_on(url := f"s3://originals/{key}", status=0)
        assert library.get_photo(url).title == "día 1+2 #3?%20.jpg"

        assert "NoSuchKey" in report_on("s3://originals/gone.jpg")["error"]
        assert "s3://BUCKET/KEY" in report_on("s3://originals")["error"]
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        assert "SignatureDoesNotMatch" in report_on("s3://originals/gone.jpg")["error"]
