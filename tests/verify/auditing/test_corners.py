"""Faults that the zoo's classes cannot hold, and correct targets that resemble them."""

import numpy as np
import pytest
from sklearn.svm import SVC

from support.zoo import Svm, labels_only, scores_only
from svm_verify import audit

pytestmark = pytest.mark.filterwarnings("ignore")


def audited(target, only):
    return audit(target, only=only, jobs=0, shrink=False)


def failing(target, only):
    return {finding.case for finding in audited(target, only).failures}


@pytest.mark.parametrize("output", ["decision", "predict"])
def test_an_exporter_that_ignores_constant_columns_fails(output):
    def load(model):
        vectors = model.support_vectors_
        method = model.predict if output == "predict" else model.decision_function
        return {output: lambda Z: method(np.where(np.ptp(vectors, axis=0) > 0, Z, vectors[0]))}

    assert failing(load, "rbf-constant-column rbf-ring") == {"rbf-constant-column"}


def test_a_trainer_that_reuses_one_model_fails_only_where_two_are_in_use():
    model = SVC()

    def train(X, y, *, C, gamma):
        return {"predict": model.set_params(C=C, gamma=gamma).fit(X, y).predict}

    assert failing(train, "refit interleaved") == {"rbf-two-models"}


def test_an_exporter_that_loads_into_one_place_fails_only_where_two_are_in_use():
    loaded = []

    def load(model):
        loaded.append(model)
        return lambda Z: loaded[-1].predict(Z)

    assert failing(load, "rbf-refit rbf-two-models") == {"rbf-two-models"}


def test_a_trainer_that_sorts_class_numbers_as_text_fails():
    def train(X, y, *, C, gamma, n_classes):
        model = SVC(C=C, gamma=gamma).fit(X, y.astype(str))
        return {"predict": lambda Z: np.searchsorted(model.classes_, model.predict(Z))}

    assert failing(train, "rbf-four-classes rbf-eleven-classes") == {"rbf-eleven-classes"}


def test_a_drop_in_that_refuses_the_word_balanced_is_not_failed():
    class TakesMappingsOnly(Svm):
        def fit(self, X, y, sample_weight=None):
            dict(self.class_weight or {})
            return super().fit(X, y, sample_weight)

    cases = audited(TakesMappingsOnly, "balanced").facts["cases"]
    assert {case["status"] for case in cases} == {"unsupported"}


class CHalved(Svm):
    def bounds(self, y, weight):
        return super().bounds(y, weight) / 2


class GammaStuck(Svm):
    def used_gamma(self):
        return 0.5


class GammaAlwaysAuto(Svm):
    def used_gamma(self):
        return 1 / self.X_.shape[1]


@pytest.mark.parametrize(
    ("solver", "wording"),
    [
        (scores_only(CHalved), "C were halved"),
        (GammaStuck, "gamma were 0.5, not 0.375: it is off by"),
        (GammaAlwaysAuto, 'replaced by "auto"'),
    ],
)
def test_a_wording_that_fits_by_luck_is_not_the_one_reported(solver, wording):
    cases = "rbf-overlapping rbf-low-C rbf-unbalanced rbf-constant-column rbf-sparse rbf-wide"
    assert wording in audited(solver, cases).failures[0].cause


def test_a_halved_C_is_not_called_ignored_from_labels():
    failures = audited(labels_only(CHalved), "*-overlapping *-low-C").failures
    assert failures
    assert not any("ignored" in (finding.cause or "") for finding in failures)
