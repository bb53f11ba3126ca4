"""Expected failures: cases that still run, but are known to fail for a stated reason."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from svm_verify.auditing.selection import matches
from svm_verify.auditing.trials import Trial
from svm_verify.cases.catalogue import cases_in
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Status
from svm_verify.formats.opening import read_lines

ExpectedFailures = Mapping[str, str] | str | os.PathLike[str] | None


def reasons_of(expected: ExpectedFailures) -> dict[str, str]:
    """Each pattern's reason, from a mapping or from a file of `pattern: reason` lines."""
    if expected is None:
        return {}
    reasons = dict(expected) if isinstance(expected, Mapping) else _read(Path(expected))
    for pattern, reason in reasons.items():
        if not reason:
            raise InputError(f"the expected failure {pattern!r} needs a reason")
    return reasons


def _read(path: Path) -> dict[str, str]:
    reasons = {}
    for number, line in enumerate(map(str.strip, read_lines(path)), start=1):
        if not line or line.startswith("#"):
            continue
        pattern, _, reason = map(str.strip, line.partition(":"))
        if not reason or len(pattern.split()) != 1:
            raise InputError(f"{path}, line {number}: write one case or tag, a colon and a reason")
        reasons[pattern] = reason
    return reasons


def excused(trial: Trial, reasons: Mapping[str, str]) -> Trial:
    """The trial, with its failures and timeouts marked as expected if an entry names its case."""
    reason = next((r for pattern, r in reasons.items() if matches(trial.case, pattern)), None)
    findings = [
        replace(f, status=Status.EXPECTED_FAILURE, message=f"{f.message} (expected: {reason})")
        if reason and (f.failed or f.status is Status.TIMEOUT)
        else f
        for f in trial.findings
    ]
    return replace(trial, findings=tuple(findings))


def stale_entries(trials: Sequence[Trial], reasons: Mapping[str, str]) -> list[str]:
    """A sentence for each entry that matches no case, or whose cases all pass."""
    stale = []
    for pattern in reasons:
        statuses = {trial.status for trial in trials if matches(trial.case, pattern)}
        if not statuses and not any(matches(case, pattern) for case in cases_in("all")):
            stale.append(f"the expected failure {pattern!r} matches no case")
        elif statuses - {Status.UNSUPPORTED} == {Status.PASS}:
            stale.append(f"the expected failure {pattern!r} passes: remove it")
    return stale
