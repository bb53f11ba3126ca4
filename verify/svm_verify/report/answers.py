"""Each command's verdict as a plain sentence, which answers what its user wanted to know."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from svm_verify.core.findings import Result, Status, Verdict
from svm_verify.report import digest


class Wording(NamedTuple):
    """What to say of the subject under each verdict. Braces name a fact of the result.

    With `counted`, the sentence ends with what the verdict covers and how many cases passed.
    """

    passed: str
    failed: str
    inconclusive: str
    counted: bool = True


WORDINGS = {
    "audit": Wording(
        "it gave the right answer in every case that was judged",
        "it does not always give the right answer",
        "no fault was found, but too little could be judged to pass it",
    ),
    "audit --approximate": Wording(
        "it descends the right objective, and came near its optimum in every case that was judged",
        "it does not descend the right objective, or does not predict by its own w",
        "no slip was found, but it did not come near enough to the optimum to pass",
    ),
    "certify": Wording(
        "this model behaves as the optimal SVM for this data, within the tolerance",
        "this model does not behave as the optimal SVM for this data",
        "this model could be neither confirmed nor refuted",
        counted=False,
    ),
    "certify-export": Wording(
        "this export answers as its source does at every row asked, within its precision",
        "this export does not answer as its source does",
        "this export could be neither confirmed nor refuted",
        counted=False,
    ),
    "solve": Wording(
        "the optimum was found, and certified by its KKT conditions",
        "the solution that was found is not optimal",
        "a solution was found, but it could not be confirmed in full",
        counted=False,
    ),
    "golden record": Wording(
        "a baseline was recorded, and its answers are right",
        "it does not always give the right answer, so no baseline was recorded",
        "too little could be judged to vouch for its answers",
    ),
    "golden check": Wording(
        "nothing has got worse since the baseline",
        "it has got worse since the baseline",
        "no regression was found, but not every case could be judged again",
    ),
    "check_golden": Wording(
        "nothing has got worse since the baseline was recorded",
        "it has got worse since the baseline was recorded",
        "it could not be held to its baseline",
        counted=False,
    ),
    "golden prove": Wording(
        "all {vectors} were proved again, to {digits} digits",
        "they differ from what the proof gives",
        "they could not all be proved again",
        counted=False,
    ),
    "selfcheck": Wording(
        "it agrees with every independent oracle on this machine",
        "it could not be confirmed by every oracle, so do not rely on this installation",
        "not every oracle could give an answer",
    ),
    "mercer": Wording(
        "it behaves as a kernel on all the points covered",
        "it is not a kernel, as the witness shows",
        "it could be neither confirmed nor refuted as a kernel",
        counted=False,
    ),
}


def answer_of(result: Result) -> str:
    """The verdict in words. A result that names no command gets only its counts."""
    if result.command not in WORDINGS:
        return digest.summary(result)
    wording = WORDINGS[f"{result.command}{' --approximate' * ('approximate' in result.facts)}"]
    sentence = {
        Verdict.PASS: wording.passed,
        Verdict.FAIL: wording.failed,
        Verdict.INCONCLUSIVE: wording.inconclusive,
    }[result.verdict].format_map(result.facts)
    if result and any(finding.status is Status.EXPECTED_FAILURE for finding in result.findings):
        sentence += ", known failures aside"
    if not wording.counted:
        return f"{sentence}."
    return f"{sentence} ({_scope(result.facts)}{digest.summary(result)})."


def _scope(facts: Mapping[str, Any]) -> str:
    """What a target's verdict covers, since it may have other types, kernels and objectives."""
    parts = [f"as {facts['type']}"] if facts.get("type") else []
    if objective := facts.get("objective"):
        parts.append(f"held to {objective}")
    elif kernels := facts.get("kernels"):
        parts.append(f"kernel{'s' * (len(kernels) > 1)} {', '.join(kernels)}")
    return "; ".join(parts) + ": " * bool(parts)
