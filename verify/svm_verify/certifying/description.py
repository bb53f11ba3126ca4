"""What is said beside the verdict: the model's figures, and the values that were inferred."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.duals import Posed
from svm_verify.certifying.training import SETTINGS_OF
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.core.findings import Finding
from svm_verify.formats.models.trained import SvmType, Trained
from svm_verify.tolerances.bar import rounding
from svm_verify.tolerances.stored import RegressionBar


def values_of(svm_type: SvmType, posed: Posed, data: TrainingSet) -> dict[str, str]:
    """Each setting in words, as far as the model shows it."""
    exact = _held_at_bound(posed, data)
    values = {}
    for name in SETTINGS_OF[svm_type]:
        if name == "C":
            values[name] = _C_in_words(posed, data)
        elif name == "nu":
            sign = "=" if exact.any() or svm_type is SvmType.ONE_CLASS else "≤"
            values[name] = f"nu {sign} {posed.nu:.4g}"
        else:
            values[name] = f"epsilon ≈ {posed.epsilon:.3g}"
    return values


def _held_at_bound(posed: Posed, data: TrainingSet) -> NDArray[np.bool_]:
    """For each class, whether its bound holds a coefficient back, and so shows its value."""
    held = np.zeros(len(data.labels) or 1, dtype=bool)
    for dual in posed.duals:
        certificate = dual.bare
        pull = np.sign(certificate.fit.beta) * certificate.e
        rows = dual.rows[pull > dual.bar.level(certificate.S)]
        held[data.y[rows] if data.labels else np.zeros_like(rows)] = True
    return held


def _has_one_C(posed: Posed, data: TrainingSet) -> bool:
    assert posed.C is not None
    shown = posed.C[_held_at_bound(posed, data)]
    return bool((posed.C.max() - shown <= rounding(posed.duals[0].bar.u, shown)).all())


def _C_in_words(posed: Posed, data: TrainingSet) -> str:
    assert posed.C is not None
    signs = np.where(_held_at_bound(posed, data), "=", "≥")
    if _has_one_C(posed, data):
        return f"C {'=' if '=' in signs else '≥'} {posed.C.max():.6g}"
    by_class = sorted(zip(data.labels, signs, posed.C, strict=True))
    return ", ".join(f"C {sign} {C:.6g} for class {label}" for label, sign, C in by_class)


def inferred_settings(trained: Trained) -> list[str]:
    return [n for n in SETTINGS_OF[trained.svm_type] if getattr(trained.settings, n) is None]


def notes_on(trained: Trained, posed: Posed, data: TrainingSet) -> list[str]:
    notes = []
    if inferred := inferred_settings(trained):
        values = values_of(trained.svm_type, posed, data)
        notes.append(
            f"Inferred from the model: {'; '.join(values[name] for name in inferred)}. "
            f"Give {' and '.join(inferred)} to hold it to what you asked for."
        )
    if trained.from_libsvm and data.labels and data.is_relabelled:
        pairs = sorted(zip(data.model.classes.tolist(), data.labels, strict=True))
        matched = ", ".join(f"{number} is {label!r}" for number, label in pairs)
        notes.append(f"The model's labels are matched with the data's in sort order: {matched}.")
    if not data.model.kernel.known_psd:
        notes.append(
            "The kernel is not known to be positive semidefinite. "
            "If it is not, a pass shows a stationary point, which may not be the optimum."
        )
    bar = posed.duals[0].bar
    if isinstance(bar, RegressionBar) and bar.cap < bar.tol:
        notes.append(
            f"The targets vary by only about {bar.spread:.2g}, so a pass needs a violation within "
            f"{bar.cap:.2g}, not tol = {bar.tol:g}. Scale them up, or train and certify with a "
            "smaller tol."
        )
    if posed.rescaling > 2:
        notes.append(
            f"A nu-SVC is divided by its margin after training, which here multiplies its solver's "
            f"error by up to {posed.rescaling:.3g}. "
            "A larger nu, or a smaller tol in training, lowers that."
        )
    return notes


def model_facts(trained: Trained) -> dict[str, Any]:
    model = trained.model
    return {
        "type": str(trained.svm_type),
        "kernel": str(model.kernel),
        "support_vectors": len(model.coef),
    }


def fit_facts(
    trained: Trained, posed: Posed, data: TrainingSet, findings: list[Finding]
) -> dict[str, Any]:
    facts: dict[str, Any] = {"rows": len(data.y), "inferred": inferred_settings(trained)}
    if posed.C is not None and _has_one_C(posed, data):
        facts["C"] = float(posed.C.max())
    elif posed.C is not None:
        facts["C_by_class"] = dict(zip(map(str, data.labels), posed.C.tolist(), strict=True))
    for name in ("nu", "epsilon"):
        if name in SETTINGS_OF[trained.svm_type]:
            facts[name] = getattr(trained.settings, name) or getattr(posed, name)
    facts["violation"] = next((f.measured for f in findings if f.check == "dual.kkt"), np.nan)
    if len(posed.duals) == 1:
        certificate = posed.duals[0].bare
        facts |= {
            "objective": certificate.objective,
            "gap": certificate.gap,
            "bias": certificate.fit.bias,
        }
    return facts
