"""For each method of the library service, one request, and the command that does the same."""

from collections.abc import Callable

from benchmarks.speed.props import Call, Props, new_id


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
    return Call({"library_id": new_id()}, ["libraries", "create"])


def _import_library(props: Props) -> Call:
    fields = {"library_id": new_id(), "chunk": props.archive.read_bytes()}
    return Call(fields, ["libraries", "import", props.archive])


def _delete_library(props: Props) -> Call:
    with props.archive.open("rb") as archive:
        copy = props.client.import_library(new_id(), archive)
    return Call({"library_id": copy.id}, ["libraries", "delete", "--yes"])


def _upgrade_model(props: Props) -> Call:
    """To the model in use: an upgrade's own work is done in the background."""
    model = props.library.describe().model.partition("+")[0]
    return Call({"model": model}, ["libraries", "upgrade", "--model", model])


def _video(props: Props, **photo: str) -> Call:
    return Call({"photo": photo, "size": len(props.video), "chunk": props.video})


def _erase_person(props: Props) -> Call:
    face, person = props.library.get_photo(props.new_photo()).faces[0], props.new_person()
    props.library.label(face.id, person)
    return Call({"person_id": person}, ["people", "delete", person, "--yes"])


def _erase_by_portrait(props: Props) -> Call:
    command = ["consent", "erase", props.portrait, "--dry-run"]
    return Call({"image": props.portrait.read_bytes(), "dry_run": True}, command)


def _set_template(props: Props) -> Call:
    command = ["consent", "set-template", person := props.opted_out(), props.portrait]
    return Call({"person_id": person, "image": props.portrait.read_bytes()}, command)


def _delete_template(props: Props) -> Call:
    props.library.set_opt_out_template(person := props.opted_out(), props.portrait)
    return Call({"person_id": person}, ["consent", "delete-template", person])


def _set_clock_offset(props: Props) -> Call:
    command = ["cameras", "set", "Timed", "--days=1"]
    return Call({"camera_id": "Timed", "clock_offset": 86_400}, command)


def _on_profile(verb: str, *options: str) -> Callable[[Props], Call]:
    def call(props: Props) -> Call:
        profile = props.new_profile()
        if verb == "revoke":
            props.client.profiles.grant(profile, props.library.id)
        return Call({"profile_id": profile}, ["profiles", verb, profile, *options])

    return call


def _update_profile(props: Props) -> Call:
    command = ["profiles", "edit", profile := props.new_profile(), "--name=Beth"]
    return Call({"profile": {"id": profile, "name": "Beth"}}, command)


def _add_portrait(props: Props) -> Call:
    command = ["profiles", "add-portrait", profile := props.new_profile(), props.portrait]
    return Call({"profile_id": profile, "image": props.portrait.read_bytes()}, command)


def _delete_portrait(props: Props) -> Call:
    profile = props.client.profiles.get(props.new_profile())
    fields = {"profile_id": profile.id, "portrait_id": profile.portrait_ids[0]}
    return Call(fields, ["profiles", "delete-portrait", *fields.values(), "--yes"])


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
    "ListCameras": lambda _: Call({}, ["cameras", "list"]),
    "ListDiscardedPhotos": lambda _: Call({}, ["consent", "discarded"]),
    "ListOptOutTemplates": lambda _: Call({}, ["consent", "templates"]),
    "EraseByPortrait": _erase_by_portrait,
    "IdentifyVideo": _video,
    "IdentifyPhoto": lambda p: Call({"image": p.image}),
    "ExportLibrary": lambda p: Call({}, ["libraries", "export", p.scratch / new_id()]),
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
    "UpdatePhoto": lambda p: Call({"photo_id": p.photo.id, "title": new_id()}),
    "DrawFace": _draw_face,
    "DeletePhoto": _delete_photo,
    "AddVideo": lambda p: _video(p, photo_id=new_id()),
    "UploadVideo": lambda p: _video(p, photo_id=new_id()),
    "SetClockOffset": _set_clock_offset,
    "ErasePerson": _erase_person,
    "CreateProfile": lambda _: Call(
        {"profile": {"id": new_id(), "name": "Ann"}}, ["profiles", "add", new_id(), "Ann"]
    ),
    "GetProfile": _on_profile("show"),
    "ListProfiles": lambda _: Call({}, ["profiles", "list"]),
    "UpdateProfile": _update_profile,
    "AddProfilePortrait": _add_portrait,
    "DeleteProfilePortrait": _delete_portrait,
    "GrantProfile": _on_profile("grant"),
    "RevokeProfile": _on_profile("revoke", "--yes"),
    "DeleteProfile": _on_profile("delete", "--yes"),
    "SetOptOutTemplate": _set_template,
    "DeleteOptOutTemplate": _delete_template,
    "QueuePhoto": lambda p: Call({"photo": p.addition()}),
}
"""All but WatchChanges, which never ends."""
