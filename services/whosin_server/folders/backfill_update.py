"""Bringing a photo that is already present level with its line of a manifest."""

from collections.abc import Collection, Mapping
from typing import Any

from whosin import FaceState, LibraryClient, NewPhoto, Photo, Visibility
from whosin_server.common import validation
from whosin_server.folders.rectangles import Rectangle, face_at


def update_present(
    library: LibraryClient, new: NewPhoto, details: Mapping[str, Any], removed: Collection[str]
) -> bool:
    """Change what differs, and take back the tags of `removed` people. Keep all other tags, which
    may have been given in Whosin. Return whether the file must be sent for the remaining ones."""
    photo = library.get_photo(new.photo_id, strategy=None)
    mentions = sorted({*photo.mentioned_person_ids}.difference(removed).union(new.mentions))
    wanted, stored = {**details, "mentions": mentions}, _details_of(photo)
    if "taken_at" in wanted:
        wanted["taken_at"] = validation.moment(wanted["taken_at"], "taken_at")
    if changes := {name: value for name, value in wanted.items() if value != stored[name]}:
        library.update_photo(photo.id, **changes)

    placed = [
        (face.id, region.person_id)
        for region in new.regions
        if region.person_id and not region.by_machine
        if (face := face_at(Rectangle.of(region.box), photo.faces))
    ]
    names = dict(placed)
    # Boxes that did not fit as drawn, or that share a face, are for the server to place.
    if photo.region_notes or len(names) < len(placed):
        names = {}
    for face in photo.faces:
        label = face.person_id if face.state == FaceState.FACE_STATE_LABELLED else ""
        if names.get(face.id, label) != label:
            library.label(face.id, names[face.id])
        elif label in removed and face.id not in names:
            library.unlabel(face.id)
    return len(names) < len(new.regions) or bool(new.guesses)


def _details_of(photo: Photo) -> dict[str, object]:
    return {
        "taken_at": photo.taken_at,
        "position": (photo.position.latitude, photo.position.longitude),
        "mentions": list(photo.mentioned_person_ids),
        "owner": photo.owner,
        "albums": list(photo.album_ids),
        "visibility": Visibility.Name(photo.visibility).removeprefix("VISIBILITY_").lower(),
        "camera": photo.camera,
        "caption": photo.caption,
        "comments": list(photo.comments),
    }
