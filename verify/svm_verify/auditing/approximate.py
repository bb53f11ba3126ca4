"""`--approximate`: ask whether a gradient solver descends the right objective.

Such solvers differ soundly in their bias and in what λ means, so all the cases are judged under
the one convention that suits them best, which the verdict names. A miss fails only if a known slip
explains it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from svm_verify.auditing.trials import Trial
from svm_verify.auditing.verdict import FEWEST_SMALL_CASES
from svm_verify.checks.judge import Judgement, judge
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Status, because
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import Task
from svm_verify.diagnosis.descent import other_loss_in, slip_in, what_to_change
from svm_verify.diagnosis.explain import diagnose
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.linear import FREE
from svm_verify.optimum.api import solve_task
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.session import Session
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.objective import FAR_NEARER

# The checks that a sound solver fails if it has not come far enough.
MISSES = {"w.objective", "w.scores", "scores.optimum", "labels.optimum", "bias.optimum"}
OTHER_LOSS = "its objective is within tol, but w lies nearer to the optimum of another loss"
NO_BIAS = {"fit_intercept": False}
BIASES: list[dict[str, Any]] = [{}, NO_BIAS, {"intercept_scaling": 1.0}]


class Convention(NamedTuple):
    """Other choices than those that were asked for, and a factor on C."""

    choices: dict[str, Any]
    factor: float

    def applied(self, task: Task) -> Task:
        return task.with_settings(C=task.C * self.factor, **self.choices)


def usual_choices(session: Session) -> dict[str, Any]:
    """What a gradient solver is asked for: the plain loss and, unless it can say, a free bias."""
    formulation = type_named(session.types[0])
    if len(session.types) > 1 or not formulation.judged_by_objective:
        raise InputError(
            "--approximate judges one linear type at a time: add --type linear-svc or linear-svr. "
            'A command must list it under "types"'
        )
    is_set = "intercept_scaling" not in session.capabilities.of(formulation.key).fixed
    return {"loss": formulation.losses[0]} | ({} if is_set else {"intercept_scaling": FREE})


def reconsidered(
    trials: Sequence[Trial], capabilities: Capabilities, stated: Mapping[str, Any], bar: Bar
) -> tuple[list[Trial], list[str], dict[str, str]]:
    """The trials under the convention that suits them, with notes and facts for the report.

    `stated` holds the choices that the user has made.
    """
    answered = [trial for trial in trials if trial.evidence]
    if not answered:
        return list(trials), [], {}
    unknown = {name for name, value in capabilities.fixed.items() if value is None}
    unknown -= {name for name, value in stated.items() if value is not None}
    biases = [own for own in BIASES if own.keys() <= unknown]
    conventions = [
        Convention(*own) for own in product(biases, (1, 0.5)[: 1 + capabilities.takes_lambda])
    ]
    options = [{trial: _judged(trial, own, bar) for trial in answered} for own in conventions]
    convention, judged = min(zip(conventions, options, strict=True), key=lambda own: _rank(own[1]))
    if convention.choices == NO_BIAS and not any(map(_misses, judged.values())):
        _refuse_a_bias_that_stays_0(answered)
    slip, other_loss = _slip(judged)
    is_quick = not any(_misses(own) for trial, own in judged.items() if "small" in trial.case.tags)
    again = {trial: _concluded(trial, own, slip, is_quick) for trial, own in judged.items()}
    for trial, own in again.items():
        if other_loss and own.status is Status.PASS and "small" in trial.case.tags:
            finding = replace(other_loss, case=trial.case.name)
            again[trial] = replace(own, findings=(*own.findings, finding))
    trials = [again.get(trial, trial) for trial in trials]
    objective = _objective(judged[answered[0]].task, convention, capabilities)
    return trials, _notes(trials, list(judged.values()), bar), {"objective": objective}


def _refuse_a_bias_that_stays_0(trials: Sequence[Trial]) -> None:
    """Only a solver that shows w, and no bias beside it, is known to have none."""
    shown = [trial.evidence for trial in trials if trial.evidence]
    if any(one.w is None or one.bias is not None for one in shown):
        raise InputError(
            "its bias is 0 in every case, and that is right only for a model with no bias. If it "
            "is meant to have none, add --no-fit-intercept (fit_intercept=False). Otherwise its "
            "bias is never updated"
        )


def _judged(trial: Trial, convention: Convention, bar: Bar) -> Judgement:
    assert trial.request is not None
    assert trial.evidence is not None
    task = convention.applied(trial.request.task)
    return judge(task, trial.request.probes, trial.evidence, bar, solve_task(task).certificates)


def _misses(judgement: Judgement) -> bool:
    return any(finding.failed and finding.check in MISSES for finding in judgement.findings)


def _rank(judged: Mapping[Trial, Judgement]) -> tuple[bool, bool, float]:
    """Sort key for conventions. A bias that is always 0 is absent, and else likeliest free."""
    task = next(iter(judged.values())).task
    shown = [own.w for own in judged.values() if own.w]
    has_bias = any(own.model.bias.any() for own in shown) or not shown
    misses = sum(map(_misses, judged.values()))
    is_unusual = task.formulation.settings["intercept_scaling"] != FREE and 3 * misses > len(judged)
    excess = float(np.median([own.excess for own in shown] or [0]))
    return has_bias != task.formulation.settings["fit_intercept"], is_unusual, excess


def _slip(judged: Mapping[Trial, Judgement]) -> tuple[Cause | None, Finding | None]:
    """The slip that explains the misses, and a finding on another loss for cases that show none.

    Only the cases that were drawn for it can show a slip, and only several of them together.
    """
    drawn = [own for trial, own in judged.items() if "small" in trial.case.tags]
    shown = [own for own in drawn if own.w and np.isfinite(own.w.model.w).all()]
    if len(shown) < FEWEST_SMALL_CASES:
        return None, None
    nearer = other_loss_in(shown, 1)
    if nearer and (cause := other_loss_in(shown, FAR_NEARER)):
        return cause, because(Finding("w.loss", Status.FAIL, OTHER_LOSS), cause)
    if 2 * sum(map(_misses, shown)) > len(drawn):
        return slip_in(shown), None
    return None, nearer and because(Finding("w.loss", Status.INCONCLUSIVE, OTHER_LOSS), nearer)


def _concluded(trial: Trial, judgement: Judgement, slip: Cause | None, is_quick: bool) -> Trial:
    """Only a solver that `is_quick` enough for the plain cases can be blamed for its weights."""

    def settled(finding: Finding) -> Finding:
        finding = replace(finding, case=trial.case.name)
        if not (finding.failed and finding.check in MISSES):
            return finding
        if slip:
            return because(finding, slip)
        if is_quick and finding.mistake is Mistake.WEIGHTS:
            return finding
        return because(replace(finding, status=Status.INCONCLUSIVE), what_to_change(judgement))

    return replace(trial, findings=tuple(map(settled, diagnose(judgement))))


def _objective(task: Task, convention: Convention, capabilities: Capabilities) -> str:
    """The objective that the solver was held to, in its own terms."""
    settings = task.formulation.settings
    bias = "a free bias" if settings["intercept_scaling"] == FREE else "a penalised bias"
    objective = f"½‖w‖² + C·Σ {settings['loss']}"
    if capabilities.takes_lambda:
        objective = f"λ‖w‖²{'/2' * (convention.factor == 1)} + the mean {settings['loss']}"
    objective += f", with {bias if settings['fit_intercept'] else 'no bias'}"
    return objective + ", under its linear kernel only" * (len(capabilities.kernels) > 1)


def _notes(trials: Sequence[Trial], judged: list[Judgement], bar: Bar) -> list[str]:
    if any(trial.evidence and trial.status is not Status.PASS for trial in trials):
        return []
    excesses = [own.w.excess for own in judged if own.w]
    worst = f" (at worst {max(excesses):.2%} here)" if len(excesses) == len(judged) else ""
    return [
        f"approximate: a pass vouches for an objective within {100 * bar.tol:.3g}% of the "
        f"optimum's{worst} on these cases, and for no accuracy elsewhere"
    ]
