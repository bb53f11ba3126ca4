"""`check_golden`: one line in a test suite that holds a model to its recorded problem."""

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from svm_verify.certifying.certified import Certified
from svm_verify.certifying.in_memory import certify_in_memory
from svm_verify.certifying.training import Training
from svm_verify.core.arrays import as_rows
from svm_verify.core.findings import Result, Status
from svm_verify.formats.models.trained import Settings, SvmType
from svm_verify.formats.versioned import read_versioned, write_versioned
from svm_verify.golden.allowed_drift import Slack, impossible_moves
from svm_verify.golden.fitting import fit_a_copy
from svm_verify.golden.keeping import spread_rows
from svm_verify.golden.movement import movement_between
from svm_verify.golden.snapshot import FORMAT, SCORED_ROWS, VERSION, Answer, Posed, Snapshot
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stopping import DEFAULT_TOL

HOW_TO_RECORD = "call check_golden once with record=True, and commit the file"


def check_golden(
    estimator: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    record: bool = False,
    *,
    tol: float = DEFAULT_TOL,
    precision: str = "double",
) -> Result:
    """Fit a copy of an SVM, Pipeline or search, and raise AssertionError on a regression.

    It is a regression if the problem that reaches the SVM is not the one recorded in `path`, if
    the fit is not that problem's optimum to within `tol`, or if its answer moved further than two
    such fits can differ. Any other difference is solver noise, which the result's notes describe.
    `record=True` writes `path`, if the fit is optimal.
    """
    __tracebackhide__ = True
    path = Path(path)
    if not (record or path.exists()):
        raise AssertionError(f"there is no baseline {path}: {HOW_TO_RECORD}")
    old = None if record else read_versioned(path, Snapshot, FORMAT, VERSION)
    bar, fitted = Bar.of(tol, precision), fit_a_copy(estimator, X, y)
    problem = Posed.of(fitted, X)
    # A C that had to be inferred could change unseen, so an SVM that names none has a hard margin.
    C = None if {"C", "nu"} & set(problem.settings) else inf
    training = Training(X, fitted.y, None, Settings(C), bar)
    result = certify_in_memory(fitted.outer, training, {}, deepcopy(fitted.rows))
    faults = list(_faults(result, hard_margin_assumed=C is not None))
    regresses = SvmType(result.facts["type"]).regresses
    answer = Answer.of(fitted.svm, deepcopy(fitted.rows), regresses=regresses)
    if old is None:
        if faults:
            raise AssertionError("\n".join([f"{path} was not written", *faults]))
        assert isinstance(result, Certified)
        write_versioned(path, Snapshot(problem, answer, Slack.of(result)), FORMAT, VERSION)
        return _noted(result, "recorded", f"recorded in {path}")
    movement = movement_between(old.answer.evidence, answer.evidence)
    if changes := list(problem.changes_from(old.problem)):
        faults += _under("the problem changed:", changes)
    elif movement.moved and not faults:
        assert isinstance(result, Certified)
        rows = as_rows(fitted.rows)
        answers, scored = (old.answer.evidence, answer.evidence), spread_rows(rows, SCORED_ROWS)
        if moves := list(impossible_moves(*answers, old.slack, result, rows, scored)):
            faults += _under("that is more than solver noise:", moves)
    if faults or movement.lost:
        moved = [f"the answer: {movement}"] if movement.sentences else []
        raise AssertionError("\n".join([f"regression against {path}", *moved, *faults]))
    if movement.moved:
        return _noted(result, "moved", f"moved but still optimal: {movement}")
    return _noted(result, "unchanged", f"unchanged since {path} was recorded")


def _under(heading: str, changes: list[str]) -> list[str]:
    return [
        heading,
        *(f"  {change}" for change in changes),
        f"if that is intended, {HOW_TO_RECORD}",
    ]


def _faults(result: Result, hard_margin_assumed: bool) -> Iterator[str]:
    if result:
        return
    yield f"the fit is not certified as optimal ({result.verdict}):"
    for finding in result.findings:
        if finding.status is not Status.PASS:
            limit = "" if finding.limit is None else f" (limit {finding.limit:.1e})"
            cause = f"; likely {finding.cause}" if finding.cause else ""
            yield f"  {finding.check}: {finding.message}{limit}{cause}"
    if hard_margin_assumed:
        yield "  it has no attribute C, so it was judged as a hard margin"


def _noted(result: Result, state: str, note: str) -> Result:
    return replace(result, notes=(note, *result.notes), facts={"state": state, **result.facts})
