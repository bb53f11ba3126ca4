"""The four models that scikit-learn fits."""

from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from svm_verify.comparison.metrics import Prediction
from svm_verify.comparison.models import Candidate
from svm_verify.core.arrays import Floats, Indices


def predict_with_sklearn(
    model: str, candidate: Candidate, seed: int, X: Floats, y: Indices, Z: Floats
) -> Prediction:
    probabilities = _estimator(model, candidate, seed, len(y)).fit(X, y).predict_proba(Z)
    scores = probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities
    return Prediction(scores, probabilities.argmax(axis=1))


def _estimator(model: str, candidate: Candidate, seed: int, row_count: int) -> BaseEstimator:
    if model == "forest":
        return RandomForestClassifier(random_state=seed, **candidate)
    if model == "boosting":
        return HistGradientBoostingClassifier(early_stopping=False, random_state=seed, **candidate)
    if model == "logistic":
        logistic = LogisticRegression(max_iter=5000, random_state=seed)
        # scikit-learn 1.10 replaces C by its inverse.
        penalty = {"alpha": 1 / candidate["C"]} if hasattr(logistic, "alpha") else candidate
        return logistic.set_params(**penalty)
    # A small table may have fewer rows than the candidate has neighbours.
    neighbours = min(candidate["n_neighbors"], row_count)
    return KNeighborsClassifier(**candidate | {"n_neighbors": neighbours})
