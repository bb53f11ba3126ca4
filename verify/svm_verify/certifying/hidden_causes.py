"""Mistakes that hide in an inferred ε or ν, because they spoil the inference too.

Each is fitted on the free vectors with ε left open, and then must make the whole model hold.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from svm_verify.arrays import Floats
from svm_verify.certifying.duals import Dual
from svm_verify.certifying.other_data import NOT_THE_DATA
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.checks.causes import SCREENED_ROWS
from svm_verify.checks.mistakes import Cause, kernel_mistakes
from svm_verify.formats.trained import Trained
from svm_verify.kernels import Kernel

# Each hypothesis has up to three unknowns, which fewer equations would not test.
FEWEST_FREE = 4

Hypotheses = Iterator[tuple[Cause, TrainingSet]]


def hidden_cause(
    trained: Trained, data: TrainingSet, dual: Dual, holds: Callable[[TrainingSet], object]
) -> Cause | None:
    if trained.svm_type.classifies or dual.certificate.free.sum() < FEWEST_FREE:
        return None
    free = _FreeVectors(data, dual, trained.svm_type.regresses)
    for propose in (free.one_coefficient, free.kernels, free.targets):
        for cause, variant in propose():
            if holds(variant):
                return cause
    return None


class _FreeVectors:
    def __init__(self, data: TrainingSet, dual: Dual, regresses: bool) -> None:
        certificate = dual.certificate
        free = np.flatnonzero(certificate.free)
        free = free[:: 1 + len(free) // SCREENED_ROWS]
        self.data, self.certificate, self.free = data, certificate, free
        self.rows, self.regresses = dual.rows[free], regresses
        self.level = dual.bar.level(certificate.S)
        self.edge = np.sign(certificate.fit.beta[free]) * regresses

    def _without_epsilon(self, errors: Floats) -> Floats:
        return errors - np.multiply.outer(self.edge, self.edge @ errors) / len(self.edge)

    def one_coefficient(self) -> Hypotheses:
        model = self.data.model
        effect = model.kernel.matrix(self.data.X[self.rows], *self._columns())
        e = self._without_epsilon(self.certificate.e[self.free])
        effect = self._without_epsilon(effect)
        change = e @ effect / np.maximum((effect**2).sum(axis=0), np.finfo(float).tiny)
        if self.regresses:
            change[:] = -model.coef.sum()
        vector = int(np.abs(e[:, None] - effect * change).max(axis=0).argmin())
        coef = model.coef.copy()
        coef[vector] += change[vector]
        text = (
            f"one coefficient is wrong: {model.coef[vector, 0]:.6g} should be {coef[vector, 0]:.4g}"
        )
        yield Cause("coefficient", text), replace(self.data, model=replace(model, coef=coef))

    def _columns(self):
        model = self.data.model
        return (
            (self.data.X, model.support) if model.kernel.name == "precomputed" else (model.vectors,)
        )

    def kernels(self) -> Hypotheses:
        model, Z = self.data.model, self.data.X[self.rows]
        wanted = self.certificate.problem.y[self.free]

        def misfit(kernel: Kernel) -> float:
            errors = wanted - replace(model, kernel=kernel).scores(Z)[:, 0]
            return float(np.abs(self._without_epsilon(errors)).max())

        for cause, kernel in kernel_mistakes(model.kernel, self.data.X, misfit):
            if misfit(kernel) <= 2 * self.level:
                yield cause, replace(self.data, model=replace(model, kernel=kernel))

    def targets(self) -> Hypotheses:
        if not self.regresses:
            return
        y = self.data.y
        scores = self.data.model.scores(self.data.X[self.rows])[:, 0]
        terms = np.column_stack([y[self.rows], np.ones(len(scores)), self.edge])
        factor, shift, _ = np.linalg.lstsq(terms, scores)[0]
        text = f"{NOT_THE_DATA}: its target was scaled, to {factor:.4g}·y {shift:+.4g}"
        yield Cause("data", text), replace(self.data, y=factor * y + shift)
