"""Listing, finding and correcting groups through the SDK."""

import gc
import weakref
from contextlib import ExitStack

import pytest
from sqlalchemy import create_engine, text

import whosin
from tests.grouping.conftest import Party, party_photo
from tests.scenes import ANN, photo_of
from whosin import FaceState, NewPhoto
from whosin.v1 import library_groups_pb2 as pb
from whosin_server.app.assembly import Setup, build_core, embedded_client
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.transport.services import Service


def test_groups_are_served_over_grpc_the_largest_first(library):
    party = Party(library)
    ann, beth = library.list_groups()
    assert (ann.id, ann.size, sorted(ann.sample_face_ids)) == (party.ann, 5, sorted(party.anns))
    assert (beth.id, beth.size, beth.person_id) == (party.beth, 3, "")
    assert [group.id for group in library.list_groups(min_size=4)] == [party.ann]


def test_an_empty_library_has_nothing_to_list_or_ask(library):
    assert [*library.list_groups(), *library.list_merge_suggestions()] == []
    assert library.next_question() is None


def test_a_group_keeps_its_id_as_photos_come_and_go(party):
    party.library.add_photo(NewPhoto(photo_of(ANN, shot=7, taken_at="2001-01-01T12:00:00")))
    party.library.delete_photo("p0")
    party.library.settle()
    assert party.sizes() == {party.ann: 5, party.beth: 2}


def test_labelled_faces_leave_at_once_and_keep_their_group(party):
    party.name(party.anns[:3], "ann")
    assert list(party.lasting_sizes().items()) == [(party.beth, 3), (party.ann, 2)]
    assert party.group_of(party.anns[0]) == party.ann
    _, ann = party.library.list_groups()
    assert (ann.person_id, ann.name) == ("ann", "Ann")
    assert ann.probability > 0.9
    party.library.undo()
    assert party.lasting_sizes() == {party.ann: 5, party.beth: 3}


def test_a_rejected_face_leaves_its_persons_group(party):
    party.name(party.anns[0], "ann")
    party.library.reject(party.anns[1], "ann")
    party.library.mark_not_a_face(party.beths[0])
    party.library.settle()
    assert party.group_of(party.anns[1]) not in ("", party.group_of(party.anns[0]))
    assert party.group_of(party.beths[0]) == ""


def test_groups_line_up_around_the_one_clicked(party):
    party.library.split_group(party.ann, party.anns[4])
    apart = party.group_of(party.anns[4])
    assert [g.id for g in party.library.list_groups(around=apart)] == [apart, party.ann, party.beth]
    party.name(party.anns[:4], "ann")
    assert [g.id for g in party.library.list_groups(around=party.ann)] == [apart, party.beth]


@pytest.mark.parametrize("is_around", [False, True])
def test_pages_of_groups_shift_nothing_when_one_is_named(party, is_around):
    party.library.split_group(party.ann, party.anns[4])
    around = party.ann if is_around else ""
    request = pb.ListGroupsRequest(library_id=party.library.id, around_group_id=around)
    expected = [group.id for group in party.library.api.ListGroups(request).groups]
    request.page_size = 1
    first = party.library.api.ListGroups(request)
    party.name(party.anns[:4], "ann")
    request.page_size, request.page_token = 2, first.next_page_token
    rest = party.library.api.ListGroups(request)
    assert [group.id for group in (*first.groups, *rest.groups)] == expected
    assert (first.total_size, rest.total_size, rest.next_page_token) == (3, 2, "")


def test_similar_faces_come_from_other_photos_the_most_alike_first(party):
    found = list(party.library.find_similar_faces(party.beths[0]))
    assert {each.face.id for each in found[:2]} == set(party.beths[1:])
    assert {each.face.id for each in found[2:]} == set(party.anns[1:])
    assert found[1].log_ratio > 0 > found[2].log_ratio
    party.name(party.beths[1], "beth")
    labelled = [FaceState.FACE_STATE_LABELLED]
    [only] = party.library.find_similar_faces(party.beths[0], states=labelled)
    assert only.face.name == "Beth"


def test_an_erased_face_is_neither_found_nor_compared(party):
    party.name(party.beths[0], "beth")
    party.library.update_person("beth", opted_out=True)
    found = {each.face.id for each in party.library.find_similar_faces(party.anns[4])}
    assert found == set(party.anns[:4])
    with pytest.raises(whosin.FailedPreconditionError, match="erased"):
        next(party.library.find_similar_faces(party.beths[0]))


def test_an_overview_lets_go_of_what_was_erased(models):
    with ExitStack() as cleanup:
        core = build_core(Setup(models), None, cleanup)
        client = whosin.Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        party = Party(client.create_library("party"))
        party.library.next_question()
        looks = weakref.ref(core.overviews.current("party").pooling.sums)
        party.library.delete_photo("p0")
        gc.collect()
        assert looks() is None


@pytest.mark.parametrize("settles", [False, True])
def test_a_merge_holds_until_it_is_undone(party, settles):
    action = party.library.merge_groups(party.ann, into=party.beth)
    assert (action.kind, action.face_count) == ("merge_groups", 8)
    assert (party.lasting_sizes() if settles else party.sizes()) == {party.beth: 8}
    assert party.library.undo().id == action.id
    assert party.lasting_sizes() == {party.ann: 5, party.beth: 3}


def test_a_split_holds_and_is_not_suggested_again_until_it_is_undone(party):
    party.library.split_group(party.ann, party.anns[1:])
    apart = party.group_of(party.anns[1])
    assert party.lasting_sizes() == {apart: 4, party.beth: 3, party.ann: 1}
    assert list(party.library.list_merge_suggestions()) == []
    party.library.undo()
    assert party.lasting_sizes() == {party.ann: 5, party.beth: 3}


def test_the_latest_of_splits_and_merges_counts(party):
    party.library.split_group(party.ann, party.anns[3:])
    party.library.merge_groups(party.group_of(party.anns[3]), into=party.ann)
    assert party.lasting_sizes() == {party.ann: 5, party.beth: 3}
    party.library.split_group(party.ann, party.anns[0])
    assert sorted(party.lasting_sizes().values()) == [1, 3, 4]


def test_merging_into_a_persons_group_takes_back_a_rejection(party):
    party.name(party.anns[0], "ann")
    party.library.reject(party.anns[1], "ann")
    party.library.settle()
    party.library.merge_groups(party.group_of(party.anns[1]), into=party.ann)
    assert party.lasting_sizes() == {party.ann: 4, party.beth: 3}


def test_a_whole_group_cannot_be_split_off(party):
    with pytest.raises(whosin.InvalidArgumentError, match="whole group"):
        party.library.split_group(party.ann, party.anns)


def test_a_retried_correction_happens_once(party):
    request = pb.SplitGroupRequest(
        library_id=party.library.id, group_id=party.ann, face_ids=party.anns[:1], request_id="r"
    )
    assert party.library.api.SplitGroup(request) == party.library.api.SplitGroup(request)
    party.library.undo()
    assert party.sizes() == {party.ann: 5, party.beth: 3}


def test_corrections_survive_re_adding_a_restart_and_another_model(models, tmp_path):
    with embedded_client(Setup(models), tmp_path) as client:
        party = Party(client.create_library("party"))
        party.library.split_group(party.ann, party.anns[3:])
        party.library.merge_groups(party.group_of(party.anns[3]), into=party.beth)
    engine = create_engine(f"sqlite:///{tmp_path / 'whosin.db'}")
    with engine.begin() as connection:
        for table in ("libraries", "faces"):
            connection.execute(text(f"UPDATE {table} SET recogniser = 'older'"))
    engine.dispose()
    with embedded_client(Setup(models), tmp_path) as client:
        party.library = client.library("party")
        list(party.library.add_photos(map(party_photo, range(5))))
        party.library.update_photo("p3", image=photo_of(ANN, shot=8))
        assert party.lasting_sizes() == {party.beth: 5, party.ann: 3}
        assert party.group_of(party.anns[3]) == party.beth
        assert "older" not in party.library.get_face(party.anns[0]).model


def dismissal(one, other):
    return pb.MergeSuggestion(source=one, into=other)


INVALID, ABSENT = whosin.InvalidArgumentError, whosin.NotFoundError
REFUSED = whosin.FailedPreconditionError
MISTAKES = {
    "no group 'x'": (ABSENT, lambda p: next(p.library.list_groups(around="x"))),
    "no group 'y'": (ABSENT, lambda p: p.library.merge_groups("y", into=p.ann)),
    "no face 'x'": (ABSENT, lambda p: next(p.library.find_similar_faces("x"))),
    "no FaceState": (INVALID, lambda p: next(p.library.find_similar_faces(p.anns[0], states=[99]))),
    "other than": (INVALID, lambda p: p.library.merge_groups(p.ann, into=p.ann)),
    "into_group_id is empty": (INVALID, lambda p: p.library.merge_groups(p.ann, into="")),
    "limit is 1,000": (INVALID, lambda p: p.library.merge_groups(["x"] * 1001, into=p.ann)),
    "MergePeople": (REFUSED, lambda p: p.library.merge_groups(p.ann, into=p.beth)),
    "face_ids is empty": (INVALID, lambda p: p.library.split_group(p.ann, [])),
    "not in group": (REFUSED, lambda p: p.library.split_group(p.ann, p.beths[1])),
    "is labelled": (REFUSED, lambda p: p.library.split_group(p.ann, p.anns[0])),
    "either": (INVALID, lambda p: p.library.dismiss_merge(dismissal({}, {"group_id": p.ann}))),
    "same": (INVALID, lambda p: p.library.dismiss_merge(dismissal(*[{"group_id": p.ann}] * 2))),
    "no person 'x'": (
        ABSENT,
        lambda p: p.library.dismiss_merge(dismissal({"group_id": p.ann}, {"person_id": "x"})),
    ),
    "page token": (
        INVALID,
        lambda p: p.library.api.ListGroups(
            pb.ListGroupsRequest(library_id=p.library.id, page_token="x")
        ),
    ),
}


def test_a_mistake_is_named_and_changes_nothing(party):
    party.name(party.anns[0], "ann")
    party.name(party.beths[0], "beth")
    revision = party.library.settle()
    for message, (error, mistake) in MISTAKES.items():
        with pytest.raises(error, match=message):
            mistake(party)
    assert party.library.describe() == revision
    assert party.sizes() == {party.ann: 4, party.beth: 2}


def test_plants_rocks_and_birds_form_no_group(library, shared):
    folder = shared / "data" / "formats" / "immich" / "albums"
    photos = list(library.add_photos(sorted(folder.rglob("*.jpg"))))
    assert len(photos) > 5
    assert all(isinstance(photo, whosin.Photo) for photo in photos)
    library.settle()
    assert list(library.list_groups()) == []
