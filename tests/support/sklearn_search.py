"""The nested search as scikit-learn's own tools run it, to hold `compare` against."""

import numpy as np
from scipy.stats import loguniform
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svm_verify.comparison.metrics import Prediction

SPACES = {
    "rbf": {"svc__C": loguniform(1e-2, 1e2), "svc__gamma": loguniform(1e-3, 1)},
    "linear": {"svc__C": loguniform(1e-3, 1e2)},
}


def sklearn_search(kernel, X, y, folds, candidates, seed, jobs=1, tol=1e-3):
    """The pooled prediction, and the settings chosen in each outer fold."""
    binary = y.max() == 1
    scores, labels, chosen = np.empty((len(y), 1 if binary else y.max() + 1)), y * 0, []
    for (train, test), inner in folds:
        search = RandomizedSearchCV(
            make_pipeline(StandardScaler(), SVC(kernel=kernel, tol=tol)),
            SPACES[kernel],
            n_iter=candidates,
            scoring="roc_auc" if binary else "f1_macro",
            cv=[[np.searchsorted(train, part) for part in split] for split in inner],
            random_state=seed,
            n_jobs=jobs,
        ).fit(X[train], y[train])
        scores[test] = search.decision_function(X[test]).reshape(len(test), -1)
        labels[test] = search.predict(X[test])
        chosen.append({k.removeprefix("svc__"): v for k, v in search.best_params_.items()})
    return Prediction(scores, labels), chosen
