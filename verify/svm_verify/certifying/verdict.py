"""From the judgement of one model to its result: causes, cost, verdict and description."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from svm_verify.certifying.cost import Cost, settled
from svm_verify.certifying.description import facts_of, notes_on
from svm_verify.checks.judge import Judgement
from svm_verify.checks.probabilities import probability_notes
from svm_verify.core.certificate import Certificate
from svm_verify.core.evidence import Stated
from svm_verify.core.findings import Finding, Result, Verdict, any_failed, verdict_of
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.mistakes import Mistake
from svm_verify.core.model import Model
from svm_verify.diagnosis.explain import diagnose
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import Bar

OTHER_TARGET = "Or y is not the target that it was trained on"
OTHER_COUNT = "Or the data has more or fewer rows than it was trained on"


@dataclass(frozen=True, eq=False, repr=False)
class Certified(Result):
    """A result with the judgement behind it, for those who go on to compare two fits."""

    judgement: Judgement = field(kw_only=True)
    cost: Cost | None = field(default=None, kw_only=True)

    @property
    def model(self) -> Model:
        """The model that was judged or, if it shows no coefficients, the optimum."""
        return self.judgement.model

    @property
    def fits(self) -> list[Certificate]:
        fit = self.judgement.fit
        return [dual.certificate for dual in fit.placed.posed.duals] if fit else []

    @property
    def bar(self) -> Bar:
        return self.judgement.own_bar


def best_of(judgements: Iterable[Judgement]) -> Judgement:
    """Of one model under each type that it may be, the first that passes, or else fails least."""
    tried: list[Judgement] = []
    for judgement in judgements:
        # Another type may allow a solver more, but no more for a wrong bias.
        if tried and judgement.has_a_stray_bias:
            continue
        if judgement.misplaced or verdict_of(judgement.findings) is Verdict.PASS:
            return judgement
        tried.append(judgement)
    return min(tried, key=lambda own: any_failed(own.findings) or own.is_in_doubt)


def conclude(
    subject: str,
    judgement: Judgement,
    stated: Stated,
    extra: Sequence[Finding] = (),
    notes: Sequence[str] = (),
    *,
    bias_hint: str | None = None,
) -> Certified:
    """Diagnose and measure a judgement, and describe the model.

    `extra` and `notes` are what the model's source adds to the judge's findings.
    """
    findings, cost = settled(judgement, diagnose(judgement, stated))
    hints: dict[str | None, str | None] = {
        Mistake.BIAS: bias_hint,
        Mistake.STOPPED_EARLY: _or_else(judgement, stated),
        # Nu is a share of the rows, so any other number of them looks like another nu.
        Mistake.NU: None if stated.row_count else OTHER_COUNT,
    }
    if judgement.task.formulation.settings.get("nu"):
        hints[Mistake.ACCURACY] = hints[Mistake.NU]
    if judgement.task.formulation.learns is Learns.NUMBERS:
        # A shifted, negated or reordered y looks just like these mistakes.
        for mistake in (Mistake.BIAS, Mistake.SIGN, Mistake.GRADIENT):
            hints[mistake] = ". ".join(filter(None, [hints.get(mistake), OTHER_TARGET]))
    findings = [*(_with_hint(finding, hints.get(finding.mistake)) for finding in findings), *extra]
    facts = facts_of(judgement) | ({"cost": cost.facts} if cost else {})
    notes = [*notes_on(judgement), *notes, *([str(cost)] if cost else [])]
    said = (*notes, *probability_notes(findings))
    return Certified(
        subject, verdict_of(findings), (*findings,), said, facts, judgement=judgement, cost=cost
    )


def undecided(
    subject: str,
    finding: Finding,
    formulation: Formulation,
    kernel: Kernel,
    vector_count: int | None,
) -> Result:
    """The result for a model that could not be held to the data."""
    facts: dict[str, object] = {"type": str(formulation), "kernel": str(kernel)}
    if vector_count is not None:
        facts["support_vectors"] = vector_count
    return Result(subject, Verdict.INCONCLUSIVE, (finding,), facts=facts)


def _or_else(judgement: Judgement, stated: Stated) -> str | None:
    """What else could make a fit look as if it had stopped early.

    Other data can make a right model look unfinished, where its vectors cannot show that.
    """
    if judgement.w:
        return "Or this is not the data, or these are not the settings, that it was trained with"
    if judgement.evidence.support is not None:
        return "Or the rows are not those that it was trained on, in that order"
    if judgement.task.formulation.learns is Learns.NUMBERS:
        return OTHER_TARGET
    return None if stated.row_count else "Or the data has rows that it was not trained on"


def _with_hint(finding: Finding, hint: str | None) -> Finding:
    return replace(finding, cause=f"{finding.cause}. {hint}") if hint else finding
