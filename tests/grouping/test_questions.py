"""Suggested merges and the next question, through the SDK."""

from tests.scenes import ANN, photo_of
from whosin.v1 import library_groups_pb2 as pb


def sides(suggestion):
    return tuple(side.person_id or side.group_id for side in (suggestion.source, suggestion.into))


def suggested(party):
    return list(map(sides, party.library.list_merge_suggestions()))


def test_questions_name_the_largest_group_first_until_none_is_left(party):
    for faces, name in ((party.anns, "ann"), (party.beths, "beth")):
        question = party.library.next_question()
        assert question.kind == pb.QUESTION_KIND_NAME_GROUP
        assert (question.group_id, set(question.face_ids)) == (party.group_of(faces[0]), set(faces))
        party.name(question.face_ids, name)
    assert party.library.next_question() is None


def test_a_question_can_be_skipped_or_kept_short(party):
    first = party.library.next_question(max_faces=2)
    assert len(first.face_ids) == 2
    second = party.library.next_question(skip=first.id)
    assert second.group_id == party.beth
    assert party.library.next_question(skip=[first.id, second.id]) is None


def test_a_new_name_is_offered_before_any_settling_and_not_for_a_rejected_face(party):
    party.name(party.anns[0], "ann")
    question = party.library.next_question()
    assert (question.kind, question.name) == (pb.QUESTION_KIND_CONFIRM_PERSON, "Ann")
    assert set(question.face_ids) == set(party.anns[1:])
    party.library.settle()
    party.library.reject(party.anns[1], "ann")
    question = party.library.next_question(skip=f"name/{party.beth}")
    assert (question.person_id, set(question.face_ids)) == ("ann", set(party.anns[2:]))


def test_a_deleted_person_is_not_asked_about(party):
    party.name(party.anns[0], "ann")
    party.library.settle()
    assert party.library.next_question().person_id == "ann"
    party.library.delete_person("ann", keep_faces=True)
    assert party.library.next_question().group_id == party.ann


def test_an_ignored_stranger_who_comes_back_is_not_asked_about(party):
    party.library.ignore(group_id=party.ann)
    party.library.add_photo(photo_of(ANN, shot=7))
    party.library.settle()
    question = party.library.next_question()
    assert question.group_id == party.beth
    assert party.library.next_question(skip=question.id) is None
    assert party.sizes() == {party.beth: 3, party.ann: 1}


def test_faces_excepted_from_non_faces_are_split_off(party):
    party.library.mark_not_a_face(party.anns[:3], rejected=party.anns[3:])
    assert party.sizes() == {party.beth: 3, party.group_of(party.anns[3]): 2}
    assert party.group_of(party.anns[3]) != party.ann


def test_faces_excepted_from_those_ignored_are_still_asked_about(party):
    party.name(party.beths, "beth")
    party.library.ignore(party.anns[:3], rejected=party.anns[3:])
    assert set(party.library.next_question().face_ids) == set(party.anns[3:])
    party.library.settle()
    assert set(party.library.next_question().face_ids) == set(party.anns[3:])
    party.library.undo()
    party.library.settle()
    assert set(party.library.next_question().face_ids) == set(party.anns)


def test_two_groups_are_suggested_until_dismissed(party):
    party.library.split_group(party.ann, party.anns[3:])
    party.library.unlabel(party.anns[:3])  # which forgets that they were told apart
    other = party.group_of(party.anns[3])
    [suggestion] = party.library.list_merge_suggestions()
    assert sides(suggestion) == (other, party.ann)
    assert (suggestion.source.size, suggestion.into.size) == (2, 3)
    names = [f"name/{group_id}" for group_id in party.sizes()]
    assert party.library.next_question(skip=names).merge == suggestion
    party.library.dismiss_merge(suggestion)
    party.library.settle()
    assert suggested(party) == []
    party.library.undo()
    assert suggested(party) == [(other, party.ann)]


def test_a_group_is_suggested_for_a_person_until_dismissed(party):
    party.name(party.anns[0], "ann")
    [suggestion] = party.library.list_merge_suggestions()
    assert (*sides(suggestion), suggestion.into.name) == (party.ann, "ann", "Ann")
    party.library.dismiss_merge(suggestion)
    assert suggested(party) == []
    party.library.settle()
    assert suggested(party) == []
    assert party.library.get_face(party.anns[1]).person_id == ""


def test_two_people_are_suggested_until_dismissed(party):
    party.name(party.anns[:3], "ann")
    party.name(party.anns[3:], "annie")
    party.name(party.beths, "beth")
    question = party.library.next_question()
    assert (question.kind, *sides(question.merge)) == (pb.QUESTION_KIND_SAME_PERSON, "annie", "ann")
    party.library.dismiss_merge(question.merge)
    party.library.settle()
    assert party.library.next_question() is None


def test_people_seen_together_are_not_suggested(party):
    twins = party.library.add_photo(photo_of(ANN, ANN, shot=7))
    party.name([twins.faces[0].id, *party.anns], "ann")
    party.name(twins.faces[1].id, "twin")
    assert suggested(party) == []


def test_a_label_that_the_rest_contradict_is_questioned_until_it_is_confirmed(party):
    party.name(party.anns[:4], "ann")
    party.name(party.beths, "beth")
    party.library.label(party.anns[4], "beth")
    party.library.settle()
    question = party.library.next_question()
    assert (question.kind, question.name) == (pb.QUESTION_KIND_CHECK_LABEL, "Beth")
    assert question.face_ids == [party.anns[4]]
    assert party.library.get_face(party.anns[4]).person_id == "beth"
    party.library.label(party.anns[4], "beth")
    assert party.library.next_question() is None
    party.library.settle()
    assert party.library.next_question() is None
