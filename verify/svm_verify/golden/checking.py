"""`golden check`: put a baseline's problems to a target again, judge it, and say what moved."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from svm_verify.auditing.expected import excused
from svm_verify.auditing.run import bar_of
from svm_verify.auditing.selection import matches
from svm_verify.auditing.trials import Trial, run_cases
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Result, Status, Verdict, first_few
from svm_verify.golden.baseline_file import Baseline, Entry, kept_evidence, read_baseline
from svm_verify.golden.known_failures import Failing, is_known
from svm_verify.golden.movement import Movement, movement_between, parts_of
from svm_verify.golden.recording import KNOWN_FAILURE
from svm_verify.targets.capabilities import ALL_TYPES
from svm_verify.targets.session import DEFAULT_TIMEOUT, open_target
from svm_verify.tolerances.stopping import DEFAULT_TOL

CASES_SHOWN = 5


class State(StrEnum):
    UNCHANGED = "unchanged"
    MOVED = "moved"
    REGRESSED = "regressed"
    UNJUDGED = "unjudged"


@dataclass(frozen=True)
class Change:
    """One case as it ran now, and how it compares with its recording."""

    trial: Trial
    state: State
    movement: Movement


def check_baseline(
    target: object,
    path: str | Path,
    *,
    command: str | None = None,
    only: Sequence[str] = (),
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Run `target` on the problems in the baseline `path`, and compare with the recorded answers.

    It passes only if every case is judged again, on as much evidence as before, and none regressed.
    """
    baseline, unpacked = read_baseline(Path(path))
    bar = bar_of(baseline.tol, baseline.precision, baseline.seed)
    for pattern in only:
        if not any(matches(case, pattern) for case, _ in unpacked):
            raise InputError(f"{path} has no case or tag that matches {pattern!r}")
    chosen = [pair for pair in unpacked if any(matches(pair[0], p) for p in only or ["*"])]
    cases = [case for case, _ in chosen]
    types = list(dict.fromkeys(case.type for case in cases))
    wanted = types[0] if len(types) == 1 else ALL_TYPES
    with open_target(target, command=command, type=wanted, jobs=jobs, timeout=timeout) as session:
        trials = run_cases(
            session, cases, bar, seed=baseline.seed, progress=progress, numbers_suffice=True
        )
    entries = {entry.name: entry for entry in baseline.cases}
    changes = [
        _change(trial, recorded, entries[trial.case.name])
        for trial, (_, recorded) in zip(trials, chosen, strict=True)
    ]
    named = ["--command", command] if command else [target if isinstance(target, str) else "TARGET"]
    rerun = ["svm-verify", "golden", "check", *named, str(path), "--only"]
    findings = [
        f if f.status is Status.PASS else replace(f, rerun=shlex.join([*rerun, f.case]))
        for change in changes
        for f in change.trial.findings
    ]
    notes = tuple(_notes(changes, baseline))
    facts = {
        "type": ", ".join(types),
        "tol": baseline.tol,
        "precision": baseline.precision,
        **_facts(changes),
    }
    return Result(session.name, _verdict(changes), tuple(findings), notes, facts)


def _change(trial: Trial, recorded: Evidence, entry: Entry) -> Change:
    name, movement = trial.case.name, Movement()
    if trial.evidence is not None:
        kept = kept_evidence(trial.case, trial.evidence)
        movement = movement_between(parts_of(recorded), parts_of(kept))
        if entry.has_probabilities and trial.evidence.probabilities is None:
            movement.lost.append("probabilities")
        if not movement.sentences:
            trial = _excused_unless_worse(trial, entry.failing)
    if trial.status is Status.UNSUPPORTED:
        message = f"it skips a case that it answered when recorded: {trial.findings[0].message}"
        trial = replace(trial, findings=(Finding("golden.case", Status.FAIL, message, case=name),))
    elif movement.lost:
        message = f"it no longer shows its {' or '.join(movement.lost)}, as it did when recorded"
        weaker = Finding("golden.evidence", Status.FAIL, message, case=name)
        trial = replace(trial, findings=(*trial.findings, weaker))
    if trial.failed:
        return Change(trial, State.REGRESSED, movement)
    if not trial.settled:
        return Change(trial, State.UNJUDGED, movement)
    return Change(trial, State.MOVED if movement.moved else State.UNCHANGED, movement)


def _excused_unless_worse(trial: Trial, failing: Failing) -> Trial:
    """Accept a recorded failure again, unless one of its checks now measures more.

    The recorded answer covers only a few probes, so a failure can grow while that stays the same.
    """

    def compared(finding: Finding) -> Finding:
        before = failing.get(finding.check)
        if not finding.failed or before is None or is_known(finding, failing):
            return finding
        return replace(
            finding, message=f"{finding.message}; it measured {before:.3g} when recorded"
        )

    if all(is_known(finding, failing) for finding in trial.findings if finding.failed):
        return excused(trial, {"*": KNOWN_FAILURE})
    return replace(trial, findings=tuple(map(compared, trial.findings)))


def _verdict(changes: list[Change]) -> Verdict:
    states = {change.state for change in changes}
    if State.REGRESSED in states:
        return Verdict.FAIL
    passed = any(change.trial.status is Status.PASS for change in changes)
    return Verdict.PASS if passed and State.UNJUDGED not in states else Verdict.INCONCLUSIVE


def _facts(changes: list[Change]) -> dict[str, object]:
    counts = {state.value: sum(change.state is state for change in changes) for state in State}
    cases = [
        {"name": c.trial.case.name, "state": c.state, "moved": c.movement.moved} for c in changes
    ]
    return {**counts, "cases": cases}


def _notes(changes: list[Change], baseline: Baseline) -> Iterator[str]:
    if baseline.tol != DEFAULT_TOL:
        yield f"judged at the baseline's tol of {baseline.tol:g}, not the default {DEFAULT_TOL:g}"
    if baseline.precision != "double":
        yield f"judged at the baseline's {baseline.precision} precision, not the default double"
    for state, words in [(State.REGRESSED, "regressed"), (State.MOVED, "moved but still optimal")]:
        own = [change for change in changes if change.state is state and change.movement.moved]
        own.sort(key=lambda change: -change.movement.moved.get("scores", 0.0))
        for change in own[:CASES_SHOWN]:
            yield f"{words}: {change.trial.case.name}: {change.movement}"
        if len(own) > CASES_SHOWN:
            yield f"{words}: {len(own) - CASES_SHOWN} more, which --json lists"
    if known := sum(change.trial.status is Status.EXPECTED_FAILURE for change in changes):
        yield f"{known} cases still fail, with the answers that were recorded"
    if len(changes) < len(baseline.cases):
        yield f"only {len(changes)} of the baseline's {len(baseline.cases)} cases were chosen"
    for reason in sorted(set(baseline.left_out.values())):
        names = [name for name, own in baseline.left_out.items() if own == reason]
        yield f"never recorded ({reason}): {first_few(names, 1)}"
