"""Write docs/reference, or with `--check` say which of its files are stale."""

import json
import sys
from pathlib import Path

from scripts.reference import api, commands, openapi, sdk
from scripts.reference.protos import read_protos

FOLDER = Path("docs/reference")
NOTICE = "<!-- Written by `make reference`. Edit its sources instead. -->"


def generate() -> dict[str, str]:
    protos = read_protos()
    pages = {"api.md": api.page(protos), "sdk.md": sdk.page(), "commands.md": commands.page()}
    files = {name: "\n\n".join([NOTICE, *blocks]) for name, blocks in pages.items()}
    files["openapi.json"] = json.dumps(openapi.description(protos), indent=1)
    return {name: text + "\n" for name, text in files.items()}


def main(is_check: bool) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, text in generate().items():
        path = FOLDER / name
        if not is_check:
            path.write_text(text, "utf-8")
        elif not path.exists() or path.read_text("utf-8") != text:
            sys.exit(f"{path} is stale: run `make reference`, and commit what it writes.")


if __name__ == "__main__":
    main("--check" in sys.argv)
