"""What a timed call is, and what it is made from."""

import io
import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.filling import Filling
from benchmarks.speed.libraries import LIBRARY
from whosin import Client, NewPhoto
from whosin.v1.library_groups_pb2 import Group


class Call(NamedTuple):
    fields: dict[str, Any]
    """The request's. `library_id` is filled in."""
    command: Sequence[object] = ()


class Files(NamedTuple):
    photo: Path
    portrait: Path
    video: Path


class Props:
    """Makes what a call needs, before it is timed."""

    def __init__(self, client: Client, sampled: Filling, files: Files, scratch: Path) -> None:
        self.client, self.library, self.scratch = client, client.library(LIBRARY), scratch
        self.path, self.image = files.photo, files.photo.read_bytes()
        self.portrait, self.video = files.portrait, files.video.read_bytes()
        self.photo = self.library.add_photo(NewPhoto(files.photo, camera="Timed"))
        self.face = self.photo.faces[0].id
        self.person = list(sampled.truths.values())[-1]
        self.library.settle()

    def addition(self) -> dict[str, Any]:
        return {"library_id": LIBRARY, "photo_id": new_id(), "image": self.image}

    def new_photo(self) -> str:
        return self.library.add_photo(NewPhoto(self.image, photo_id=new_id()), strategy=None).id

    def new_person(self) -> str:
        return self.library.create_person("Newcomer").id

    def new_profile(self) -> str:
        profile = self.client.profiles.create(new_id(), "Member")
        self.client.profiles.add_portrait(profile.id, self.portrait)
        return profile.id

    def opted_out(self) -> str:
        self.library.erase_person(person := self.new_person(), opt_out=True)
        return person

    def group(self, rank: int = 0) -> Group:
        return list(self.library.list_groups())[rank]

    def written(self) -> dict[str, Any]:
        self.library.label(self.face, self.new_person())
        return {}

    @cached_property
    def archive(self) -> Path:
        self.library.export(file := io.BytesIO())
        (path := self.scratch / "library.zip").write_bytes(file.getvalue())
        return path


def new_id() -> str:
    return uuid.uuid4().hex
