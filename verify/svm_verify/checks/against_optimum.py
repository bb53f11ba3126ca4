"""Rule 3: hold scores, or else labels, to the envelope around the optimum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svm_verify.checks.envelope import Envelope, envelope_of, level_of
from svm_verify.checks.outputs import possible_labels
from svm_verify.checks.recovery import judge_by_recovery
from svm_verify.checks.refits import Seen, explain_seen
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.findings import Finding, Status, blame, graded, within, worst_of_each_check
from svm_verify.core.mistakes import BATCHING, NOT_FINITE, STRANGER
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.envelopes import failing_radius, loosest_useful_radius, passing_radius

RESIDUE = "rounding residue in its coefficients could explain this"


@dataclass(frozen=True, eq=False)
class _Band:
    """One class pair's envelope at the probes.

    A score within `radius` of the centre passes, and one beyond `outer` fails. Both include the
    `rounding` of scores.
    """

    optimum: Certificate
    probes: Rows
    envelope: Envelope
    centre: Floats
    rounding: Floats
    radius: Floats
    outer: Floats

    def fitted_to(self, seen: Seen) -> Floats:
        """The centre, under the valid bias that best suits what was seen."""
        if not any(self.envelope.shift):
            return self.centre
        least, most = seen.least - self.centre, seen.most - self.centre
        ends = [np.max(least - self.radius), np.min(most + self.radius)]
        return self.centre + np.clip(ends, *self.envelope.shift).mean()

    @property
    def label_resolution(self) -> float:
        """How far the boundary must move, one way or the other, before a probe's label shows it."""
        low, high = self.envelope.shift
        sides = self.centre + low, -self.centre - high
        nearest = [side[side > self.radius].min(initial=np.inf) for side in sides]
        return float(max(np.median(self.radius), *nearest))

    def widened(self) -> Self:
        return replace(self, radius=self.outer)

    def qualified(self, finding: Finding, resolution: float, bar: Bar) -> Finding:
        """Staying inside the envelope is a pass only if a wrong fit would have left it."""
        if finding.status is not Status.PASS:
            return finding
        if resolution <= loosest_useful_radius(bar, float(np.ptp(self.centre))):
            loose = f"; the free set is not stable here, and the bound is {resolution:.1e}"
            return replace(
                finding, message=finding.message + ("" if self.envelope.stable else loose)
            )
        hidden = f"errors up to {resolution:.2g}" if np.isfinite(resolution) else "any error"
        message = f"without coefficients, {hidden} could go unseen on this problem"
        return Finding(finding.check, Status.INCONCLUSIVE, message)


def judge_outputs(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate]
) -> list[Finding]:
    """Judge a trainer that shows no coefficients. `optimum` has a certificate for each pair."""
    bands = [
        _band(best, task.kernel.against(probes, pair.rows), bar)
        for pair, best in zip(task.pairs(), optimum, strict=True)
    ]
    if evidence.scores is not None:
        by_pair = zip(evidence.scores.T, bands, strict=True)
        findings = worst_of_each_check(_judge_scores(*pair, bar) for pair in by_pair)
        seen = Seen(evidence.scores[:, 0], evidence.scores[:, 0])
    elif evidence.labels is not None:
        findings = _judge_all_labels(evidence.labels, evidence.row_labels, bands, task, bar)
        seen = Seen.of_labels(evidence.labels)
    else:
        return []
    first, band = findings[0], bands[0]
    if first.failed and not first.mistake and len(bands) == 1 and band.envelope.stable:
        return blame(findings, explain_seen(band.optimum, probes, seen, band.radius, bar))
    return findings


def _band(optimum: Certificate, probes: Rows, bar: Bar) -> _Band:
    problem, fit, envelope = optimum.problem, optimum.fit, envelope_of(optimum, bar)
    sums = problem.kernel.sums(probes, problem.X, fit.beta, single=bar.single)
    rounding = bar.score_allowance(np.maximum(sums.size, optimum.S), fit.bias)
    reach, T = envelope.radius(probes), level_of(optimum, bar)
    radius, outer = passing_radius(reach, T) + rounding, failing_radius(reach, T) + rounding
    return _Band(optimum, probes, envelope, sums.value + fit.bias, rounding, radius, outer)


def _judge_scores(scores: Floats, band: _Band, bar: Bar) -> Finding:
    check = "scores.optimum"
    if not np.isfinite(scores).all():
        return blame([Finding(check, Status.FAIL, "a score is NaN or infinite")], NOT_FINITE)[0]
    inner, outer = (_scores_within(check, scores, own) for own in (band, band.widened()))
    finding = graded(inner, outer, RESIDUE)
    tight = band.envelope.stable and level_of(band.optimum, bar) <= bar.cap
    if not (finding.failed or tight):
        sharper = judge_by_recovery(check, band.optimum, band.probes, scores, band.rounding, bar)
        if sharper and sharper.limit:
            return band.qualified(sharper, sharper.limit, bar)
    return band.qualified(finding, float(np.median(band.radius)), bar)


def _scores_within(check: str, scores: Floats, band: _Band) -> Finding:
    due = band.fitted_to(Seen(scores, scores))
    error = np.abs(scores - due)
    worst = np.argmax(error / band.radius)
    message = f"probe {worst} scores {scores[worst]:.6g}; the optimum gives {due[worst]:.6g}"
    return within(check, error[worst], band.radius[worst], message)


def _judge_all_labels(
    together: Indices, alone: Indices | None, bands: list[_Band], task: Task, bar: Bar
) -> list[Finding]:
    finding = _judge_labels("labels.optimum", together, bands, len(task.classes), bar)
    if finding.failed or alone is None:
        return [finding]
    mixed = np.concatenate([alone, together[len(alone) :]])
    single = _judge_labels("labels.single", mixed, bands, len(task.classes), bar)
    return [finding, *blame([single], BATCHING)] if single.failed else [finding]


def _judge_labels(
    check: str, labels: Indices, bands: list[_Band], class_count: int, bar: Bar
) -> Finding:
    if strangers := (labels == NOT_A_CLASS).sum():
        message = f"{strangers} of {len(labels)} labels are none of the classes"
        return blame([within(check, strangers, 0, message)], STRANGER)[0]
    wide = [band.widened() for band in bands]
    inner, outer = (_labels_within(check, labels, own, class_count) for own in (bands, wide))
    loosest = max(bands, key=lambda band: band.label_resolution)
    return loosest.qualified(graded(inner, outer, RESIDUE), loosest.label_resolution, bar)


def _labels_within(check: str, labels: Indices, bands: list[_Band], class_count: int) -> Finding:
    due, radius = _scores_due(labels, bands)
    wrong = ~possible_labels(due, radius, class_count)[np.arange(len(labels)), labels]
    message = f"{wrong.sum()} of {len(labels)} labels contradict the optimum"
    if wrong.any() and class_count == 2:
        worst = np.argmax(np.abs(due[:, 0]) * wrong)
        message += f", even where it scores {due[worst, 0]:.2g} ± {radius[worst, 0]:.1e}"
    return within(check, int(wrong.sum()), 0, message)


def _scores_due(labels: Indices, bands: list[_Band]) -> tuple[Floats, Floats]:
    """Scores and their radii, a column for each pair."""
    if len(bands) == 1:
        return bands[0].fitted_to(Seen.of_labels(labels))[:, None], bands[0].radius[:, None]
    # A vote hides which pair said what, so each bias may lie anywhere in its interval.
    due = [band.centre + np.mean(band.envelope.shift) for band in bands]
    radius = [band.radius + np.ptp(band.envelope.shift) / 2 for band in bands]
    return np.column_stack(due), np.column_stack(radius)
