"""An estimator as it is now, and how it compares with its baseline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from svm_verify.certifying.cost import MEASURABLE, Cost
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Result, Status, first_few
from svm_verify.golden.allowed_drift import Drift, Slack, beyond_rounding, moves_beyond_scores
from svm_verify.golden.answers import Answer
from svm_verify.golden.fitting import Fitted, certified
from svm_verify.golden.known_failures import CostRecord, failing_of, is_known
from svm_verify.golden.movement import Movement, movement_between
from svm_verify.golden.problem_record import CurrentProblem, current_problems
from svm_verify.golden.snapshot import Snapshot, SvmRecord
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.golden import isotonic_move

NAMES_SHOWN = 5


@dataclass
class Differences:
    """Lines for the user. All but `moved` and `unrecorded` are reasons to fail."""

    faults: list[str]  # Why the model would be refused whatever had been recorded.
    changes: list[str] = field(default_factory=list)  # How the problem differs.
    moved: list[str] = field(default_factory=list)  # How the answer differs.
    too_far: list[str] = field(default_factory=list)  # Moves that solver noise cannot explain.
    worse: list[str] = field(default_factory=list)  # How a recorded failure has grown.
    lost: bool = False  # Part of the recorded answer is no longer given.
    unrecorded: list[str] = field(default_factory=list)  # Parts that the baseline lacks.

    @property
    def regressed(self) -> bool:
        return bool(self.faults or self.changes or self.too_far or self.worse or self.lost)


@dataclass(frozen=True, eq=False)
class CurrentSvm:
    """One SVM of the estimator. `drift` is None if `certify` could not match it with its data."""

    name: str
    problem: CurrentProblem
    answer: Answer
    drift: Drift | None

    @property
    def cost(self) -> Cost | None:
        return self.drift.certified.cost if self.drift else None

    def record(self, earlier: SvmRecord | None, *, failed: bool) -> SvmRecord:
        try:
            problem = self.problem.record(earlier.problem if earlier else None)
        except InputError:  # The earlier fingerprints are damaged, so none is kept.
            problem = self.problem.record()
        slack = self.drift.slack if self.drift else None
        cost = CostRecord.of(self.cost) if self.cost and failed else None
        return SvmRecord(
            name=self.name, problem=problem, answer=self.answer, slack=slack, cost=cost
        )

    def named(self, lines: Iterable[str]) -> list[str]:
        return [f"{self.name}: {line}" if self.name else line for line in lines]


@dataclass(frozen=True, eq=False)
class CurrentModel:
    """Its SVMs, the answer of the object around them, and the verdict of `certify` on the whole."""

    svms: list[CurrentSvm]
    answer: Answer | None
    result: Result
    bar: Bar
    hard_margin_assumed: bool
    is_isotonic: bool

    @classmethod
    def of(cls, fitted: Fitted, bar: Bar) -> Self:
        result, measured = certified(fitted, bar)
        svms = []
        problems = current_problems(fitted)
        for inner, own, problem in zip(fitted.svms, measured, problems, strict=True):
            rows = problem.tables["X"].rows
            drift = None if own is None else Drift(own, Slack.of(own), rows, inner.classifies)
            svms.append(CurrentSvm(inner.name, problem, Answer.of_svm(inner), drift))
        assumed = not all(inner.names_its_penalty for inner in fitted.svms)
        return cls(svms, Answer.of_outer(fitted), result, bar, assumed, fitted.is_isotonic)

    def as_float32(self) -> Self:
        svms = [replace(svm, problem=svm.problem.as_float32()) for svm in self.svms]
        return replace(self, svms=svms)

    @property
    def unmet(self) -> list[Finding]:
        return [finding for finding in self.result.findings if finding.status is not Status.PASS]

    def snapshot(self, earlier: Snapshot | None) -> Snapshot:
        """What to store. `earlier` is the baseline that it replaces."""
        by_name = {svm.name: svm for svm in earlier.svms} if earlier else {}
        records = [svm.record(by_name.get(svm.name), failed=not self.result) for svm in self.svms]
        return Snapshot(failing=failing_of(self.unmet), svms=records, answer=self.answer)

    def faults(self, allow_failing: bool) -> list[str]:
        """Why this model cannot be a baseline, nor pass against one."""
        lines = [] if self.result or allow_failing else list(self._why_not_certified())
        answers = [self.answer, *(svm.answer for svm in self.svms)]
        if not all(answer.is_finite for answer in answers if answer):
            lines.append("its scores or probabilities include NaN or infinity")
        return lines

    def _why_not_certified(self) -> Iterator[str]:
        yield f"the fit is not certified as optimal ({self.result.verdict}):"
        yield from (f"  {_described(finding)}" for finding in self.unmet)
        for svm in self.svms:
            yield from (f"  {line}" for line in svm.named([str(svm.cost)] if svm.cost else []))
        if self.hard_margin_assumed:
            yield "  it has no attribute C, so it was judged as a hard margin"

    def compared_with(self, old: Snapshot, allow_failing: bool = False) -> Differences:
        """With `allow_failing`, a model that failed when it was recorded may fail as it did."""
        found = Differences(self.faults(allow_failing and bool(old.failing)))
        before, after = [svm.name for svm in old.svms], [svm.name for svm in self.svms]
        if before != after:
            found.changes.append(f"the estimator had {_listed(before)} and has {_listed(after)}")
            return found
        pairs = list(zip(old.svms, self.svms, strict=True))
        for was, now in pairs:
            found.changes += now.named(now.problem.changes_from(was.problem))
        # With another number of rows, the recorded answers are at other points than the new ones.
        if all(was.problem.X.shape[0] == now.problem.row_count for was, now in pairs):
            self._compare_answers(old, found)
        return found

    def _compare_answers(self, old: Snapshot, found: Differences) -> None:
        pairs = list(zip(old.svms, self.svms, strict=True))
        parts = [(was.answer.parts, now.answer.parts) for was, now in pairs]
        inner = [movement_between(*both) for both in parts]
        outer = Movement()
        if old.answer and self.answer:
            outer = movement_between(old.answer.parts, self.answer.parts)
        for svm, movement in zip(self.svms, inner, strict=True):
            found.moved += svm.named([str(movement)] if movement.sentences else [])
        for part, sentence in outer.sentences.items():
            if not any(part in movement.sentences for movement in inner):
                found.moved.append(f"around the SVM, {sentence}")
        found.lost = any(movement.lost for movement in [*inner, outer])
        found.unrecorded = sorted({part for was, now in parts for part in now.keys() - was.keys()})
        if any(now.problem.probes not in ("", was.problem.probes) for was, now in pairs):
            found.unrecorded.append("rows beyond this X")
        if found.regressed:
            return
        for (was, now), both, movement in zip(pairs, parts, inner, strict=True):
            if now.drift and movement.moved and not old.failing:
                found.too_far += now.named(now.drift.impossible_moves(*both, was.slack))
        scores = [now.get("scores") for _, now in parts]
        own_scores = self.answer.parts.get("scores") if self.answer else None
        found.too_far += moves_beyond_scores(
            inner, scores, outer, own_scores, self.bar, self._isotonic_move(old)
        )
        answers = zip([*inner, outer], [*scores, own_scores], strict=True)
        stayed = not any(beyond_rounding(*answer, self.bar) for answer in answers)
        found.worse += self._worse_failures(old, stayed)

    def _isotonic_move(self, old: Snapshot) -> float | None:
        """None unless isotonic probabilities were recorded, and are given in the same shape."""
        before, after = (a.probabilities if a else None for a in (old.answer, self.answer))
        if not (self.is_isotonic and before and after and np.shape(before) == np.shape(after)):
            return None
        moves = np.abs(np.subtract(after, before)).max(axis=0)
        return isotonic_move(moves, min(svm.problem.row_count for svm in self.svms))

    def _worse_failures(self, old: Snapshot, answer_stayed: bool) -> Iterator[str]:
        """Hold a fit that stopped early to its cost, and any other failure to its answer."""
        costed = [(was, now) for was, now in zip(old.svms, self.svms, strict=True) if now.cost]
        has_costs = bool(costed) and all(was.cost for was, _ in costed)
        for was, now in costed:
            if was.cost and now.cost and now.drift and self.unmet:
                yield from now.named(was.cost.exceeded_by(now.cost, now.drift.certified.bar))
        for finding in self.unmet:
            if has_costs and finding.check in MEASURABLE:
                continue
            if not is_known(finding, old.failing):
                yield _described(finding)
            elif not answer_stayed:
                yield f"the answer moved, and {finding.check} still does not pass"


def _described(finding: Finding) -> str:
    limit = "" if finding.limit is None else f" (limit {finding.limit:.1e})"
    cause = f"; likely {finding.cause}" if finding.cause else ""
    where = f" on {finding.case}" if finding.case else ""
    return f"{finding.check}{where}: {finding.message}{limit}{cause}"


def _listed(names: list[str]) -> str:
    return "one SVM" if names == [""] else f"the SVMs {first_few(names, NAMES_SHOWN)}"
