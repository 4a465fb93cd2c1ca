"""The web page. It is a package only so that its files are installed with the server."""

from pathlib import Path

FILES = Path(__file__).parent / "static"
