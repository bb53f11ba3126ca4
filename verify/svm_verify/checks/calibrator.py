"""Judge a stored calibrator against the training rows.

Platt's sigmoids are fitted on scores held out in random folds, which no model keeps. So they
cannot be certified, and fail only when grossly wrong: when they tell next to nothing about
classes that are well separated. A one-class model's marks have one right value.

A sigmoid must look grossly wrong on up to 1,000 of the model's own scores, and then on held-out
scores from refits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import scipy

from svm_verify.checks.outputs import Expected
from svm_verify.checks.probabilities import Separated, judge_probabilities
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status, because, blame, within
from svm_verify.core.link import MARK_COUNT, DensityMarks, LaplaceNoise, Sigmoids
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import LinearModel, Model
from svm_verify.core.schemes import OneVsRest, class_pairs
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.probabilities import (
    FOLD_DRAWS,
    GROSS_SHARE,
    SEPARATED_MARGIN,
    SEPARATED_NATS,
    SEPARATED_SHARE,
)

CHECK = "probabilities.calibrator"
FOLDS = 5
# Of a larger pair of classes, a sample is refitted.
MOST_REFITTED = 1000
FLATTENED = Cause(
    Mistake.CALIBRATOR,
    "a few huge held-out scores may have flattened the sigmoid, so that its probabilities tell "
    "little: scale the features, or calibrate with method='isotonic'",
)
OTHER_MARKS = Cause(
    Mistake.CALIBRATOR,
    "the marks are damaged, or the model was trained on more or fewer rows than these",
)


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """A model with the rows that it was trained on. For a classifier, `y` indexes its classes."""

    model: Model
    X: Rows
    y: Indices
    weight: Floats | None = None
    # For refitting a model that is known only by its w. Coefficients show their own C.
    C: float = 1.0
    # Whether a fit on most of the rows is sure to give scores on the model's own scale.
    keeps_its_scale: bool = True

    @classmethod
    def of(cls, task: Task, model: Model) -> Self:
        is_steady = task.kernel.known_psd and "nu" not in task.formulation.settings
        return cls(model, task.X, task.y, task.sample_weight, task.C, is_steady)

    def separated(self) -> Separated:
        """The test of whether two classes are well separated, which refits them when asked."""

        @cache
        def test(first: int, second: int) -> bool:
            column = class_pairs(len(self.model.classes)).index((first, second))
            return all(_best_gain(*draw) is not None for draw in self.scores(column))

        return test

    def scores(self, column: int) -> Iterator[tuple[Floats, Floats]]:
        """Scores of one pair's rows, with their labels as ±1: the model's own, then held out.

        Its own are cheap, and clear nearly every sound calibrator. They cannot condemn one, since
        a narrow kernel separates even noise. Nothing is refitted until it is asked for.
        """
        rows = np.random.default_rng(0).permutation(self._rows(column))[:MOST_REFITTED]
        own = [self.model.column(one).scores(self.X[rows])[:, 0] for one in self._columns(column)]
        yield own[0] - sum(own[1:]), self._signs(column, rows)
        yield from self._held_out(column)

    def _held_out(self, column: int) -> Iterator[tuple[Floats, Floats]]:
        from svm_verify.optimum.api import solve

        everyone, rng = self._rows(column), np.random.default_rng(0)
        for _ in range(FOLD_DRAWS):
            rows = rng.permutation(everyone)[:MOST_REFITTED]
            signs = self._signs(column, rows)
            # A sample with a larger C has scores on the scale of the whole.
            bounds = self._bounds(column, rows, signs) * len(everyone) / len(rows)
            gram = self.model.kernel.matrix(self.X[rows], self.X, rows)
            scores, fold = np.zeros(len(rows)), np.arange(len(rows)) % FOLDS
            try:
                for out in (fold == number for number in range(FOLDS)):
                    K, weight = gram[:, ~out], bounds[~out]
                    fit = solve(K[~out], signs[~out], kernel="precomputed", sample_weight=weight)
                    scores[out] = fit.decision_function(K[out])
            except InputError:  # Too few rows of a class to hold any out, so nothing is shown.
                scores[:] = 0
            yield scores, signs

    def _columns(self, pair: int) -> tuple[int, ...]:
        """The model's column for a pair or, one-against-rest, its later and earlier class's."""
        is_by_class = isinstance(self.model.scheme, OneVsRest)
        return class_pairs(len(self.model.classes))[pair][::-1] if is_by_class else (pair,)

    def _rows(self, column: int) -> Indices:
        own = np.isin(self.y, class_pairs(len(self.model.classes))[column])
        return np.flatnonzero(own if self.weight is None else own & (self.weight > 0))

    def _signs(self, column: int, rows: Indices) -> Floats:
        return np.where(self.y[rows] == class_pairs(len(self.model.classes))[column][1], 1.0, -1.0)

    def _bounds(self, column: int, rows: Indices, signs: Floats) -> Floats:
        """Each row's C, as far as the coefficients show it. It need only be roughly right."""
        coef = self.model.column_coef(self._columns(column)[0])
        coef = np.array([-self.C, self.C]) if isinstance(self.model, LinearModel) else coef
        C = np.where(signs > 0, coef.max(initial=0.0), -coef.min(initial=0.0))
        return C if self.weight is None else C * self.weight[rows] / self.weight[rows].max()


def judge_calibration(
    training: TrainingRows, probes: Rows, evidence: Evidence, bar: Bar
) -> list[Finding]:
    """Judge the probabilities that a model showed, and the calibrator that it stores."""
    findings = judge_probabilities(training.model, probes, evidence, bar, training.separated())
    return findings + judge_calibrator(training, bar)


def judge_calibrator(training: TrainingRows, bar: Bar) -> list[Finding]:
    """Judge `training.model.link`, if there is one."""
    match link := training.model.link:
        case Sigmoids():
            return [_judge_sigmoids(link, training)]
        case DensityMarks():
            return blame([_judge_marks(link, training, bar)], OTHER_MARKS)
        case LaplaceNoise():
            status = Status.PASS if 0 <= link.scale < np.inf else Status.FAIL
            message = f"the scale of its errors is {link.scale:.6g}; it must be finite, and not < 0"
            return [Finding(CHECK, status, message)]
    return []


def _judge_sigmoids(link: Sigmoids, training: TrainingRows) -> Finding:
    if not np.isfinite([link.slope, link.offset]).all():
        return Finding(
            CHECK, Status.FAIL, "Platt's A or B is not finite", mistake=Mistake.CALIBRATOR
        )
    model, doubt = training.model, None
    for column, pair in enumerate(class_pairs(len(model.classes))):
        slope, offset = link.slope[column], link.offset[column]
        if all(is_gross(slope * f + offset, f, signs) for f, signs in training.scores(column)):
            first, second = model.classes[list(pair)].tolist()
            low, high = scipy.special.expit([offset - slope, offset + slope])
            message = (
                f"the classes {first!r} and {second!r} are well separated, but the calibrator "
                f"gives {second!r} the probability {high:.3g} on its own margin and {low:.3g} on "
                "the other's"
            )
            if _may_be_flattened(slope, offset, training, column):
                doubt = because(Finding(CHECK, Status.INCONCLUSIVE, message), FLATTENED)
                continue
            fault = "reversed: is the sign of A wrong?" if slope < 0 else "flat or far off centre"
            cause = Cause(Mistake.CALIBRATOR, f"the sigmoid is {fault}")
            return blame([Finding(CHECK, Status.FAIL, message)], cause)[0]
    message = "no sigmoid is grossly wrong on well separated classes"
    return doubt or Finding(CHECK, Status.PASS, message)


def _may_be_flattened(slope: float, offset: float, training: TrainingRows, column: int) -> bool:
    """Whether the sigmoid is merely flat, where sound code can make it so.

    Platt's targets stop short of 0 and 1, so one held-out score that outweighs all the others
    flattens his fit. Outliers give such scores, and so may a fold of a model with no steady scale.
    """
    scores, signs = next(training.scores(column))
    is_flat = _loss(slope * scores + offset, signs) <= (1 + GROSS_SHARE) * _prior_loss(signs)
    return is_flat and (not training.keeps_its_scale or np.abs(scores).max() > len(scores))


def is_gross(logits: Floats, scores: Floats, signs: Floats) -> bool:
    """Whether a calibrator's `logits` tell next to nothing where the scores separate well."""
    gain = _prior_loss(signs) - _loss(logits, signs)
    if gain >= GROSS_SHARE * _prior_loss(signs):
        return False
    best = _best_gain(scores, signs)
    return best is not None and gain < GROSS_SHARE * best


def _best_gain(scores: Floats, signs: Floats) -> float | None:
    """The log loss that the best rising sigmoid removes, or None unless it separates well."""
    low, high = scores[signs < 0], scores[signs > 0]
    if not (low.size and high.size and np.median(high) - np.median(low) >= SEPARATED_MARGIN):
        return None
    features = np.column_stack([(scores - scores.mean()) / scores.std(), np.ones(len(scores))])

    def loss(line: Floats) -> tuple[float, Floats]:
        logits = features @ line
        return _loss(logits, signs), -(signs * scipy.special.expit(-signs * logits)) @ features

    prior = _prior_loss(signs)
    gain = (
        prior
        - scipy.optimize.minimize(loss, np.zeros(2), jac=True, bounds=[(0, None), (None, None)]).fun
    )
    return float(gain) if gain >= max(SEPARATED_NATS, SEPARATED_SHARE * prior) else None


def _loss(logits: Floats, signs: Floats) -> float:
    return float(np.logaddexp(0, -signs * logits).sum())


def _prior_loss(signs: Floats) -> float:
    """The log loss of knowing only the sizes of the two classes."""
    sizes = np.unique(signs, return_counts=True)[1]
    return float(-(sizes * np.log(sizes / len(signs))).sum())


def _judge_marks(link: DensityMarks, training: TrainingRows, bar: Bar) -> Finding:
    """Check a one-class model's density marks.

    The marks follow from the training scores. One that is 0 but for rounding may be either.
    """
    expected = Expected.of(training.model, training.X, np.zeros(1), bar)
    scores, limit = np.sort(expected.scores[:, 0]), float(expected.allowance.max())
    fewest, most = np.searchsorted(scores, [-limit, limit])
    half = MARK_COUNT // 2
    counts = range(max(fewest, half), min(most, len(scores) - half) + 1)
    errors = [np.abs(DensityMarks.of_scores(scores, n).marks - link.marks).max() for n in counts]
    error = min(errors, default=np.inf)
    message = f"the density marks are up to {error:.3g} from those of the training scores"
    return within(CHECK, error, limit, message)
