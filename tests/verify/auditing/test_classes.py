"""Whole audits of classes: every output that their users call is judged."""

from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from support.handwritten import Plain, gram
from svm_verify import InputError, audit, certify
from svm_verify.testing import parametrize_with_cases

here = partial(audit, jobs=0, shrink=False)


class PredictsTheLoser(SVC):
    def predict(self, X):
        return self.classes_[self.decision_function(X).argmin(axis=1)]


class RanksBackwards(SVC):
    def decision_function(self, X):
        scores = super().decision_function(X)
        return -scores if self.decision_function_shape == "ovr" else scores


@pytest.mark.parametrize(
    ("model", "check"),
    [(PredictsTheLoser(break_ties=True), "labels.batch"), (RanksBackwards(), "labels.ovr")],
)
def test_multiclass_outputs_are_judged_as_configured(model, check):
    X, y = load_iris(return_X_y=True)
    for result in (here(model, only="multiclass", skip="heavy"), certify(model.fit(X, y), X, y)):
        assert check in {finding.check for finding in result.failures}


def test_breaking_ties_by_score_is_sound():
    assert here(SVC(break_ties=True), only="multiclass", skip="heavy").verdict == "pass"


def test_a_drop_in_must_return_the_labels_that_it_was_given():
    class ReturnsPositions(SVC):
        def predict(self, X):
            return (self.decision_function(X) > 0).astype(int)

    result = here(ReturnsPositions, only="small")
    assert "labels given to fit" in result.failures[0].message


class ZeroOneInSignOut(Plain):
    def fit(self, X, y):
        assert set(y) == {0, 1}
        super().fit(X, 2 * y - 1)


def test_a_class_that_never_answers_in_the_labels_it_takes_fails():
    result = here(ZeroOneInSignOut, only="*-separable")
    assert "given to fit, [0, 1], but it returns −1 and +1" in result.failures[0].message


def test_a_wrong_class_is_not_given_the_labels_that_crash_it():
    class Inverted(ZeroOneInSignOut):
        def predict(self, Z):
            return (self.scores(Z) < 0).astype(int)

    assert here(Inverted, only="*-separable").failures[0].mistake == "sign"


@pytest.mark.parametrize(("default", "verdict"), [("rbf", "fail"), ("linear", "pass")])
def test_a_class_may_decline_any_kernel_but_its_default(default, verdict):
    class OnlyLinear(Plain):
        def gram(self, A, B):
            return {"linear": partial(gram, kernel="linear")}[self.kernel](A, B)

    assert here(OnlyLinear(kernel=default), only="small").verdict == verdict


@pytest.mark.parametrize("train", [lambda X, y, C, sigma=1: {}, lambda X, y, c=1: {}])
def test_a_function_with_another_name_for_a_setting_is_refused(train):
    with pytest.raises(InputError, match="in its place"):
        here(train)


def test_a_crash_points_to_the_users_line_and_not_into_a_library():
    result = here(lambda X, y, C: SVC().fit(X, np.zeros(len(y))), only="linear-separable")
    assert "test_classes.py, line" in result.failures[0].message


def test_pytest_ids_hold_no_address():
    mark = parametrize_with_cases([Plain(), partial(gram)], only="rbf-ring")
    ids = [parameter.id for parameter in mark.args[1]]
    assert ids[0] == "Plain(…)-rbf-ring"
    assert not any("0x" in name for name in ids)
