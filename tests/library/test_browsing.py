"""Finding photos by who is in them, and by the ids that events and places once had."""

import pytest

from tests.scenes import ANN, BETH, photo_of
from whosin import NewPhoto


def found(library, **conditions):
    return sorted(photo.id for photo in library.list_photos(**conditions) if not photo.is_reference)


def test_a_mention_is_evidence_and_no_certainty(family):
    for photo_id, heads in {"ann": [ANN], "beth": [BETH], "nobody": []}.items():
        family.add_photo(NewPhoto(photo_of(*heads), photo_id=photo_id, mentions=["ann"]))
    family.settle()
    assert found(family, people=["ann"], min_probability=0.99) == ["ann", "nobody"]
    assert found(family, people=["ann"]) == ["ann", "beth", "nobody"]


def test_a_picture_of_someone_is_not_together_with_anyone(family):
    photo = family.add_photo(NewPhoto(photo_of(ANN, BETH), photo_id="wall", mentions=["ann"]))
    family.settle()
    assert found(family, people=["ann", "beth"]) == ["wall"]
    family.label(photo.faces[0].id, "ann", as_picture=True)
    assert found(family, people=["ann", "beth"]) == []
    assert found(family, people=["ann"]) == ["wall"]


@pytest.mark.parametrize("kind", ["event_id", "place_id"])
def test_an_event_or_a_place_is_found_by_every_id_that_it_has_had(library, kind):
    ids = set()

    def expect(*photo_ids):
        library.settle()
        ids.add(getattr(library.get_photo(photo_ids[0]), kind))
        for scene_id in ids:
            assert found(library, **{kind: scene_id}) == list(photo_ids)

    def add(photo_id, hour, day=1, position=(48.86, 2.35)):
        taken_at = f"2024-05-0{day}T{hour}:00"
        library.add_photo(
            NewPhoto(photo_of(), photo_id=photo_id, taken_at=taken_at, position=position)
        )

    add("elsewhere", 10, day=5, position=(35.68, 139.69))
    for hour, photo_id in enumerate("bcde", 12):
        add(photo_id, hour)
    expect("b", "c", "d", "e")
    add("a", 11)
    expect("a", "b", "c", "d", "e")
    library.delete_photo("b")
    expect("a", "c", "d", "e")
    library.delete_photo("a")
    expect("c", "d", "e")
    library.update_photo("c", taken_at="2024-05-05T11:00", position=(35.68, 139.69))
    expect("d", "e")
    assert ids == {"a", "b", "c", "d"}
    assert found(library, **{kind: "unheard of"}) == []


def test_places_are_named_after_their_towns(library):
    names = {
        (48.8584, 2.2945): "Paris, France",  # the Eiffel Tower is nearer to a suburb's centre
        (46.6244, 8.0414): "Grindelwald, Switzerland",
        (47.3769, 8.5417): "Zürich, Switzerland",
        (-16.8, -179.99): "Labasa, Fiji",  # across the date line
        (0.0, -30.0): "",
    }
    for position in names:
        library.add_photo(NewPhoto(photo_of(), photo_id=str(position[0]), position=position))
    library.settle()
    named = {(p.position.latitude, p.position.longitude): p.name for p in library.list_places()}
    assert named == names
