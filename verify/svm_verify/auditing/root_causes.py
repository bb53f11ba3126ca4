"""Weigh the diagnoses of all cases together, so that one mistake is reported once.

On one small case a wrong hypothesis may fit by luck, or none may. Over the battery, the true one
explains most failures, or most of those with some tag.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from svm_verify.auditing.patterns import CATCH_ALLS, CONFINED, pattern_of
from svm_verify.auditing.trials import Trial
from svm_verify.core.findings import Finding, Status, blame
from svm_verify.core.mistakes import Cause, Ladder, Mistake
from svm_verify.kernels.kernel import KERNEL_NAMES

# Other faults often look like an early stop, but an early stop seldom looks like anything else.
DISCOUNTS: dict[str | None, float] = {
    None: 3.5,
    Mistake.STOPPED_EARLY: 2.0,
    Mistake.ORDER: 2.0,
}
# A particular mistake that fits one case alone may do so by luck.
LONE_WEIGHT = 0.25


class RootCause(NamedTuple):
    """A mistake, and the trials that show it. The first has the best supported guess at it."""

    mistake: Mistake | Ladder | None
    trials: list[Trial]

    @property
    def is_ladder(self) -> bool:
        return isinstance(self.mistake, Ladder)

    @property
    def example(self) -> Finding:
        return next(f for f in self.trials[0].wrong if f.mistake == self.mistake)


def with_ladder_ends(trials: Sequence[Trial]) -> list[Trial]:
    """Blame a stress case that fails after an easier one passed on the end of the target's
    accuracy.
    """
    climbed: set[str | None] = set()
    marked = []
    for trial in trials:
        ladder = trial.case.ladder if "stress" in trial.case.tags else None
        if ladder and ladder in climbed:
            cause = Cause(Ladder(ladder), f"its accuracy ends here: {trial.case.exposes}?")
            trial = replace(trial, findings=tuple(blame(trial.findings, cause)))
        if trial.status is Status.PASS:
            climbed.add(ladder)
        marked.append(trial)
    return marked


def root_causes(trials: Sequence[Trial]) -> list[RootCause]:
    """The commonest diagnosis of wrong answers, then any other that is corroborated."""
    groups: dict[Mistake | Ladder | None, list[Trial]] = {}
    for trial in trials:
        for mistake in dict.fromkeys(finding.mistake for finding in trial.wrong):
            groups.setdefault(mistake, []).append(trial)
    ranked = sorted((_typical_first(*group) for group in groups.items()), key=_rank)
    failures = Counter(tag for trial in trials if trial.wrong for tag in trial.case.tags)
    return ranked[:1] + [root for root in ranked[1:] if _is_corroborated(root, failures)]


def _typical_first(mistake: Mistake | Ladder | None, trials: list[Trial]) -> RootCause:
    """Order the trials of one mistake so that the best supported guess at it comes first.

    A guess may fit by luck at one number of features: with two, a gamma of 0.5 is also "auto".
    So guesses are ranked by how many widths they fit, and then by how many cases.
    """

    def guess(trial: Trial) -> str:
        return RootCause(mistake, [trial]).example.guess

    counts = Counter(map(guess, trials))
    fitted = {(guess(trial), trial.request.task.X.shape[1]) for trial in trials if trial.request}
    widths = Counter(text for text, _ in fitted)
    ranked = sorted(trials, key=lambda trial: (-widths[guess(trial)], -counts[guess(trial)]))
    return RootCause(mistake, ranked)


def _rank(root: RootCause) -> tuple[bool, float, bool]:
    """Sort key for root causes: the one that explains most failing cases comes first.

    Undiagnosed failures are discounted, so they lead only when they far outnumber a named mistake.
    """
    weight = len(root.trials) / DISCOUNTS.get(root.mistake, 1)
    if len(root.trials) == 1 and root.mistake not in CATCH_ALLS:
        weight = LONE_WEIGHT
    return root.is_ladder, -weight, root.mistake in CATCH_ALLS


def _is_corroborated(root: RootCause, failures: Counter[str]) -> bool:
    if root.is_ladder:
        return True
    own = Counter(tag for trial in root.trials for tag in trial.case.tags)
    return root.mistake not in CATCH_ALLS and any(
        own[tag] >= 2 and 2 * own[tag] > failures[tag] for tag in (*KERNEL_NAMES, *CONFINED, "bias")
    )


def attributed(trials: Sequence[Trial]) -> list[Trial]:
    """The trials, with each wrong answer blamed on a root cause, and their examples first."""
    roots = root_causes(trials)
    if not roots:
        return list(trials)
    main, standing = roots[0], {root.mistake for root in roots}
    example = main.example
    pattern = pattern_of(trials, example)
    if pattern and standing - {main.mistake, pattern.mistake}:
        pattern = None

    def blamed(finding: Finding) -> Finding:
        if finding.status is not Status.FAIL:
            return finding
        if pattern:
            return replace(finding, mistake=pattern.mistake, cause=pattern.text)
        if finding.mistake in standing:
            return finding
        elsewhere = "" if finding.case == example.case else f"probably as on {example.case}: "
        cause = example.cause and elsewhere + example.cause
        return replace(finding, mistake=main.mistake, cause=cause)

    ordered = dict.fromkeys([*(root.trials[0] for root in roots), *trials])
    return [replace(trial, findings=tuple(map(blamed, trial.findings))) for trial in ordered]
