"""The six models and their search spaces."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.stats import loguniform, randint, uniform
from sklearn.model_selection import ParameterSampler

from svm_verify.comparison.settings import CompareOptions

Candidate: TypeAlias = dict[str, Any]

SVMS = ("rbf", "linear")


@dataclass(frozen=True)
class Contender:
    """A model's title, its search `space` by scikit-learn's names, and whether X is `scaled`."""

    title: str
    space: dict[str, Any]
    scaled: bool = True


MODELS = {
    "rbf": Contender("RBF SVM", {"C": loguniform(1e-2, 1e2)}),
    "linear": Contender("Linear SVM", {"C": loguniform(1e-3, 1e2)}),
    "forest": Contender(
        "Random forest",
        {
            "n_estimators": randint(100, 600),
            "max_depth": [None, 5, 10, 15, 20, 30],
            "max_features": ["sqrt", "log2"],
            "min_samples_leaf": randint(1, 10),
        },
        scaled=False,
    ),
    "boosting": Contender(
        "Histogram boosting",
        {
            "learning_rate": loguniform(0.01, 0.3),
            "max_iter": randint(50, 400),
            "max_leaf_nodes": randint(15, 80),
            "l2_regularization": uniform(0, 2),
        },
        scaled=False,
    ),
    "knn": Contender(
        "KNN", {"n_neighbors": randint(3, 31), "weights": ["uniform", "distance"], "p": [1, 2]}
    ),
    "logistic": Contender("Logistic regression", {"C": loguniform(1e-3, 1e2)}),
}


def draw_candidates(model: str, settings: CompareOptions) -> list[Candidate]:
    """Draw the settings to try: the same that `RandomizedSearchCV` draws with this seed."""
    space = MODELS[model].space
    if model == "rbf":
        space = space | {"gamma": loguniform(*settings.gamma_range)}
    return [
        {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in drawn.items()
        }
        for drawn in ParameterSampler(space, settings.candidates, random_state=settings.seed)
    ]
