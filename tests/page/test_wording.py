"""The page words every failure itself, and never shows the API's message."""

import ast
import re
from pathlib import Path

from playwright.sync_api import expect

import whosin
import whosin_server
from tests.page.helpers import expect_toast, press, stop_following_changes
from whosin.transport import retries
from whosin_server.common import file_rules

NEVER_MET = {
    # They stop a command, or a server that is starting.
    *("BAD_MANIFEST", "CANNOT_LISTEN", "DATABASE_TOO_NEW", "DISCOVERY", "EXTRA_MISSING"),
    *("MODEL_CHECKSUM", "MODEL_DOWNLOAD", "MODEL_MISSING", "PROVIDER_MISSING", "SQLITE_TOO_OLD"),
    # They become a note, and the photo is added.
    *("XMP_MALFORMED", "XMP_TOO_DEEP", "XMP_TOO_LARGE"),
    # The page has no archives, cameras, keys, profiles, reference photos, templates or upgrades.
    *("BAD_ARCHIVE", "CAMERA_NOT_FOUND", "FACE_TAKEN", "GRANTED_AGAIN", "GRANT_NOT_FOUND"),
    *("KEY_NOT_FOUND", "MODEL_NOT_SERVED", "NOT_OPTED_OUT", "PORTRAIT_NOT_FOUND"),
    "PROFILE_NOT_FOUND",
}
COMMANDS = {"cli", "evaluation", "folders"}
PUT_TOGETHER = {
    "f'TOO_MANY_{unit}'": [f"TOO_MANY_{unit}" for unit in ("BYTES", "PIXELS", "SCANS")],
    "f'{noun.upper()}_NOT_FOUND'": [
        f"{noun}_NOT_FOUND" for noun in ("CAMERA", "FACE", "PERSON", "PHOTO")
    ],
}
"""The reasons that the source does not spell out."""


def reasons_in(expression):
    if isinstance(expression, ast.JoinedStr):
        return PUT_TOGETHER[ast.unparse(expression)]
    return re.findall(r"\b[A-Z][A-Z_]+\b", ast.unparse(expression))


def reasons_of_the_server():
    root = Path(whosin_server.__file__).parent
    found = {kind.code for kind in (whosin.WhosinError, *whosin.WhosinError.__subclasses__())}
    found |= {value for name, value in vars(retries).items() if name == value}
    found |= file_rules.KIND_BY_REFUSAL.keys()
    for path in root.rglob("*.py"):
        if path.relative_to(root).parts[0] not in COMMANDS:
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.keyword) and node.arg == "reason":
                    found.update(reasons_in(node.value))
    return found


def test_every_reason_that_the_page_can_meet_has_a_plain_sentence(show, library):
    page = show(library)
    sentences = page.evaluate("async () => (await import('./js/data/errors.js')).SENTENCES")
    reasons = reasons_of_the_server()
    assert reasons - sentences.keys() == NEVER_MET
    assert sentences.keys() - reasons == set()
    jargon = re.compile(r"_|[a-z][A-Z]|\d{3}|\b(token|bytes|id|call|descriptor)s?\b")
    assert [text for text in sentences.values() if jargon.search(text)] == []


def test_an_undo_that_came_too_late_is_explained_without_numbers(device, show, named):
    page = show(named)
    stop_following_changes(page)
    press(page, "Undo")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Undo naming 1 face Beth?")
    named.label(named.get_photo("both-1").faces[0].id, "ann")
    press(dialog, "Undo")
    expect_toast(page, "Nothing was undone: something else has been done since.")


def test_a_reason_that_the_page_does_not_know_gets_the_words_of_its_code(show, library):
    page = show(library)
    refusal = {"code": "failed_precondition", "message": "call MergePeople"}
    headers = {"Whosin-Reason": "OF_A_LATER_RELEASE"}
    page.route("**/Undo", lambda route: route.fulfill(status=400, json=refusal, headers=headers))
    press(page, "Undo")
    expect_toast(page, "That cannot be done as things are now.")
