"""Rule 3: hold scores, or else labels, to the envelope around the optimum."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svm_verify.arrays import Floats, Indices, Rows
from svm_verify.certificate import Certificate
from svm_verify.checks.envelope import envelope_of
from svm_verify.checks.mistakes import Cause, blame
from svm_verify.checks.outputs import possible_labels
from svm_verify.checks.refits import Seen, explain_seen
from svm_verify.evidence import NOT_A_CLASS, Evidence
from svm_verify.findings import Finding, Status, within, worst_of_each_check
from svm_verify.model import Model
from svm_verify.task import Task
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.envelopes import loosest_useful_radius

BATCHING = Cause("batch", "a row is labelled differently in a batch than alone")


class _Band(NamedTuple):
    """One class pair's envelope at the probes, with the rounding of scores added to `radius`."""

    centre: Floats
    radius: Floats
    shift: tuple[float, float]
    stable: bool

    def fitted_to(self, seen: Seen) -> Floats:
        """The centre, under the valid bias that best suits what was seen."""
        if self.shift[0] == self.shift[1]:
            return self.centre
        least, most = seen.least - self.centre, seen.most - self.centre
        ends = [np.max(least - self.radius), np.min(most + self.radius)]
        return self.centre + np.clip(ends, *self.shift).mean()

    @property
    def label_resolution(self) -> float:
        """How far the boundary must move, one way or the other, before a probe's label shows it."""
        above, below = self.centre + self.shift[0], -self.centre - self.shift[1]
        nearest = [side[side > self.radius].min(initial=np.inf) for side in (above, below)]
        return float(max(np.median(self.radius), *nearest))


def judge_outputs(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: list[Certificate]
) -> list[Finding]:
    """Judge a trainer that shows no coefficients. `optimum` has a certificate for each pair."""
    if evidence.scores is None and evidence.labels is None:
        return []
    bands = _bands(task, probes, bar, optimum)
    if evidence.scores is not None:
        by_pair = zip(evidence.scores.T, bands, strict=True)
        findings = worst_of_each_check(_judge_scores(*pair, bar) for pair in by_pair)
        seen = Seen(evidence.scores[:, 0], evidence.scores[:, 0])
    else:
        assert evidence.labels is not None
        findings = [_judge_labels("labels.optimum", evidence.labels, bands, len(task.classes), bar)]
        seen = _sides(evidence.labels)
        if evidence.row_labels is not None and not findings[0].failed:
            labels = np.concatenate(
                [evidence.row_labels, evidence.labels[len(evidence.row_labels) :]]
            )
            alone = _judge_labels("labels.single", labels, bands, len(task.classes), bar)
            findings += blame([alone], BATCHING) if alone.failed else []
    first = findings[0]
    if first.failed and not first.mistake and len(bands) == 1 and bands[0].stable:
        return blame(findings, explain_seen(optimum[0], probes, seen, bands[0].radius, bar))
    return findings


def _sides(labels: Indices) -> Seen:
    return Seen(np.where(labels, 0, -np.inf), np.where(labels, np.inf, 0))


def _bands(task: Task, probes: Rows, bar: Bar, optimum: list[Certificate]) -> list[_Band]:
    model = Model.from_fits(task, [certificate.fit for certificate in optimum])
    sums = model.sums(probes, single=bar.single)
    bands = []
    for pair, best, value, size in zip(task.pairs(), optimum, *(s.T for s in sums), strict=True):
        envelope = envelope_of(best, bar)
        own = probes[:, pair.rows] if task.kernel.name == "precomputed" else probes
        rounding = bar.score_allowance(np.maximum(size, best.S), np.array(best.fit.bias))
        radius = envelope.radius(own) + rounding
        bands.append(_Band(value + best.fit.bias, radius, envelope.shift, envelope.stable))
    return bands


def _judge_scores(scores: Floats, band: _Band, bar: Bar) -> Finding:
    check = "scores.optimum"
    if not np.isfinite(scores).all():
        finding = Finding(check, Status.FAIL, "a score is NaN or infinite")
        return blame([finding], Cause("not-finite", "is there a division by zero?"))[0]
    due = band.fitted_to(Seen(scores, scores))
    error = np.abs(scores - due)
    worst = np.argmax(error / band.radius)
    message = f"probe {worst} scores {scores[worst]:.6g}; the optimum gives {due[worst]:.6g}"
    finding = within(check, error[worst], band.radius[worst], message)
    return _qualified(finding, band, float(np.median(band.radius)), bar)


def _judge_labels(
    check: str, labels: Indices, bands: list[_Band], class_count: int, bar: Bar
) -> Finding:
    if strangers := (labels == NOT_A_CLASS).sum():
        message = f"{strangers} of {len(labels)} labels are none of the classes"
        cause = Cause("labels", "is sign(0) = 0 returned as a label?")
        return blame([within(check, strangers, 0, message)], cause)[0]
    due, radius = _scores_due(labels, bands)
    wrong = ~possible_labels(due, radius, class_count)[np.arange(len(labels)), labels]
    message = f"{wrong.sum()} of {len(labels)} labels contradict the optimum"
    if wrong.any() and class_count == 2:
        worst = np.argmax(np.abs(due[:, 0]) * wrong)
        message += f", even where it scores {due[worst, 0]:.2g} ± {radius[worst, 0]:.1e}"
    finding = within(check, wrong.sum(), 0, message)
    loosest = max(bands, key=lambda band: band.label_resolution)
    return _qualified(finding, loosest, loosest.label_resolution, bar)


def _scores_due(labels: Indices, bands: list[_Band]) -> tuple[Floats, Floats]:
    """Scores and their radii, a column for each pair."""
    if len(bands) == 1:
        return bands[0].fitted_to(_sides(labels))[:, None], bands[0].radius[:, None]
    # A vote hides which pair said what, so each bias may lie anywhere in its interval.
    due = [band.centre + np.mean(band.shift) for band in bands]
    radius = [band.radius + np.ptp(band.shift) / 2 for band in bands]
    return np.column_stack(due), np.column_stack(radius)


def _qualified(finding: Finding, band: _Band, resolution: float, bar: Bar) -> Finding:
    """Staying inside the envelope is a pass only if a wrong fit would have left it."""
    if finding.failed:
        return finding
    if resolution <= loosest_useful_radius(bar, float(np.ptp(band.centre))):
        loose = f"; the free set is not stable here, so the bound is a looser {resolution:.1e}"
        return finding if band.stable else replace(finding, message=finding.message + loose)
    hidden = f"errors up to {resolution:.2g}" if np.isfinite(resolution) else "any error"
    message = f"without coefficients, {hidden} could go unseen on this problem"
    return Finding(finding.check, Status.INCONCLUSIVE, message)
