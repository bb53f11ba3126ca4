"""The SVM rows of `compare` against RandomizedSearchCV over SVC: same cores, folds and candidates.

Usage: python tests/benchmarks/compare_search.py [DATA ...]
"""

import sys
from pathlib import Path

import numpy as np
from harness import timed
from joblib import cpu_count

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.sklearn_search import sklearn_search
from svm_verify.comparison.api import compare
from svm_verify.comparison.folds import nested_folds
from svm_verify.comparison.metrics import METRICS
from svm_verify.core.arrays import dense
from svm_verify.formats.data import read_data


def measure(source, kernel, candidates):
    data = read_data(source)
    X, (classes, y) = dense(data.X), np.unique(data.y, return_inverse=True)
    folds, jobs = nested_folds(y, classes, None, 0), cpu_count()
    found, ours = timed(lambda: compare(X, y, models=(kernel,), candidates=candidates, jobs=jobs))
    (prediction, chosen), theirs = timed(
        lambda: sklearn_search(kernel, X, y, folds, candidates, 0, jobs)
    )
    standing = found.models[kernel]
    difference = max(
        abs(rate(y, prediction, np.ones(len(y))) - standing.quality[name])
        for name, rate in METRICS.items()
    )
    same = sum(a == b for a, b in zip(chosen, standing.chosen, strict=True))
    return (
        f"| {Path(source).name} | {kernel} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f} "
        f"| {same} of {len(folds)} | {difference:.4f} |"
    )


def main(sources):
    measure("breast-cancer", "rbf", 10)  # Starts the workers, which both sides then reuse.
    print("| Data | Kernel | scikit-learn, s | Ours, s | Ratio | Same choice | Largest gap |")
    print("|---|---|---|---|---|---|---|")
    for source in sources:
        for kernel in ("rbf", "linear"):
            print(measure(source, kernel, 30), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["sonar", "breast-cancer", "digits"])
