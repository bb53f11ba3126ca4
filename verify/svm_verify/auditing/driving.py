"""Say what a run covered, and refuse a pass that would leave out one of a class's kernels."""

from collections.abc import Sequence
from typing import Any

from svm_verify.auditing.trials import Trial, by_type
from svm_verify.core.errors import InputError
from svm_verify.kernels.kernel import KERNEL_NAMES
from svm_verify.targets.capabilities import DEFAULT_KERNEL, Capabilities, Driving
from svm_verify.targets.keywords import word_of


def coverage(
    name: str, capabilities: Capabilities, trials: Sequence[Trial], *, own_data: bool
) -> tuple[list[str], dict[str, Any]]:
    """Notes and facts on the kernels that were judged, and on how a class was driven."""
    if not any(trial.failed for trial in trials):
        for svm_type, own in by_type(trials).items():
            if driving := capabilities.of(svm_type).driving:
                _refuse_skipped(name, driving, own, own_data)
    judged = {t.request.task.kernel.name for t in trials if t.request and (t.settled or t.failed)}
    facts: dict[str, Any] = {"kernels": [kernel for kernel in KERNEL_NAMES if kernel in judged]}
    if capabilities.driving is None:
        return [], facts
    account = _account_of(capabilities.driving, trials)
    return _account_notes(account), facts | {"driven": account}


def _refuse_skipped(name: str, driving: Driving, trials: Sequence[Trial], own_data: bool) -> None:
    """Raise if the chosen cases call for a kernel that the class offers and we cannot ask for."""
    chosen = {tag for trial in trials for tag in trial.case.tags}
    chosen |= set() if own_data else {DEFAULT_KERNEL}
    if skipped := [kernel for kernel in driving.skipped if kernel in chosen]:
        reasons = "; ".join(driving.skipped[kernel] for kernel in skipped)
        flags = " ".join(f"--skip {kernel}" for kernel in skipped)
        way_out = f" To judge the rest alone, add {flags}." * (DEFAULT_KERNEL not in skipped)
        raise InputError(
            f"cannot audit all of {name}. No case failed, but {reasons}.{way_out}"
            f"\n\n{driving.wrapper}"
        )


def _account_of(driving: Driving, trials: Sequence[Trial]) -> dict[str, Any]:
    """The report's `driven` entry, with only those kernels and words that really ran."""
    requests = [trial.request for trial in trials if trial.request and trial.evidence]
    ran = {request.task.kernel.name for request in requests}
    return {
        "parameters": driving.parameters,
        "labels": driving.labels,
        "kernels": {kernel: whose for kernel, whose in driving.kernels.items() if kernel in ran},
        "words": sorted(set(map(word_of, requests)) - {""}),
        "never_set": driving.never_set,
        "not_judged": [*driving.skipped.values(), *driving.not_judged],
    }


def _account_notes(account: dict[str, Any]) -> list[str]:
    """The same account, as lines to show beside the verdict."""
    given = [f"{name}={value}" for name, value in account["parameters"].items()]
    given += [f"labels {account['labels']}"] if account["labels"] else []
    by_source: dict[str, list[str]] = {}
    for kernel, whose in account["kernels"].items():
        by_source.setdefault(whose.removesuffix(f", as {kernel!r}"), []).append(kernel)
    lines = {
        "driven with": ", ".join(given),
        "kernels run": "; ".join(f"{', '.join(own)} ({whose})" for whose, own in by_source.items()),
        "words tried": ", ".join(map(repr, account["words"])),
        "never set": ", ".join(f"{name}={value}" for name, value in account["never_set"].items()),
        "not judged": "; ".join(account["not_judged"]),
    }
    return [f"{title}: {text}" for title, text in lines.items() if text]
