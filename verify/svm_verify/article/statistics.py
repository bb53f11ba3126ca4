"""Computations on data, in floats. Each returns its results by name.

scikit-learn is imported where it is used, because most claims do without it.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

import svm_fixtures
from svm_verify.article.duals import Computations, Results, example_of
from svm_verify.kernels.kernel import Kernel
from svm_verify.mercer import check_kernel


@cache
def data_set(name: str) -> Results:
    from svm_verify.comparison.overview import describe

    X, y = svm_fixtures.dataset(name)
    overview = describe(X, np.unique(y, return_inverse=True)[1], None)
    return {
        "rows": overview.rows,
        "features": overview.features,
        "classes": overview.classes,
        "n/d": Fraction(overview.rows, overview.features),
        "silhouette": overview.silhouette,
    }


def silhouette(**points: Any) -> Results:
    """The silhouette score of the classes, on the unscaled rows."""
    from sklearn.metrics import silhouette_score

    example = example_of(**points).in_floats()
    return {"silhouette": float(silhouette_score(example.X, example.y))}


def pooling(labels: Sequence[Sequence[int]], scores: Sequence[Sequence[int]]) -> Results:
    """Compare the folds' mean ROC-AUC with the pooled one. Each argument has a list a fold."""
    from sklearn.metrics import roc_auc_score

    mean = np.mean(list(map(roc_auc_score, labels, scores)))
    pooled = roc_auc_score(np.concatenate(labels), np.concatenate(scores))
    return {"mean ROC-AUC": mean, "pooled ROC-AUC": pooled, "they differ": bool(mean != pooled)}


def folds(rows: int, people: int = 1, grouped: bool = False) -> Results:
    """Deal rows out to people in turn, split them into five folds, and count who lands where."""
    from sklearn.model_selection import GroupKFold, KFold

    person = np.arange(rows) % people
    splits = list(GroupKFold(5).split(person, groups=person) if grouped else KFold(5).split(person))
    sizes = [len(test) for _, test in splits]
    trained, tested = (set(person[part]) for part in splits[0])
    return {
        "sizes": sizes,
        "equal sizes": len(set(sizes)) == 1,
        "people in training, in test": [len(trained), len(tested)],
        "people on both sides": len(trained & tested),
    }


def mercer(kernel: str) -> Results:
    return {"Gram matrices pass": bool(check_kernel(Kernel(kernel).matrix))}


COMPUTATIONS: Computations = {
    function.__name__: function for function in (data_set, silhouette, pooling, folds, mercer)
}
