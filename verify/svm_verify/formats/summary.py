"""What was read from each file, so that a command can say so and a misreading shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Summary:
    """`label` says where the labels stood, and `skipped` names rows and columns left out."""

    source: str
    rows: int
    features: int
    label: str | None
    skipped: tuple[str, ...]

    def __str__(self) -> str:
        size = f"{_counted(self.rows, 'row')} of {_counted(self.features, 'feature')}"
        label = f"the label is {self.label}" if self.label else "no label"
        skipped = f"; skipped {', '.join(self.skipped)}" if self.skipped else ""
        return f"read {self.source}: {size}; {label}{skipped}"


_summaries: ContextVar[list[Summary]] = ContextVar("summaries")


@contextmanager
def keeping_summaries() -> Iterator[None]:
    """Keep a summary of every file that is read inside, however deep the call that reads it."""
    token = _summaries.set([])
    try:
        yield
    finally:
        _summaries.reset(token)


def keep(summary: Summary) -> None:
    if summary not in (kept := summaries()):
        kept.append(summary)


def summaries() -> list[Summary]:
    return _summaries.get([])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
