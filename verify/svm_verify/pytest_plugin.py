"""The pytest option that records the baselines of `check_golden` again."""

from contextlib import ExitStack
from typing import Any

import pytest

from svm_verify.golden.updating import OPTION, Update, updating

PROPERTY = "svm-verify baseline recorded"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("svm-verify").addoption(
        OPTION,
        action="store_true",
        help="Record each check_golden baseline that is missing or no longer holds.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption(OPTION):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        config.pluginmanager.register(_Summary(stack.enter_context(updating())))


class _Summary:
    """Lists the files that were written. Their names travel in the reports, as xdist needs."""

    def __init__(self, update: Update) -> None:
        self.update = update
        self.paths: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> None:
        item.user_properties += [(PROPERTY, str(path)) for path in self.update.written]
        self.update.written.clear()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.paths |= {str(path) for name, path in report.user_properties if name == PROPERTY}

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(f"svm-verify baselines recorded: {len(self.paths)}")
        for path in sorted(self.paths):
            terminalreporter.line(path)
