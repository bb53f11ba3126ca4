"""`CalibratedClassifierCV`: the folds of its estimators, and the answers that follow from them."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from svm_verify.certifying.parts import (
    PROBABILITIES,
    SCORES,
    Answers,
    Due,
    FittedPart,
    Wrapper,
    answers_of,
    highest,
    normalised,
)
from svm_verify.certifying.unwrapping import Doubt, some_rows, unwrap
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.targets.inputs import seeded

# Each method's formula, from what its calibrator stores. A temperature takes all columns at once.
FORMULAS = {
    "sigmoid": lambda own, f: expit(-(own.a_ * f + own.b_)),
    "isotonic": lambda own, f: np.interp(f, own.X_thresholds_, own.y_thresholds_),
    "temperature": lambda own, f: softmax(own.beta_ * f, axis=1),
}
UNKNOWN_FOLDS = Doubt.of(
    "data.folds",
    "the folds of CalibratedClassifierCV cannot be made again, so their rows are not known",
    Cause(
        Mistake.DATA,
        "give groups= if the splitter needs them. If it shuffles, fit again with an integer "
        "random_state in it, or a list of folds; check_golden seeds it for you",
    ),
)
FITTED_APART = Doubt.of(
    "data.frozen",
    "the frozen estimator was fitted apart from its calibrator, and does not pass on these rows",
    Cause(
        Mistake.DATA,
        "give the rows that the SVM was trained on, not those that it was calibrated on. "
        "If these are they, certify the frozen estimator alone",
    ),
)


class CalibratedFolds(Wrapper):
    """The mean of the calibrated scores of an estimator for each fold, or of one for all rows."""

    learned, has_classes = "calibrated_classifiers_", True

    def parts(self) -> list[FittedPart]:
        if self.fitted.method not in FORMULAS:
            raise InputError(f"{self.name} is not understood with method={self.fitted.method!r}")
        estimators, seen = [pair.estimator for pair in self._pairs], self.seen
        seen = replace(seen, y=self._y)
        if seen.weight is not None and not _takes_weights(estimators[0]):
            seen = replace(seen, may_lack_weights=True)
        if self._is_an_ensemble and self._folds:
            places = [
                FittedPart(f"fold {n}", None, seen.at(rows), rows)
                for n, (rows, _) in enumerate(self._folds, 1)
            ]
            return self.paired(estimators, places)
        if not (self._is_frozen or self._is_an_ensemble):
            return self.paired(estimators, [FittedPart("", None, seen)])
        seen = replace(seen, doubt=FITTED_APART if self._is_frozen else UNKNOWN_FOLDS)
        names = [f"fold {n + 1}" * (len(estimators) > 1) for n in range(len(estimators))]
        return [FittedPart(name, own, seen) for name, own in zip(names, estimators, strict=True)]

    def due(self, answers: Sequence[Answers], count: int) -> Due:
        tables = [
            self._probabilities(pair, pair.calibrators, self._scores(own))
            for pair, own in zip(self._pairs, answers, strict=True)
        ]
        mean = np.mean(tables, axis=0)
        return highest(self.classes, mean, {PROBABILITIES: mean})

    @property
    def _pairs(self) -> list[Any]:
        """Each holds an `estimator` and its `calibrators`."""
        return list(self.fitted.calibrated_classifiers_)

    @cached_property
    def _labels(self) -> Any:
        """The classes as its estimators got them. Under a temperature, texts become numbers."""
        own = np.asarray(getattr(self._pairs[0].estimator, "classes_", self.classes))
        is_numbered = isinstance(self.classes[0], str) and own.dtype.kind == "i"
        return np.arange(len(self.classes)) if is_numbered else self.classes

    @property
    def _y(self) -> Any:
        return self._labels[self.codes]

    @cached_property
    def _is_frozen(self) -> bool:
        is_prefit = isinstance(self.fitted.cv, str)
        return is_prefit or unwrap(self._pairs[0].estimator).is_frozen

    @property
    def _is_an_ensemble(self) -> bool:
        return bool(self.fitted.ensemble) and not self._is_frozen

    @cached_property
    def _folds(self) -> list[tuple[Indices, Indices]] | None:
        """Each fold's training and held-out rows, if they come out the same every time."""
        from sklearn.model_selection import check_cv

        def drawn(seed: int) -> list[tuple[Indices, Indices]]:
            with seeded(seed), warnings.catch_warnings(action="ignore"):
                folds = splitter.split(self.seen.X, y, self.seen.groups)
                return [(everyone[train], everyone[test]) for train, test in folds]

        y, everyone = self.classes[self.codes], np.arange(len(self.codes))
        try:
            splitter = check_cv(deepcopy(self.fitted.cv), y, classifier=True)
            first, second = drawn(0), drawn(1)
        except (ValueError, TypeError, IndexError):
            return None
        pairs = zip(first, second, strict=False)
        return first if all(np.array_equal(one[0], other[0]) for one, other in pairs) else None

    def _scores(self, answers: Answers) -> Floats:
        """What the calibrators take: scores or else probabilities, a column for each."""
        own = answers[SCORES] if SCORES in answers else answers[PROBABILITIES]
        own = own.reshape(len(own), -1)
        if self.fitted.method != "temperature":
            return own[:, -1:] if len(self.classes) == 2 else own
        return np.hstack([-own, own]) if own.shape[1] == 1 else own

    def _scores_at(self, pair: Any, rows: Indices) -> Floats:
        own = pair.estimator
        return self._scores(answers_of(own, some_rows(self.seen.X, rows), [calibrated_method(own)]))

    def _places(self, pair: Any) -> Indices:
        """The class of each column of scores. A fold may lack some."""
        if len(self.classes) == 2:
            return np.array([1])
        return np.flatnonzero(np.isin(self._labels, pair.estimator.classes_))

    def _probabilities(self, pair: Any, calibrators: Sequence[Any], scores: Floats) -> Floats:
        formula, count = FORMULAS[self.fitted.method], len(self.classes)
        if self.fitted.method == "temperature":
            is_logarithmic = not hasattr(pair.estimator, SCORES)
            return formula(calibrators[0], np.log(scores + 1e-12) if is_logarithmic else scores)
        table = np.zeros((len(scores), count))
        for place, own, column in zip(self._places(pair), calibrators, scores.T, strict=False):
            table[:, place] = formula(own, column)
        return np.c_[1 - table[:, 1], table[:, 1]] if count == 2 else normalised(table, 1 / count)


def calibrated_method(estimator: Any) -> str:
    """The method whose answers are calibrated."""
    return SCORES if hasattr(estimator, SCORES) else PROBABILITIES


def _takes_weights(estimator: Any) -> bool:
    """If not, a plain `sample_weight` goes to the calibrators alone."""
    from sklearn.utils.validation import has_fit_parameter

    return bool(has_fit_parameter(estimator, "sample_weight"))
