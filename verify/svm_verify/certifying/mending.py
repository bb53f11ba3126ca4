"""Ways to mend a failed model, for the mistakes that also spoil what is inferred from it.

Each is fitted on the free vectors with ε left open. It explains the failure only if the mended
model then holds, with C, ν and ε inferred afresh. `checks.causes` tries like mistakes, but on a
problem that stays as it was stated.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svm_verify.certifying.duals import Dual
from svm_verify.certifying.other_data import NOT_THE_DATA
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.checks.causes import SCREENED_ROWS
from svm_verify.checks.kernel_causes import kernel_mistakes
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.formats.models.trained import SvmType
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import DOUBT_FACTOR

# Of each kind. Trying one costs a whole certificate.
CANDIDATES = 2

Mends = Iterator[tuple[Cause, TrainingSet]]
Changes = list[tuple[int, float]]


class Mender:
    """For the QP `dual`, which is that `column` of the model."""

    def __init__(self, svm_type: SvmType, data: TrainingSet, dual: Dual, column: int) -> None:
        self.svm_type, self.data, self.dual, self.column = svm_type, data, dual, column
        self.coef = data.model.coef[:, column]
        self.used = np.flatnonzero(self.coef)
        certificate = dual.bare
        free = np.flatnonzero(certificate.free)
        if len(free):
            # A bounded vector whose coefficient was lowered looks free, but is far off its margin.
            breach = np.abs(certificate.e[free])
            free = free[breach <= DOUBT_FACTOR * np.median(breach)]
        self.free = free[:: 1 + len(free) // SCREENED_ROWS]
        self.Z = data.X[dual.rows[self.free]]
        self.edge = np.sign(certificate.fit.beta[self.free]) * svm_type.regresses

    def _can_test(self, unknowns: int) -> bool:
        """With no more equations than unknowns, any mistake would fit."""
        return len(self.free) > unknowns + self.svm_type.regresses

    def _without_epsilon(self, errors: Floats) -> Floats:
        return errors - np.multiply.outer(self.edge, self.edge @ errors) / len(self.edge)

    def coefficients(self) -> Mends:
        model = self.data.model
        changes = [*self._back_to_bound(), *self._best_fitting(), *self._worst_placed()]
        for vector, change in dict.fromkeys(changes):
            coef = model.coef.copy()
            coef[vector, self.column] += change
            old, new = abs(self.coef[vector]), abs(coef[vector, self.column])
            text = (
                f"one coefficient is wrong: the model holds if the alpha of vector {vector + 1} "
                f"is {new:.6g}, not {old:.6g}"
            )
            yield (
                Cause(Mistake.COEFFICIENT, text),
                replace(self.data, model=replace(model, coef=coef)),
            )

    def _back_to_bound(self) -> Changes:
        """Coefficients that the missing amount takes to a value that several others have."""
        if self.svm_type is SvmType.ONE_CLASS:
            off = self.used[self.coef[self.used] != 1]
            nearest = off[np.argsort(np.abs(self.coef[off] - 1))[:CANDIDATES]]
            return [(int(vector), 1 - self.coef[vector]) for vector in nearest]
        everywhere = self.data.model.coef
        sizes, counts = np.unique(np.abs(everywhere[everywhere != 0]), return_counts=True)
        common = sizes[np.argsort(-counts)[: len(self.data.labels) + 1]]
        miss = np.abs(np.abs(self.coef[self.used] - self.coef.sum())[:, None] - common).min(axis=1)
        return self._balancing(self.used[self._ranked(miss)])

    def _best_fitting(self) -> Changes:
        """Coefficients whose change best returns the free vectors to their margin."""
        model = self.data.model
        if len(self.free) == 0:
            return []
        if model.kernel.name == "precomputed":
            assert model.support is not None
            effect = model.kernel.matrix(self.Z, self.data.X, model.support[self.used])
        else:
            effect = model.kernel.matrix(self.Z, model.vectors, self.used)
        effect = self._without_epsilon(effect)
        e = self._without_epsilon(self.dual.bare.e[self.free])
        change = np.full(len(self.used), -self.coef.sum())
        if self.svm_type is SvmType.ONE_CLASS:
            change = np.nan_to_num(e @ effect / (effect**2).sum(axis=0))
        best = self._ranked(np.linalg.norm(e[:, None] - effect * change, axis=0))
        return [(int(self.used[i]), float(change[i])) for i in best]

    def _worst_placed(self) -> Changes:
        """Under a narrow kernel, a wrong coefficient moves no score but its own."""
        certificate, points = self.dual.bare, self.data.points
        worst = self.dual.rows[np.argmax(np.abs(certificate.e) * certificate.free)]
        at_worst = self.used[points.of_vector[self.used] == points.of_row[worst]]
        return self._balancing(at_worst[:CANDIDATES]) if self.svm_type != SvmType.ONE_CLASS else []

    def _ranked(self, misfit: Floats) -> Indices:
        """A coefficient that others equal is at a bound, and so not the one that was changed."""
        sizes = np.abs(self.coef[self.used])
        _, size, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        return np.lexsort((misfit, counts[size] > 1))[:CANDIDATES]

    def _balancing(self, vectors: Indices) -> Changes:
        return [(int(vector), -float(self.coef.sum())) for vector in vectors]

    def kernels(self) -> Mends:
        if not self._can_test(1):
            return
        model, certificate = self.data.model, self.dual.bare
        own = replace(model, coef=model.coef[:, [self.column]], bias=model.bias[[self.column]])

        def misfit(kernel: Kernel) -> float:
            scores = replace(own, kernel=kernel).scores(self.Z)[:, 0]
            errors = self._without_epsilon(certificate.problem.y[self.free] - scores)
            return float(np.abs(errors).max())

        for cause, kernel in kernel_mistakes(model.kernel, self.data.X, misfit):
            if misfit(kernel) <= 2 * self.dual.bar.level(certificate.S):
                yield cause, replace(self.data, model=replace(model, kernel=kernel))

    def targets(self) -> Mends:
        if not (self.svm_type.regresses and self._can_test(3)):
            return
        y, scores = self.data.y, self.data.model.scores(self.Z)[:, 0]
        terms = np.column_stack([y[self.dual.rows[self.free]], np.ones(len(scores)), self.edge])
        factor, shift, _ = np.linalg.lstsq(terms, scores)[0]
        text = f"{NOT_THE_DATA}: its target was scaled, to {factor:.4g}·y {shift:+.4g}"
        yield Cause(Mistake.DATA, text), replace(self.data, y=factor * y + shift)
