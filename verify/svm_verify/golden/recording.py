"""`golden record`: audit a target, and keep its problems and answers if it passes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from svm_verify.auditing.driving import coverage
from svm_verify.auditing.expected import excused
from svm_verify.auditing.other_problems import refuse_other_problem
from svm_verify.auditing.rerun import Rerun
from svm_verify.auditing.run import bar_of, with_assumed_choices
from svm_verify.auditing.selection import choose_cases, type_to_audit
from svm_verify.auditing.trials import Trial, as_it_suits, run_cases
from svm_verify.auditing.verdict import conclude, evidence_level
from svm_verify.cases.case import Case, draw_task
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Result, Status, Verdict
from svm_verify.golden.baseline_file import Baseline, Entry, with_kept_probes, write_baseline
from svm_verify.golden.known_failures import failing_of
from svm_verify.targets.session import DEFAULT_TIMEOUT, open_target
from svm_verify.tolerances.stopping import DEFAULT_TOL

KNOWN_FAILURE = "it failed when it was recorded"


def record_baseline(
    target: object,
    path: str | Path,
    *,
    overwrite: bool = False,
    allow_failing: bool = False,
    command: str | None = None,
    type: str | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    tol: float = DEFAULT_TOL,
    precision: str = "double",
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    **choice: Any,
) -> Result:
    """Audit `target` and, if it passes, write its problems and answers to the baseline `path`.

    `choice` holds the keywords of `audit` that choose the cases.
    """
    path, bar = Path(path), bar_of(tol, precision, seed)
    if choice.pop("approximate", False):
        raise InputError(
            "a baseline holds answers that are optimal, which a gradient solver's are not. To "
            "guard one, run `audit --approximate`, or parametrize_with_cases(…, approximate=True)"
        )
    _check_free(path, overwrite)
    type = type_to_audit(type, choice)
    rerun = Rerun.of(target, bar, seed, {"command": command, "timeout": timeout}, choice)
    with open_target(target, command=command, type=type, jobs=jobs, timeout=timeout) as session:
        cases = [
            _settled(as_it_suits(session, case), seed, tol)
            for case in choose_cases(session.types, **with_assumed_choices(session, choice, False))
        ]
        trials = run_cases(
            session, cases, bar, seed=seed, progress=progress, numbers_suffice=bool(rerun.source)
        )
        refuse_other_problem(session, trials, bar, {"type": type, **choice})
        capabilities = session.capabilities
    if allow_failing:
        trials = [excused(trial, {"*": KNOWN_FAILURE}) for trial in trials]
    verdict, notes = conclude(trials)
    account, covered = coverage(session.name, capabilities, trials, own_data=bool(rerun.source))
    notes, facts = notes + account, {"type": ", ".join(session.types), "tol": tol, **covered}
    entries = [entry for trial in trials if (entry := _entry(trial, seed))]
    recorded = bool(entries) and (verdict is Verdict.PASS or allow_failing)
    if recorded:
        names = [entry.name for entry in entries]
        left_out = {t.case.name: _why_left_out(t) for t in trials if t.case.name not in names}
        _check_free(path, overwrite)
        write_baseline(path, Baseline(session.name, tol, precision, seed, names, left_out, entries))
        notes.insert(0, f"recorded {len(entries)} of {len(trials)} cases in {path}")
    else:
        reason = "only a pass is recorded without --allow-failing"
        if verdict is Verdict.PASS or allow_failing:
            verdict, reason = Verdict.INCONCLUSIVE, "no case gave an answer that can be stored"
        notes.insert(0, f"{path} was not written: {reason}")
    findings = tuple(finding for trial in trials for finding in rerun.findings_of(trial))
    return Result(session.name, verdict, findings, tuple(notes), {"recorded": recorded, **facts})


def _check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: `golden check` compares with it, --overwrite replaces it")


def _settled(case: Case, seed: int, tol: float) -> Case:
    """Draw the case's problem once, so that the one that runs is the one that is stored."""
    task = draw_task(case, seed, tol)[0] if case.needs else case.draw(case.generator(seed))
    return case if task.kernel.name == "callable" else with_kept_probes(case, task)


def _entry(trial: Trial, seed: int) -> Entry | None:
    """What to store of one case; None if it gave no answer that a later check could use."""
    case = trial.case
    if not (trial.settled and trial.evidence and evidence_level(trial)) or case.probes is None:
        return None
    if _is_too_large(trial):
        return None
    failing = failing_of(f for f in trial.findings if f.status is Status.EXPECTED_FAILURE)
    return Entry.of(case, case.draw(case.generator(seed)), trial.evidence, failing)


def _is_too_large(trial: Trial) -> bool:
    """Whether its answer alone, with thousands of class pairs, would outweigh all the others."""
    return {"heavy", "many-classes"} <= trial.case.tags


def _why_left_out(trial: Trial) -> str:
    if _is_too_large(trial):
        return "too large to store"
    reasons = {Status.PASS: "a callable kernel", Status.EXPECTED_FAILURE: "no answer"}
    return reasons.get(trial.status, trial.status.value)
