"""`audit`: run someone's SVM on the battery, or on their data, and judge it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from svm_verify.auditing.approximate import reconsidered, usual_choices
from svm_verify.auditing.driving import coverage
from svm_verify.auditing.exhibits import can_draw, exhibit_of
from svm_verify.auditing.expected import ExpectedFailures, excused, reasons_of, stale_entries
from svm_verify.auditing.other_problems import Other, gradient_hint, other_problem
from svm_verify.auditing.rerun import Rerun
from svm_verify.auditing.root_causes import attributed, root_causes, with_ladder_ends
from svm_verify.auditing.saved import describe, save_case
from svm_verify.auditing.selection import Patterns, choose_cases, type_to_audit
from svm_verify.auditing.shrinking import shrunk
from svm_verify.auditing.trials import Trial, by_type, run_cases
from svm_verify.auditing.verdict import conclude, evidence_level
from svm_verify.cases.catalogue import cases_in
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Exhibit, Result, Status
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import type_named
from svm_verify.targets.session import DEFAULT_TIMEOUT, Session, open_target
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.objective import usual_tol

# Root causes beyond this many get no smallest input and no picture.
MOST_ILLUSTRATED = 3


def audit(
    target: object = None,
    *,
    command: str | None = None,
    type: str | None = None,
    approximate: bool = False,
    suite: str = "core",
    only: Patterns = (),
    skip: Patterns = (),
    data: str | os.PathLike[str] | tuple[Any, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    case_file: str | os.PathLike[str] | None = None,
    tol: float | None = None,
    precision: str = "double",
    seed: int = 0,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    expected_failures: ExpectedFailures = None,
    shrink: bool = True,
    save: str | os.PathLike[str] | None = None,
    exhibits: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Result:
    """Judge a built-in name, "module:attr", a class, an instance, a function or a `command`.

    `type` is a type of SVM such as "nu-svr", or "all" that the target offers. By default it is the
    target's own, and C-SVC for one that has several. `approximate` asks only whether a gradient
    solver descends the right objective. `loss`, `fit_intercept`, `intercept_scaling` and
    `multiclass` say which variant of its type the target solves.
    `only` and `skip` take tags and case names. `data`, a file or (X, y), replaces the battery and
    takes the `settings` of `solve`: C, kernel, gamma and so on. `shrink` cuts a failure down to a
    few rows, which go into the folder `save` as a `case_file`. `exhibits` adds what the HTML
    report draws. `jobs=0` runs the target in this process, for a debugger.
    """
    arguments = {name: value for name, value in locals().items() if name != "settings"} | settings
    bar = bar_of(usual_tol(approximate) if tol is None else tol, precision, seed)
    reasons = reasons_of(expected_failures)
    source = {"data": data, "reading": reading, "case_file": case_file, **settings}
    how: dict[str, Any] = {"command": command, "timeout": timeout, "approximate": approximate}
    rerun, type = Rerun.of(target, bar, seed, how, source), type_to_audit(type, source)
    with open_target(target, type=type, jobs=jobs, **how) as session:
        choice = with_assumed_choices(session, source, approximate)
        cases = choose_cases(
            session.types, suite=suite, only=only, skip=skip, approximate=approximate, **choice
        )
        if save is not None:
            Path(save).mkdir(parents=True, exist_ok=True)
        trials = run_cases(
            session, cases, bar, seed=seed, progress=progress, numbers_suffice=bool(rerun.source)
        )
        remarks = gradient_hint(trials, session.capabilities)
        held_to: dict[str, str] = {}
        if approximate:
            trials, remarks, held_to = reconsidered(
                trials, session.capabilities.of(cases[0].type), settings, bar
            )
        elif (
            result := _afresh(other_problem(session, trials, bar, arguments), arguments)
        ) is not None:
            return result
        trials = [excused(trial, reasons) for trial in with_ladder_ends(trials)]
        groups = _failing_groups(trials)
        smallest = [
            shrunk(session, group[0], bar, seed) if shrink and not approximate else group[0]
            for group in groups
        ]
        drawn = _exhibits(session, groups) if exhibits else []
        capabilities = session.capabilities
    verdict, notes = conclude(trials)
    notes += [*remarks, *capabilities.notes]
    facts: dict[str, Any] = {"type": ", ".join(by_type(trials)), "tol": bar.tol, "seed": seed}
    facts |= {"approximate": True, **held_to} if approximate else {}
    if data is not None and trials[0].request:
        notes.append(f"the data was posed with {_settings_of(trials[0].request.task)}")
    account, covered = coverage(session.name, capabilities, trials, own_data=bool(rerun.source))
    notes, facts = notes + account, facts | covered
    whole = len(cases_in("approximate" if approximate else suite, session.types))
    if not rerun.source and len(cases) < whole:
        notes.append(f"only {len(cases)} of the suite's {whole} cases were chosen")
    notes += [*stale_entries(trials, reasons), *_smallest_notes(smallest, save, rerun)]
    blamed = [trial for own in by_type(trials).values() for trial in attributed(own)]
    findings = tuple(finding for trial in blamed for finding in rerun.findings_of(trial))
    facts["cases"] = [_summary(trial) for trial in trials]
    return Result(
        session.name, verdict, findings, tuple(notes), facts, tuple(drawn), command="audit"
    )


def with_assumed_choices(
    session: Session, source: Mapping[str, Any], approximate: bool
) -> dict[str, Any]:
    """The user's choices, before the target's own, before those usual for a gradient solver."""
    assumed = usual_choices(session) if approximate else {}
    refuse_unsuited_scheme(session, source)
    if source.get("case_file") is not None:
        return dict(source)
    if source.get("data") is not None and session.capabilities.kernels == ("linear",):
        assumed["kernel"] = "linear"
    if approximate or (source.get("data") is not None and type_named(session.types[0]).choices):
        fixed = session.capabilities.of(session.types[0]).fixed
        assumed |= {name: value for name, value in fixed.items() if value is not None}
    return assumed | {name: value for name, value in source.items() if value is not None}


def refuse_unsuited_scheme(session: Session, source: Mapping[str, Any]) -> None:
    if source.get("multiclass") not in (None, "ovo") and session.capabilities.exporter:
        raise InputError("an exporter is given one-against-one models only: leave out --multiclass")


def _afresh(other: Other | None, arguments: Mapping[str, Any]) -> Result | None:
    """The audit of that other problem, if the target and the chosen cases allow one."""
    if other is None:
        return None
    try:
        result = audit(**{**arguments, other.option: other.value})
    except InputError:
        return None
    return replace(result, notes=(other.note, *result.notes))


def bar_of(tol: float, precision: str, seed: int) -> Bar:
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return Bar.of(tol, precision)


def _settings_of(task: Task) -> str:
    given = (f"{name}={value}" for name, value in task.formulation.settings.items())
    return f"{', '.join(given)} and the kernel {task.kernel}"


def _failing_groups(trials: list[Trial]) -> list[list[Trial]]:
    crashes = [trial for trial in trials if trial.status is Status.CRASH]
    roots = [root for own in by_type(trials).values() for root in root_causes(own)]
    groups = [*(root.trials for root in roots), crashes]
    return [group for group in groups if group][:MOST_ILLUSTRATED]


def _exhibits(session: Session, groups: list[list[Trial]]) -> list[Exhibit]:
    drawable = (next(filter(can_draw, group), None) for group in groups)
    return [drawn for trial in drawable if trial and (drawn := exhibit_of(session, trial))]


def _smallest_notes(
    smallest: Sequence[Trial], folder: str | os.PathLike[str] | None, rerun: Rerun
) -> list[str]:
    notes = [note for trial in smallest if (note := describe(trial))]
    paths = [] if folder is None else [save_case(trial, folder) for trial in smallest]
    return notes + [f"saved with its right answer: {rerun.of_file(path)}" for path in paths]


def _summary(trial: Trial) -> dict[str, Any]:
    return {**trial.case.summary, "status": trial.status, "evidence": evidence_level(trial)}
