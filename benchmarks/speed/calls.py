"""For each method of the library service, one request, and the command that does the same."""

import io
import uuid
from collections.abc import Callable, Sequence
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


class Props:
    """Makes what a call needs, before it is timed."""

    def __init__(self, client: Client, sampled: Filling, photo: Path, scratch: Path) -> None:
        self.client, self.library, self.scratch = client, client.library(LIBRARY), scratch
        self.path, self.image = photo, photo.read_bytes()
        self.photo = self.library.add_photo(photo)
        self.face = self.photo.faces[0].id
        self.person = list(sampled.truths.values())[-1]
        self.library.settle()

    def addition(self) -> dict[str, Any]:
        return {"library_id": LIBRARY, "photo_id": _new_id(), "image": self.image}

    def new_photo(self) -> str:
        return self.library.add_photo(NewPhoto(self.image, photo_id=_new_id()), strategy=None).id

    def new_person(self) -> str:
        return self.library.create_person("Newcomer").id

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


def _new_id() -> str:
    return uuid.uuid4().hex


def _draw_face(props: Props) -> Call:
    photo, box = props.photo.id, {"x": 0.1, "y": 0.1, "width": 0.1, "height": 0.1}
    command = ["faces", "draw", photo, "--box", *box.values(), "--file", props.path]
    return Call({"photo_id": photo, "box": box, "image": props.image}, command)


def _delete_photo(props: Props) -> Call:
    return Call({"photo_id": (photo := props.new_photo())}, ["photos", "delete", photo, "--yes"])


def _merge_people(props: Props) -> Call:
    goes, stays = props.new_person(), props.new_person()
    command = ["people", "merge", goes, "--into", stays]
    return Call({"person_id": goes, "into_person_id": stays}, command)


def _delete_person(props: Props) -> Call:
    command = ["people", "delete", person := props.new_person(), "--keep-faces", "--yes"]
    return Call({"person_id": person, "keep_faces": True}, command)


def _split_group(props: Props) -> Call:
    group = props.group()
    fields = {"group_id": group.id, "face_ids": group.sample_face_ids[:1]}
    return Call(fields, ["groups", "split", group.id, group.sample_face_ids[0]])


def _merge_groups(props: Props) -> Call:
    goes, stays = props.group(-1).id, props.group().id
    command = ["groups", "merge", goes, "--into", stays]
    return Call({"group_ids": [goes], "into_group_id": stays}, command)


def _label_faces(props: Props) -> Call:
    command = ["faces", "label", person := props.new_person(), props.face]
    return Call({"face_ids": [props.face], "person_id": person}, command)


def _create_library(_: Props) -> Call:
    return Call({"library_id": _new_id()}, ["libraries", "create"])


def _import_library(props: Props) -> Call:
    fields = {"library_id": _new_id(), "chunk": props.archive.read_bytes()}
    return Call(fields, ["libraries", "import", props.archive])


def _delete_library(props: Props) -> Call:
    with props.archive.open("rb") as archive:
        copy = props.client.import_library(_new_id(), archive)
    return Call({"library_id": copy.id}, ["libraries", "delete", "--yes"])


def _upgrade_model(props: Props) -> Call:
    """To the model in use: an upgrade's own work is done in the background."""
    model = props.library.describe().model.partition("+")[0]
    return Call({"model": model}, ["libraries", "upgrade", "--model", model])


CALLS: dict[str, Callable[[Props], Call]] = {
    # Reads come first, while the library is settled.
    "GetLibrary": lambda _: Call({}),
    "ListLibraries": lambda _: Call({}, ["libraries", "list"]),
    "GetPerson": lambda p: Call({"person_id": p.person}),
    "ListPeople": lambda _: Call({}, ["people", "list"]),
    "GetPhoto": lambda p: Call({"photo_id": p.photo.id}, ["photos", "show", p.photo.id]),
    "ListPhotos": lambda p: Call(
        {"person_ids": [p.person]}, ["photos", "list", "--person", p.person]
    ),
    "GetPicture": lambda p: Call({"face_id": p.face}),
    "GetUpload": lambda p: Call({"photo_id": p.photo.id}),
    "MakePreview": lambda p: Call({"photo_id": p.photo.id, "image": p.image}),
    "ListAlbums": lambda _: Call({}, ["photos", "albums"]),
    "ListEvents": lambda _: Call({}, ["photos", "events"]),
    "ListPlaces": lambda _: Call({}, ["photos", "places"]),
    "GetFace": lambda p: Call({"face_id": p.face}, ["faces", "show", p.face]),
    "ListFaces": lambda p: Call({"person_id": p.person}, ["faces", "list", "--person", p.person]),
    "ListGroups": lambda _: Call({}, ["groups", "list"]),
    "ListMergeSuggestions": lambda _: Call({}, ["groups", "suggestions"]),
    "FindSimilarFaces": lambda p: Call({"face_id": p.face}, ["faces", "similar", p.face]),
    "NextQuestion": lambda _: Call({}, ["groups", "next"]),
    "ListChanges": lambda _: Call({}, ["changes"]),
    "ListJobs": lambda _: Call({}, ["libraries", "jobs"]),
    "BatchGetPeople": lambda p: Call({"person_ids": [p.person]}),
    "BatchGetPhotos": lambda p: Call({"photo_ids": [p.photo.id]}),
    "BatchGetFaces": lambda p: Call({"face_ids": [p.face]}),
    "SearchFaces": lambda p: Call({"face_id": p.face}, ["faces", "search", "--face", p.face]),
    "IdentifyPhoto": lambda p: Call({"image": p.image}),
    "ExportLibrary": lambda p: Call({}, ["libraries", "export", p.scratch / _new_id()]),
    "CreateLibrary": _create_library,
    "ImportLibrary": _import_library,
    "DeleteLibrary": _delete_library,
    "UpgradeModel": _upgrade_model,
    "GetUpgrade": lambda _: Call({}, ["libraries", "upgrade"]),
    "SetQuota": lambda _: Call({}, ["libraries", "quota"]),
    "SettleLibrary": lambda p: Call(p.written()),
    "UpdateLibrary": lambda _: Call(
        {"settings": {"keep_previews": True}}, ["libraries", "configure", "--keep-previews"]
    ),
    "CreatePerson": lambda _: Call({"person": {"name": "Ann"}}, ["people", "add", "Ann"]),
    "UpdatePerson": lambda p: Call(
        {"person": {"id": p.person, "name": "Beth"}}, ["people", "edit", p.person, "--name=Beth"]
    ),
    "MergePeople": _merge_people,
    "DeletePerson": _delete_person,
    "LabelFaces": _label_faces,
    "Undo": lambda p: Call(p.written(), ["undo"]),
    "SplitGroup": _split_group,
    "MergeGroups": _merge_groups,
    "DismissMergeSuggestion": lambda p: Call(
        {"source": {"group_id": p.group(-1).id}, "into": {"person_id": p.new_person()}}
    ),
    "AddPhoto": lambda p: Call(p.addition()),
    "AddPhotos": lambda p: Call({"photo": p.addition()}),
    "UpdatePhoto": lambda p: Call({"photo_id": p.photo.id, "title": _new_id()}),
    "DrawFace": _draw_face,
    "DeletePhoto": _delete_photo,
    "QueuePhoto": lambda p: Call({"photo": p.addition()}),
}
