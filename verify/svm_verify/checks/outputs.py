"""Rule 2: scores match the model's own coefficients, and labels match scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.evidence import NOT_A_CLASS
from svm_verify.core.findings import Finding, graded, within
from svm_verify.core.model import Model, votes, wins
from svm_verify.tolerances.bar import Bar


def possible_labels(scores: Floats, allowance: Floats, class_count: int) -> NDArray[np.bool_]:
    """For each row, the classes that could get most votes if scores move within the allowance."""
    most = votes(scores >= -allowance, scores <= allowance, class_count)
    least = votes(scores > allowance, scores < -allowance, class_count)
    return most >= least.max(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Expected:
    """The scores due at the probes, and how far rounding may move each."""

    scores: Floats
    allowance: Floats
    cap: float
    class_count: int
    source: str = "the model's own coefficients"

    @classmethod
    def of(cls, model: Model, probes: Rows, S: Floats, bar: Bar) -> Self:
        """`S` is each pair's size on its training rows. A distant probe may have a larger one."""
        sums = model.sums(probes, single=bar.single)
        allowance = bar.score_allowance(np.maximum(sums.size, S), model.bias)
        return cls(sums.value + model.bias, allowance, bar.cap, len(model.classes))

    def first(self, count: int) -> Self:
        return replace(self, scores=self.scores[:count], allowance=self.allowance[:count])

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
            possible = possible_labels(self.scores, limit, self.class_count)
            wrong = ~possible[np.arange(len(labels)), labels] | (labels == NOT_A_CLASS)
            message = f"{wrong.sum()} of {len(labels)} labels contradict {self.source}"
            if strangers := (labels == NOT_A_CLASS).sum():
                message = f"{strangers} of {len(labels)} labels are none of the classes"
            return within(check, wrong.sum(), 0, message)

        return self._graded(under)

    def judge_ties(self, labels: Indices) -> Finding:
        """A trainer may break a tied vote as it likes, but an export must do as its model does."""
        settled = (np.abs(self.scores) > self.allowance).all(axis=1)
        winners = wins(self.scores, self.class_count).argmax(axis=1)
        wrong = (settled & (labels != winners)).sum()
        message = f"{wrong} tied votes are broken otherwise than by the model"
        return within("labels.ties", wrong, 0, message)

    def _graded(self, under: Callable[[Floats], Finding]) -> Finding:
        doubt = "the sums are so large that rounding could explain this"
        return graded(under(np.minimum(self.allowance, self.cap)), under(self.allowance), doubt)
