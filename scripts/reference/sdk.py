"""The page of the Python SDK, from its signatures and docstrings."""

import re
from collections.abc import Iterator
from typing import Any

import griffe

from scripts.reference.markdown import table

_INTRODUCTION = """# Python SDK reference

All of these are in the package `whosin`. Results are the protobuf messages of
[the API](api.md#types). `whosin.aio.connect` gives the same methods for asyncio."""


def page() -> Iterator[str]:
    package = griffe.load("whosin", search_paths=["clients/python"])
    public = [package[str(name)] for name in package.exports or ()]
    # The stubs are the API's page.
    written = [each for each in public if not each.target_path.startswith("whosin.v1.")]
    errors = [each for each in written if each.name.endswith("Error")]

    yield _INTRODUCTION
    yield "## Functions"
    yield from (_function(each) for each in written if each.is_function)
    for each in written:
        if each.is_class and each not in errors:
            yield from _class(each)
    yield "## Errors"
    yield table(("Class", "Meaning"), ((f"`{each.name}`", _docstring(each)) for each in errors))


def _class(kind: Any) -> Iterator[str]:
    yield f"## {kind.name}\n\n{_docstring(kind)}".strip()
    members = [each for name, each in kind.all_members.items() if not name.startswith("_")]
    attributes = [(f"`{_attribute(a)}`", _docstring(a)) for a in members if a.is_attribute]
    if attributes:
        yield table(("Attribute", "Description"), attributes)
    yield from (_function(each) for each in members if each.is_function)


def _attribute(attribute: Any) -> str:
    annotation = f": {attribute.annotation}" if attribute.annotation else ""
    return _without_modules(attribute.name + annotation)


def _function(function: Any) -> str:
    signature = re.sub(r"\(self(, )?", "(", _without_modules(function.signature(return_type=True)))
    return f"### {function.name}\n\n```python\n{signature}\n```\n\n{_docstring(function)}".strip()


def _without_modules(code: str) -> str:
    return re.sub(r"\b[a-z_0-9]+\.(?=[A-Z])", "", code)


def _docstring(member: Any) -> str:
    return str(member.docstring.value) if member.docstring else ""
