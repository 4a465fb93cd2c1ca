"""`--forbid-skips`, with which CI shows that every test has run."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.option.forbid_skips and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which --forbid-skips counts as a failure.")
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
