"""Certify a model in memory, by the strongest rule that it shows enough for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from svm_verify.arrays import Rows, as_rows
from svm_verify.certifying.estimators import check_is_one_svm, kernel_of, settings_of, trained_of
from svm_verify.certifying.live import ask, judge_answers, judge_estimator, probes_for
from svm_verify.certifying.training import Training, overridden
from svm_verify.certifying.unwrapping import unwrap
from svm_verify.certifying.verdict import judge_trained
from svm_verify.checks.judge import judge_evidence
from svm_verify.errors import InputError
from svm_verify.evidence import Evidence
from svm_verify.findings import Result, verdict_of
from svm_verify.formats.trained import Settings, SvmType, Trained
from svm_verify.kernels import Kernel
from svm_verify.optimum.solution import Solution
from svm_verify.task import Task, make_kernel, make_task


def certify_in_memory(
    source: Any, training: Training, kernel_settings: Mapping[str, Any]
) -> Result:
    if isinstance(source, Mapping):
        rows = as_rows(training.X)
        weight = training.weight_of(rows.shape[0])
        kernel = make_kernel(rows, **{"kernel": "rbf", **kernel_settings}, sample_weight=weight)
        return _certify_classifier("the model", source, kernel, replace(training, X=rows))
    if isinstance(source, Solution):
        return judge_trained("the solution", _trained_of_solution(source), training)
    inner = unwrap(source)
    svm, subject = inner.svm, type(inner.svm).__name__
    check_is_one_svm(svm)
    training = replace(training, X=as_rows(inner.transform(training.X)))
    kernel = kernel_of(svm, training.X, kernel_settings)
    own = settings_of(svm, training.sample_weight is not None)
    if trained := trained_of(svm, kernel, own):
        trained = replace(trained, is_prepared=bool(inner.transformers))
        return judge_trained(subject, trained, training, partial(judge_estimator, svm, trained))
    settings = overridden(replace(own, epsilon=None), training.settings)
    return _certify_classifier(subject, svm, kernel, replace(training, settings=settings))


def _trained_of_solution(solution: Solution) -> Trained:
    task = solution.task
    return Trained(
        SvmType.C_SVC,
        solution.model,
        Settings(task.C, class_weight=task.weight_by_label),
        by_index=not task.kernel.has_formula,
        row_count=len(task.y),
    )


def _certify_classifier(subject: str, source: Any, kernel: Kernel, training: Training) -> Result:
    """A mapping or a hand-written class, whose coefficients make sense only beside its data."""
    settings = training.settings
    if training.y is None:
        raise InputError("y is needed as well as X")
    task = make_task(
        training.X,
        training.y,
        C=1.0 if settings.C is None else settings.C,
        gamma=kernel.gamma,
        sample_weight=training.sample_weight,
        class_weight=settings.class_weight,
    )
    task = replace(task, kernel=kernel)
    probes = probes_for(task.X, kernel, len(task.y))
    evidence = ask(source, task, probes)
    if evidence.coef is None or evidence.bias is None:
        return _by_its_outputs(subject, task, probes, evidence, training)
    trained = Trained(
        SvmType.C_SVC,
        evidence.model(task),
        single=evidence.single_precision,
        by_index=evidence.vectors is None,
        row_count=len(task.y) if len(evidence.coef) == len(task.y) else None,
        may_be_nu=True,
    )
    return judge_trained(subject, trained, training, partial(judge_answers, probes, evidence))


def _by_its_outputs(
    subject: str, task: Task, probes: Rows, evidence: Evidence, training: Training
) -> Result:
    from svm_verify.optimum.api import solve_task

    settings = training.settings
    if settings.C is None or settings.nu is not None or settings.epsilon is not None:
        raise InputError("without coefficients and a bias, only a C-SVC can be judged: give its C")
    optimum = solve_task(task).certificates
    findings = tuple(judge_evidence(task, probes, evidence, training.bar, optimum))
    shown = "bias" if evidence.coef is not None else "coefficients"
    notes = (f"It shows no {shown}, so the evidence is weaker: only what it shows was judged.",)
    facts = {
        "type": str(SvmType.C_SVC),
        "kernel": str(task.kernel),
        "rows": len(task.y),
        "C": task.C,
    }
    return Result(subject, verdict_of(findings), findings, notes, facts)
