"""What the failing cases have in common, where no particular mistake explains them."""

from collections.abc import Sequence

from svm_verify.auditing.trials import Trial
from svm_verify.cases.case import Case
from svm_verify.core.findings import Finding, Status
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.uses import Use, use_of
from svm_verify.diagnosis.explain import SHARED_KERNEL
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
    Mistake.ORDER,
)
# An early stop has a telling look half the time, so this many, and this share, are no chance.
FEWEST_ALIKE, SHARE_ALIKE = 8, 0.9
# Fewer failures than this may share their kernel by chance.
FEWEST_OF_A_KERNEL = 3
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
SOME_RUNS = (
    "Most small cases pass, and some that were built for shrinking fail. If it shrinks or caches, "
    "look first at how it swaps rows, and at what it rebuilds their gradient from"
)
# What a fault in shrinking looks like. A wrong step beside a right gradient is none.
OF_SHRINKING = (None, Mistake.STOPPED_EARLY, Mistake.GRADIENT)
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


def pattern_of(trials: Sequence[Trial], example: Finding) -> Cause | None:
    """A cause that the choice of failing cases shows better than the commonest one, `example`."""
    failing = [trial.case for trial in trials if trial.wrong]
    passing = [trial.case for trial in trials if trial.status is Status.PASS]
    stops = [f.guess for trial in trials for f in trial.wrong if f.mistake == example.mistake]
    if stops.count(SIGNS_SUFFICE) >= max(FEWEST_ALIKE, SHARE_ALIKE * len(stops)):
        return FROM_SIGNS
    if example.mistake is Mistake.STOPPED_EARLY and _count("far", failing) == len(failing):
        return None  # Far rows only magnify what is left of the solver's error.
    patterns = (_one_use, _long_runs, _one_tag, _one_kernel, _some_runs, _one_purpose)
    found = (pattern(example, failing, passing) for pattern in patterns if passing)
    return next(filter(None, found), None)


def _one_use(example: Finding, failing: list[Case], passing: list[Case]) -> Cause | None:
    """Whatever the wrong answer looks like, the same problem is solved rightly otherwise."""
    uses = [use for case in failing if (use := use_of(case.tags))]
    if len(uses) < len(failing):
        return None
    tags = ", ".join(dict.fromkeys(uses))
    text = f"only the {tags} cases fail, which were built to expose {failing[0].exposes}"
    return Cause(USE_MISTAKES.get(uses[0], Mistake.INPUT), text)


def _long_runs(example: Finding, failing: list[Case], passing: list[Case]) -> Cause | None:
    is_large = _count("large", failing) == len(failing)
    if example.mistake in OF_SHRINKING and is_large and _count("shrinking", failing):
        return Cause(example.mistake or Mistake.GRADIENT, LONG_RUNS)
    return None


def _one_tag(example: Finding, failing: list[Case], passing: list[Case]) -> Cause | None:
    is_vague = example.mistake in CATCH_ALLS or example.guess == SHARED_KERNEL.guess
    for tag, cause in CONFINED.items():
        # Kept state looks like a wrong gamma or weight, but a first fit has those right.
        is_open = is_vague or cause.mistake is Mistake.STATE
        if is_open and _is_confined(tag, failing, passing):
            return cause
    return None


def _one_kernel(example: Finding, failing: list[Case], passing: list[Case]) -> Cause | None:
    for kernel in (name for name in KERNEL_NAMES if _is_confined(name, failing, passing)):
        if example.mistake is Mistake.SCORES and len(failing) >= FEWEST_OF_A_KERNEL:
            return _with_remark(example, f"Only cases with the {kernel} kernel fail")
        small = [case for case in passing if "small" in case.tags]
        mostly_fails = _count(kernel, small) < min(_count("small", failing), len(small))
        if example.mistake in (None, Mistake.GRADIENT) and mostly_fails:
            text = f"only cases with the {kernel} kernel fail: is it computed, or stored, wrongly?"
            return Cause(Mistake.KERNEL, text)
    return None


def _some_runs(example: Finding, failing: list[Case], passing: list[Case]) -> Cause | None:
    """A gradient that is always wrong would fail nearly every case."""
    is_lost = example.mistake in (Mistake.GRADIENT, Mistake.ORDER)
    is_rare = _count("small", failing) < _count("small", passing)
    is_shown = is_lost and is_rare and _count("shrinking", failing)
    return _with_remark(example, SOME_RUNS) if is_shown else None


def _one_purpose(example: Finding, failing: list[Case], passing: list[Case]) -> Cause | None:
    if example.mistake not in CATCH_ALLS or len({case.exposes for case in failing}) > 1:
        return None
    text = f"the only cases that fail were built to expose {failing[0].exposes}"
    return (
        _with_remark(example, f"Also, {text}") if example.mistake else Cause(Mistake.EXPOSED, text)
    )


def _with_remark(example: Finding, remark: str) -> Cause:
    return Cause(example.mistake, f"{example.cause}. {remark}".replace("?.", "?"))


def _is_confined(tag: str, failing: list[Case], passing: list[Case]) -> bool:
    """Whether every failing case has the tag, and some case without it passes."""
    return _count(tag, failing) == len(failing) and _count(tag, passing) < len(passing)


def _count(tag: str, cases: list[Case]) -> int:
    return sum(tag in case.tags for case in cases)
