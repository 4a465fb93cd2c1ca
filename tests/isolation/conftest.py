import pytest

SITECUSTOMIZE = """
import os, pathlib, resource, signal, sys, threading
import simplejpeg

HERE = pathlib.Path(__file__).parent
decode = simplejpeg.decode_jpeg

def decode_badly(content, **options):
    if content.endswith(b"CRASH"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if content.endswith(b"HANG"):
        (HERE / f"{os.getpid()}.hung").touch()
        threading.Event().wait()
    return decode(content, **options)

def note_connection(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        with (HERE / "connections").open("a") as log:
            print(arguments[0] if event == "socket.getaddrinfo" else arguments[1][0], file=log)

simplejpeg.decode_jpeg = decode_badly
sys.addaudithook(note_connection)
"""


@pytest.fixture
def rigged(tmp_path):
    """A folder for PYTHONPATH. With it, a JPEG that ends in CRASH or HANG does that to the decoder,
    and the hosts that Python turns to are listed in its file `connections`."""
    folder = tmp_path / "rigged"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    (folder / "connections").touch()
    return folder
