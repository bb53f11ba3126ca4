"""Rule 2: scores match the model's own coefficients, and labels match scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.findings import Finding, graded, within
from svm_verify.core.model import Model
from svm_verify.core.schemes import OneVsRest, Scheme, by_class, pair_sides
from svm_verify.tolerances.bar import Bar


@dataclass(frozen=True, eq=False)
class Expected:
    """The scores due at the probes, and how far rounding may move each."""

    scores: Floats
    allowance: Floats
    cap: float
    scheme: Scheme
    source: str = "the model's own coefficients"

    @classmethod
    def of(cls, model: Model, probes: Rows, S: Floats, bar: Bar) -> Self:
        """The scores that a model's coefficients give at the probes.

        `S` is each column's size on its training rows. A distant probe may have a larger one.
        """
        sums = model.sums(probes, single=bar.single)
        allowance = bar.score_allowance(np.maximum(sums.most, S), model.bias)
        return cls(sums.value + model.bias, allowance, bar.cap, model.scheme)

    def first(self, count: int) -> Self:
        return replace(self, scores=self.scores[:count], allowance=self.allowance[:count])

    def by_class(self) -> Self:
        """The same with a column for each class: −f and f, or scikit-learn's scores for more.

        Where rounding decides a vote, any number is right: NaN stands for that.
        """
        if isinstance(self.scheme, OneVsRest):
            return self
        f, count = self.scores, self.scheme.class_count
        sides = np.abs(pair_sides(count))
        scores = f * [-1, 1] if count == 2 else by_class(f, count)
        if count > 2:
            scores[(np.abs(f) <= self.allowance) @ sides > 0] = np.nan
        return replace(self, scores=scores, allowance=self.allowance @ sides)

    def hold(self, probes: Rows, evidence: Evidence, model: Model | None) -> "HeldOutputs":
        """Judge every output. Without a `model`, the scores due are the evidence's own batch."""
        findings = []
        for check, scores in [
            ("scores.batch", evidence.scores if model else None),
            ("scores.single", evidence.row_scores),
            ("scores.w", scores_of_w(probes, evidence)),
        ]:
            if scores is not None and len(scores):
                findings.append(self.first(len(scores)).judge_scores(check, scores))
        leaders = None
        if (shown := evidence.class_scores) is not None:
            leaders = leaders_of(shown)
            due = self.by_class()
            due = replace(due, scores=np.where(np.isnan(due.scores), shown, due.scores))
            findings.append(due.judge_scores("scores.ovr", shown))
        for check, labels in [
            ("labels.batch", evidence.labels),
            ("labels.single", evidence.row_labels),
            ("labels.ovr", leaders),
        ]:
            if labels is not None and len(labels):
                findings.append(self.first(len(labels)).judge_labels(check, labels))
        return HeldOutputs(self, probes, evidence, model, findings)

    def judge_scores(self, check: str, scores: Floats) -> Finding:
        error = np.abs(scores - self.scores)

        def under(limit: Floats) -> Finding:
            worst = np.unravel_index(np.argmax(error / limit), error.shape)
            message = (
                f"probe {worst[0]} scores {scores[worst]:.6g}; "
                f"{self.source} give {self.scores[worst]:.6g}"
            )
            return within(check, error[worst], limit[worst], message)

        return self._graded(under)

    def judge_labels(self, check: str, labels: Indices) -> Finding:
        def under(limit: Floats) -> Finding:
            possible = self.scheme.possible(self.scores, limit)
            wrong = ~possible[np.arange(len(labels)), labels] | (labels == NOT_A_CLASS)
            message = f"{wrong.sum()} of {len(labels)} labels contradict {self.source}"
            if strangers := (labels == NOT_A_CLASS).sum():
                message = f"{strangers} of {len(labels)} labels are none of the classes"
            return within(check, wrong.sum(), 0, message)

        return self._graded(under)

    def judge_ties(self, labels: Indices) -> Finding:
        """Check that tied votes go where the model sends them.

        A trainer may break a tied vote as it likes, but an export must do as its model does.
        """
        settled = (np.abs(self.scores) > self.allowance).all(axis=1)
        winners = self.scheme.predict(self.scores)
        wrong = (settled & (labels != winners)).sum()
        message = f"{wrong} tied votes are broken otherwise than by the model"
        return within("labels.ties", wrong, 0, message)

    def _graded(self, under: Callable[[Floats], Finding]) -> Finding:
        doubt = "the sums are so large that rounding could explain this"
        return graded(under(np.minimum(self.allowance, self.cap)), under(self.allowance), doubt)


@dataclass(frozen=True, eq=False)
class HeldOutputs:
    """The findings of `Expected.hold`, and what it was given."""

    expected: Expected
    probes: Rows
    evidence: Evidence
    model: Model | None
    findings: list[Finding]


def leaders_of(class_scores: Floats) -> Indices:
    """The class with the highest score in each row."""
    return np.where(np.isfinite(class_scores).all(axis=1), class_scores.argmax(axis=1), NOT_A_CLASS)


def scores_of_w(probes: Rows, evidence: Evidence) -> Floats | None:
    if evidence.w is None or evidence.bias is None:
        return None
    return np.asarray(probes @ evidence.w + evidence.bias)
