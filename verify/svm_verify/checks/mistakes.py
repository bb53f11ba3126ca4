"""What a cause is, and those that several rules name."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from svm_verify.core.arrays import Floats
from svm_verify.core.findings import Finding


class Cause(NamedTuple):
    """`mistake` names the family, so that one root cause is reported once; `text` is specific."""

    mistake: str
    text: str


# Each cause, with the scores that it would give.
Variants = Iterator[tuple[Cause, Floats]]

BATCHING = Cause("batch", "a row is answered differently in a batch than alone")
STRANGER = Cause("labels", "a label is none of the classes: is sign(0) = 0 returned?")
NOT_FINITE = Cause("not-finite", "is there a division by zero?")
SWAPPED = Cause("sign", "the outputs are negated: the classes are swapped")


def blame(findings: Iterable[Finding], cause: Cause | None) -> list[Finding]:
    """Attach a cause to the findings that failed."""
    return [
        replace(finding, mistake=cause.mistake, cause=cause.text)
        if cause and finding.failed
        else finding
        for finding in findings
    ]


def rescaled(due: Floats, scores: Floats) -> Variants:
    """The multiple of the scores `due` that comes nearest to those seen."""
    if due.any():
        factor = (due * scores).sum() / (due * due).sum()
        text = f"the scores are multiplied by {factor:.4g}: are they distances, f / ‖w‖?"
        yield Cause("scores", text), factor * due
