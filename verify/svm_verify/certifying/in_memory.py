"""Certify a model in memory, by the strongest rule that it shows enough for."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.adapters.attributes import attribute
from svm_verify.adapters.settings import check_is_one_svm, kernel_of, stated_by
from svm_verify.adapters.translate import evidence_from_estimator, evidence_from_mapping
from svm_verify.certifying.attributes import automatic_gamma, support_indices
from svm_verify.certifying.other_data import OtherData, other_data_in
from svm_verify.certifying.training import Training, check_width
from svm_verify.certifying.unwrapping import Unwrapped, unwrap
from svm_verify.certifying.verdict import Certified, best_of, conclude, undecided
from svm_verify.certifying.wrappers import with_wrapper_judged
from svm_verify.checks.judge import judge, optimum_to_judge_by
from svm_verify.checks.objective import shown_w
from svm_verify.checks.probes import choose_probes, thinning
from svm_verify.core.arrays import Rows, as_rows, dense
from svm_verify.core.evidence import Evidence, Stated, Storage
from svm_verify.core.findings import Finding, Result, Status, because
from svm_verify.core.formulation import Learns
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import types_with
from svm_verify.formulations.tasks import checked_weights, make_kernel
from svm_verify.kernels.kernel import Kernel
from svm_verify.kernels.threads import borrowed_cores
from svm_verify.optimum.solution import Solution
from svm_verify.tolerances.stored import TRANSFORM_NOISE

SINGLE_ROWS = 4
# Enough to tell which attributes of a hand-written class are its coefficients.
FIRST_ROWS = 32


def certify_in_memory(source: Any, training: Training, reached: Any = None) -> Result:
    """Certify a fitted estimator, a wrapper of one, a mapping or a solution.

    `reached` is the rows that the SVM inside a Pipeline was fitted on, where they were kept.
    """
    inner = unwrap(source)
    X = list(training.X) if isinstance(training.X, Iterator) else training.X
    if not isinstance(source, Mapping | Solution):
        check_is_one_svm(inner.svm)
    rows = as_rows(inner.transform(X) if reached is None else reached)
    subject, stated, kernel = _read(inner.svm, rows, training)
    try:
        # A wrong model may overflow. That is a finding, and needs no warning beside it.
        with np.errstate(all="ignore"), borrowed_cores():
            result = _certify(subject, inner, stated, kernel, replace(training, X=rows))
    except OtherData as reason:
        finding = _unless_a_step_is_why(reason, inner, X, training.y)
        return undecided(subject, finding, training.types(stated)[0], kernel)
    if source is inner.svm:
        return result
    return with_wrapper_judged(result, source, inner, X, training.bar)


def _read(svm: Any, rows: Rows, training: Training) -> tuple[str, Stated, Kernel]:
    """What to call the model, what it states, and its kernel."""
    given = training.kernel_settings
    if not isinstance(svm, Mapping | Solution):
        stated = stated_by(svm, weighted=training.sample_weight is not None)
        return type(svm).__name__, stated, kernel_of(svm, rows, given)
    weight = checked_weights(training.sample_weight, rows.shape[0], "sample_weight")
    if isinstance(svm, Mapping):
        kernel = make_kernel(rows, **{"kernel": "rbf", **given}, sample_weight=weight)
        return "the model", Stated(tuple(types_with(Learns.CLASSES, ()))), kernel
    task, own = svm.task, svm.task.kernel
    settings = {"kernel": own.function or own.name, "gamma": own.gamma, **own.parameters, **given}
    stated = Stated((task.formulation,), task.weight_by_label, task.multiclass, len(task.y))
    return "the solution", stated, make_kernel(rows, **settings, sample_weight=weight)


def _certify(
    subject: str, inner: Unwrapped, stated: Stated, kernel: Kernel, training: Training
) -> Certified:
    svm, X = inner.svm, training.X
    classes = attribute(svm, "classes_")
    tasks = training.tasks(stated, X, kernel, None if classes is None else np.asarray(classes))
    check_width(stated, X)
    probes, shown, optimum = _asked(svm, tasks, training)
    # The rows may come in any order, so vectors count for more than indices.
    evidence = replace(shown, storage=Storage(noise=TRANSFORM_NOISE * bool(inner.transformers)))
    if shown.vectors is not None:
        evidence = replace(evidence, support=None)
    if optimum is None:
        judgement = best_of(judge(task, probes, evidence, training.bar) for task in tasks)
    else:
        judgement = judge(optimum.task, probes, evidence, training.bar, optimum.certificates)
    if reason := other_data_in(judgement):
        raise reason
    indices, notes = support_indices(judgement.task, shown, training.bar)
    extra = [*automatic_gamma(svm, judgement.task), *indices]
    return conclude(subject, judgement, stated, extra, notes)


def _asked(
    svm: Any, tasks: list[Task], training: Training
) -> tuple[Rows, Evidence, Solution | None]:
    """The probes, all that the model shows there, and the optimum if it takes that to judge it."""
    task, bar, rng = tasks[0], training.bar, np.random.default_rng(0)
    if isinstance(svm, Solution):
        by_index = not (task.kernel.has_formula and svm.task.kernel.has_formula)
        return task.X[:0], Evidence.of(svm.model, by_index=by_index), None
    probes = task.X[rng.permutation(len(task.y))[:FIRST_ROWS]]
    evidence = _ask(svm, task, probes, 0)
    if evidence.coef is not None and evidence.bias is not None:
        model = evidence.model(task)
        probes = choose_probes(task, model, bar, rng, share=thinning(task.X, model))
        evidence = _ask(svm, task, probes)
        if evidence.coef is not None:
            return probes, evidence, None
    elif task.formulation.judged_by_objective and evidence.w is not None:
        linear = shown_w(task, probes, evidence)
        assert linear is not None
        probes = choose_probes(task, linear, bar, rng, share=thinning(task.X, linear))
        return probes, _ask(svm, task, probes), None
    optimum = optimum_to_judge_by(task)
    probes = choose_probes(task, optimum.model, bar, rng, optimum.certificates)
    return probes, _ask(svm, task, probes), optimum


def _ask(svm: Any, task: Task, probes: Rows, single_rows: int = SINGLE_ROWS) -> Evidence:
    # scikit-learn refuses sparse rows after a dense fit.
    if task.kernel.has_formula and isinstance(attribute(svm, "support_vectors_"), np.ndarray):
        probes = dense(probes)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        read = evidence_from_mapping if isinstance(svm, Mapping) else evidence_from_estimator
        return read(svm, task, probes, single_rows)


def _unless_a_step_is_why(reason: OtherData, inner: Unwrapped, X: Any, y: Any) -> Finding:
    """The finding for data that does not match, which names a step if that is the reason.

    The data may be right, and yet not give the rows that reached the SVM.
    """
    step = inner.resampler()
    if step is None and reason.is_about_vectors:
        step = inner.unrepeatable_step(X, y)
    if step is None:
        return reason.finding
    message = (
        f"{type(step).__name__} gives other rows in fitting than afterwards, "
        "so those that reached the SVM cannot be made again from X"
    )
    text = (
        "nothing is wrong as far as can be seen: keep the rows that the steps give in fitting and "
        "certify the SVM alone on them, or use check_golden, which does that"
    )
    return because(Finding("data.steps", Status.INCONCLUSIVE, message), Cause(Mistake.STEPS, text))
