"""Judge a trained model against its data, and say why it fails."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svm_verify.certifying.certified import Certified
from svm_verify.certifying.description import fit_facts, model_facts, notes_on
from svm_verify.certifying.diagnosis import Diagnosis
from svm_verify.certifying.duals import Posed, pose
from svm_verify.certifying.graph import judge_graph
from svm_verify.certifying.inference import shows_its_bound
from svm_verify.certifying.judging import TOO_FEW_DIGITS, judge_posed, judge_storage
from svm_verify.certifying.other_data import Undecidable
from svm_verify.certifying.training import Training, with_settings
from svm_verify.certifying.training_set import TrainingSet, line_up
from svm_verify.checks.calibrator import TrainingRows, judge_calibrator
from svm_verify.checks.probabilities import probability_notes
from svm_verify.core.findings import Finding, Result, Status, Verdict, any_failed, blame, verdict_of
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.formats.models.onnx_graph import Graph
from svm_verify.formats.models.trained import SvmType, Trained
from svm_verify.kernels.threads import borrowed_cores
from svm_verify.tolerances.bar import DOUBT_FACTOR, Bar
from svm_verify.tolerances.stored import RegressionBar, target_spread

OutputJudge = Callable[[TrainingSet, Posed, Bar], list[Finding]]


def judge_trained(
    subject: str, trained: Trained, training: Training, outputs: OutputJudge | None = None
) -> Result:
    """`outputs` judges what a live model answers."""
    trained = with_settings(trained, training.settings)
    try:
        data = line_up(trained, training)
        # A wrong model may overflow. That is a finding, and needs no warning beside it.
        with np.errstate(all="ignore"), borrowed_cores():
            if graph := trained.graph:
                outputs = partial(_judge_graph, graph, training.X)
            return _judge(subject, trained, data, training.bar, outputs)
    except Undecidable as reason:
        return Result(subject, Verdict.INCONCLUSIVE, (reason.finding,), facts=model_facts(trained))


def _judge_graph(graph: Graph, X: Any, data: TrainingSet, posed: Posed, bar: Bar) -> list[Finding]:
    return judge_graph(graph, X, TrainingRows(data.model, data.X, data.y, data.weight), bar)


def _judge(
    subject: str, trained: Trained, data: TrainingSet, bar: Bar, outputs: OutputJudge | None
) -> Result:
    bar = _bar_for(trained, data, bar)
    posed = pose(trained.svm_type, data, trained.settings, bar)
    findings = judge_posed(trained, posed, data)
    finite = all(finding.check != "dual.finite" for finding in findings)
    storage = judge_storage(posed, data) if finite else []
    if any_failed(storage):
        findings = blame(findings, TOO_FEW_DIGITS)
    elif any_failed(findings):
        cause = Diagnosis(trained, data, posed, bar).cause()
        findings = _unless_nu_is_small(blame(findings, cause), cause, trained, data)
    findings += storage + (outputs(data, posed, bar) if outputs and finite else [])
    if not any_failed(findings):
        findings += judge_calibrator(TrainingRows(data.model, data.X, data.y, data.weight), bar)
    facts = model_facts(trained) | fit_facts(trained, posed, data, findings)
    notes = (*notes_on(trained, posed, data), *probability_notes(findings))
    verdict, fits = verdict_of(findings), [dual.bare for dual in posed.duals]
    return Certified(
        subject, verdict, tuple(findings), notes, facts, model=data.model, fits=fits, bar=bar
    )


def _bar_for(trained: Trained, data: TrainingSet, asked: Bar) -> Bar:
    bar = replace(asked, u=trained.u).or_single(trained.single)
    if not trained.svm_type.regresses:
        return bar
    is_rounded = trained.coef_u is not None or bar.single
    bias_rounding = bar.u * abs(float(data.model.bias[0])) if is_rounded else 0.0
    spread = target_spread(data.y[data.weight > 0])
    return RegressionBar(bar.tol, bar.u, bar.single, spread, bias_rounding)


def _unless_nu_is_small(
    findings: list[Finding], cause: Cause, trained: Trained, data: TrainingSet
) -> list[Finding]:
    """A nu-SVC with no coefficient at its bound does not show how much it was rescaled."""
    if trained.svm_type is not SvmType.NU_SVC or trained.settings.nu is not None:
        return findings
    if shows_its_bound(data.model.coef) or not data.model.coef.any():
        return findings
    explained = cause.mistake in (Mistake.BIAS, Mistake.GAMMA, Mistake.COEFFICIENT, Mistake.SIGN)

    def in_doubt(finding: Finding) -> Finding:
        if finding.check != "dual.kkt" or not finding.failed:
            return finding
        if explained and (finding.measured or 0.0) > DOUBT_FACTOR * (finding.limit or 0.0):
            return finding
        reason = "nu is too small to be read off the model, and a smaller nu allows more: give nu"
        return replace(finding, status=Status.INCONCLUSIVE, cause=reason, mistake=Mistake.NU)

    return [in_doubt(finding) for finding in findings]
