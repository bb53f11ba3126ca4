"""`check_golden`: one line in a test suite that holds a model to its recorded problem."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from svm_verify.core.errors import InputError, about
from svm_verify.core.findings import Result, Status, Verdict
from svm_verify.golden import updating
from svm_verify.golden.amplification import Amplified, amplification
from svm_verify.golden.current_model import CurrentModel, Differences
from svm_verify.golden.fitting import as_it_is, fit_a_copy
from svm_verify.golden.snapshot import Snapshot, read_snapshot, write_snapshot
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stopping import DEFAULT_TOL

HOW_TO_RECORD = (
    f"call check_golden once with record=True, or run pytest {updating.OPTION}, and commit the file"
)
HOW_TO_ALLOW = "to guard it as it is, pass allow_failing=True, both in recording and in checking"
UNSTABLE = (
    "(noise in the last bits of X changes it too. If you changed nothing, give X as float64, and "
    "look for a step that decides between tied values, as ranks, bins and nearest neighbours do)"
)


def check_golden(
    estimator: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    record: bool = False,
    *,
    refit: bool = True,
    allow_failing: bool = False,
    tol: float = DEFAULT_TOL,
    precision: str = "double",
    **fit_params: Any,
) -> Result:
    """Hold an SVM, Pipeline or search to the baseline in `path`; raise AssertionError if it fails.

    It fails if the problem that reaches the SVM is not the recorded one, if the fit is not that
    problem's optimum to within `tol`, or if its labels, scores or probabilities moved further than
    solver noise explains. `record=True` writes the baseline, if the fit is optimal.

    A copy of `estimator` is fitted on X, y and any `fit_params`, such as `sample_weight` and
    `groups`. With `refit=False` the fitted object itself is judged, such as one just unpickled.
    With `allow_failing=True`, in recording and in checking, a model that is not optimal is accepted
    as long as it is no further from the optimum than it was.
    """
    __tracebackhide__ = True
    path, bar = Path(path), Bar.of(tol, precision)
    may_update = updating.claim(path)
    if not (record or may_update or path.exists()):
        raise AssertionError(f"there is no baseline {path}: {HOW_TO_RECORD}")
    old = _if_readable(path) if record or not path.exists() else read_snapshot(path)
    fitted = (fit_a_copy if refit else as_it_is)(estimator, X, y, fit_params)
    model = CurrentModel.of(fitted, bar)

    if old is not None and not record:
        with about(path):
            comparison = model.compared_with(old, allow_failing)
        if comparison.changes and refit:
            noise = amplification(fitted, y, lambda X, y: fit_a_copy(estimator, X, y, fit_params))
            if noise is not Amplified.NOT:
                comparison = model.as_float32().compared_with(old, allow_failing)
            if comparison.changes and noise is Amplified.BEYOND_FLOAT32:
                comparison.changes.append(UNSTABLE)
        if not (may_update and (comparison.regressed or old.from_version_1)):
            return _checked(model, comparison, old, path, refit)

    if faults := model.faults(allow_failing):
        way = [] if model.result or allow_failing else [HOW_TO_ALLOW]
        raise AssertionError("\n".join([f"{path} was not written", *faults, *way]))
    write_snapshot(path, model.snapshot(old))
    updating.note_written(path)
    return _noted(model.result, "recorded", [f"recorded in {path}"], refit)


def _if_readable(path: Path) -> Snapshot | None:
    """The baseline that is about to be replaced. It may be missing, or damaged by a merge."""
    try:
        return read_snapshot(path) if path.is_file() else None
    except InputError:
        return None


def _checked(
    model: CurrentModel, comparison: Differences, old: Snapshot, path: Path, refit: bool
) -> Result:
    __tracebackhide__ = True
    if comparison.regressed:
        raise AssertionError("\n".join(_report(comparison, path, refit)))
    state, notes = "unchanged", [f"unchanged since {path} was recorded"]
    if comparison.moved:
        still = "optimal" if model.result else "no worse"
        state, notes = "moved", [f"moved but still {still}: {'; '.join(comparison.moved)}"]
    if old.from_version_1:
        notes.append(
            f"{path} holds your training rows: to keep only a fingerprint, {HOW_TO_RECORD}"
        )
    if comparison.unrecorded:
        notes.append(f"{path} has no {' or '.join(comparison.unrecorded)}: record it to guard them")
    return _noted(model.result, state, notes, refit)


def _report(comparison: Differences, path: Path, refit: bool) -> Iterator[str]:
    why = "the model's answers are no longer as good, or no longer the same"
    if comparison.changes:
        why = "the data or the settings that reach the SVM are not those recorded"
    yield f"regression against {path}: {why}"
    yield from (f"the answer: {line}" for line in comparison.moved)
    yield from comparison.faults
    for heading, lines in [
        ("the problem changed:", comparison.changes),
        ("that is more than solver noise:", comparison.too_far),
        ("it fails worse than when it was recorded:", comparison.worse),
    ]:
        if lines:
            yield from [heading, *(f"  {line}" for line in lines)]
    yield _what_was_judged(refit)
    if not comparison.faults:
        yield f"if that is intended, {HOW_TO_RECORD}"


def _what_was_judged(refit: bool) -> str:
    if refit:
        return "a refitted copy was judged; refit=False judges the fitted object itself"
    return "the fitted object itself was judged, and nothing was refitted"


def _noted(result: Result, state: str, notes: list[str], refit: bool) -> Result:
    """The result of a call that did not raise. Any failure in it is one that was allowed."""
    facts = {"state": state, "judged": "refitted copy" if refit else "fitted object"}
    if not result:
        notes = [
            *notes,
            "it is not certified as optimal: allow_failing=True holds it to its record",
        ]
        findings = (
            f if f.status is Status.PASS else replace(f, status=Status.EXPECTED_FAILURE)
            for f in result.findings
        )
        result = replace(result, verdict=Verdict.PASS, findings=tuple(findings))
    every = (*notes, _what_was_judged(refit), *result.notes)
    return replace(result, notes=every, facts=facts | result.facts, command="check_golden")
