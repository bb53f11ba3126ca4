"""Rule 3: hold scores, or else labels, to the envelope around the optimum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from svm_verify.checks.envelope import Envelope, envelope_of, level_of
from svm_verify.checks.recovery import judge_by_recovery
from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.certificate import Certificate
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.findings import Finding, Status, blame, graded, within, worst_of_each_check
from svm_verify.core.mistakes import BATCHING, NOT_FINITE, STRANGER, Cause, Mistake
from svm_verify.core.schemes import Scheme
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.envelopes import failing_radius, loosest_useful_radius, passing_radius

RESIDUE = "rounding residue in its coefficients could explain this"
# exp(−γd²) is below 1e-300 at this many multiples of 1/√γ.
OUT_OF_REACH = 27


class ScoreRange(NamedTuple):
    """Where a target's scores lie. A label only says on which side of 0."""

    least: Floats
    most: Floats

    @classmethod
    def of_labels(cls, labels: Indices) -> Self:
        return cls(np.where(labels, 0, -np.inf), np.where(labels, np.inf, 0))

    @property
    def exactly(self) -> bool:
        return np.array_equal(self.least, self.most)

    def misfit(self, scores: Floats) -> Floats:
        return np.abs(scores - scores.clip(self.least, self.most))


@dataclass(frozen=True, eq=False)
class Band:
    """One column's envelope at the probes.

    A score within `radius` of the centre passes, and one beyond `outer` fails. Both include the
    `rounding` of scores.
    """

    optimum: Certificate
    bar: Bar
    probes: Rows
    envelope: Envelope
    centre: Floats
    rounding: Floats
    radius: Floats
    outer: Floats

    def fitted_to(self, seen: ScoreRange) -> Floats:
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

    def qualified(self, finding: Finding, resolution: float) -> Finding:
        """Make a pass inconclusive if an error of size `resolution` could have gone unseen.

        Staying inside the envelope is a pass only if a wrong fit would have left it.
        """
        if finding.status is not Status.PASS:
            return finding
        if resolution <= loosest_useful_radius(self.bar, float(np.ptp(self.centre))):
            loose = f"; the free set is not stable here, and the bound is {resolution:.1e}"
            return replace(
                finding, message=finding.message + ("" if self.envelope.stable else loose)
            )
        hidden = f"errors up to {resolution:.2g}" if np.isfinite(resolution) else "any error"
        message = f"without coefficients, {hidden} could go unseen on this problem"
        return Finding(finding.check, Status.INCONCLUSIVE, message)


@dataclass(frozen=True, eq=False)
class NearOptimum:
    """The findings of rule 3, with each column's band and what was seen of the first."""

    bands: list[Band]
    seen: ScoreRange
    findings: list[Finding]


def judge_outputs(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate]
) -> list[NearOptimum]:
    """Judge the scores or, failing those, the labels. With neither, the list is empty."""
    if evidence.scores is None and evidence.labels is None:
        return []
    bands = [
        _band(best, task.kernel.against(probes, best.problem.data_rows), own)
        for part, best in zip(task.parts, optimum, strict=True)
        for own in [task.formulation.tolerance(bar, part, best)]
    ]
    if evidence.scores is not None:
        findings = worst_of_each_check(map(_judge_scores, evidence.scores.T, bands))
        return [
            NearOptimum(bands, ScoreRange(evidence.scores[:, 0], evidence.scores[:, 0]), findings)
        ]
    assert evidence.labels is not None
    findings = _judge_all_labels(evidence.labels, evidence.row_labels, bands, task.scheme)
    return [NearOptimum(bands, ScoreRange.of_labels(evidence.labels), findings)]


def judge_lone_bias(
    task: Task, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate]
) -> list[Finding]:
    """Judge a bias that comes without coefficients, as the score where every kernel value is 0.

    Only a failure is reported.
    """
    kernel = task.kernel
    if evidence.bias is None or evidence.w is not None:
        return []
    if kernel.name == "rbf" and kernel.gamma > 0:
        point = dense(task.X[:1]).copy()
        point[0, 0] = task.X.max() + OUT_OF_REACH / np.sqrt(kernel.gamma)
    elif kernel.name == "linear":
        point = np.zeros((1, task.X.shape[1]))
    else:
        return []
    [near] = judge_outputs(task, point, Evidence(scores=evidence.bias[None]), bar, optimum)
    message = f"the bias is {evidence.bias[0]:.6g}; the optimum's is {optimum[0].fit.bias:.6g}"
    failed = [replace(f, check="bias.optimum", message=message) for f in near.findings if f.failed]
    return blame(failed, Cause(Mistake.BIAS, "its bias is not one that an optimum can have"))


def slack_allowance(optimum: Certificate, bar: Bar) -> Floats:
    """How far a row's slack may be from the optimum's in a fit that meets the bar.

    Its score may move through the envelope, and the margin or tube that it is measured from too.
    """
    band = _band(optimum, optimum.problem.X, bar)
    moved = band.outer + np.abs(band.envelope.shift).max() + level_of(optimum, bar)
    return np.asarray(moved + (0.0 if optimum.problem.side is None else moved.max()))


def _band(optimum: Certificate, probes: Rows, bar: Bar) -> Band:
    problem, fit, envelope = optimum.problem, optimum.fit, envelope_of(optimum, bar)
    sums = problem.kernel.sums(probes, problem.X, fit.beta, single=bar.single)
    rounding, most = (
        bar.score_allowance(np.maximum(size, optimum.S), fit.bias)
        for size in (sums.size, sums.most)
    )
    reach, T = envelope.radius(probes), level_of(optimum, bar)
    radius, outer = passing_radius(reach, T) + rounding, failing_radius(reach, T) + most
    return Band(optimum, bar, probes, envelope, sums.value + fit.bias, rounding, radius, outer)


def _judge_scores(scores: Floats, band: Band) -> Finding:
    check, bar = "scores.optimum", band.bar
    if not np.isfinite(scores).all():
        return blame([Finding(check, Status.FAIL, "a score is NaN or infinite")], NOT_FINITE)[0]
    inner, outer = (_scores_within(check, scores, own) for own in (band, band.widened()))
    finding = graded(inner, outer, RESIDUE)
    tight = band.envelope.stable and level_of(band.optimum, bar) <= bar.cap
    if not (finding.failed or tight):
        sharper = judge_by_recovery(check, band.optimum, band.probes, scores, band.rounding, bar)
        if sharper and sharper.limit:
            return band.qualified(sharper, sharper.limit)
    return band.qualified(finding, float(np.median(band.radius)))


def _scores_within(check: str, scores: Floats, band: Band) -> Finding:
    due = band.fitted_to(ScoreRange(scores, scores))
    error = np.abs(scores - due)
    worst = np.argmax(error / band.radius)
    message = f"probe {worst} scores {scores[worst]:.6g}; the optimum gives {due[worst]:.6g}"
    return within(check, error[worst], band.radius[worst], message)


def _judge_all_labels(
    together: Indices, alone: Indices | None, bands: list[Band], scheme: Scheme
) -> list[Finding]:
    finding = _judge_labels("labels.optimum", together, bands, scheme)
    if finding.failed or alone is None:
        return [finding]
    mixed = np.concatenate([alone, together[len(alone) :]])
    single = _judge_labels("labels.single", mixed, bands, scheme)
    return [finding, *blame([single], BATCHING)] if single.failed else [finding]


def _judge_labels(check: str, labels: Indices, bands: list[Band], scheme: Scheme) -> Finding:
    if strangers := (labels == NOT_A_CLASS).sum():
        message = f"{strangers} of {len(labels)} labels are none of the classes"
        return blame([within(check, strangers, 0, message)], STRANGER)[0]
    wide = [band.widened() for band in bands]
    inner, outer = (_labels_within(check, labels, own, scheme) for own in (bands, wide))
    loosest = max(bands, key=lambda band: band.label_resolution)
    return loosest.qualified(graded(inner, outer, RESIDUE), loosest.label_resolution)


def _labels_within(check: str, labels: Indices, bands: list[Band], scheme: Scheme) -> Finding:
    due, radius = _scores_due(labels, bands)
    wrong = ~scheme.possible(due, radius)[np.arange(len(labels)), labels]
    message = f"{wrong.sum()} of {len(labels)} labels contradict the optimum"
    if wrong.any() and len(bands) == 1:
        worst = np.argmax(np.abs(due[:, 0]) * wrong)
        message += f", even where it scores {due[worst, 0]:.2g} ± {radius[worst, 0]:.1e}"
    return within(check, int(wrong.sum()), 0, message)


def _scores_due(labels: Indices, bands: list[Band]) -> tuple[Floats, Floats]:
    """Scores and their radii, for each column."""
    if len(bands) == 1:
        return bands[0].fitted_to(ScoreRange.of_labels(labels))[:, None], bands[0].radius[:, None]
    # A vote hides which column said what, so each bias may lie anywhere in its interval.
    due = [band.centre + np.mean(band.envelope.shift) for band in bands]
    radius = [band.radius + np.ptp(band.envelope.shift) / 2 for band in bands]
    return np.column_stack(due), np.column_stack(radius)
