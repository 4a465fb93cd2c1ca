import pytest
from PIL import Image

from tests.folders.disk import ANN_AT, BETH_AT, LABELLED, PAIR, file_of, fill, mwg
from tests.scenes import ANN, BETH, photo_of
from whosin import InvalidArgumentError, WhosinError
from whosin_server.folders.references import enrol


def scene(size, *heads):
    """Return a photo of heads, each with its scale and where its face's centre is."""
    canvas = Image.new("RGB", size, (120, 130, 140))
    for head, scale, x in heads:
        cut = head.crop((40, 0, 160, 200)).resize((round(120 * scale), round(200 * scale)))
        canvas.paste(cut, (round(x - 60 * scale), round(120 - 90 * scale)))
    return file_of(canvas)


def labelled_at(photo):
    (face,) = (face for face in photo.faces if face.state == LABELLED)
    return face.box.x + face.box.width / 2


@pytest.mark.parametrize(
    ("heads", "expected"),
    [
        ([(BETH, 1, 300), (ANN, 0.45, 50)], 0.75),
        ([(BETH, 1, 200), (ANN, 0.7, 60), (ANN, 0.7, 340)], 0.5),
    ],
    ids=["a bystander", "people further off"],
)
def test_a_portrait_is_of_the_face_that_it_is_framed_on(library, heads, expected):
    photo = library.add_portrait(library.create_person("Beth").id, scene((400, 280), *heads))
    assert len(photo.faces) == len(heads)
    assert labelled_at(photo) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    "image",
    [
        photo_of(ANN, BETH),
        photo_of(ANN, BETH, ANN),
        photo_of(ANN, BETH, None),
        scene((500, 280), (BETH, 1.1, 70), (ANN, 0.5, 260)),
    ],
    ids=["two", "three", "two with one in the middle", "past someone's head"],
)
def test_a_photo_that_is_framed_on_nobody_is_refused(library, image):
    with pytest.raises(InvalidArgumentError, match="not clear which"):
        library.add_portrait(library.create_person("Beth").id, image)


@pytest.mark.parametrize("group_name", ["0.jpg", "z.jpg"])
def test_group_photos_are_used_where_others_make_them_clear(library, tmp_path, group_name):
    files = {
        "Ann/m.jpg": photo_of(ANN),
        f"Ann/{group_name}": photo_of(BETH, ANN, shot=1),
        f"Beth/{group_name}": photo_of(BETH, ANN, shot=2),
    }
    added = dict(enrol(library, fill(tmp_path, files)))
    assert labelled_at(added[tmp_path / "Ann" / group_name]) > 0.5
    assert labelled_at(added[tmp_path / "Beth" / group_name]) < 0.5


def test_a_region_says_who_is_meant(library, tmp_path):
    image = file_of(PAIR, xmp=mwg(("beth", BETH_AT), ("", ANN_AT)))
    ((_, photo),) = enrol(library, fill(tmp_path, {"Beth/a.jpg": image}))
    assert labelled_at(photo) == pytest.approx(BETH_AT[0], abs=0.03)


def test_folders_that_differ_in_case_spacing_or_unicode_form_are_one_person(library, tmp_path):
    names = ["Zoë Li", "zoe\u0308  li ", "ZOË\u00a0LI"]
    enrol(
        library,
        fill(tmp_path, {f"{n}/{i}.jpg": photo_of(ANN, shot=i) for i, n in enumerate(names)}),
    )
    assert len(list(library.list_photos(include_references=True))) == 3
    assert len(list(library.list_people())) == 1


def test_what_is_left_out_is_named_with_the_reason(library, tmp_path):
    files = {
        "Ann/group.jpg": (photo_of(ANN, BETH), "shows 2 people"),
        "Ann/wall.jpg": (photo_of(), "no face"),
        "Ann/cut.jpg": (photo_of(ANN)[:900], "cut short"),
        "Ann/clip.mp4": (b"", "video"),
        "loose.jpg": (photo_of(ANN), "not in a folder"),
    }
    fill(tmp_path, {name: content for name, (content, _) in files.items()})
    (tmp_path / "Nobody").mkdir()
    fill(tmp_path, {"unknown/a.jpg": photo_of(BETH)})
    left_out = {str(p.relative_to(tmp_path)): e for p, e in enrol(library, tmp_path)}
    assert "no photos" in str(left_out.pop("Nobody"))
    assert "nobody's name" in str(left_out.pop("unknown"))
    assert left_out.keys() == files.keys()
    for name, error in left_out.items():
        assert isinstance(error, WhosinError)
        assert files[name][1] in str(error)
    assert not list(library.list_photos(include_references=True))


def test_a_portrait_whose_region_says_otherwise_costs_only_itself(library, tmp_path):
    files = {"a.jpg": photo_of(ANN), "a.xmp": mwg(("Beth", (0.5, 0.3, 0.34, 0.3)))}
    fill(tmp_path / "Ann", files | {"b.jpg": photo_of(ANN, shot=1)})
    outcomes = dict(enrol(library, tmp_path))
    assert outcomes[tmp_path / "Ann/a.jpg"].reason == "FACE_TAKEN"
    assert labelled_at(outcomes[tmp_path / "Ann/b.jpg"]) == pytest.approx(0.5, abs=0.05)
