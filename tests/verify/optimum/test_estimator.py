import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from svm_verify import ExactSVC

X, y = load_iris(return_X_y=True)


@parametrize_with_checks([ExactSVC(), ExactSVC(kernel="precomputed")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_matrix])
def test_it_stands_in_for_SVC(kernel, form):
    peer = SVC(kernel=kernel, class_weight={1: 2}, decision_function_shape="ovo", tol=1e-8)
    settings = {name: value for name, value in peer.get_params().items() if name != "probability"}
    ours = pickle.loads(pickle.dumps(ExactSVC(**settings).fit(form(X), y)))
    assert ours.certified_
    assert ours.violation_.max() <= 1e-9
    expected = peer.fit(X, y).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(form(X)), expected, atol=2e-3)


def test_it_works_in_a_search():
    search = GridSearchCV(make_pipeline(StandardScaler(), ExactSVC()), {"exactsvc__C": [1e-3, 10]})
    assert search.fit(X, y).best_score_ > 0.95


def test_an_uncertified_fit_warns():
    with pytest.warns(ConvergenceWarning, match="centre and scale"):
        fitted = ExactSVC(kernel="linear").fit(X + 1e8, y)
    assert not fitted.certified_
