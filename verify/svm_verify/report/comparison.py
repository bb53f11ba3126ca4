"""A comparison as terminal text."""

from svm_verify.comparison.folds import INNER_FOLDS, OUTER_FOLDS
from svm_verify.comparison.gain import CONFIDENCE
from svm_verify.comparison.models import MODELS
from svm_verify.comparison.record import Comparison, Conclusion
from svm_verify.report.escape import printable

METRIC_TITLES = {"roc_auc": "ROC-AUC", "f1": "F1", "accuracy": "Accuracy"}
CONCLUSIONS = {
    "rbf": "RBF's gain over linear is real",
    "linear": "Linear beats RBF",
    None: "No clear difference between RBF and linear",
}


def comparison_text(comparison: Comparison, source: str) -> str:
    """The data, each model's scores, and last a sentence that says which did best."""
    notes = [printable(note) for note in comparison.notes]
    paragraphs = [_heading(comparison, source), _table(comparison), notes]
    if comparison.answer:
        paragraphs += _answer(comparison, comparison.answer)
    else:
        paragraphs.append([_best(comparison)])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _best(comparison: Comparison) -> str:
    scores = {model: found.quality[comparison.metric] for model, found in comparison.models.items()}
    best = max(scores, key=scores.__getitem__)
    return (
        f"{MODELS[best].title} scored {'highest, ' * (len(scores) > 1)}{scores[best]:.4f} by "
        f"{METRIC_TITLES[comparison.metric]}. To compare the two SVMs, say --models rbf,linear."
    )


def _heading(comparison: Comparison, source: str) -> list[str]:
    data, settings = comparison.data, comparison.settings
    split = f"keeping each of {data.groups:,} groups whole" if data.groups else "of random rows"
    lines = [
        f"{printable(source)}: {data.rows:,} rows, {data.features:,} features, "
        f"{data.classes} classes; n/d {data.rows_per_feature:.1f}, "
        f"silhouette {data.silhouette:.3f}",
        f"{OUTER_FOLDS} × {INNER_FOLDS} nested folds {split}; {settings.candidates} candidates, "
        f"chosen by {METRIC_TITLES[comparison.metric]}; seed {settings.seed}",
    ]
    if settings.repeats != 1:
        lines.append(f"The SVMs' figures are means over {settings.repeats} shuffles of the folds.")
    if comparison.resumed_fits:
        lines.append(f"{comparison.resumed_fits:,} fits and their times come from an earlier run.")
    return lines


def _table(comparison: Comparison) -> list[str]:
    lines = [_row("Model", [*METRIC_TITLES.values(), "CPU s"])]
    for model, standing in comparison.models.items():
        quality = [f"{standing.quality[metric]:.4f}" for metric in METRIC_TITLES]
        lines.append(_row(MODELS[model].title, [*quality, f"{standing.cpu_seconds:,.2f}"]))
    return lines


def _answer(comparison: Comparison, answer: Conclusion) -> list[list[str]]:
    intervals = [
        _row(METRIC_TITLES[metric], [f"{end:+.4f}" for end in (gain.value, gain.low, gain.high)])
        for metric, gain in answer.gain.items()
    ]
    gain = answer.gain[comparison.metric]
    conclusion = [
        f"{CONCLUSIONS[answer.winner]}. RBF costs {answer.cost_ratio:.1f} times as much,",
        f"and changes {METRIC_TITLES[comparison.metric]} by {gain.value:+.4f} "
        f"({CONFIDENCE:.0%} interval {gain.low:+.4f} to {gain.high:+.4f}, "
        f"resampling {'groups' if comparison.data.groups else 'rows'}"
        f"{' and folds' * (comparison.settings.repeats != 1)}).",
    ]
    return [[_row("RBF minus linear", ["Gain", "From", "To"]), *intervals], conclusion]


def _row(title: str, cells: list[str]) -> str:
    return f"{title:<20}" + "".join(f"{cell:>11}" for cell in cells)
