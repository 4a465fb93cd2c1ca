"""Tags, and a mirror of them that knows only what the feed tells it."""

import io
import random
from contextlib import suppress

import pytest
from PIL import ImageFilter

import whosin
from tests.scenes import ANN, BETH, photo_of
from whosin import ChangeKind, FaceState, NewPhoto, Visibility
from whosin_server.library.store.listings import Listing

LABELLED, SUGGESTED = FaceState.FACE_STATE_LABELLED, FaceState.FACE_STATE_SUGGESTED
MARGIN = 0.05
HEADS = [head.filter(ImageFilter.GaussianBlur(r)) for head in (ANN, BETH) for r in (0, 3, 5)]
BARE_SPOT = whosin.Box(x=0.05, y=0.7, width=0.15, height=0.2)


class Mirror:
    def __init__(self, library):
        self.library, self.cursor, self.tags = library, "", {}

    def catch_up(self):
        while (page := self.library.list_changes(self.cursor)).changes:
            if ChangeKind.CHANGE_KIND_LIBRARY_DELETED in {change.kind for change in page.changes}:
                self.tags.clear()
            changed = {change.photo_id for change in page.changes} - {""}
            kept = {
                photo_id: tags for photo_id, tags in self.tags.items() if photo_id not in changed
            }
            self.tags, self.cursor = kept | tags_in(self.library.get_photos(changed)), page.cursor
        return self.tags


def tags_in(photos):
    return {
        photo.id: tags
        for photo in photos
        if photo.visibility == Visibility.VISIBILITY_SHOWN
        and (tags := {f.id: f.tagged_person_id for f in photo.faces if f.tagged_person_id})
    }


def all_photos(library, **options):
    return list(library.list_photos(visibility="any", include_references=True, **options))


def assert_tags_follow_the_rule(library):
    threshold = library.describe().settings.auto_tag_threshold
    for photo in all_photos(library):
        for face in photo.faces:
            if face.probability >= threshold:
                assert face.tagged_person_id == face.person_id != ""
            elif face.probability < threshold - MARGIN - 1e-9:
                assert face.tagged_person_id == ""
            assert face.tagged_person_id in ("", face.person_id)
            assert photo.visibility != Visibility.VISIBILITY_EXCLUDED or face.state != SUGGESTED


def act_at_random(library, draw):
    photos, people = all_photos(library), [person.id for person in library.list_people()]
    faces = [face for photo in photos for face in photo.faces]
    if len(photos) < 4 or len(people) < 2 or not faces:
        library.create_person(str(draw.random()))
        add_at_random(library, draw)
        return
    photo, face, (person, other) = draw.choice(photos), draw.choice(faces), draw.sample(people, 2)
    nearby = min(max(face.probability + draw.choice([-0.01, 0, 0.01]), 0.5), 1)

    actions = [
        *[lambda: add_at_random(library, draw)] * 4,
        *[lambda: library.label(face.id, person)] * 3,
        *[lambda: library.configure(auto_tag_threshold=nearby)] * 2,
        *[lambda: library.undo(library.undo(dry_run=True).id)] * 2,
        lambda: library.label(face.id, new_person_name=str(draw.random())),
        lambda: library.reject(face.id, face.person_id or person),
        lambda: library.ignore(face.id),
        lambda: library.unlabel(face.id),
        lambda: library.merge_people(person, into=other),
        lambda: library.erase_person(person, opt_out=draw.random() < 0.5),
        lambda: library.delete_photo(photo.id),
        lambda: library.update_photo(photo.id, image=photo_of(draw.choice(HEADS), slots=2)),
        *(
            lambda visibility=visibility: library.update_photo(photo.id, visibility=visibility)
            for visibility in ("shown", "hidden", "excluded")
        ),
    ]
    with suppress(whosin.FailedPreconditionError):  # such as when there is nothing to undo
        draw.choice(actions)()


def add_at_random(library, draw):
    image = photo_of(*draw.sample(HEADS, draw.randint(1, 2)), shot=draw.randrange(1000))
    library.add_photo(NewPhoto(image, photo_id=f"photo-{draw.random()}"), strategy=None)


@pytest.mark.parametrize("seed", range(3))
def test_a_mirror_built_from_the_feed_equals_the_tags(family, seed, monkeypatch):
    def wavering(ranking):
        """Two people's clear faces are too easy to cross the threshold often by themselves."""
        listing = suggested_by(ranking)
        return listing._replace(probability=listing.probability * confidence)

    draw, mirror, automatic = random.Random(seed), Mirror(family), set()
    suggested_by, confidence = Listing.suggested_by, 1
    monkeypatch.setattr(Listing, "suggested_by", wavering)
    for _ in range(40):
        confidence = draw.choice([1, 1, 0.93, 0.87, 0.6])
        act_at_random(family, draw)
        if draw.random() < 0.5:
            mirror.catch_up()
        if draw.random() < 0.7:
            family.settle()
            photos = all_photos(family)
            assert mirror.catch_up() == tags_in(photos)
            assert_tags_follow_the_rule(family)
            faces = (face for photo in photos for face in photo.faces if face.state == SUGGESTED)
            automatic |= {bool(face.tagged_person_id) for face in faces}
    family.settle()
    assert Mirror(family).catch_up() == tags_in(all_photos(family))
    assert automatic == {True, False}


@pytest.fixture
def suggested(family):
    """A face that is surely Ann's."""
    photo = family.add_photo(photo_of(ANN, shot=1))
    family.settle()
    return family.get_photo(photo.id, strategy=None).faces[0]


def test_a_new_threshold_is_reported_and_counts_and_searches_follow_it(family, suggested):
    def found():
        photo_ids = [photo.id for photo in family.list_photos(people=["ann"])]
        return photo_ids, family.get_person("ann").suggested_count

    assert family.describe().settings.auto_tag_threshold == 0.9
    assert (suggested.tagged_person_id, found()) == ("ann", ([suggested.photo_id], 1))
    cursor = family.list_changes().cursor
    family.configure(auto_tag_threshold=1)
    assert suggested.id in [change.face_id for change in family.list_changes(cursor).changes]
    assert (family.get_face(suggested.id).tagged_person_id, found()) == ("", ([], 0))
    assert len(list(family.list_photos(people=["ann"], min_probability=0.5))) == 1


@pytest.mark.parametrize("threshold", [0.4, 1.1, -1, float("nan")])
def test_a_threshold_out_of_range_is_refused(library, threshold):
    with pytest.raises(whosin.InvalidArgumentError, match="auto_tag_threshold"):
        library.configure(auto_tag_threshold=threshold)


def test_a_fresh_ranking_does_not_change_the_tag(family, suggested):
    not_ann = {"calendar": whosin.MassFunction(contests={"hypotheses": [3], "masses": [1]})}
    face = family.get_face(suggested.id, evidence=not_ann, evidence_people=["ann"])
    assert (face.person_id != "ann", face.tagged_person_id) == (True, "ann")


def test_a_tag_outlasts_a_small_fall_and_a_large_one_is_reported(family, suggested, monkeypatch):
    def after(probability):
        listing = Listing(SUGGESTED, "ann", probability)
        cursor = family.list_changes().cursor
        monkeypatch.setattr(Listing, "suggested_by", lambda _: listing)
        family.update_photo(suggested.photo_id, title=str(probability))
        family.settle()
        is_reported = suggested.id in [c.face_id for c in family.list_changes(cursor).changes]
        return family.get_face(suggested.id).tagged_person_id, is_reported

    assert after(0.86) == ("ann", False)
    assert after(0.79) == ("", True)
    assert after(0.89) == ("", False)
    assert after(0.91) == ("ann", True)


def test_undoing_a_drawn_face_is_reported(family):
    photo, mirror = family.add_photo(image := photo_of()), Mirror(family)
    face = family.draw_face(photo.id, BARE_SPOT, image=image, person_id="ann")
    assert mirror.catch_up()[photo.id] == {face.id: "ann"}
    family.undo()
    assert photo.id not in mirror.catch_up()


def test_a_mirror_follows_a_library_that_is_replaced_by_an_archive(client, family, suggested):
    family.export(archive := io.BytesIO())
    before, mirror = tags_in(all_photos(family)), Mirror(family)
    family.delete_photo(suggested.photo_id)
    family.add_photo(photo_of(BETH, shot=2))
    family.settle()
    assert mirror.catch_up() == tags_in(all_photos(family)) != before
    family.delete()
    client.import_library(family.id, io.BytesIO(archive.getvalue()), reuse_deleted_id=True)
    assert mirror.catch_up() == before
