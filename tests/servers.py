"""Real PostgreSQL, PgBouncer and S3 servers on loopback, for the tests that need them."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).parent.parent

_PGBOUNCER_SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port} user=whosin

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
server_idle_timeout = 10
max_client_conn = 500
"""


def find_program(name):
    """Return a program's path, or skip the test."""
    folders = [ROOT / ".cache/tools/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))]
    folders.append("/usr/sbin")
    path = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if path is None:
        pytest.skip(f"needs {name}")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """Return the first true result of `check`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        self._port = self._client_port = free_port()
        # PostgreSQL refuses to run as root. Popen's `user` would fork, which gRPC does not survive.
        self._as_user = ["setpriv", "--reuid=nobody"] if os.geteuid() == 0 else []
        if self._as_user:
            shutil.chown(folder, "nobody")
        self._run("initdb", "--username=whosin", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def start(self):
        settings = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -N 200"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "--options", settings)

    def stop(self):
        """Stop as in a crash, with no checkpoint."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        name = f"test_{os.urandom(4).hex()}"
        with psycopg.connect(_url(self._port, "postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return _url(self._client_port, name)

    @contextmanager
    def behind_pgbouncer(self):
        """Put new databases behind PgBouncer, which swaps sessions between transactions."""
        port, settings = free_port(), self._folder / "pgbouncer.ini"
        settings.write_text(_PGBOUNCER_SETTINGS.format(server_port=self._port, port=port))
        command = [*self._as_user, find_program("pgbouncer"), "--quiet", settings]
        with subprocess.Popen(command, cwd=self._folder) as process:
            try:
                eventually(lambda: _accepts(port))
                self._client_port = port
                yield
            finally:
                self._client_port = self._port
                process.kill()

    def _run(self, program, *arguments):
        subprocess.run(
            [*self._as_user, find_program(program), *arguments],
            env={"PGDATA": self._folder / "data", "PATH": os.defpath},
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
            check=True,
        )


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def s3_server(folder, bucket):
    """Run SeaweedFS, and yield the variables with which a client reaches it."""
    ports = {
        f"-{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    credentials = {"AWS_ACCESS_KEY_ID": "whosin", "AWS_SECRET_ACCESS_KEY": os.urandom(12).hex()}
    weed = find_program("weed")
    command = [
        *(weed, "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-s3.port.iceberg=0"),
        *("-master.raftHashicorp", "-volume.max=32"),
        *(f"{option}={port}" for option, port in ports.items()),
    ]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=credentials, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            eventually(lambda: _accepts(ports["-s3.port"]))
            subprocess.run(
                [
                    weed,
                    "shell",
                    f"-master=127.0.0.1:{ports['-master.port']}.{ports['-master.port.grpc']}",
                ],
                input=f"s3.bucket.create -name {bucket}\n".encode(),
                stdout=log,
                stderr=log,
                timeout=60,
                check=True,
            )
            endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
            yield credentials | {"AWS_ENDPOINT": endpoint}
        finally:
            process.kill()


def _url(port, name):
    return f"postgresql://whosin@127.0.0.1:{port}/{name}"


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
