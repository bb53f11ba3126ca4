"""`CalibratedClassifierCV`: hold each stored calibrator to one that is fitted afresh."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from svm_verify.certifying.calibrated_folds import (
    FORMULAS,
    UNKNOWN_FOLDS,
    CalibratedFolds,
    calibrated_method,
)
from svm_verify.certifying.parts import (
    FittedPart,
    answers_of,
    way_to_the_svm,
    weight_keyword,
)
from svm_verify.certifying.unwrapping import Doubt, is_a, some_rows, unwrap
from svm_verify.checks.calibrator import CHECK, FOLDS, MOST_REFITTED, is_gross
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.findings import Finding, Status, because, blame, within
from svm_verify.core.link import COUPLING_STOP
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.targets.inputs import seeded
from svm_verify.tolerances.probabilities import SAME_CALIBRATOR, SAME_FOLD

OTHER_FOLDS = Doubt.of(
    "data.folds",
    "it does not pass on its fold of X, and no calibrator was fitted on these folds either",
    Cause(Mistake.DATA, "X is not in the order of fitting, which decides the folds"),
)
NOT_REFITTED = Cause(
    Mistake.DATA,
    "the calibrator is wrong, or its fit cannot be repeated: give X in the order of fitting, with "
    "its weights, and give every step, search and solver a random_state",
)
OTHER_CALIBRATOR = Cause(
    Mistake.CALIBRATOR, "the calibrator is reversed, damaged, or another fold's or class's"
)
LABELS_AS_COLUMNS = Cause(
    Mistake.CALIBRATOR,
    "scikit-learn 1.9 fits a temperature as if the labels were 0, 1, 2, …: encode them so",
)


class Calibrated(CalibratedFolds):
    """Adds the findings on each calibrator: exact where its folds are known, and else gross."""

    def findings(self, parts: Sequence[FittedPart], *, parts_pass: bool) -> Iterator[Finding]:
        yield from super().findings(parts, parts_pass=parts_pass)
        for number, (pair, part) in enumerate(zip(self._pairs, parts, strict=True)):
            is_settled = parts_pass and not self.seen.doubt
            if self._is_an_ensemble and self._folds:
                if is_settled:
                    held_out = self._folds[number][1]
                    finding = self._against_fresh(pair, self._scores_at(pair, held_out), held_out)
                    yield replace(finding, case=part.name)
            elif is_settled and not (self._is_an_ensemble or self._is_frozen):
                yield self._against_refits(pair)
            else:
                yield replace(self._unless_gross(pair), case=part.name)

    def doubt_about_rows(self) -> Doubt | None:
        """Another order of X gives other folds, which an SVM without vectors cannot show.

        A calibrator can: it confirms its fold if it is just what the held-out rows give, and is
        not what any rows would.
        """
        if not (self._is_an_ensemble and self._folds):
            return None
        with suppress(KeyError, ValueError):  # It gives no answer on these rows.
            for pair, folds in zip(self._pairs, self._folds, strict=True):
                trained, held_out = (
                    self._distance(pair, self._scores_at(pair, own), own, on_a_grid=True)
                    for own in folds
                )
                if held_out <= SAME_FOLD < trained:
                    return None
        return OTHER_FOLDS

    def _against_refits(self, pair: Any) -> Finding:
        """Without an ensemble the folds' estimators are not kept, so copies are fitted again.

        A calibrator that differs fails only if the fit is shown to be repeated just as it was.
        """
        everyone, tried = np.arange(len(self.codes)), []
        weighted = {weight_keyword(pair.estimator): self.seen.weight}
        for given in [{}] if self.seen.weight is None else [weighted, {}]:
            if self._folds and (scores := self._held_out(pair, self._folds, given)) is not None:
                finding = self._against_fresh(pair, scores, everyone)
                if not finding.failed or self._comes_out_the_same(pair.estimator, given):
                    return finding
                tried.append(because(replace(finding, status=Status.INCONCLUSIVE), NOT_REFITTED))
        if (gross := self._unless_gross(pair)).failed:
            return gross
        return tried[0] if tried else UNKNOWN_FOLDS.finding

    def _comes_out_the_same(self, estimator: Any, fit_params: dict[str, Any]) -> bool:
        """Whether a copy fitted on all rows has the estimator's scores and indices, to the bit.

        Another order of the rows, another seed or another weight would change the solver's path.
        An unseeded search or selection may agree by chance, and choose otherwise in a fold. So
        nothing but the SVM may draw random numbers.
        """
        from sklearn.base import clone
        from sklearn.utils import check_random_state

        copy = clone(estimator)
        if getattr(svm := way_to_the_svm(copy)[-1], "random_state", 0) is None:
            svm.random_state = 1
        with seeded(1), warnings.catch_warnings(action="ignore"):
            before = deepcopy(shared := check_random_state(None))
            copy.fit(deepcopy(self.seen.X), self._y, **fit_params)
            if shared.random() != before.random():
                return False
        rows = some_rows(self.seen.X, np.arange(min(len(self.codes), MOST_REFITTED)))
        both = estimator, copy
        scores = [self._scores(answers_of(own, rows, [calibrated_method(own)])) for own in both]
        support = [getattr(unwrap(own).svm, "support_", ()) for own in both]
        return all(np.array_equal(old, new) for old, new in (scores, support))

    def _against_fresh(self, pair: Any, scores: Floats, rows: Indices) -> Finding:
        """The held-out scores fix the calibrators, so fresh ones must agree with those stored."""
        error = self._distance(pair, scores, rows)
        message = f"its probabilities average {error:.2g} from those that the held-out rows give"
        return blame([within(CHECK, error, SAME_CALIBRATOR, message)], self._cause)[0]

    def _distance(
        self, pair: Any, scores: Floats, rows: Indices, *, on_a_grid: bool = False
    ) -> float:
        """The mean distance of the stored calibrators from fresh ones, fitted on those rows.

        It is taken at their scores, or else on a grid that also covers the gaps between those.
        """
        codes = self.codes[rows]
        at = np.linspace(scores.min(axis=0), scores.max(axis=0)) if on_a_grid else scores
        stored = self._probabilities(pair, pair.calibrators, at)
        # Weights that were addressed to a step of a Pipeline never reached the calibrators.
        weights = [] if self.seen.weight is None else [np.asarray(self.seen.weight, float)[rows]]
        fresh = (self._fresh(pair, scores, codes, weight) for weight in [*weights, None])
        errors = (np.abs(self._probabilities(pair, own, at) - stored) for own in fresh)
        return min(float(error.max(axis=1).mean()) for error in errors)

    def _fresh(self, pair: Any, scores: Floats, codes: Indices, weight: Any = None) -> list[Any]:
        """Calibrators like the pair's, fitted on these scores."""
        from sklearn.base import clone

        columns = zip(scores.T, codes == self._places(pair)[:, None], strict=False)
        data = [(scores, codes)] if self.fitted.method == "temperature" else list(columns)
        return [clone(pair.calibrators[0]).fit(f, y * 1, weight) for f, y in data]

    def _unless_gross(self, pair: Any) -> Finding:
        """The scores that the calibrators were fitted on are not kept, so only a gross fault shows.

        The estimator's own scores clear nearly every sound one. They cannot condemn it, since a
        narrow kernel separates even noise, so held-out scores must agree.
        """
        from sklearn.model_selection import StratifiedKFold

        rows = np.random.default_rng(0).permutation(len(self.codes))[:MOST_REFITTED]
        is_negative = self.fitted.method == "temperature" and not pair.calibrators[0].beta_ > 0
        gross = self._gross_classes(pair, self._scores_at(pair, rows), self.codes[rows])
        if gross:
            # Unshuffled folds of sorted rows can rightly give a poor calibrator, so its own count.
            is_apart = self._is_frozen or self._is_an_ensemble
            folds = StratifiedKFold(FOLDS, shuffle=True) if is_apart else self.fitted.cv
            held = self._held_out(pair, folds, {})
            gross &= (
                set() if held is None else self._gross_classes(pair, held[rows], self.codes[rows])
            )
        if not (gross or is_negative):
            return Finding(CHECK, Status.PASS, "no calibrator is grossly wrong")
        message = "its temperature is not a positive number"
        if gross:
            label = self.classes.tolist()[min(gross)]
            message = f"the scores tell class {label!r} well, and its calibrator does not"
        return because(Finding(CHECK, Status.FAIL, message), self._cause)

    def _gross_classes(self, pair: Any, scores: Floats, codes: Indices) -> set[int]:
        """The classes that these scores separate well, while their calibrator hardly does."""

        def gross_under(calibrators: Sequence[Any]) -> set[int]:
            if is_joint:
                table = list(self._probabilities(pair, calibrators, scores).T[places])
            else:
                table = list(map(FORMULAS[self.fitted.method], calibrators, columns))
            return {
                int(place)
                for place, chances, own in zip(places, table, columns, strict=False)
                if self._is_gross(chances, own, np.where(codes == place, 1.0, -1.0))
            }

        places, is_joint = self._places(pair), self.fitted.method == "temperature"
        columns = scores.T[places] if is_joint else scores.T
        gross = gross_under(pair.calibrators)
        # A sound one may fail too: a huge score flattens a sigmoid, and one temperature serves all.
        if gross:
            gross -= gross_under(self._fresh(pair, scores, codes))
        return gross

    def _is_gross(self, chances: Floats, scores: Floats, signs: Floats) -> bool:
        # Weights, or rows of its own, may rightly put it far off centre. Nothing reverses it.
        may_be_off_centre = self._is_frozen or self.seen.weight is not None
        rise = chances[scores.argmax()] - chances[scores.argmin()]
        if may_be_off_centre and rise > COUPLING_STOP:
            return False
        return is_gross(logit(chances.clip(COUPLING_STOP, 1 - COUPLING_STOP)), scores, signs)

    @property
    def _cause(self) -> Cause:
        is_numbered = np.array_equal(self._labels, range(len(self.classes)))
        is_exposed = self.fitted.method == "temperature" and not is_numbered
        return LABELS_AS_COLUMNS if is_exposed else OTHER_CALIBRATOR

    def _held_out(self, pair: Any, folds: Any, fit_params: dict[str, Any]) -> Floats | None:
        """Each row's scores from a copy that was fitted without it. None if there can be none."""
        from sklearn.model_selection import cross_val_predict

        own = (
            pair.estimator.estimator if is_a(pair.estimator, "FrozenEstimator") else pair.estimator
        )
        options = {"cv": deepcopy(folds), "method": calibrated_method(own), "params": fit_params}
        try:
            with seeded(0), warnings.catch_warnings(action="ignore"):
                scores = cross_val_predict(own, self.seen.X, self._y, **options)
        except (ValueError, TypeError):
            return None
        return self._scores({calibrated_method(own): scores})
