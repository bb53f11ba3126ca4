"""Why a model failed: a mistake in it, or in what we were told about its training."""

from dataclasses import replace

import numpy as np

from svm_verify.certifying.description import values_of
from svm_verify.certifying.duals import Dual, Posed, pose
from svm_verify.certifying.judging import judge_dual, judge_posed
from svm_verify.certifying.mending import Mender, Mends
from svm_verify.certifying.other_data import NOT_THE_DATA, Undecidable
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.checks.causes import explain
from svm_verify.core.certificate import judge_coefficients
from svm_verify.core.findings import any_failed
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.formats.models.trained import SvmType, Trained
from svm_verify.tolerances.bar import DOUBT_FACTOR, FLOAT32_UNIT, Bar
from svm_verify.tolerances.stored import balance_limit

# These describe a failure more than they explain it, so other explanations are sought.
VAGUE = (Mistake.STOPPED_EARLY, Mistake.CLIPPING, Mistake.EQUALITY, Mistake.ROWS)
UNBALANCED = Cause(Mistake.COEFFICIENT, "a coefficient was changed or lost after training")


class Diagnosis:
    """Of a model that failed as `posed`."""

    def __init__(self, trained: Trained, data: TrainingSet, posed: Posed, bar: Bar) -> None:
        self.trained, self.data, self.posed, self.bar = trained, data, posed, bar
        column = max(range(len(posed.duals)), key=lambda i: self._severity(posed.duals[i]))
        self.dual = posed.duals[column]
        self.certificate = self.dual.certificate()
        self.mender = Mender(trained.svm_type, data, self.dual, column)

    def _severity(self, dual: Dual) -> tuple[bool, bool, float]:
        """A broken sum first: it can spoil what is inferred for the other class pairs."""
        failed = [finding for finding in judge_dual(self.trained, dual) if finding.failed]
        worst = max((finding.measured or 0.0 for finding in failed), default=0.0)
        return bool(failed), _is_unbalanced(dual), worst

    def cause(self) -> Cause:
        certificate, bar = self.certificate, self.dual.bar
        if not np.isfinite([certificate.S, certificate.fit.bias]).all() or certificate.B == 0:
            return explain(certificate, bar) or UNBALANCED
        if cause := self._other_settings() or self._one_coefficient():
            return cause
        cause = explain(certificate, bar)
        if cause is None:
            too_few = Cause(Mistake.NU, "the coefficients do not add up to what nu requires")
            return UNBALANCED if _is_unbalanced(self.dual) else too_few
        if cause.mistake is Mistake.BIAS:
            return self._bias(cause)
        if cause.mistake not in VAGUE:
            return cause
        return (
            self._other_labels()
            or self._unseen_rows()
            or self._first_that_holds(self.mender.kernels())
            or self._first_that_holds(self.mender.targets())
            or self._row_weights()
            or self._hedged(cause)
        )

    def _holds(self, data: TrainingSet, **settings: None) -> Posed | None:
        """The model posed on this data, with those settings left open, if it does not fail."""
        trained = replace(self.trained, settings=replace(self.trained.settings, **settings))
        try:
            posed = pose(trained.svm_type, data, trained.settings, self.bar)
        except Undecidable:
            return None
        return None if any_failed(judge_posed(trained, posed, data)) else posed

    def _first_that_holds(self, mends: Mends) -> Cause | None:
        return next((cause for cause, mended in mends if self._holds(mended)), None)

    def _other_settings(self) -> Cause | None:
        given = self.trained.settings
        if given.class_weight is not None and self._holds(self.data, class_weight=None):
            return Cause(Mistake.WEIGHTS, "behaves as if the class weights were ignored")
        for name in ("C", "nu", "epsilon"):
            stated = getattr(given, name)
            if stated is not None and (posed := self._holds(self.data, **{name: None})):
                shown = values_of(self.trained.svm_type, posed, self.data)[name]
                return Cause(
                    Mistake(name), f"behaves as if trained with {shown}, not {name} = {stated:g}"
                )
        return None

    def _one_coefficient(self) -> Cause | None:
        """An inferred ν takes up any sum, so a one-class model cannot show a broken one."""
        hidden = self.trained.svm_type is SvmType.ONE_CLASS and self.trained.settings.nu is None
        if _is_unbalanced(self.dual) or (hidden and not self._is_clearly_the_bias()):
            return self._first_that_holds(self.mender.coefficients())
        return None

    def _is_clearly_the_bias(self) -> bool:
        """Almost any small mistake can be evened out by a small change of the bias."""
        certificate, bar = self.certificate, self.dual.bar
        mended = certificate.with_bias(certificate.best_bias)
        if any_failed(judge_coefficients(mended, bar)):
            return False
        return abs(mended.fit.bias - certificate.fit.bias) > DOUBT_FACTOR * bar.level(mended.S)

    def _bias(self, cause: Cause) -> Cause:
        if not self._is_clearly_the_bias() and (
            kernel := self._first_that_holds(self.mender.kernels())
        ):
            return kernel
        if self.trained.from_libsvm:
            return Cause(Mistake.BIAS, f"{cause.text}. The file holds it as rho, up to sign")
        return cause

    def _other_labels(self) -> Cause | None:
        certificate = self.certificate
        against = (certificate.fit.beta * certificate.problem.y < 0).sum()
        if not (self.trained.svm_type.classifies and against) or self.trained.by_index:
            return None
        if against == np.count_nonzero(certificate.fit.beta):
            return Cause(Mistake.SIGN, "the classes are swapped, in the model or in the data")
        text = f"{against:,} support vectors have the other label in the data"
        return Cause(Mistake.DATA, f"{NOT_THE_DATA}: {text}. If it is, their alphas are negative")

    def _unseen_rows(self) -> Cause | None:
        if self.trained.row_count is not None:
            return None
        used = [dual.rows[dual.bare.fit.beta != 0] for dual in self.posed.duals]
        support = self.data.subset(np.unique(np.concatenate(used)))
        if len(np.unique(support.y[support.weight > 0])) < len(self.data.labels):
            return None
        # Dropping rows changes ν, which is a share of them.
        if not self._holds(support, nu=None):
            return None
        return Cause(
            Mistake.DATA,
            f"{NOT_THE_DATA}, but a superset of it: the model is optimal for its own support "
            "vectors, and only other rows contradict it. If it is the data, training skipped them",
        )

    def _row_weights(self) -> Cause | None:
        """Whether each support vector that pulls for more could be at a bound of its own."""
        certificate = self.certificate
        problem, beta = certificate.problem, certificate.fit.beta
        if np.ptp(self.data.weight) > 0 or _is_unbalanced(self.dual):
            return None
        bounded = (beta * certificate.e > 0) | (np.abs(beta) > problem.C)
        hi = np.where(bounded & (beta > 0) & (problem.hi > 0), beta, problem.hi)
        lo = np.where(bounded & (beta < 0) & (problem.lo < 0), beta, problem.lo)
        weighted = certificate.restated(lo=lo, hi=hi)
        if any_failed(judge_coefficients(weighted, self.dual.bar)):
            return None
        text = "behaves as if rows had different C: if it was trained with weights, give them too"
        return Cause(Mistake.WEIGHTS, text)

    def _hedged(self, cause: Cause) -> Cause:
        svm_type, text = self.trained.svm_type, cause.text
        if cause.mistake is not Mistake.STOPPED_EARLY:
            return cause
        if self.trained.by_index:
            text += ". Or the rows are not those that it was trained on, in that order"
        elif svm_type.regresses:
            text += ". Or y is not the target that it was trained on"
        elif self.trained.may_be_nu and svm_type is SvmType.C_SVC and not self.trained.settings.C:
            text += ". If it is a nu-SVC, give nu"
        return Cause(cause.mistake, text)


def _is_unbalanced(dual: Dual) -> bool:
    beta, total = dual.bare.fit.beta, dual.bare.problem.total
    return bool(abs(beta.sum() - total) > balance_limit(FLOAT32_UNIT, beta))
