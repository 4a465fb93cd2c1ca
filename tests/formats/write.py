"""Has a release write the files that every later one must open.

Run it from the repository's root, with the Python of an environment that holds that release:

    RELEASE/.venv/bin/python -m tests.formats.write tests/formats/VERSION MODELS

The pictures are NASA's portrait of Eileen Collins and the U.S. Navy's of Grace Hopper, both in the
public domain. The names given to them are made up.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import whosin
from tests.formats.contents import ADMIN_KEY, QUEUED, contents_of
from tests.scenes import ANN, BETH, photo_of
from tests.servers import find_program, free_port, postgres_server
from whosin import Box, NewPhoto, Region

WHOSIN = Path(sys.executable).with_name("whosin")
IMPORTED = Path("/tmp/photos")
"""An import records where its files were, so that must say nothing of anyone's machine."""

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#">
<mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag>
<rdf:li><rdf:Description mwg-rs:Name="{name}" mwg-rs:Type="Face">
<mwg-rs:Area stArea:x="0.5" stArea:y="0.32" stArea:w="0.4" stArea:h="0.34"
 stArea:unit="normalized"/>
</rdf:Description></rdf:li>
</rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>
</rdf:Description></rdf:RDF></x:xmpmeta>
"""


def main(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        with library_to_save(data, [], folder / "sqlite.json") as library:
            with (folder / "library.zip").open("wb") as archive:
                library.export(archive)
            copy_sqlite(data / "whosin.db", folder / "whosin.db")

    with tempfile.TemporaryDirectory() as scratch, postgres_server() as postgres:
        url = postgres.new_database()
        with library_to_save(Path(scratch), ["--database", url], folder / "postgresql.json"):
            dump = [find_program("pg_dump"), "--no-owner", "--inserts", url]
            lines = subprocess.check_output(dump, text=True).splitlines(keepends=True)
            # Without psql's own commands, any driver can run it.
            sql = "".join(line for line in lines if not line.startswith(("\\", "--", "\n")))
            (folder / "postgresql.sql").write_text(sql)

    with tempfile.TemporaryDirectory() as scratch:
        write_import(Path(scratch), folder / "import")


@contextmanager
def serving(data, options):
    port = free_port()
    command = [WHOSIN, "serve", f"--data={data}", f"--port={port}", "--http-port=0", *options]
    environment = os.environ | {"WHOSIN_ADMIN_KEY": ADMIN_KEY}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            with whosin.connect(f"127.0.0.1:{port}", token=ADMIN_KEY) as client:
                yield client
        finally:
            server.terminate()


@contextmanager
def library_to_save(data, options, expected):
    """Yield a full library. Then record what it held, and what each undo left of it."""
    with serving(data, options) as client:
        client.create_library("deleted").delete()
        library = client.create_library("home", settings=whosin.LibrarySettings(keep_previews=True))
        library.set_quota(whosin.Quota(max_photos=500))
        key = client.access.create_key("reader", role="read", library_id=library.id)
        add_people_and_photos(library)
        steps = correct(library)
        library.settle()
    # With no detector to be had, a queued photo stays in the queue.
    with serving(data, [*options, f"--worker=detection=127.0.0.1:{free_port()}"]) as client:
        library = client.library("home")
        library.queue_photo(NewPhoto(photo_of(ANN, shot=20), photo_id=QUEUED, mentions=["ann"]))
        yield library
        record = {"key": key.secret, "contents": contents_of(library), "undos": []}
        for _ in range(steps):
            record["undos"].append({"kind": library.undo().kind, "contents": contents_of(library)})
    expected.write_text(json.dumps(record, sort_keys=True, separators=(",", ":")) + "\n")


def add_people_and_photos(library):
    def add(photo_id, *heads, shot, **details):
        image = photo_of(*heads, shot=shot, taken_at=f"2021-07-{shot:02}T12:00:00")
        return library.add_photo(NewPhoto(image, photo_id=photo_id, **details))

    for person_id in ("cleo", "deleted"):
        library.create_person(person_id.title(), person_id=person_id)
    library.label(add("opted-out", BETH, shot=1).faces[0].id, "cleo")
    library.update_person("cleo", opted_out=True)
    library.delete_person("deleted")
    library.delete_photo(add("deleted", BETH, shot=2).id)

    details = {"nicknames": ["Annie"], "gender": "female", "birth_date": "1956-11-19"}
    library.create_person("Ann Åberg", person_id="ann", **details)
    for person_id in ("ann-again", "beth"):
        library.create_person(person_id.title(), person_id=person_id)
    add("portrait", ANN, shot=3, portrait_of="ann")
    add("party", ANN, BETH, shot=4, title="Fête", position=(48.86, 2.35), mentions=["ann"])
    tag = Region(box=Box(x=0.3, y=0.15, width=0.4, height=0.34), person_id="ann", by_machine=True)
    add("tagged", ANN, shot=5, regions=[tag], taken_at="2020-01-02T03:04:05+02:00")
    add("guessed", ANN, shot=6, guesses=["ann"])
    for shot in (7, 8, 9, 10):
        add(f"beth-{shot}", BETH, shot=shot)


def correct(library):
    """Say one thing of each kind, and return how many of them can be undone."""

    def face(photo_id, index=0):
        return library.get_photo(photo_id).faces[index]

    library.settle()
    group_id = face("beth-7").group_id
    box = Box(x=0.02, y=0.7, width=0.1, height=0.2)
    actions = [
        library.split_group(group_id, face("beth-8").id),
        library.split_group(group_id, face("beth-9").id),
        library.merge_groups(face("beth-9").group_id, into=face("beth-8").group_id),
        library.label(face("party").id, "ann-again"),
        library.reject(face("beth-7").id, "ann"),
        library.ignore(face("beth-10").id),
        library.draw_face("party", box, person_id="beth"),
        library.mark_not_a_face(face("guessed").id),
        library.label(face("beth-7").id, "beth"),
        library.merge_people("ann-again", into="ann"),
    ]
    return len(actions)


def write_import(data, folder):
    """Import a folder, then make the corrections that a later import must leave alone."""
    IMPORTED.mkdir()
    try:
        for shot, name in enumerate(("renamed", "cleared", "deleted")):
            (IMPORTED / f"{name}.jpg").write_bytes(photo_of(ANN, shot=shot))
            (IMPORTED / f"{name}.jpg.xmp").write_text(SIDECAR.format(name="Ann"))
        importing = [WHOSIN, "import", IMPORTED, f"--data={data}"]
        subprocess.run(importing, check=True)
        with serving(data, []) as client:
            library = client.library("local")
            ids = {Path(photo.title).stem: photo.id for photo in library.list_photos()}
            library.update_person(next(library.list_people()).id, name="Annabel")
            library.unlabel(library.get_photo(ids["cleared"]).faces[0].id)
            library.delete_photo(ids["deleted"])
        subprocess.run(importing, check=True)
        shutil.copytree(IMPORTED, folder / "photos")
    finally:
        shutil.rmtree(IMPORTED)
    for name in ("whosin.db", "imports.db"):
        copy_sqlite(data / name, folder / name)


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as connection:
        connection.execute("VACUUM INTO ?", [str(target)])


if __name__ == "__main__":
    os.environ["WHOSIN_MODELS"] = sys.argv[2]
    main(Path(sys.argv[1]))
