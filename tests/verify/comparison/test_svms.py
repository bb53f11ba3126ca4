import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from svm_verify.comparison import svms

CANDIDATES = {
    "rbf": [{"C": C, "gamma": g} for C, g in [(10.0, 0.05), (0.01, 0.3), (1.0, 40.0)]],
    "linear": [{"C": C} for C in [5.0, 0.001, 0.3, 50.0, 0.3, 0.04]],
}


@pytest.mark.parametrize("shared_entries", [svms.SHARED_ENTRIES, 0])
@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("kernel", CANDIDATES)
def test_each_candidate_predicts_as_svc_does(kernel, class_count, shared_entries, monkeypatch):
    monkeypatch.setattr(svms, "SHARED_ENTRIES", shared_entries)
    X, y = make_classification(
        130, 8, n_informative=5, n_classes=class_count, class_sep=1.5, random_state=1
    )
    X, y, Z = X[:90], y[:90], X[90:]
    predictions = svms.predict_with_svms(kernel, CANDIDATES[kernel], X, y, Z)
    for candidate, prediction in zip(CANDIDATES[kernel], predictions, strict=True):
        peer = SVC(kernel=kernel, tol=1e-7, **candidate).fit(X, y)
        expected = peer.decision_function(Z).reshape(len(Z), -1)
        assert prediction.scores == pytest.approx(expected, abs=2e-3)
        assert prediction.labels.tolist() == peer.predict(Z).tolist()
