"""Whether pytest was asked to record baselines again, and which it has recorded.

pytest loads this in every run, so it imports nothing that is slow.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

OPTION = "--svm-golden-update"


@dataclass
class Update:
    """The baselines that this run has met, and those that it has written."""

    met: set[Path] = field(default_factory=set)
    written: list[Path] = field(default_factory=list)


_running: list[Update] = []


@contextmanager
def updating() -> Iterator[Update]:
    """Within this, `check_golden` records a baseline that is missing or no longer holds."""
    _running.append(Update())
    try:
        yield _running[-1]
    finally:
        _running.pop()


def claim(path: Path) -> bool:
    """Whether this call may rewrite `path`. Only the first call on a file may.

    A later one is checked as usual, so a test that expects a regression cannot record it.
    """
    if not _running or path.resolve() in _running[-1].met:
        return False
    _running[-1].met.add(path.resolve())
    return True


def note_written(path: Path) -> None:
    if _running:
        _running[-1].written.append(path)
