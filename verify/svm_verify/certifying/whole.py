"""Certify a whole estimator: each SVM on the data that it saw, each wrapper against its parts."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svm_verify.adapters.settings import stated_by
from svm_verify.certifying.in_memory import certify_svm
from svm_verify.certifying.other_data import MISMATCH, OtherData
from svm_verify.certifying.parts import STALE, Answers, Damaged, FittedPart, answers_of
from svm_verify.certifying.raw_rows import RawRows, categories_in
from svm_verify.certifying.training import Training
from svm_verify.certifying.unwrapping import Seen, replayed, row_count, some_rows, transformed
from svm_verify.certifying.verdict import Certified
from svm_verify.certifying.wrapper_answers import judge_answers, judge_batching
from svm_verify.certifying.wrappers import Tree, full_name, take_apart
from svm_verify.checks.probabilities import probability_notes
from svm_verify.core.errors import InputError
from svm_verify.core.findings import (
    Finding,
    Result,
    Status,
    Verdict,
    because,
    first_few,
    verdict_of,
)
from svm_verify.core.formulation import Learns
from svm_verify.tolerances.bar import Bar

ASKED_ROWS = 128
NAMES_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Judged:
    """Every finding on an estimator, and the result for each of its SVMs, in the tree's order."""

    findings: list[Finding]
    results: list[Result]

    @property
    def passes(self) -> bool:
        return all(finding.status is Status.PASS for finding in self.findings)

    @property
    def mismatches(self) -> bool:
        """Whether one of its SVMs was fitted on other data."""
        return any(map(_is_a_mismatch, self.findings))


def certify_in_memory(source: Any, training: Training, groups: Any = None) -> Result:
    """The verdict on an estimator, a trainer's mapping or a solution."""
    X = list(training.X) if isinstance(training.X, Iterator) else training.X
    seen = Seen(X, training.y, training.sample_weight, groups)
    try:
        return certify_tree(take_apart(FittedPart("", source, seen)), training)[0]
    except (OtherData, Damaged) as reason:
        return Result(type(source).__name__, verdict_of([reason.finding]), (reason.finding,))


def certify_tree(tree: Tree, training: Training) -> tuple[Result, list[Result]]:
    """The verdict on the whole, and that on each SVM. The data is the tree's own."""
    if tree.wrapper is None:
        result = certify_svm(tree.part.estimator, tree.part.seen, training)
        return result, [result]
    judged, part = _judge_fits(tree, training), tree.part
    if not judged.results:
        raise InputError(f"{tree.wrapper.name} holds no SVM: every label is the same in all rows")
    is_prepared = any(svm.seen.is_prepared for svm in tree.svms())
    if not judged.passes and is_prepared and part.seen.through is transformed:
        again = take_apart(replace(part, seen=replace(part.seen, through=replayed)))
        if any(svm.seen.is_replayed for svm in again.svms()):
            judged = _judge_fits(again, training)
    findings = judged.findings
    if not all(finding.check == MISMATCH for own in judged.results for finding in own.findings):
        findings = [*findings, *_judge_all_answers(tree, training)]
    return _joined(tree, findings, judged.results), judged.results


def _judge_fits(tree: Tree, training: Training) -> Judged:
    """Judge what was learned: every SVM, and whatever the wrappers store beside them."""
    if tree.wrapper is None:
        result = certify_svm(tree.part.estimator, tree.part.seen, training)
        return Judged(list(result.findings), [result])
    parts = [branch.part for branch in tree.branches]
    inner = [_judge_fits(branch, training) for branch in tree.branches]
    is_stale = _stale_parts(tree, inner, training)
    # Other data is split in other places too, so a part that fails on its share may be right.
    is_other_data = not is_stale and any(judged.mismatches for judged in inner)
    doubt = None
    if not is_stale and not all(own.passes for own in inner):
        doubt = tree.wrapper.doubt_about_rows()
    if doubt and not is_other_data:
        doubted = (replace(part, seen=replace(part.seen, doubt=doubt)) for part in parts)
        inner = [_judge_fits(take_apart(part), training) for part in doubted]
    findings = []
    for number, (part, judged) in enumerate(zip(parts, inner, strict=True)):
        own = [_as_stale(f) if number in is_stale else f for f in judged.findings]
        if is_other_data and part.rows is not None:
            own = [replace(f, status=Status.INCONCLUSIVE) if f.failed else f for f in own]
        if is_other_data and doubt:
            hint = doubt.finding.cause
            own = [replace(f, cause=f"{f.cause}. Or {hint}") if f.cause else f for f in own]
        findings += _under(part.name, own)
    with suppress(KeyError):  # A part gives no answer on these rows, which is reported already.
        findings += tree.wrapper.findings(parts, parts_pass=all(own.passes for own in inner))
    return Judged(findings, [result for judged in inner for result in judged.results])


def _stale_parts(tree: Tree, inner: Sequence[Judged], training: Training) -> set[int]:
    """The parts that were fitted on other data, where the data itself is shown to be right.

    It is if other parts pass on all of those rows, or if the part passes in another's place.
    """
    parts = [branch.part for branch in tree.branches]
    unmatched = [number for number, judged in enumerate(inner) if judged.mismatches]
    if not unmatched or len(parts) < 2:
        return set()
    is_confirmed = np.zeros(row_count(tree.part.seen.X), dtype=bool)
    rows = [slice(None) if part.rows is None else part.rows for part in parts]
    for own, judged in zip(rows, inner, strict=True):
        is_confirmed[own] |= judged.passes
    stale = {number for number in unmatched if is_confirmed[rows[number]].all()}
    first = unmatched[0]
    others = [number for number, judged in enumerate(inner) if not judged.passes]
    for other in [] if stale else (number for number in others if number != first):
        with suppress(InputError):
            moved = take_apart(replace(parts[other], estimator=parts[first].estimator))
            if _judge_fits(moved, training).passes:
                return {first, other}
    return stale


def _is_a_mismatch(finding: Finding) -> bool:
    return finding.check in (MISMATCH, "model.gamma")


def _as_stale(finding: Finding) -> Finding:
    if not _is_a_mismatch(finding):
        return finding
    message = f"this part does not belong here, as the other parts show: {finding.message}"
    return because(Finding("wrapper.parts", Status.FAIL, message, case=finding.case), STALE)


def _under(name: str, findings: Iterable[Finding]) -> list[Finding]:
    return [replace(f, case=full_name(name, f.case)) if name else f for f in findings]


def _judge_all_answers(tree: Tree, training: Training) -> list[Finding]:
    """Ask every wrapper about some rows of X and some beyond it, or all if X cannot be divided."""
    estimator = tree.part.estimator
    kind = training.types(stated_by(next(tree.svms()).estimator))[0]
    labels, X, bar = kind.learns is not Learns.NUMBERS, tree.part.seen.X, training.bar

    def judged(batch: Any) -> tuple[Answers, list[Finding]]:
        return _judge_answers(tree, batch, bar, labels=labels)

    try:
        batch = some_rows(X, np.random.default_rng(0).permutation(row_count(X))[:ASKED_ROWS])
        own, findings = judged(batch)
    except (ValueError, TypeError, LookupError):
        return judged(X)[1]
    findings += judge_batching(estimator, batch, own)
    if verdict_of(findings) is not Verdict.PASS:
        return findings
    # Rows beyond X may not be valid input, so only a wrong answer counts there, and not an error.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        far = RawRows.of(batch, categories_in(estimator)).and_beyond(0)
        answers, found = judged(far.X) if far else ({}, [])
        is_finite = all(np.isfinite(a).all() for a in answers.values() if a.dtype.kind == "f")
        if answers.keys() == own.keys() and is_finite:
            unmet = (f for f in found if f.status is not Status.PASS)
            findings += [replace(f, message=f"outside the range of X, {f.message}") for f in unmet]
    return findings


def _judge_answers(
    tree: Tree, batch: Any, bar: Bar, *, labels: bool
) -> tuple[Answers, list[Finding]]:
    """An estimator's own answers, and the findings on those of every wrapper in it."""
    inner, findings = [], []
    for branch in tree.branches:
        answers, found = _judge_answers(branch, branch.part.feed(batch), bar, labels=labels)
        inner.append(answers)
        findings += _under(branch.part.name, found)
    own = answers_of(tree.part.estimator, batch)
    if tree.wrapper:
        count = next((len(one) for answers in (*inner, own) for one in answers.values()), 0)
        labels = labels or hasattr(tree.part.estimator, "classes_")  # Its parts may be regressors.
        findings += judge_answers(tree.wrapper, own, inner, count, bar, labels=labels)
    return own, findings


def _joined(tree: Tree, findings: list[Finding], results: list[Result]) -> Result:
    """One result for the whole. Around a single SVM, that keeps the SVM's name and figures."""
    verdict, names = verdict_of(findings), [svm.name for svm in tree.svms()]
    if verdict is Verdict.INCONCLUSIVE:  # The reason comes first.
        findings = sorted(findings, key=lambda finding: finding.status is Status.PASS)
    by_note: dict[str, list[str]] = {}
    for name, result in zip(names, results, strict=True):
        for note in result.notes:
            by_note.setdefault(note, []).append(name)
    notes = [
        note if len(own) == len(names) else f"{first_few(own, NAMES_SHOWN)}: {note}"
        for note, own in by_note.items()
    ]
    said = tuple(dict.fromkeys([*notes, *probability_notes(findings)]))
    if len(results) == 1:
        return replace(results[0], verdict=verdict, findings=tuple(findings), notes=said)
    return Result(_subject(tree, results), verdict, tuple(findings), said, _facts(names, results))


def _subject(tree: Tree, results: Sequence[Result]) -> str:
    counts = Counter(result.subject for result in results)
    inner = " and ".join(f"{count} {name}" for name, count in counts.items())
    return f"{type(tree.part.estimator).__name__} of {inner}"


def _facts(names: Sequence[str], results: Sequence[Result]) -> dict[str, Any]:
    """Each SVM's own figures under "svms", and the cost of the one furthest from its optimum."""
    svms = [
        {"name": name, "verdict": result.verdict, **result.facts}
        for name, result in zip(names, results, strict=True)
    ]
    costs = [result.cost for result in results if isinstance(result, Certified) and result.cost]
    worst = max(costs, key=lambda cost: cost.score_change, default=None)
    return {"svms": svms} | ({"cost": worst.facts} if worst else {})
