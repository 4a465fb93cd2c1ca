from contextlib import closing
from http.client import HTTPConnection

from tests.faults.replicas import LOOPBACK


def fetch(port, path, body=None, **headers):
    with closing(HTTPConnection(LOOPBACK, port)) as connection:
        connection.request("POST" if body else "GET", path, body, headers)
        return connection.getresponse().read().decode()
