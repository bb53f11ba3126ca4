"""Sort a run's failures by root cause, so that one mistake is reported once."""

from collections.abc import Sequence

from svm_verify.auditing.trials import Trial


def by_root_cause(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    """The failing trials of each mistake, the commonest mistake first."""
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        if first := next((f for f in trial.findings if f.failed), None):
            groups.setdefault(first.mistake or first.check, []).append(trial)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
