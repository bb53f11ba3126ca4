"""`check_golden`: one line in a test suite that holds a model to its recorded problem."""

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from sklearn.base import clone

from svm_verify.certifying.api import certify
from svm_verify.certifying.estimators import check_is_one_svm
from svm_verify.certifying.unwrapping import unwrap
from svm_verify.errors import InputError
from svm_verify.findings import Result, Status
from svm_verify.formats.trained import SvmType
from svm_verify.formats.versioned import read_versioned, write_versioned
from svm_verify.golden.movement import movement_between
from svm_verify.golden.snapshot import FORMAT, VERSION, Answer, Posed, Snapshot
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

    It is a regression if the problem that reaches the SVM is not the one recorded in `path`, or
    if the fit is not that problem's optimum to within `tol`. Any other difference is solver
    noise, which the result's notes describe. `record=True` writes `path`, if the fit is optimal.
    """
    __tracebackhide__ = True
    path = Path(path)
    if not (record or path.exists()):
        raise AssertionError(f"there is no baseline {path}: {HOW_TO_RECORD}")
    old = None if record else read_versioned(path, Snapshot, FORMAT, VERSION)
    fitted = _fitted(estimator, X, y)
    inner = unwrap(fitted)
    check_is_one_svm(inner.svm)
    reached = inner.transform(deepcopy(X))
    problem = Posed.of(inner.svm, X, reached, y)
    # A C that had to be inferred could change unseen, so an SVM that names none has a hard margin.
    C = None if {"C", "nu"} & set(problem.settings) else inf
    result = certify(fitted, deepcopy(X), y, C=C, tol=tol, precision=precision)
    faults = list(_faults(result, hard_margin_assumed=C is not None))
    regresses = SvmType(result.facts["type"]).regresses
    new = Snapshot(problem, Answer.of(inner.svm, reached, regresses=regresses))
    if old is None:
        if faults:
            raise AssertionError("\n".join([f"{path} was not written", *faults]))
        write_versioned(path, new, FORMAT, VERSION)
        return _noted(result, "recorded", f"recorded in {path}")
    movement = movement_between(old.answer.evidence, new.answer.evidence)
    if changes := [f"  {change}" for change in problem.changes_from(old.problem)]:
        faults += ["the problem changed:", *changes, f"if that is intended, {HOW_TO_RECORD}"]
    if faults or movement.lost:
        answer = [f"the answer: {movement}"] if movement.sentences else []
        raise AssertionError("\n".join([f"regression against {path}", *answer, *faults]))
    if movement.moved:
        return _noted(result, "moved", f"moved but still optimal: {movement}")
    return _noted(result, "unchanged", f"unchanged since {path} was recorded")


def _fitted(estimator: Any, X: Any, y: Any) -> Any:
    """On copies, which keep their types, since a step may work in place."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(
            f"check_golden takes an estimator such as SVC(C=1), not {estimator!r:.60}. "
            "For a class or a training function, use `svm-verify golden record`"
        )
    fitted = clone(estimator, safe=False)
    fitted.fit(deepcopy(X), deepcopy(y))
    return fitted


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
