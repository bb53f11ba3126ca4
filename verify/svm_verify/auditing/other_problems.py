"""Notice that a target solves a sound problem which is not the one that its signature suggests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svm_verify.auditing.trials import Trial
from svm_verify.cases.case import against_the_rest
from svm_verify.cases.shapes import spokes
from svm_verify.checks.judge import judge
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.findings import Status, Verdict, verdict_of
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.mistakes import Mistake
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import TYPES, type_named
from svm_verify.formulations.tasks import encode_targets, make_task
from svm_verify.optimum.api import solve_task
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.session import Session
from svm_verify.tolerances.bar import Bar

GRADIENT_HINT = (
    "if it trains by gradient steps, which promise no accuracy, add --approximate "
    "(approximate=True): that asks whether it descends the right objective"
)


class Other(NamedTuple):
    """An option under which to audit the target afresh, why, and what to do if that is not it."""

    option: str
    value: str
    reason: str
    otherwise: str

    @property
    def note(self) -> str:
        return (
            f"{self.reason}, so it was audited with --{self.option} {self.value}. {self.otherwise}"
        )


def other_problem(
    session: Session, trials: Sequence[Trial], bar: Bar, stated: Mapping[str, Any]
) -> Other | None:
    """The problem that the target seems to solve, among those that the user has left open."""
    if stated.get("case_file") is not None:
        return None
    other = None if stated.get("type") else _as_another_type(trials, bar)
    return other or (None if stated.get("multiclass") else _as_one_against_rest(session, trials))


def refuse_other_problem(
    session: Session, trials: Sequence[Trial], bar: Bar, stated: Mapping[str, Any]
) -> None:
    """Raise where an audit would start afresh, for a run whose cases are fixed beforehand."""
    if other := other_problem(session, trials, bar, stated):
        say = f"--{other.option} {other.value} ({other.option}={other.value!r})"
        raise InputError(f"{session.name}: {other.reason}, so add {say}. {other.otherwise}")


def _as_another_type(trials: Sequence[Trial], bar: Bar) -> Other | None:
    """A type may share its keywords with a linear or the one-class type, which no slip gives."""
    shown = [trial for trial in trials if trial.evidence]
    failed = [trial for trial in shown if trial.failed][:3]
    if 2 * len(failed) <= len(shown[:3]):
        return None
    own = type_named(shown[0].case.type)
    for other in TYPES.values():
        is_alike = other != own and set(other.settings) - set(other.choices) == set(own.settings)
        if other.choices:
            is_alike &= other.learns is own.learns and all(map(_shows_only_a_line, shown))
        else:
            is_alike &= other.learns is Learns.NOTHING
        if is_alike and all(_solves(trial, other, bar) for trial in failed):
            reason = f"it solves the problem of the type {other.key}"
            reason += ", with scikit-learn's default loss and a penalised bias" * bool(
                other.choices
            )
            return Other("type", other.key, reason, f"To hold it to {own}, add --type {own.key}")
    return None


def _shows_only_a_line(trial: Trial) -> bool:
    assert trial.request is not None
    assert trial.evidence is not None
    return trial.request.task.kernel.name == "linear" and trial.evidence.coef is None


def _solves(trial: Trial, other: Formulation, bar: Bar) -> bool:
    """Whether its answer is the optimum under that type, with or without the weights."""
    assert trial.request is not None
    assert trial.evidence is not None
    task, probes = trial.request.task, trial.request.probes
    settings = task.formulation.settings
    if not np.isfinite(list(settings.values())).all():
        return False
    task = replace(task, formulation=other.stating(**settings).with_defaults())
    if other.learns is Learns.NOTHING:
        if len(task.classes) > 2:
            return False
        classes, y = encode_targets(task.formulation, None, len(task.y))
        task = replace(task, classes=classes, y=y, class_weight=None)
    for own in (task, replace(task, sample_weight=None, class_weight=None)):
        judged = judge(own, probes, trial.evidence, bar, solve_task(own).certificates)
        if verdict_of((judged.w or judged).findings) is Verdict.PASS:
            return True
    return False


def _as_one_against_rest(session: Session, trials: Sequence[Trial]) -> Other | None:
    """A target that passes no case with many classes may give one score for each class.

    Four classes tell, since they make six pairs. Labels tell only of a class that has shown that
    it does not vote by pairs.
    """
    many = [t for t in trials if t.request and len(t.request.task.classes) > 2]
    if not many or any(trial.status in (Status.PASS, Status.TIMEOUT) for trial in many):
        return None
    assert many[0].request is not None
    like, capabilities = many[0].request.task, session.capabilities.of(many[0].case.type)
    if like.multiclass != "ovo" or capabilities.exporter or not like.kernel.has_formula:
        return None
    X, y, _ = spokes((0, 1, 2, 3), 3)(np.random.default_rng(0))
    formulation = like.formulation.stating(**against_the_rest(like.formulation.settings))
    by_pair = replace(make_task(X, y, type=formulation), kernel=like.kernel)
    if _has_scores(as_pairs := _shown(session, by_pair)):
        return None
    as_classes = _shown(session, replace(by_pair, multiclass="ovr-rows"))
    if _has_scores(as_classes):
        reason = "it gives one score for each class"
        otherwise = (
            "If it weights only the class that stands against the rest, add --multiclass ovr"
        )
    elif as_pairs.labels is None and as_classes.labels is not None:
        reason = "it tells three classes apart, but not as a vote of pairs does"
        otherwise = (
            "If it is meant to vote by pairs, that is its fault. For any other scheme, add "
            "--skip multiclass"
        )
    else:
        return None
    return Other("multiclass", "ovr-rows", reason, otherwise)


def _shown(session: Session, task: Task) -> Evidence:
    return session.submit(Request(task, task.X[:7])).result().evidence or Evidence()


def _has_scores(shown: Evidence) -> bool:
    return any(part is not None for part in (shown.scores, shown.coef, shown.w))


def gradient_hint(trials: Sequence[Trial], capabilities: Capabilities) -> list[str]:
    """Point to `--approximate` if a linear target without coefficients misses the optimum."""
    if capabilities.driving and not capabilities.driving.wrapper:
        return []  # A drop-in says what it is, and one like SGDClassifier was refused.
    shown = [trial for trial in trials if trial.evidence]
    failures = [f for trial in shown for f in trial.findings if f.failed]
    misses = sum(
        f.check.endswith(".optimum") and f.mistake is not Mistake.WEIGHTS for f in failures
    )
    return [GRADIENT_HINT] * (2 * misses > len(shown) and all(map(_shows_only_a_line, shown)))
