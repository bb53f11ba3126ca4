"""What the reports say of a result: its counts, each check's worst case, and each cause once."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from svm_verify.core.findings import Finding, Result, Status

# Worst first. A blocked check follows from another finding, which describes the case better.
OUTCOMES = {
    Status.CRASH: "crashed",
    Status.FAIL: "failed",
    Status.EXPECTED_FAILURE: "failed as expected",
    Status.TIMEOUT: "timed out",
    Status.INCONCLUSIVE: "inconclusive",
    Status.UNSUPPORTED: "unsupported",
    Status.BLOCKED: "blocked",
    Status.PASS: "passed",
}
_RANK = {status: rank for rank, status in enumerate(OUTCOMES)}


@dataclass(frozen=True)
class Group:
    """Findings with one status and one root cause. The first speaks for them."""

    findings: Sequence[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(finding.case for finding in self.findings if finding.case))

    @property
    def checks(self) -> list[str]:
        return list(dict.fromkeys(finding.check for finding in self.findings))

    @property
    def other_messages(self) -> list[str]:
        """What the later findings say, unless it is only another measurement of the same fault."""
        unmeasured = (f.message for f in self.findings if f.status is not Status.FAIL)
        return [message for message in dict.fromkeys(unmeasured) if message != self.first.message]

    @property
    def is_news(self) -> bool:
        """Whether to describe it in full: it is not expected, skipped or due to another finding."""
        return self.first.failed or self.first.status in (Status.INCONCLUSIVE, Status.TIMEOUT)


@dataclass(frozen=True)
class Tally:
    """The findings of one check, or of one case."""

    name: str
    findings: Sequence[Finding]

    @property
    def worst(self) -> Finding:
        """The finding with the worst status and, among those, the highest share of its limit."""
        return min(self.findings, key=lambda finding: (_RANK[finding.status], -_load(finding)))

    @property
    def passed(self) -> int:
        return sum(finding.status is Status.PASS for finding in self.findings)


def root_causes(result: Result) -> list[Group]:
    """Group what did not pass by its cause: the worst status first, and then the commonest."""
    unpassed = (finding for finding in result.findings if finding.status is not Status.PASS)
    groups = map(Group, _grouped(unpassed, _root_cause).values())
    return sorted(groups, key=lambda g: (max(1, _RANK[g.first.status]), -len(g.cases)))


def by_check(result: Result) -> list[Tally]:
    return [Tally(*item) for item in _grouped(result.findings, lambda f: f.check).items()]


def by_case(result: Result) -> list[Tally]:
    """Group the findings by case or, where they have no case, by check."""
    cases = _grouped(result.findings, lambda finding: finding.case or finding.check)
    return [Tally(*item) for item in cases.items()]


def summary(result: Result) -> str:
    """Count the outcomes, as in "58 of 60 cases passed, 2 failed; 1 more unsupported"."""
    cases = by_case(result)
    unit = "case"
    if len(cases) == 1 or not any(finding.case for finding in result.findings):
        cases, unit = by_check(result), "check"
    counts = Counter(case.worst.status for case in cases)
    unsupported = counts.pop(Status.UNSUPPORTED, 0)
    if not (total := counts.total()):
        return "nothing was judged"
    passed = f"{counts.pop(Status.PASS, 0)} of {total} {unit}{'s' * (total > 1)} passed"
    tried = ", ".join([passed, *(f"{counts[s]} {OUTCOMES[s]}" for s in OUTCOMES if s in counts)])
    return f"{tried}; {unsupported} more unsupported" if unsupported else tried


def headline(finding: Finding) -> str:
    return f"{finding.check} on {finding.case}" if finding.case else finding.check


def details(finding: Finding) -> dict[str, str]:
    """The labelled lines that follow a finding's message."""
    measured, limit = figures(finding)
    lines = {"measured": measured, "limit": limit, "likely": finding.cause, "rerun": finding.rerun}
    return {label: text for label, text in lines.items() if text}


def figures(finding: Finding) -> tuple[str, str]:
    """The measurement and its limit, with as many digits as it takes to tell them apart."""
    values = finding.measured, finding.limit
    for digits in range(1, 17):
        measured, limit = (_figure(value, digits) for value in values)
        if measured != limit or finding.measured == finding.limit:
            break
    return measured, limit


def plain_facts(result: Result) -> dict[str, str]:
    """The facts that are a single number or phrase, as text.

    The others appear only in JSON, as do flags such as `certified`: the verdict says those.
    """
    return {
        name.replace("_", " "): f"{value:.8g}" if isinstance(value, float) else str(value)
        for name, value in result.facts.items()
        if isinstance(value, str | Real) and not isinstance(value, bool)
    }


def _figure(value: float | None, digits: int) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if abs(value) < 1e6 and value % 1 == 0 else f"{value:.{digits}e}"


def _load(finding: Finding) -> float:
    """The share of its limit that the measurement takes."""
    if not finding.measured or finding.limit is None:
        return 0.0
    load = finding.measured / finding.limit if finding.limit else math.inf
    return math.inf if math.isnan(load) else load


def _root_cause(finding: Finding) -> Hashable:
    """The key under which findings are reported once.

    That is their mistake if one is known, and otherwise their check. Crashes are also told apart
    by the type of error, and a reason for skipping is only merged with its exact repeats.
    """
    if finding.status is Status.UNSUPPORTED:
        return finding.status, finding.message
    error = finding.guess if finding.status is Status.CRASH else ""
    return finding.status, finding.mistake or (finding.check, error)


def _grouped(
    findings: Iterable[Finding], key: Callable[[Finding], Any]
) -> dict[Any, list[Finding]]:
    groups: dict[Any, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return groups
