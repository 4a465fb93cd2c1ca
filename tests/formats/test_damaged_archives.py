"""An archive with a bad value is refused whole, and one that is accepted works."""

import base64
import io
import json
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToJson
from hypothesis import given, settings
from hypothesis import strategies as st

import whosin
from tests.scenes import ANN, photo_of
from tests.servers import postgres_server
from whosin_server.app.assembly import Setup, embedded_client

MISSING = object()
ODD_VALUES = [
    *(MISSING, None, True, -1, 0, 7, 2**31, 2**64, 0.5, 1e30, float("nan"), float("inf")),
    *("", "x", "AAAA", "\0", "\ud800", "é" * 3000, "2021-13-45"),
    *([], [1], [91, 0], ["a", "b"], {}, {"ann": {}}),
]
LIBRARY_IDS = map(str, count())


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def client(request, models):
    if request.param == "sqlite":
        with embedded_client(Setup(models)) as embedded:
            yield embedded
    else:
        with (
            postgres_server() as postgres,
            embedded_client(Setup(models, database_url=postgres.new_database())) as embedded,
        ):
            yield embedded


@pytest.fixture(scope="module")
def files(client):
    """The lines of each file of a sound archive in today's format."""
    with (Path(__file__).parent / "0.1.0/library.zip").open("rb") as old:
        library = client.import_library("sound", old)
    client.profiles.create("user", "User")
    client.profiles.add_portrait("user", photo_of(ANN))
    client.profiles.grant("user", library.id)
    library.update_person(library.create_person("Gone", person_id="gone").id, opted_out=True)
    library.set_opt_out_template("gone", photo_of(ANN))
    library.export(exported := io.BytesIO())
    with zipfile.ZipFile(exported) as archive:
        return {name: archive.read(name).splitlines() for name in archive.namelist()}


def row_in(line, name):
    return line["library"] if name == "library.json" else line


def damaged(files, name, number, column, value):
    line = json.loads(files[name][number])
    row_in(line, name)[column] = value
    if value is MISSING:
        del row_in(line, name)[column]
    lines = [*files[name][:number], json.dumps(line).encode(), *files[name][number + 1 :]]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for each, content in (files | {name: lines}).items():
            archive.writestr(each, b"\n".join(content))
    return io.BytesIO(file.getvalue())


def refusal_of(client, archive):
    """Import an archive, and either use all of its library or return why it was refused."""
    library = client.library(next(LIBRARY_IDS))
    try:
        client.import_library(library.id, archive)
    except whosin.InvalidArgumentError as error:
        assert library.id not in [each.id for each in client.list_libraries()]
        return error.message
    for message in (*client.list_libraries(), *library.list_people(), *library.list_faces()):
        MessageToJson(message)
    library.create_person("New")
    library.settle()
    assert list(library.list_photos(strategy="adaptive"))
    library.list_jobs()
    with suppress(whosin.FailedPreconditionError):
        while library.undo():
            pass
    library.export(io.BytesIO())
    library.delete()
    return None


@settings(max_examples=40)
@given(choices=st.data())
def test_any_damaged_value_is_refused_with_its_place_or_does_no_harm(client, files, choices):
    name = choices.draw(st.sampled_from([name for name in sorted(files) if files[name]]))
    number = choices.draw(st.sampled_from(range(len(files[name]))))
    row = row_in(json.loads(files[name][number]), name)
    column = choices.draw(st.sampled_from(sorted(row)))
    halved = [row[column][: len(row[column]) // 8 * 4]] if isinstance(row[column], str) else []
    value = choices.draw(st.sampled_from([*halved, *ODD_VALUES]))
    refusal = refusal_of(client, damaged(files, name, number, column, value))
    assert refusal is None or ".json" in refusal


@pytest.mark.parametrize(
    ("name", "column", "value", "cause"),
    [
        ("library.json", "quota", base64.b64encode(b"\xff").decode(), "quota: Error parsing"),
        ("library.json", "face_lifetime", 1e11, "face_lifetime: Expected `float` <="),
        ("library.json", "revision", 0, "revision is below"),
        ("people.jsonl", "gender", 7, "line 1: gender: it is 7, which is no Gender"),
        (
            "people.jsonl",
            "birth_date",
            "2021-13-45",
            "birth_date: it is '2021-13-45', not a date",
        ),
        ("people.jsonl", "nicknames", MISSING, "line 1: nicknames is missing"),
        ("photos.jsonl", "revision", 10**6, "revision is beyond the library's"),
        ("faces.jsonl", "photo_id", "nowhere", "refers to one that is missing"),
        ("statements.jsonl", "kind", "rumour", "line 1: kind: 'rumour' is not"),
        ("statements.jsonl", "face_id", "nobody", "face_id is no face of that photo"),
        ("descriptors.jsonl", "look", "", "line 1: look: it is no face's descriptor"),
        ("grants.jsonl", "portrait_ids", [1], "line 1: portrait_ids: Expected `str`"),
        ("opt_out_templates.jsonl", "person_id", "user", "nobody who has opted out"),
        ("uploads.jsonl", "request", None, "turn and request must go together"),
    ],
)
def test_a_refusal_names_the_table_and_the_cause(client, files, name, column, value, cause):
    refusal = refusal_of(client, damaged(files, name, 0, column, value))
    assert name in refusal
    assert cause in refusal


def test_partial_dates_and_long_captions_come_back(client):
    library = client.create_library("long")
    library.create_person("Ann", person_id="ann", birth_date="1960")
    words = "é" * 10_000
    photo = library.add_photo(whosin.NewPhoto(photo_of(), caption=words, comments=[words]))
    library.export(exported := io.BytesIO())
    copy = client.import_library("long again", io.BytesIO(exported.getvalue()))
    assert copy.get_person("ann").birth_date == "1960"
    assert (copy.get_photo(photo.id).caption, copy.get_photo(photo.id).comments) == (words, [words])


@pytest.mark.parametrize("column", ["photo_count", "queued_in_run"])
def test_a_count_must_fit_the_rows(client, files, column):
    assert column in refusal_of(client, damaged(files, "library.json", 0, column, 0))
