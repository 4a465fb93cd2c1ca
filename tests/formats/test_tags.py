"""What a release without tags stored gets them, and the feed says so."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.formats.test_formats import release
from tests.library.test_auto_tags import Mirror, all_photos, assert_tags_follow_the_rule, tags_in
from whosin_server.app.assembly import Setup, embedded_client
from whosin_server.library.db.paging import make_token

__all__ = ["release"]


@pytest.mark.parametrize("source", ["whosin.db", "library.zip"])
def test_the_tags_are_there_before_any_settling(release, source, models, tmp_path):
    with closing(sqlite3.connect(shutil.copy(release / "whosin.db", tmp_path))) as database:
        end_of_feed = database.execute("SELECT max(sequence) FROM changes").fetchone()
    with embedded_client(Setup(models), tmp_path) as client, (release / source).open("rb") as file:
        is_archive = source == "library.zip"
        library = client.import_library("copy", file) if is_archive else client.library("home")
        mirror = Mirror(library)
        mirror.cursor = make_token(end_of_feed)
        assert mirror.catch_up() == tags_in(all_photos(library)) != {}
        assert_tags_follow_the_rule(library)
