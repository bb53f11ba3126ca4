"""The judge and the diagnosis in one call, as the commands use them."""

from dataclasses import replace

from svm_verify.checks.judge import judge
from svm_verify.diagnosis.explain import diagnose

LEVELS = ("coefficients", "scores", "labels")


def judge_evidence(*arguments):
    return diagnose(judge(*arguments))


def showing_only(level, trial, bar):
    """The trial as it would have been judged with less evidence."""
    if trial.evidence is None or level == "coefficients":
        return trial
    hidden = ["coef", "support", "vectors", "w", "bias"]
    hidden += ["scores", "row_scores"] if level == "labels" else []
    evidence = replace(trial.evidence, **dict.fromkeys(hidden))
    task, probes = trial.request.task, trial.request.probes
    findings = judge_evidence(task, probes, evidence, bar, trial.optimum.certificates)
    return replace(trial, findings=tuple(findings))
