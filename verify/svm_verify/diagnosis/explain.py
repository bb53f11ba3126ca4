"""Rule 4: give each failure of a judgement its likely cause. Explaining is never passing."""

from dataclasses import replace

from svm_verify.checks.against_optimum import NearOptimum
from svm_verify.checks.judge import Judgement
from svm_verify.checks.placement import Mismatch
from svm_verify.core.arrays import dense
from svm_verify.core.evidence import Stated
from svm_verify.core.findings import Finding, blame
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.linear import explain_unfinished, explain_w
from svm_verify.diagnosis.outputs import explain_outputs
from svm_verify.diagnosis.refits import explain_near_optimum
from svm_verify.diagnosis.training import explain_fit
from svm_verify.tolerances.bar import DOUBT_FACTOR
from svm_verify.tolerances.stopping import LOOSEST_TOL

# Where scores show one of these directly, it also explains a failure of the coefficients.
KERNEL_MISTAKES = (Mistake.GAMMA, Mistake.KERNEL, Mistake.SCALING, Mistake.FEATURES)
SHARED_KERNEL = Cause(
    Mistake.KERNEL,
    "both training and scoring are wrong, each by itself: look at what they share, "
    "which is the kernel, the functions that it calls, and the reading of rows",
    "shared",
)
LOST_MARGIN = Cause(
    Mistake.GRADIENT,
    "the optimum has a clear margin at this nu, but its own is negative: is its gradient wrong, "
    "or the way in which it reads the margin off that?",
)


def diagnose(judgement: Judgement, unverified: Stated | None = None) -> list[Finding]:
    """The judgement's findings, with causes.

    Give what the model states as `unverified` if the data is only said to be its training data:
    the data is then a suspect too.
    """
    if judgement.misplaced:
        return blame(judgement.findings, _why_misplaced(judgement, judgement.misplaced.kind))
    outputs, fit, cause = judgement.outputs, judgement.fit, None
    if outputs and _unexplained(outputs.findings):
        cause = explain_outputs(outputs, judgement.task.X)
        outputs = replace(outputs, findings=blame(outputs.findings, cause))
    if fit and _unexplained(fit.findings):
        own_cause = explain_w(judgement) or explain_fit(fit.placed, judgement.optimum, unverified)
        has_scores = judgement.evidence.scores is not None
        if cause and has_scores and cause.mistake in KERNEL_MISTAKES:
            own_cause = own_cause if own_cause.mistake is cause.mistake else cause
        elif outputs and cause and has_scores and cause.mistake is Mistake.SCORES:
            # One mistake is likelier than two, and scores cannot follow from a spoilt model.
            if own_cause.mistake in (None, Mistake.GRADIENT) and judgement.task.kernel.has_formula:
                own_cause = SHARED_KERNEL
            if own_cause.mistake in (Mistake.KERNEL, Mistake.COEFFICIENT, Mistake.ORDER):
                outputs = replace(outputs, findings=blame(outputs.findings, own_cause))
        fit = replace(fit, findings=blame(fit.findings, own_cause))
    elif fit and not fit.placed.posed.duals and _has_a_clear_margin(judgement):
        fit = replace(fit, findings=blame(fit.findings, LOST_MARGIN))
    if (w := judgement.w) and _unexplained(w.findings):
        w = replace(
            w, findings=blame(w.findings, explain_w(judgement) or explain_unfinished(judgement))
        )
    near = [
        replace(own, findings=blame(own.findings, _why_not_near(judgement, own)))
        if _unexplained(own.findings)
        else own
        for own in judgement.near_optimum
    ]
    return replace(judgement, fit=fit, w=w, near_optimum=near, outputs=outputs).findings


def _why_not_near(judgement: Judgement, near: NearOptimum) -> Cause | None:
    return (
        explain_w(judgement)
        or explain_near_optimum(judgement, near)
        or explain_unfinished(judgement)
    )


def _has_a_clear_margin(judgement: Judgement) -> bool:
    """Whether a nu-SVC's optimum, whose alphas are divided by it, has a margin well above tol."""
    largest = [best.B for best in judgement.optimum or ()]
    return bool(largest) and max(largest) * judgement.bar.tol < LOOSEST_TOL / DOUBT_FACTOR


def _unexplained(findings: list[Finding]) -> bool:
    return any(finding.failed and finding.mistake is None for finding in findings)


def _why_misplaced(judgement: Judgement, kind: Mismatch) -> Cause:
    task, vectors = judgement.task, judgement.evidence.vectors
    if kind is Mismatch.INDEX_OUT_OF_RANGE:
        support = judgement.evidence.support
        assert support is not None
        if support.min() >= 1 and support.max() == len(task.y):
            return Cause(Mistake.INDICES, "do the indices start at 1?", "from 1")
        text = "is each support vector's index stored, and does it count the rows from 0?"
        return Cause(Mistake.INDICES, text)
    if kind is Mismatch.ROW_OF_ANOTHER_CLASS:
        text = "the one-against-one coefficients are laid out in another order"
        return Cause(Mistake.LAYOUT, text)
    assert vectors is not None
    if kind is Mismatch.VECTORS_NOT_AT_INDICES and (task.weight == 0).any():
        text = "are rows of weight 0 removed before the indices are counted?"
        return Cause(Mistake.INDICES, text)
    if kind is Mismatch.VECTORS_NOT_AT_INDICES and vectors.shape[1] == task.X.shape[1]:
        first = dense(vectors[:1])
        if any((dense(task.X[row : row + 1]) == first).all() for row in range(len(task.y))):
            return Cause(Mistake.INDICES, "the indices are shifted, or count rows in another order")
    text = "the stored vectors are altered: is there hidden scaling, or rounding?"
    return Cause(Mistake.SCALING, text)
