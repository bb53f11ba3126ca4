"""Certify a model in memory, by the strongest rule that it shows enough for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from svm_verify.certifying.certified import Certified
from svm_verify.certifying.estimators import check_is_one_svm, kernel_of, settings_of, trained_of
from svm_verify.certifying.live import ask, judge_answers, judge_estimator
from svm_verify.certifying.other_data import UNMATCHED
from svm_verify.certifying.probes import probes_for
from svm_verify.certifying.training import Training, overridden
from svm_verify.certifying.unwrapping import Unwrapped, unwrap
from svm_verify.certifying.verdict import judge_trained
from svm_verify.certifying.wrappers import with_wrapper_judged
from svm_verify.checks.calibrator import TrainingRows, judge_calibration
from svm_verify.checks.judge import judge_evidence
from svm_verify.checks.probabilities import probability_notes
from svm_verify.core.arrays import Rows, as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Result, Status, verdict_of
from svm_verify.core.mistakes import Mistake
from svm_verify.core.task import Task, make_kernel, make_task
from svm_verify.formats.models.trained import Settings, SvmType, Trained
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum.solution import Solution


def certify_in_memory(
    source: Any, training: Training, kernel_settings: Mapping[str, Any], reached: Any = None
) -> Result:
    """`reached` is the rows that the SVM inside a Pipeline was fitted on, where they were kept."""
    if isinstance(source, Mapping):
        kernel, training = _kernel_on({"kernel": "rbf", **kernel_settings}, training)
        return _certify_classifier("the model", source, kernel, training)
    if isinstance(source, Solution):
        return _certify_solution(source, training, kernel_settings)
    inner = unwrap(source)
    check_is_one_svm(inner.svm)
    X = list(training.X) if isinstance(training.X, Iterator) else training.X
    rows = as_rows(inner.transform(X) if reached is None else reached)
    result = _certify_svm(inner, replace(training, X=rows), kernel_settings)
    if result.findings[0].check == "data.match":
        return _unless_a_step_is_why(result, inner, X, training.y)
    if source is inner.svm:
        return result
    return with_wrapper_judged(result, source, inner, X, training.bar)


def _kernel_on(settings: Mapping[str, Any], training: Training) -> tuple[Kernel, Training]:
    rows = as_rows(training.X)
    kernel = make_kernel(rows, **settings, sample_weight=training.weight_of(rows.shape[0]))
    return kernel, replace(training, X=rows)


def _certify_svm(
    inner: Unwrapped, training: Training, kernel_settings: Mapping[str, Any]
) -> Result:
    svm, subject = inner.svm, type(inner.svm).__name__
    kernel = kernel_of(svm, training.X, kernel_settings)
    own = settings_of(svm, training.sample_weight is not None)
    if trained := trained_of(svm, kernel, own):
        trained = replace(trained, is_prepared=bool(inner.transformers))
        return judge_trained(subject, trained, training, partial(judge_estimator, svm, trained))
    settings = overridden(replace(own, epsilon=None), training.settings)
    return _certify_classifier(subject, svm, kernel, replace(training, settings=settings))


def _unless_a_step_is_why(result: Result, inner: Unwrapped, X: Any, y: Any) -> Result:
    """The data may be right, and yet not give the rows that reached the SVM."""
    step = inner.resampler()
    if step is None and UNMATCHED in result.findings[0].message:
        step = inner.unrepeatable_step(X, y)
    if step is None:
        return result
    message = (
        f"{type(step).__name__} gives other rows in fitting than afterwards, "
        "so those that reached the SVM cannot be made again from X"
    )
    cause = (
        "nothing is wrong as far as can be seen: keep the rows that the steps give in fitting and "
        "certify the SVM alone on them, or use check_golden, which does that"
    )
    finding = Finding(
        "data.steps", Status.INCONCLUSIVE, message, cause=cause, mistake=Mistake.STEPS
    )
    return replace(result, findings=(finding,))


def _certify_solution(
    solution: Solution, training: Training, kernel_settings: Mapping[str, Any]
) -> Result:
    task, kernel = solution.task, solution.task.kernel
    if kernel_settings:
        own = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
        own_kernel = {"kernel": kernel.function or kernel.name, **own}
        kernel, training = _kernel_on({**own_kernel, **kernel_settings}, training)
    trained = Trained(
        SvmType.C_SVC,
        replace(solution.model, kernel=kernel),
        Settings(task.C, class_weight=task.weight_by_label),
        by_index=not (kernel.has_formula and task.kernel.has_formula),
        row_count=len(task.y),
    )
    return judge_trained("the solution", trained, training)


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
    optimum, bar = solve_task(task), training.bar
    findings = tuple(judge_evidence(task, probes, evidence, bar, optimum.certificates))
    rows = TrainingRows(optimum.model, task.X, task.y, task.sample_weight)
    findings += tuple(judge_calibration(rows, probes, evidence, bar))
    shown = "bias" if evidence.coef is not None else "coefficients"
    notes = (f"It shows no {shown}, so the evidence is weaker: only what it shows was judged.",)
    facts = {
        "type": str(SvmType.C_SVC),
        "kernel": str(task.kernel),
        "rows": len(task.y),
        "C": task.C,
    }
    verdict = verdict_of(findings)
    return Certified(
        subject,
        verdict,
        findings,
        (*notes, *probability_notes(findings)),
        facts,
        model=optimum.model,
        bar=bar,
    )
