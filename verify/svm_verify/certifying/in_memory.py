"""Certify one SVM in memory, by the strongest rule that it shows enough for."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from svm_verify.adapters.attributes import attribute, declared_coefficients
from svm_verify.adapters.settings import kernel_of, stated_by
from svm_verify.adapters.shapes import is_empty
from svm_verify.adapters.translate import evidence_from_estimator, evidence_from_mapping
from svm_verify.certifying.attributes import automatic_gamma, raw_scores, support_indices
from svm_verify.certifying.other_data import OtherData, other_data_in
from svm_verify.certifying.parts import ALL_METHODS
from svm_verify.certifying.raw_rows import REACH
from svm_verify.certifying.training import Training, check_width
from svm_verify.certifying.unwrapping import Seen
from svm_verify.certifying.verdict import Certified, best_of, conclude, undecided
from svm_verify.checks.judge import judge, optimum_to_judge_by
from svm_verify.checks.objective import shown_w
from svm_verify.checks.placement import find_points
from svm_verify.checks.probes import SHARES, choose_probes, thinning
from svm_verify.core.arrays import Rows, as_rows, dense, stacked
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence, Stated, Storage
from svm_verify.core.findings import Finding, Result, Verdict, any_failed
from svm_verify.core.formulation import Learns
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import types_with
from svm_verify.formulations.tasks import checked_weights, make_kernel
from svm_verify.kernels.kernel import Kernel
from svm_verify.kernels.threads import borrowed_cores
from svm_verify.optimum.solution import Solution
from svm_verify.tolerances.bar import FLOAT32_UNIT, Bar
from svm_verify.tolerances.stored import TRANSFORM_NOISE

# Rows that are also asked one at a time. Scores show a dependence on the batch at nearly any row.
SINGLE_ROWS, SINGLE_SCORES = 4, 2
# So many, of a user's own code, that some lie close to each side of a boundary.
OWN_SINGLE_ROWS = 64
# Enough to tell which attributes of a hand-written class are its coefficients.
FIRST_ROWS = 32
UNWEIGHTED = (
    "The SVM was judged without sample_weight: CalibratedClassifierCV keeps that from a Pipeline "
    "or search, and weights only its calibrators."
)
ITS_VECTORS_ALONE = "Its rows are not known, but it is not optimal even for its support vectors."


def certify_svm(svm: Any, seen: Seen, training: Training) -> Result:
    """Certify one fitted SVM, mapping or solution on what it has `seen`.

    `training` gives the bar and the user's settings.
    """
    seen = replace(seen, X=as_rows(seen.X))
    result = _on_its_data(svm, seen, training)
    if result or not seen.may_lack_weights:
        return result
    unweighted = _on_its_data(svm, replace(seen, weight=None), training)
    if unweighted or (result.failures and not unweighted.failures):
        return replace(unweighted, notes=(*unweighted.notes, UNWEIGHTED))
    return result


def _on_its_data(svm: Any, seen: Seen, training: Training) -> Result:
    """Where the rows are in doubt, it fails only for what its own vectors show."""
    training, doubt = replace(training, X=seen.X, y=seen.y, sample_weight=seen.weight), seen.doubt
    subject, stated, kernel = _read(svm, seen.X, training)
    noise = TRANSFORM_NOISE * seen.is_prepared
    # A wrong model may overflow. That is a finding, and needs no warning beside it.
    with np.errstate(all="ignore"), borrowed_cores():
        try:
            result = _certify(subject, svm, noise, stated, kernel, training)
            if not doubt or result or result.judgement.evidence.vectors is not None:
                return result
            finding = doubt.finding
        except OtherData as reason:
            explains = doubt and (reason.is_about_vectors or not doubt.same_count)
            finding = doubt.finding if doubt and explains else reason.finding
        if doubt and (failures := _failures_at_its_vectors(svm, seen, noise, kernel, training)):
            return Result(subject, Verdict.FAIL, failures, (ITS_VECTORS_ALONE,))
    support = svm.support if isinstance(svm, Solution) else attribute(svm, "support_")
    count = None if support is None else np.size(support)
    return undecided(subject, finding, training.types(stated)[0], kernel, count)


def _failures_at_its_vectors(
    svm: Any, seen: Seen, noise: float, kernel: Kernel, training: Training
) -> tuple[Finding, ...]:
    """An optimum is still one if its other rows are dropped, unless ν counts those rows."""
    vectors, stated = attribute(svm, "support_vectors_"), stated_by(svm, weighted=True)
    has_nu = any("nu" in own.settings for own in training.types(stated))
    if vectors is None or has_nu or is_empty(vectors) or vectors.shape[1] != seen.X.shape[1]:
        return ()
    points = find_points(seen.X, as_rows(vectors), FLOAT32_UNIT, noise)
    rows = np.flatnonzero(points.of_row >= 0)
    # Of several equal rows, nothing shows which it saw.
    if points.unmatched() or len(rows) != vectors.shape[0]:
        return ()
    own = seen.at(rows)
    training = replace(training, X=own.X, y=own.y, sample_weight=own.weight)
    try:
        judged = _certify("", svm, noise, replace(stated, row_count=None), kernel, training)
    except InputError:
        return ()
    # Only the certificate counts: a cost or a calibrator would be measured on the wrong rows.
    fit = judged.judgement.fit
    return tuple(judged.failures) if fit and any_failed(fit.findings) else ()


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
    subject: str, svm: Any, noise: float, stated: Stated, kernel: Kernel, training: Training
) -> Certified:
    X = training.X
    classes = attribute(svm, "classes_")
    tasks = training.tasks(stated, X, kernel, None if classes is None else np.asarray(classes))
    check_width(stated, X)
    probes, shown, optimum = _asked(svm, tasks, training)
    # The rows may come in any order, so vectors count for more than indices.
    evidence = replace(shown, storage=Storage(noise=noise))
    if shown.vectors is not None:
        evidence = replace(evidence, support=None)
    if optimum is None:
        judgement = best_of(judge(task, probes, evidence, training.bar) for task in tasks)
    else:
        judgement = judge(optimum.task, probes, evidence, training.bar, optimum.certificates)
    if reason := other_data_in(judgement):
        raise reason
    indices, notes = support_indices(judgement.task, shown, training.bar)
    extra = [*automatic_gamma(svm, judgement.task), *indices, *raw_scores(svm, judgement)]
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
    declared = None if isinstance(svm, Mapping) else declared_coefficients(svm, task)
    evidence = declared or _ask(svm, task, probes, 0)
    if evidence.coef is not None and evidence.bias is not None:
        if declared is None and not evidence.has_outputs:
            return task.X[:0], evidence, None
        model = evidence.model(task)
        probes, evidence = _probed(svm, task, model, bar, rng)
        if evidence.coef is not None:
            return probes, evidence, None
    elif task.formulation.judged_by_objective and evidence.w is not None:
        linear = shown_w(task, probes, evidence)
        assert linear is not None
        return *_probed(svm, task, linear, bar, rng), None
    optimum = optimum_to_judge_by(task)
    probes = choose_probes(task, optimum.model, bar, rng, optimum.certificates)
    return probes, _ask(svm, task, probes, OWN_SINGLE_ROWS), optimum


def _probed(svm: Any, task: Task, model: Model, bar: Bar, rng: Generator) -> tuple[Rows, Evidence]:
    """Probes for an SVM that shows its `model`, and what it answers there.

    A library's code is the same for every row, so a few probes show whether it has that model.
    A user's own may treat some rows apart, and is asked at more, also beyond the range of X.
    """
    if _answers_with_library_code(svm):
        probes = choose_probes(task, model, bar, rng, share=thinning(task.X, model))
        single_rows = SINGLE_SCORES if hasattr(svm, "decision_function") else SINGLE_ROWS
        return probes, _ask(svm, task, probes, single_rows)
    tasks = [task]
    if task.kernel.has_formula:
        away = task.X - task.X[rng.permutation(len(task.y))]
        tasks.append(replace(task, X=task.X + REACH * away))
    probes = stacked([choose_probes(own, model, bar, rng, share=max(SHARES)) for own in tasks])
    probes = probes[rng.permutation(probes.shape[0])]
    return probes, _ask(svm, task, probes, OWN_SINGLE_ROWS)


def _answers_with_library_code(svm: Any) -> bool:
    """Whether it is one of scikit-learn's classes or of ours, with no method replaced."""
    is_ours = type(svm).__module__.startswith(("sklearn.", "svm_verify."))
    return is_ours and not vars(svm).keys() & set(ALL_METHODS)


def _ask(svm: Any, task: Task, probes: Rows, single_rows: int) -> Evidence:
    # scikit-learn refuses sparse rows after a dense fit.
    if task.kernel.has_formula and isinstance(attribute(svm, "support_vectors_"), np.ndarray):
        probes = dense(probes)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        read = evidence_from_mapping if isinstance(svm, Mapping) else evidence_from_estimator
        return read(svm, task, probes, single_rows)
