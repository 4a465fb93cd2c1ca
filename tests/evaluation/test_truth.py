from pathlib import Path

import pytest

from whosin.errors import InvalidArgumentError
from whosin_server.evaluation.truth import KnownFace, Spot, read_truth

PHOTOS = [Path("album/photos", name) for name in ("a.jpg", "trip/b.jpg", "x/c.jpg", "y/c.jpg")]
CLEAN = "file,x,y,size,name\na.jpg,0.5,0.25,0.1,Zoë Lee\nb.jpg,0.75,0.5,0.2,\n"
FACES = [
    KnownFace(Spot(PHOTOS[0], 0.5, 0.25, 0.1), "zoë lee"),
    KnownFace(Spot(PHOTOS[1], 0.75, 0.5, 0.2), ""),
]


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        path = tmp_path / "truth.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_truth(path, PHOTOS, ["Zoë Lee"])

    return read_content


SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").replace("b.jpg", "trip\\B.JPG").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace("0.", "0,"),
    "title and gaps": "My album, 2024\n\n" + CLEAN.replace("\n", ",\n,,,,\n"),
    "typed": CLEAN.upper().replace(",", " , ").replace("Ë ", "E\u0308\u00a0 "),
    "percentages": CLEAN.replace("0.25", "25 %"),
    "reordered": '"n",size,y,x,file,name\n"a,\n",.1,.25,.5,photos/a.jpg,Zoë Lee\n,.2,.5,.75,b.jpg',
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, way):
    assert read(SAVED[way]).faces == FACES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no column 'file'"),
        (CLEAN.replace("size", "height"), "has no column 'size'"),
        (CLEAN.replace("name", "name,x"), "line 1: there are two columns named 'x'"),
        (CLEAN.replace("0.75", "640"), "line 3: x is '640', not a fraction"),
        (CLEAN.replace("0.75", "nan"), "line 3: x is 'nan'"),
        (CLEAN.replace("0.1", "0"), "line 2: size is 0"),
        (CLEAN.replace("0.25", "0,25"), "line 2: it has more cells than the header"),
        (CLEAN.replace("Zoë", "Zoe"), "line 2: name is 'Zoe Lee'.* write 'Zoë Lee'"),
        (CLEAN.replace("b.jpg", "d.jpg"), "line 3: file is 'd.jpg', and the album has no such"),
        (CLEAN.replace("b.jpg", "c.jpg"), "line 3: file 'c.jpg' could be .*x/c.jpg or .*y/c.jpg"),
        (CLEAN + "A.jpg,.5,.25,.1,\n", "line 4: this face is already on line 2"),
        (CLEAN.replace("Zoë Lee", ""), "lists no face with a name"),
        (CLEAN + "x" * 200_000, "line 4: field larger than"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_doubtful_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InvalidArgumentError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidArgumentError, match=r"truth\.csv cannot be read: No such file"):
        read_truth(tmp_path / "truth.csv", PHOTOS, [])


@pytest.mark.parametrize(("kind", "complete"), [("clear", True), ("Real", False), ("", False)])
def test_the_kinds_say_whether_every_face_is_listed(read, kind, complete):
    truth = read(f"file,x,y,size,name,kind\na.jpg,.5,.5,.1,Zoë Lee,{kind}")
    assert truth.lists_every_face == complete
