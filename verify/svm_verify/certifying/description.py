"""What is said beside the verdict: the model's figures, and the values that were inferred."""

from collections.abc import Iterator
from typing import Any

from svm_verify.checks.judge import Judgement


def notes_on(judgement: Judgement) -> Iterator[str]:
    task, fit = judgement.task, judgement.fit
    if fit and fit.placed.posed.shown and (inferred := task.formulation.inferred):
        values = "; ".join(fit.placed.posed.shown[name].words for name in inferred)
        yield (
            f"Inferred from the model: {values}. "
            f"Give {' and '.join(inferred)} to hold it to what you asked for."
        )
    if judgement.w:
        settings = ", ".join(
            f"{name} = {value}" for name, value in task.formulation.settings.items()
        )
        yield f"Its w and bias were held to the optimum for {settings}."
    elif fit is None or judgement.evidence.bias is None:
        missing = "bias" if fit else "coefficients"
        yield f"It shows no {missing}, so the evidence is weaker: only what it shows was judged."
    if not task.kernel.known_psd:
        yield (
            "The kernel is not known to be positive semidefinite. "
            "If it is not, a pass shows a stationary point, which may not be the optimum."
        )
    yield from fit.placed.posed.notes if fit else ()


def facts_of(judgement: Judgement) -> dict[str, Any]:
    task, fit = judgement.task, judgement.fit
    facts = {"type": str(task.formulation), "kernel": str(task.kernel), "rows": len(task.y)}
    if judgement.w:
        facts |= {"objective": float(judgement.w.objective.sum()), "excess": judgement.w.excess}
    if fit is None:
        return facts | task.formulation.settings
    posed = fit.placed.posed
    facts |= {
        "support_vectors": fit.placed.model.vector_count,
        "inferred": task.formulation.inferred,
    }
    for shown in posed.shown.values():
        facts |= shown.facts
    facts["violation"] = fit.violation
    if len(posed.duals) == 1:
        own = posed.duals[0].certificate
        facts |= {"objective": own.objective, "gap": own.gap, "bias": own.fit.bias}
    return facts
