"""Weigh the diagnoses of all cases together, so that one mistake is reported once.

On one small case a wrong hypothesis may fit by luck, or none may. Over the battery, the true one
explains most failures, or most of those with some tag.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from svm_verify.auditing.trials import Trial
from svm_verify.cases.case import Case
from svm_verify.core.findings import Finding, Status, blame
from svm_verify.core.mistakes import Cause, Ladder, Mistake
from svm_verify.core.uses import Use, use_of
from svm_verify.diagnosis.progress import FROM_SIGNS, SIGNS_SUFFICE
from svm_verify.kernels.kernel import KERNEL_NAMES

# What a single case is blamed on when no particular mistake explains it.
CATCH_ALLS = (
    None,
    Mistake.STOPPED_EARLY,
    Mistake.CLIPPING,
    Mistake.EQUALITY,
    Mistake.SCORES,
    Mistake.GRADIENT,
)
# Other faults often look like an early stop, but an early stop seldom looks like anything else.
DISCOUNTS: dict[str | None, float] = {None: 3.5, Mistake.STOPPED_EARLY: 2.0}
# An early stop has a telling look half the time, so this many, and this share, are no chance.
FEWEST_ALIKE, SHARE_ALIKE = 8, 0.9
# What it means when these cases alone fail.
CONFINED = {
    "unsorted": Cause(
        Mistake.DATA, "only unsorted sparse rows fail: are indices assumed to be sorted?"
    ),
    "sparse": Cause(Mistake.DATA, "only sparse input fails: its path differs from the dense one"),
    "refit": Cause(
        Mistake.STATE, "only a second fit of one object fails: is state kept between fits?"
    ),
    "interleaved": Cause(
        Mistake.STATE, "a model fails once another is made: do they share their state?"
    ),
    "balanced": Cause(
        Mistake.WEIGHTS, 'only "balanced" fails: is it rows / (classes · rows in class)?'
    ),
    "weights": Cause(
        Mistake.WEIGHTS, "only weighted cases fail: are weights ignored or misplaced?"
    ),
    "multiclass": Cause(Mistake.LAYOUT, "only multiclass cases fail: are pairs or votes mixed up?"),
    "many-features": Cause(
        Mistake.FEATURES, "only very wide rows fail: are the last features dropped?"
    ),
    "far": Cause(
        Mistake.SCORES, "only rows far from the data fail: is something clipped, or exp wrong?"
    ),
    "batch": Cause(Mistake.BATCH, "only large batches fail: is the last block scored wrongly?"),
}
LONG_RUNS = (
    "only runs of many steps fail. If it shrinks, is a row that was set aside swapped wrongly, "
    "never checked again, or given a wrong gradient? If not, is there a cap on steps?"
)
# When only the cases of one use fail. The other uses are forms of input.
USE_MISTAKES = {
    Use.SET_PARAMS: Mistake.STATE,
    Use.CLONE: Mistake.STATE,
    Use.RELOAD: Mistake.SAVING,
    Use.RAW_LABELS: Mistake.LABELS,
    Use.WEIGHTLESS_CLASS: Mistake.WEIGHTS,
    Use.CACHE: Mistake.GRADIENT,
    Use.LONG: Mistake.STOPPED_EARLY,
}


class RootCause(NamedTuple):
    """A mistake, and the trials that show it. The first has the best supported guess at it."""

    mistake: Mistake | Ladder | None
    trials: list[Trial]

    @property
    def is_ladder(self) -> bool:
        return isinstance(self.mistake, Ladder)

    @property
    def example(self) -> Finding:
        return next(f for f in _wrong(self.trials[0]) if f.mistake == self.mistake)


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
        for mistake in dict.fromkeys(finding.mistake for finding in _wrong(trial)):
            groups.setdefault(mistake, []).append(trial)
    ranked = sorted((_typical_first(*group) for group in groups.items()), key=_rank)
    failures = Counter(tag for trial in trials if _wrong(trial) for tag in trial.case.tags)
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
    pattern = _pattern(trials, example)
    if pattern and standing - {main.mistake, pattern.mistake}:
        pattern = None

    def blamed(finding: Finding) -> Finding:
        if finding.status is not Status.FAIL:
            return finding
        if pattern:
            return replace(finding, mistake=pattern.mistake, cause=pattern.text)
        if finding.mistake in standing:
            return finding
        cause = example.cause and f"probably as on {example.case}: {example.cause}"
        return replace(finding, mistake=main.mistake, cause=cause)

    ordered = dict.fromkeys([*(root.trials[0] for root in roots), *trials])
    return [replace(trial, findings=tuple(map(blamed, trial.findings))) for trial in ordered]


def _pattern(trials: Sequence[Trial], example: Finding) -> Cause | None:
    """What the failing cases have in common, where no particular mistake explains them."""
    mistake, cause_seen = example.mistake, example.cause
    failing = [trial.case for trial in trials if _wrong(trial)]
    passing = [trial.case for trial in trials if trial.status is Status.PASS]
    stops = [f.guess for trial in trials for f in _wrong(trial) if f.mistake == mistake]
    if stops.count(SIGNS_SUFFICE) >= max(FEWEST_ALIKE, SHARE_ALIKE * len(stops)):
        return FROM_SIGNS
    uses = [use for case in failing if (use := use_of(case.tags))]
    if passing and len(uses) == len(failing):
        # Whatever the wrong answer looks like, the same problem is solved rightly otherwise.
        tags = ", ".join(dict.fromkeys(uses))
        text = f"only the {tags} cases fail, which were built to expose {failing[0].exposes}"
        return Cause(USE_MISTAKES.get(uses[0], Mistake.INPUT), text)
    all_large = passing and all("large" in case.tags for case in failing)
    if mistake in CATCH_ALLS and all_large and any("shrinking" in case.tags for case in failing):
        return Cause(mistake or Mistake.GRADIENT, LONG_RUNS)
    for tag, cause in CONFINED.items():
        confined = all(tag in case.tags for case in failing)
        # Kept state looks like a wrong gamma or weight, but a first fit has those right.
        is_open = mistake in CATCH_ALLS or cause.mistake is Mistake.STATE
        if is_open and confined and any(tag not in case.tags for case in passing):
            return cause
    if mistake in CATCH_ALLS and (kernel := _only_failing_kernel(failing, passing)):
        text = f"only cases with the {kernel} kernel fail: is it computed, or stored, wrongly?"
        return Cause(Mistake.KERNEL, text) if mistake in (None, Mistake.GRADIENT) else None
    if mistake in CATCH_ALLS and passing and len({case.exposes for case in failing}) == 1:
        text = f"the only cases that fail were built to expose {failing[0].exposes}"
        seen = f"{cause_seen}.".replace("?.", "?")
        return Cause(mistake or Mistake.EXPOSED, f"{seen} Also, {text}" if mistake else text)
    return None


def _only_failing_kernel(failing: list[Case], passing: list[Case]) -> str | None:
    """The kernel of every failing case, if most of its small cases fail and another's pass."""
    for kernel in KERNEL_NAMES:
        own = [kernel in case.tags for case in passing if "small" in case.tags]
        failed = sum("small" in case.tags for case in failing)
        if all(kernel in case.tags for case in failing) and failed > sum(own) and not all(own):
            return kernel
    return None


def _wrong(trial: Trial) -> list[Finding]:
    return [finding for finding in trial.findings if finding.status is Status.FAIL]
