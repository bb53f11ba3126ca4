"""Turn the battery into one pytest test for each case.

from svm_verify.testing import parametrize_with_cases

@parametrize_with_cases([MySVC])
def test_svm(target, check):
    check(target)
"""

import atexit
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pytest

from svm_verify.auditing.driving import coverage
from svm_verify.auditing.expected import ExpectedFailures, excused, reasons_of, stale_entries
from svm_verify.auditing.other_problems import refuse_other_problem
from svm_verify.auditing.rerun import Rerun
from svm_verify.auditing.run import audit, bar_of, refuse_unsuited_scheme
from svm_verify.auditing.selection import choose_cases, type_to_audit
from svm_verify.auditing.trials import Trial, run_cases
from svm_verify.auditing.verdict import conclude
from svm_verify.cases.case import Case
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Result, Status, Verdict
from svm_verify.report.terminal import line_of
from svm_verify.targets.session import DEFAULT_TIMEOUT, Session, open_target, types_of
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.objective import usual_tol


def parametrize_with_cases(
    targets: list[Any] | tuple[Any, ...],
    *,
    type: str | None = None,
    approximate: bool = False,
    tol: float | None = None,
    precision: str = "double",
    seed: int = 0,
    jobs: int = 1,
    timeout: float = DEFAULT_TIMEOUT,
    expected_failures: ExpectedFailures = None,
    **choice: Any,
) -> Callable[[Any], Any]:
    """Give a test `(target, check)` for each target and case. The keywords are those of `audit`.

    A case that is unsupported, too slow or inconclusive is skipped. So that skips cannot add up
    to a green run, a last test, `enough-judged`, fails if an audit would be inconclusive.
    With `approximate`, whose cases are judged together, or `data`, the whole audit is one test.
    """
    targets = list(targets) if isinstance(targets, list | tuple) else [targets]
    if not targets:
        raise InputError("there is no target to test")
    bar = bar_of(usual_tol(approximate) if tol is None else tol, precision, seed)
    reasons = reasons_of(expected_failures)
    how: dict[str, Any] = {"type": type_to_audit(type, choice), "jobs": jobs, "timeout": timeout}
    parameters = []
    for target in targets:
        rerun = Rerun.of(target, bar, seed, {"timeout": timeout}, choice)
        checks: dict[str, Callable[[object], None]]
        if approximate or choice.get("data") is not None:
            options = {"approximate": approximate, "tol": tol, "precision": precision, "seed": seed}
            given = {**options, "expected_failures": reasons, **how, **choice}
            checks = {"approximate" if approximate else "data": partial(_check_whole, given)}
        else:
            cases = choose_cases(types_of(target, how["type"]), **choice)
            run = _Run(cases, choice, bar, seed, how, reasons, rerun)
            checks = {case.name: partial(run.check, case) for case in cases}
            checks["enough-judged"] = run.check_enough_judged
        name = target if isinstance(target, str) else rerun.subject
        parameters += [pytest.param(target, checks[key], id=f"{name}-{key}") for key in checks]
    return pytest.mark.parametrize(("target", "check"), parameters)


def _check_whole(options: dict[str, Any], target: object) -> None:
    result = audit(target, **options)
    known = [f.message for f in result.findings if f.status is Status.EXPECTED_FAILURE]
    if known and result.verdict is not Verdict.FAIL:
        pytest.xfail(known[0])
    if not result:
        _fail(result)


def _fail(result: Result) -> None:
    """Fail the test with the report. Its reason comes first, for pytest's short summary."""
    pytest.fail(f"{line_of(result)}\n\n{result}", pytrace=False)


class _Workers:
    """One target's workers at a time, kept from one test to the next."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._latest: tuple[_Run, Session] | None = None
        atexit.register(self.close)

    def session(self, run: "_Run", target: object) -> Session:
        if self._latest is None or self._latest[0] is not run:
            self.close()
            self._latest = run, self._open.enter_context(open_target(target, **run.how))
        return self._latest[1]

    def close(self) -> None:
        self._latest = None
        self._open.close()


_WORKERS = _Workers()


@dataclass
class _Run:
    """The audit of one target, done a case at a time."""

    cases: list[Case]
    choice: dict[str, Any]
    bar: Bar
    seed: int
    how: dict[str, Any]
    reasons: dict[str, str]
    rerun: Rerun
    trials: dict[str, Trial] = field(default_factory=dict)

    def check(self, case: Case, target: object) -> None:
        trial = self._trial(case, target)
        if trial.failed:
            findings = tuple(self.rerun.findings_of(trial))
            _fail(Result(self.rerun.subject, Verdict.FAIL, findings, command="audit"))
        message = next(f.message for f in trial.findings if f.status is trial.status)
        if trial.status is Status.EXPECTED_FAILURE:
            pytest.xfail(message)
        if trial.status is not Status.PASS:
            pytest.skip(f"{trial.status}: {message}")

    def check_enough_judged(self, target: object) -> None:
        trials = [self._trial(case, target) for case in self.cases]
        session = _WORKERS.session(self, target)
        try:
            capabilities = session.capabilities
            refuse_other_problem(session, trials, self.bar, self.how | self.choice)
        finally:
            _WORKERS.close()
        for entry in stale_entries(trials, self.reasons):
            warnings.warn(entry, stacklevel=2)
        verdict, notes = conclude(trials)
        coverage(self.rerun.subject, capabilities, trials, own_data=bool(self.rerun.source))
        if verdict is Verdict.INCONCLUSIVE:
            pytest.fail("; ".join(notes), pytrace=False)

    def _trial(self, case: Case, target: object) -> Trial:
        if case.name not in self.trials:
            session, earlier = _WORKERS.session(self, target), list(self.trials.values())
            refuse_unsuited_scheme(session, self.choice)
            (trial,) = run_cases(
                session,
                [case],
                self.bar,
                seed=self.seed,
                earlier=earlier,
                numbers_suffice=bool(self.rerun.source),
            )
            self.trials[case.name] = trial
        return excused(self.trials[case.name], self.reasons)
