"""The one judge: hold whatever was shown to its task, by the strongest rule that it allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from svm_verify.checks.against_optimum import NearOptimum, judge_lone_bias, judge_outputs
from svm_verify.checks.attributes import judge_attributes
from svm_verify.checks.calibrator import TrainingRows, judge_calibration
from svm_verify.checks.coefficients import JudgedFit, judge_fit
from svm_verify.checks.listed_rows import judge_exported_rows, judge_listed_rows
from svm_verify.checks.objective import JudgedW, judge_w, shown_w
from svm_verify.checks.outputs import Expected, HeldOutputs, leaders_of, scores_of_w
from svm_verify.checks.placement import Misplaced, Placed, place
from svm_verify.checks.probabilities import judge_probabilities
from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status, any_failed, blame
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import LinearModel, Model
from svm_verify.core.schemes import OneVsRest
from svm_verify.core.task import Task
from svm_verify.optimum.api import Solution, solve_task
from svm_verify.tolerances.bar import Bar

CHANGED_INPUT = Cause(Mistake.INPUT, "X, y or the weights are modified in place: copy them")
OTHER_TIES = Cause(Mistake.TIES, "a tied vote must go to the first class, as in the model")
# A certificate for each pair of 100 classes would take longer than all the other cases together.
MOST_COLUMNS, FURTHEST_COLUMNS = 2000, 100

Optimum: TypeAlias = Sequence[Certificate]


@dataclass(frozen=True, eq=False)
class Judgement:
    """The findings of each rule, beside what it worked from. `diagnose` adds the causes."""

    task: Task
    probes: Rows
    evidence: Evidence
    bar: Bar
    optimum: Optimum | None = None
    # Rule 1, or why it could not be applied.
    fit: JudgedFit | None = None
    misplaced: Misplaced | None = None
    # Rule 3, then rule 2, then findings that need no diagnosis.
    near_optimum: Sequence[NearOptimum] = ()
    outputs: HeldOutputs | None = None
    plain: Sequence[Finding] = ()
    # Rule 5, in place of rules 1 and 3.
    w: JudgedW | None = None

    @property
    def model(self) -> Model:
        """The model that was judged or, if it showed no coefficients, the optimum."""
        if self.fit:
            return self.fit.placed.model
        if self.w:
            return self.w.model
        assert self.optimum is not None
        return Model.from_fits(self.task, self.optimum)

    @property
    def own_bar(self) -> Bar:
        """The bar in the units of the task's type."""
        if self.fit and (duals := self.fit.placed.posed.duals):
            return duals[0].bar
        task, best = self.task, self.optimum
        return task.formulation.tolerance(self.bar, task.parts[0], best[0]) if best else self.bar

    @property
    def has_a_stray_bias(self) -> bool:
        return bool(self.fit and any(dual.has_a_stray_bias for dual in self.fit.placed.posed.duals))

    @property
    def is_in_doubt(self) -> bool:
        """Whether only an unknown setting keeps it from failing."""
        return bool(self.fit and self.fit.placed.posed.doubt)

    @property
    def findings(self) -> list[Finding]:
        sections = [self.fit, self.w, *self.near_optimum, self.outputs]
        judged = [finding for own in sections if own for finding in own.findings]
        findings = [*judged, *self.plain]
        if self.misplaced:
            findings.append(Finding("support.rows", Status.FAIL, str(self.misplaced)))
        if not findings:
            message = "it showed no coefficients, scores or labels that could be judged"
            findings.append(Finding("evidence", Status.INCONCLUSIVE, message))
        findings += judge_attributes(self.task, self.evidence)
        if self.evidence.changed_input:
            message = "it changed the arrays that it was given"
            findings += blame([Finding("input.unchanged", Status.FAIL, message)], CHANGED_INPUT)
        return findings


def judge(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: Optimum | None = None
) -> Judgement:
    """Is this the task's optimum, and do its outputs at the probes follow from it?

    Evidence without coefficients is judged against the `optimum`, a certificate for each column.
    """
    storage = evidence.storage
    bar = replace(bar, u=storage.u or bar.u, coef_u=storage.coef_u)
    judgement = Judgement(task, probes, evidence, bar.or_single(evidence.single_precision), optimum)
    is_linear = task.formulation.judged_by_objective and evidence.coef is None
    if is_linear and (model := shown_w(task, probes, evidence)):
        if not bar.to_envelope:
            return _with_probabilities(_by_objective(judgement, model))
        if evidence.w is not None:
            judgement = replace(judgement, evidence=replace(evidence, bias=model.bias))
    if evidence.coef is None and optimum is None:
        return judgement
    try:
        by_rule = _without_coefficients if evidence.coef is None else _with_coefficients
        return _with_probabilities(by_rule(judgement))
    except Misplaced as error:
        return replace(judgement, misplaced=error)


def optimum_to_judge_by(task: Task) -> Solution:
    """Solve a task for a model without coefficients, from which no setting can be inferred."""
    if missing := task.formulation.inferred:
        raise InputError(
            "without coefficients and a bias, a model is judged against the optimum, so its "
            f"settings must be known: give its {' and '.join(missing)}"
        )
    return solve_task(task)


def judge_export(task: Task, model: Model, probes: Rows, evidence: Evidence, bar: Bar) -> Judgement:
    """Hold an exporter or a runtime to the model that it was given, tied votes included."""
    bar = bar.or_single(evidence.single_precision)
    shows_parts = evidence.coef is not None or (evidence.bias is not None and evidence.w is None)
    evidence = replace(evidence, bias=model.bias) if evidence.bias is None else evidence
    S = model.largest_sums(model.vectors, single=bar.single)
    outputs = Expected.of(model, probes, S, bar).hold(probes, evidence, model)
    ties = []
    if evidence.labels is not None and len(model.classes) > 2 and not any_failed(outputs.findings):
        ties = blame([outputs.expected.judge_ties(evidence.labels)], OTHER_TIES)
    plain = [*ties, *judge_probabilities(model, probes, evidence, bar)]
    plain += judge_exported_rows(task, evidence, bar, model)
    if shows_parts:
        assert evidence.bias is not None
        own = replace(model, bias=evidence.bias) if evidence.coef is None else evidence.model(task)
        due = replace(outputs.expected, source="those of the model that it was given")
        held = due.judge_scores("scores.coefficients", own.scores(probes))
        plain.append(replace(held, message=f"by its coefficients and bias, {held.message}"))
    return Judgement(task, probes, evidence, bar, outputs=outputs, plain=plain)


def _with_probabilities(judgement: Judgement) -> Judgement:
    """Judge the probabilities and the calibrator of a model whose scores are not wrong."""
    evidence = judgement.evidence
    if (evidence.probabilities is None and evidence.link is None) or any_failed(judgement.findings):
        return judgement
    # A calibrator can be held only to scores that the model itself shows.
    has_scores = evidence.scores is not None or (judgement.fit and evidence.bias is not None)
    task, probes, bar = judgement.task, judgement.probes, judgement.bar
    is_by_pair = not isinstance(task.scheme, OneVsRest)
    model = replace(judgement.model, link=evidence.link if has_scores and is_by_pair else None)
    if task.has_labels or model.link:
        findings = judge_calibration(TrainingRows.of(task, model), probes, evidence, bar)
    else:  # No folds can reverse a one-class model's probabilities.
        findings = judge_probabilities(model, probes, evidence, bar)
    return replace(judgement, plain=[*judgement.plain, *findings])


def _by_objective(judgement: Judgement, model: LinearModel) -> Judgement:
    """Rule 5, and the outputs against w."""
    task, probes, bar = judgement.task, judgement.probes, judgement.bar
    optimum = judgement.optimum or optimum_to_judge_by(task).certificates
    judgement = replace(judgement, optimum=optimum, w=judge_w(task, model, bar, optimum))
    if not probes.shape[0] or any(finding.check == "w.finite" for finding in judgement.findings):
        return judgement
    expected = Expected.of(model, probes, np.zeros(task.column_count), bar)
    expected = replace(expected, cap=judgement.own_bar.cap, source="its own w and bias")
    outputs = expected.hold(probes, replace(judgement.evidence, w=None), model)
    return replace(judgement, outputs=outputs)


def _with_coefficients(judgement: Judgement) -> Judgement:
    task, evidence, optimum = judgement.task, judgement.evidence, judgement.optimum
    probes, bar = judgement.probes, judgement.bar
    placed = _placed_with_a_bias(task, probes, evidence, bar, optimum)
    shortcut = _furthest_columns_if_right(placed, optimum)
    judgement = replace(judgement, fit=(fit := shortcut or judge_fit(placed)))
    if not fit.can_score:
        return judgement
    if evidence.bias is None and evidence.scores is None:
        # Nothing shows the bias, so labels cannot be held to the coefficients.
        near = judge_outputs(task, probes, evidence, bar, optimum) if optimum else []
        judgement = replace(judgement, near_optimum=near)
        evidence = replace(evidence, labels=None, row_labels=None)
    if not probes.shape[0]:
        return judgement
    fits = optimum if shortcut and optimum else [dual.certificate for dual in placed.posed.duals]
    expected = _expected(task, placed.model, probes, fits, bar)
    evidence = replace(evidence, bias=placed.model.bias)
    return replace(judgement, outputs=expected.hold(probes, evidence, placed.model))


def _furthest_columns_if_right(placed: Placed, optimum: Optimum | None) -> JudgedFit | None:
    """Of thousands of columns, judge those whose scores lie furthest from the optimum's.

    If even they pass, the others are nearer still. Otherwise return None: all must be judged.
    """
    if optimum is None or len(optimum) <= MOST_COLUMNS:
        return None
    task, model = placed.task, placed.model
    best = Model.from_fits(task, optimum)
    apart = [np.abs(model.scores(Z) - best.scores(Z)).max(axis=0) for Z in model.blocks(task.X)]
    furthest = np.argsort(np.max(apart, axis=0))[-FURTHEST_COLUMNS:]  # NaN sorts last.
    fit = judge_fit(replace(placed, chosen=furthest.tolist()))
    return fit if all(finding.status is Status.PASS for finding in fit.findings) else None


def _placed_with_a_bias(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: Optimum | None
) -> Placed:
    """Place the coefficients on their rows, and supply a bias if none is shown.

    A bias that is withheld is read off the scores, or else taken at its best.
    """
    if evidence.bias is not None:
        return place(task, evidence, bar)
    start = [best.fit.bias for best in optimum] if optimum else np.zeros(task.column_count)
    placed = place(task, replace(evidence, bias=np.array(start)), bar)
    model = placed.model
    if evidence.scores is not None:
        bias = model.bias + np.median(evidence.scores - model.scores(probes), axis=0)
    else:
        bias = np.array([dual.certificate.best_bias for dual in placed.posed.duals] or start)
    return replace(placed, model=replace(model, bias=bias))


def _expected(task: Task, model: Model, probes: Rows, fits: Optimum, bar: Bar) -> Expected:
    """The scores that the model owes. A regression's cap is in the units of its target."""
    expected = Expected.of(model, probes, np.array([fit.S for fit in fits]), bar)
    return replace(expected, cap=task.formulation.tolerance(bar, task.parts[0], fits[0]).cap)


def _without_coefficients(judgement: Judgement) -> Judgement:
    """Rule 3, and the outputs against each other. Half a model, such as a lone w, counts too."""
    task, evidence, optimum = judgement.task, judgement.evidence, judgement.optimum
    probes, bar = judgement.probes, judgement.bar
    assert optimum is not None
    plain, near = judge_lone_bias(task, evidence, bar, optimum), []
    if (w := evidence.w) is not None and evidence.bias is None:
        if evidence.scores is None:
            near = judge_outputs(task, probes, evidence, bar, optimum)
            evidence = replace(evidence, labels=None, row_labels=None)
        evidence = replace(evidence, bias=_bias_for_w(task, w, probes, evidence.scores, optimum))
    if evidence.scores is None:
        evidence = replace(evidence, scores=scores_of_w(probes, evidence))
    near += judge_outputs(task, probes, evidence, bar, optimum)
    if evidence.scores is None and evidence.class_scores is not None:
        leaders = Evidence(labels=leaders_of(evidence.class_scores))
        near += judge_outputs(task, probes, leaders, bar, optimum)
    if not any_failed([*plain, *(finding for own in near for finding in own.findings)]):
        plain += judge_listed_rows(task, evidence, bar, optimum)
    judgement = replace(judgement, near_optimum=near, plain=plain)
    if evidence.scores is None or any_failed(judgement.findings):
        return judgement
    expected = _expected(task, judgement.model, probes, optimum, bar)
    expected = replace(expected, scores=evidence.scores, source="its scores in a batch")
    return replace(judgement, outputs=expected.hold(probes, evidence, None))


def _bias_for_w(
    task: Task, w: Floats, probes: Rows, scores: Floats | None, optimum: Optimum
) -> Floats:
    """The bias in the target's scores, or else the one that best puts free rows on the margin."""
    if scores is not None:
        return np.median(scores - probes @ w, axis=0)
    if task.formulation.judged_by_objective:  # Its free rows need not lie on the margin.
        return np.array([best.fit.bias for best in optimum])
    biases = []
    for column, best in zip(w.T, optimum, strict=True):
        # What each free row's score should be, less what w gives it.
        r = (best.problem.y - best.r + best.fit.bias - best.problem.X @ column)[best.free]
        biases.append((r.min() + r.max()) / 2 if r.size else best.fit.bias)
    return np.array(biases)
