"""The one record that every judging command returns and every report renders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.mistakes import Cause, Ladder, Mistake


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_status(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self]


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"
    BLOCKED = "blocked"
    EXPECTED_FAILURE = "xfail"


@dataclass(frozen=True)
class Finding:
    """One check on one case.

    `cause` is the likely mistake in a sentence, and `mistake` its stable name: findings that
    share a `mistake` are reported once. `rerun` is a command that repeats this case alone.
    """

    check: str
    status: Status
    message: str
    measured: float | None = None
    limit: float | None = None
    case: str = ""
    cause: str | None = None
    mistake: Mistake | Ladder | None = None
    rerun: str | None = None
    # Which hypothesis of the mistake's family fitted or, of a crash, which error was raised.
    guess: str = ""

    @property
    def failed(self) -> bool:
        return self.status in (Status.FAIL, Status.CRASH)


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A failing case in one or two dimensions, ready to draw.

    `axes` holds the grid's coordinates for each feature. `optimum` and `target` have one axis
    for each of them, and hold scores or, with more than two classes, class indices. `y` holds
    class indices, or a regression's targets as floats.
    """

    case: str
    X: Floats
    y: Indices
    axes: tuple[Floats, ...]
    optimum: Floats
    target: Floats
    # Whether `target` is known only at the probes, and was filled in between them.
    filled_in: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A verdict on one subject, with the findings behind it.

    `notes` qualify the verdict and are shown beside it. `facts` become top-level JSON keys.
    `command` names the question that the verdict answers, such as "audit".
    """

    subject: str
    verdict: Verdict
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    exhibits: tuple[Exhibit, ...] = ()
    command: str = field(default="", kw_only=True)

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.failed]

    def __bool__(self) -> bool:
        """True only for a pass, so that `assert audit(MySVC)` cannot pass by accident."""
        return self.verdict is Verdict.PASS

    def __str__(self) -> str:
        """The report that the command line prints."""
        from svm_verify.report.terminal import text_of

        return text_of(self)

    def __repr__(self) -> str:
        """One line, which a failed `assert` or a notebook shows."""
        from svm_verify.report.terminal import line_of

        return f"<{line_of(self)}>"


def within(check: str, measured: float, limit: float, message: str) -> Finding:
    """Pass if `measured` is at most `limit`. NaN never passes."""
    status = Status.PASS if measured <= limit else Status.FAIL
    return Finding(check, status, message, float(measured), float(limit))


def graded(strict: Finding, lenient: Finding, doubt: str) -> Finding:
    """One check under two limits: between them it is inconclusive, for the reason `doubt`."""
    if strict.status is not Status.PASS and lenient.failed:
        return lenient
    if strict.failed:
        return replace(strict, status=Status.INCONCLUSIVE, message=f"{strict.message}; {doubt}")
    return strict


def blame(findings: Iterable[Finding], cause: Cause | None) -> list[Finding]:
    """Attach a cause to the findings that failed."""
    return [because(f, cause) if cause and f.failed else f for f in findings]


def because(finding: Finding, cause: Cause) -> Finding:
    return replace(finding, mistake=cause.mistake, cause=cause.text, guess=cause.guess)


def any_failed(findings: Iterable[Finding]) -> bool:
    return any(finding.failed for finding in findings)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    """Fail if any finding fails; pass only if there are findings and every one passes."""
    statuses = {finding.status for finding in findings}
    if statuses & {Status.FAIL, Status.CRASH}:
        return Verdict.FAIL
    return Verdict.PASS if statuses == {Status.PASS} else Verdict.INCONCLUSIVE


def worst_of_each_check(findings: Iterable[Finding]) -> list[Finding]:
    """The worst finding of each check, out of those for all the columns."""

    def severity(finding: Finding) -> tuple[bool, bool, float]:
        return finding.failed, finding.status is not Status.PASS, finding.measured or 0.0

    by_check: dict[str, list[Finding]] = {}
    for finding in findings:
        by_check.setdefault(finding.check, []).append(finding)
    return [max(group, key=severity) for group in by_check.values()]


def first_few(names: Sequence[str], shown: int) -> str:
    """Join the first few names, as in "a, b and 3 more"."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
