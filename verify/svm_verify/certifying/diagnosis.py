"""Why a model failed: a mistake in it, or something that we were told about its training."""

from dataclasses import dataclass, replace

import numpy as np

from svm_verify.certificate import Certificate, judge_coefficients
from svm_verify.certifying.description import values_of
from svm_verify.certifying.duals import Dual, Posed, pose
from svm_verify.certifying.hidden_causes import hidden_cause
from svm_verify.certifying.judging import judge_posed
from svm_verify.certifying.other_data import NOT_THE_DATA
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.checks.causes import explain
from svm_verify.checks.mistakes import Cause
from svm_verify.formats.trained import Settings, SvmType, Trained
from svm_verify.tolerances.bar import Bar

# These describe a failure more than they explain it, so other explanations are sought.
VAGUE = ("stopped-early", "clipping", "equality", "rows")


@dataclass(frozen=True, eq=False)
class Failure:
    """A model that failed as `posed`, with its settings as given."""

    trained: Trained
    data: TrainingSet
    posed: Posed
    bar: Bar

    def cause(self) -> Cause:
        if cause := self._other_settings():
            return cause
        dual = self._worst_dual()
        if dual is None:
            return Cause("nu", "the coefficients do not add up to what nu requires")
        cause = explain(dual.certificate, dual.bar)
        assert cause is not None
        if cause.mistake == "bias" and self.trained.from_libsvm:
            return Cause("bias", f"{cause.text}. The file holds it as rho, up to sign")
        if cause.mistake not in VAGUE:
            return cause
        return (
            self._other_labels(dual.certificate)
            or self._unseen_rows()
            or hidden_cause(self.trained, self.data, dual, self.holds)
            or self._row_weights(dual)
            or self._hedged(cause)
        )

    def holds(self, data: TrainingSet, settings: Settings | None = None) -> Posed | None:
        """The model posed on this data, if it does not fail there."""
        svm_type = self.trained.svm_type
        settings = settings or self.trained.settings
        posed = pose(svm_type, data, settings, self.bar)
        return (
            None if any(f.failed for f in judge_posed(svm_type, posed, data, settings)) else posed
        )

    def _worst_dual(self) -> Dual | None:
        """A broken sum first: it can spoil what is inferred for the other class pairs."""

        def severity(dual: Dual) -> tuple[bool, bool, float]:
            findings = {f.check: f for f in judge_coefficients(dual.certificate, dual.bar)}
            failed = any(finding.failed for finding in findings.values())
            return failed, failed and _is_unbalanced(dual), findings.popitem()[1].measured or 0.0

        worst = max(self.posed.duals, key=severity)
        return worst if severity(worst)[0] else None

    def _other_settings(self) -> Cause | None:
        given = self.trained.settings
        if given == Settings() or not self.data.model.coef.any():
            return None
        if given.class_weight is not None and self.holds(
            self.data, replace(given, class_weight=None)
        ):
            return Cause("weights", "behaves as if the class weights were ignored")
        for name in ("C", "nu", "epsilon"):
            stated = getattr(given, name)
            if stated is None:
                continue
            settings = replace(given, **{name: None})
            if posed := self.holds(self.data, settings):
                shown = values_of(self.trained.svm_type, posed, self.data)[name]
                return Cause(name, f"behaves as if trained with {shown}, not {name} = {stated:g}")
        return None

    def _other_labels(self, certificate: Certificate) -> Cause | None:
        """A balanced model whose vectors pull against their rows' labels."""
        against = (certificate.fit.beta * certificate.problem.y < 0).sum()
        if self.trained.svm_type.classifies and against and not self.trained.by_index:
            text = f"{against:,} support vectors have the other label in the data"
            return Cause("data", f"{NOT_THE_DATA}: {text}. Otherwise their alphas are negative")
        return None

    def _unseen_rows(self) -> Cause | None:
        if self.trained.row_count is not None:
            return None
        used = [dual.rows[dual.certificate.fit.beta != 0] for dual in self.posed.duals]
        support = np.unique(np.concatenate(used))
        if self.data.labels and len(np.unique(self.data.y[support])) < len(self.data.labels):
            return None
        # Dropping rows changes ν, which is a share of them.
        settings = replace(self.trained.settings, nu=None)
        if not self.holds(self.data.subset(support), settings):
            return None
        return Cause(
            "data",
            f"{NOT_THE_DATA}, but a superset of it: the model is optimal for its own support "
            "vectors, and only other rows contradict it. If it is the data, training skipped them",
        )

    def _row_weights(self, dual: Dual) -> Cause | None:
        """Whether each support vector that pulls for more could be at a bound of its own."""
        certificate = dual.certificate
        problem, beta, e = certificate.problem, certificate.fit.beta, certificate.e
        if np.ptp(self.data.weight) > 0:
            return None
        hi = np.where(
            (beta > 0) & (problem.hi > 0) & ((e > 0) | (beta > problem.hi)), beta, problem.hi
        )
        lo = np.where(
            (beta < 0) & (problem.lo < 0) & ((e < 0) | (beta < problem.lo)), beta, problem.lo
        )
        weighted = replace(certificate, problem=replace(problem, lo=lo, hi=hi))
        if any(finding.failed for finding in judge_coefficients(weighted, dual.bar)):
            return None
        text = "behaves as if rows had different C: if it was trained with weights, give them too"
        return Cause("weights", text)

    def _hedged(self, cause: Cause) -> Cause:
        svm_type, text = self.trained.svm_type, cause.text
        if svm_type.regresses:
            text += ". Or y is not the target that it was trained on"
        elif self.trained.may_be_nu and svm_type is SvmType.C_SVC:
            text += ". If it is a nu-SVC, which its file does not say, give nu"
        return Cause(cause.mistake, text)


def _is_unbalanced(dual: Dual) -> bool:
    beta, total = dual.certificate.fit.beta, dual.certificate.problem.total
    return bool(abs(beta.sum() - total) > dual.bar.u * np.abs(beta).sum())
