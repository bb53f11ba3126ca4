"""The verdict of a whole run, and what qualifies it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from svm_verify.auditing.hanging import hang_note, hangs
from svm_verify.auditing.trials import Trial, by_type
from svm_verify.checks.probabilities import REVERSED, probability_notes
from svm_verify.core.findings import Status, Verdict, first_few
from svm_verify.kernels.kernel import KERNEL_NAMES

NAMES_SHOWN = 3
# A fault leaves a valid answer on about one problem in six, so one problem is never enough.
FEWEST_SMALL_CASES = 3


def conclude(trials: Sequence[Trial]) -> tuple[Verdict, list[str]]:
    """The verdict and its notes. Of several types, each must earn a pass by itself."""
    if len(groups := by_type(trials)) <= 1:
        return _of_one_type(trials)
    found = {name: _of_one_type(own) for name, own in groups.items()}
    verdicts = [verdict for verdict, _ in found.values()]
    notes = ["; ".join(f"{name}: {verdict}" for name, (verdict, _) in found.items())]
    for note in dict.fromkeys(note for _, own in found.values() for note in own):
        names = [name for name, (_, own) in found.items() if note in own]
        notes.append(note if len(names) == len(found) else f"{', '.join(names)}: {note}")
    return min(verdicts, key=[Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS].index), notes


def _of_one_type(trials: Sequence[Trial]) -> tuple[Verdict, list[str]]:
    """Fail if any case fails. Pass only if each kernel that was tried passed its small cases."""
    notes = [*_evidence_notes(trials), *_unjudged_notes(trials), *_ladder_notes(trials)]
    trained = (trial for trial in trials if not (trial.request and trial.request.model))
    notes += probability_notes(finding for trial in trained for finding in trial.findings)
    if any(trial.failed for trial in trials):
        return Verdict.FAIL, notes
    if not any(trial.status is Status.PASS for trial in trials):
        return Verdict.INCONCLUSIVE, ["no case was judged and passed", *notes]
    too_far = [
        t for t in trials if "approximate" in t.case.tags and t.status is Status.INCONCLUSIVE
    ]
    if unmet := _unmet(trials) or too_far or hangs(trials):
        return Verdict.INCONCLUSIVE, [f"a pass needs {_names(unmet)} judged and passed", *notes]
    if unsettled := _reversed_for_all_we_know(trials):
        why = (
            f"its probabilities favour the wrong class on {_names(unsettled)}. With so few rows a "
            "sound calibrator's may too, so a pass needs the cases of --only real"
        )
        return Verdict.INCONCLUSIVE, [why, *notes]
    small = [trial.status is Status.PASS for trial in trials if "small" in trial.case.tags]
    if sum(small) < FEWEST_SMALL_CASES < len(small):
        return Verdict.INCONCLUSIVE, [f"a pass needs {FEWEST_SMALL_CASES} small cases", *notes]
    return Verdict.PASS, notes


def _unmet(trials: Sequence[Trial]) -> list[Trial]:
    """The cases that a pass needs, and that were not judged and passed.

    A target may lack a whole kernel, or declare what it lacks, but may not pick its cases.
    """
    if sum("small" in trial.case.tags for trial in trials) <= FEWEST_SMALL_CASES:
        unsettled = [t for t in trials if not (t.settled or t.ruled_out)]
        declined = [t for t in unsettled if t.status is Status.UNSUPPORTED]
        if len(declined) > sum(trial.settled for trial in trials):
            return unsettled
        if unjudged := [trial for trial in unsettled if trial not in declined]:
            return unjudged
    unmet = []
    for kernel in KERNEL_NAMES:
        own = [trial for trial in trials if kernel in trial.case.tags]
        if any(trial.status is not Status.UNSUPPORTED for trial in own):
            small = [trial for trial in own if "small" in trial.case.tags]
            required = [trial for trial in small if not trial.ruled_out] or small
            unmet += [trial for trial in required if not trial.settled]
    return unmet


def _reversed_for_all_we_know(trials: Sequence[Trial]) -> list[Trial]:
    """The cases with reversed probabilities, unless a large one of their kind has them right."""
    checks = {trial: {finding.check for finding in trial.findings} for trial in trials}
    cleared = {
        "multiclass" in trial.case.tags
        for trial, own in checks.items()
        if "large" in trial.case.tags and "probabilities.sum" in own and REVERSED not in own
    }
    doubted = [trial for trial, own in checks.items() if REVERSED in own]
    return [trial for trial in doubted if ("multiclass" in trial.case.tags) not in cleared]


def evidence_level(trial: Trial) -> str | None:
    evidence = trial.evidence
    if evidence is None:
        return None
    if evidence.coef is not None:
        return "coefficients"
    if (
        evidence.w is not None
        and trial.request
        and trial.request.task.formulation.judged_by_objective
    ):
        return "coefficients"  # A linear type has no others.
    if evidence.scores is not None or evidence.w is not None:
        return "scores"
    return None if evidence.labels is None else "labels"


def _evidence_notes(trials: Sequence[Trial]) -> Iterator[str]:
    answered = [trial for trial in trials if evidence_level(trial)]
    if any(trial.request and trial.request.model for trial in answered):
        outputs = [
            name
            for name in ("scores", "labels", "probabilities")
            if any(getattr(trial.evidence, name) is not None for trial in answered)
        ]
        held = " and ".join(filter(None, [", ".join(outputs[:-1]), *outputs[-1:]])) or "outputs"
        yield f"it only predicts, so its {held} were held to the model that it was given"
        return
    for level in ("scores", "labels"):
        if count := sum(evidence_level(trial) == level for trial in answered):
            yield (
                f"weaker evidence: {count} of {len(answered)} cases showed only {level}, "
                "which were held to a bound around the optimum"
            )
    shown = [trial.evidence for trial in answered if trial.evidence]
    if silent := [one for one in shown if one.scores is None and one.labels is None]:
        unbiased = any(one.bias is None for one in silent)
        missing = "bias and its predictions" if unbiased else "predictions"
        yield f"weaker evidence: its {missing} were not shown, so they were not judged"
    if any(one.recoded_labels for one in shown):
        yield "its predictions 0 and 1 were read as −1 and +1, as a function or command may give"
    kernels = [trial.request.task.kernel for trial in answered if trial.request]
    if any(k.name in ("sigmoid", "poly") and not k.known_psd for k in kernels):
        yield "with an indefinite kernel such as sigmoid, a pass shows a stationary point only"
    if len(trials) == 1 and trials[0].status is Status.PASS:
        yield from (f.message for f in trials[0].findings if f.check.endswith(".optimum"))


def _unjudged_notes(trials: Sequence[Trial]) -> Iterator[str]:
    yield from map(hang_note, hangs(trials)[:1])
    for status, how in [
        (Status.TIMEOUT, "too slow for the timeout, so neither passed nor wrong"),
        (Status.INCONCLUSIVE, "inconclusive"),
        (Status.EXPECTED_FAILURE, "failed as expected"),
    ]:
        if own := [trial for trial in trials if trial.status is status]:
            yield f"{how}: {_names(own)}"


def _ladder_notes(trials: Sequence[Trial]) -> Iterator[str]:
    """For each stress ladder, the last rung before the first that was not passed."""
    stress = (trial for trial in trials if "stress" in trial.case.tags)
    for ladder, group in groupby(stress, key=lambda trial: trial.case.ladder):
        rungs = [trial for trial in group if trial.status is not Status.UNSUPPORTED]
        if ladder is None or not rungs:
            continue
        values = [trial.case.name.removeprefix(f"{ladder}-") for trial in rungs]
        end = next((i for i, t in enumerate(rungs) if t.status is not Status.PASS), len(rungs))
        parts = [f"accurate as far as {values[end - 1]}"] if end else []
        if end < len(rungs):
            word = {Status.TIMEOUT: "too slow", Status.INCONCLUSIVE: "inconclusive"}
            parts.append(f"{word.get(rungs[end].status, 'fails')} at {values[end]}")
        yield f"{ladder}: {'; '.join(parts)}"


def _names(trials: Sequence[Trial]) -> str:
    return first_few([trial.case.name for trial in trials], NAMES_SHOWN)
