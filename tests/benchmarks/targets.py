"""A table for each speed target: the certified optimum at 1e-9, against peers at their defaults."""

import tempfile
from pathlib import Path
from statistics import geometric_mean

import click
import numpy as np
from harness import duration, heading, line, ratio, timed
from scipy import sparse
from sklearn import svm

from svm_verify import certify, solve
from svm_verify.kernels.kernel import Kernel
from svm_verify.mercer import check_gram

CACHE_MB = 2000
ESTIMATORS = {
    "c-svc": "SVC",
    "nu-svc": "NuSVC",
    "epsilon-svr": "SVR",
    "nu-svr": "NuSVR",
    "one-class": "OneClassSVM",
    "linear-svc": "LinearSVC",
    "linear-svr": "LinearSVR",
}
# LIBLINEAR's -s for each loss. It has a primal and a dual solver for the squared ones.
LIBLINEAR_SOLVERS = {
    "hinge": [3],
    "squared_hinge": [1, 2],
    "epsilon_insensitive": [13],
    "squared_epsilon_insensitive": [11, 12],
}


def loaded(row, folder):
    X, y = row.load(folder)
    is_signed = "svr" not in row.type and len(np.unique(y)) == 2
    return X if sparse.issparse(X) else np.ascontiguousarray(X), np.where(
        y > 0, 1, -1
    ) if is_signed else y


def title(row, X, y):
    classes = len(np.unique(y)) if "svc" in row.type else 0
    settings = [f"{name} {value}" for name, value in row.settings.items()]
    problem = ", ".join([row.type, *settings, *[f"{classes} classes"] * (classes > 2)])
    return f"{row.title} ({X.shape[0]:,} × {X.shape[1]:,})", problem


def estimator(library, row):
    cache = {} if "linear" in row.type else {"cache_size": CACHE_MB}
    return getattr(library, ESTIMATORS[row.type])(**row.settings, **cache)


def scikit_learn(row, X, y):
    return timed(lambda: estimator(svm, row).fit(X, y))[1]


def intelex(row, X, y):
    import sklearnex.svm

    if not hasattr(sklearnex.svm, ESTIMATORS[row.type]):
        return None
    return timed(lambda: estimator(sklearnex.svm, row).fit(X, y))[1]


def liblinear(row, X, y):
    """Its default solver for the shape of the data, without the time to convert the rows."""
    from liblinear import liblinearutil as library

    solvers = LIBLINEAR_SOLVERS[estimator(svm, row).loss]
    is_primal = X.shape[0] >= X.shape[1]
    solver = next((s for s in solvers if (s in (2, 11)) == is_primal), solvers[0])
    problem = library.problem(y.astype(float), sparse.csr_matrix(X))
    return timed(lambda: library.train(problem, library.parameter(f"-s {solver} -B 1 -p 0 -q")))[1]


def race(name, other, other_name, targets):
    """A table of our time beside scikit-learn's and one more peer's."""

    def run(rows, folder):
        columns = "Ours", "scikit-learn", other_name, "÷ scikit-learn", "÷ the faster"
        heading(name, "Data", "Problem", *columns)
        table = []
        for row in rows:
            X, y = loaded(row, folder)
            ours, peers = our_time(row, X, y), [scikit_learn(row, X, y), other(row, X, y)]
            table.append([peers[0] / ours, min(filter(None, peers)) / ours])
            times = [duration(seconds) if seconds else "none" for seconds in (ours, *peers)]
            line(*title(row, X, y), *times, *map(ratio, table[-1]))
        summary(table, 4, targets)

    return run


def our_time(row, X, y):
    certified, seconds = timed(lambda: solve(X, y, type=row.type, **row.settings).certified)
    if not certified:
        raise click.ClickException(f"{row.title} was not certified")
    return seconds


def summary(table, blanks, targets):
    means = [f"**{ratio(geometric_mean(column))}**" for column in zip(*table, strict=True)]
    line("**Geometric mean**", *[""] * blanks, *means)
    line("Target", *[""] * blanks, *targets)


def certifying(rows, folder):
    columns = "`certify`", "intelex scores the rows", "Ratio"
    heading("Certifying intelex's model", "Data", "Problem", *columns)
    summary([[certify_once(row, *loaded(row, folder))] for row in rows], 3, ["2.5×"])


def certify_once(row, X, y):
    import sklearnex.svm

    settings = {"C": 1.0, "gamma": 1 / X.shape[1], "kernel": "rbf"} | row.settings
    fitted = sklearnex.svm.SVC(cache_size=CACHE_MB, **settings).fit(X, y)
    model = {"coef": fitted.dual_coef_[0], "support": fitted.support_, "bias": fitted.intercept_[0]}
    result, ours = timed(lambda: certify(model, X, y, **settings))
    _, theirs = timed(lambda: fitted.decision_function(X))
    own = f"{duration(ours)} ({result.verdict})"
    line(*title(row, X, y), own, duration(theirs), ratio(theirs / ours))
    return theirs / ours


def matrix_and_file(rows, folder):
    import pandas as pd

    from svm_verify.formats.data import read_data

    heading("A Gram matrix and a file", "Work", "Ours", "Peer", "Ours ÷ peer", "Target")

    def compare(work, own, peer, name, target):
        ours, theirs = timed(own)[1], timed(peer)[1]
        line(work, duration(ours), f"{duration(theirs)} ({name})", ratio(ours / theirs), target)

    X = np.random.default_rng(7).normal(size=(5000, 20))
    K = Kernel("rbf", 0.05).matrix(X, X)
    factor = lambda: np.linalg.cholesky(K)  # noqa: E731
    compare("`mercer`, 5,000 rows", lambda: check_gram(K), factor, "Cholesky", "At most 3×")
    text = pd.DataFrame(X.round(6)).assign(y=(X[:, 0] > 0) * 1).to_csv(header=False, index=False)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "rows.csv")).write_text(text * 200)
        read = lambda: pd.read_csv(path, header=None)  # noqa: E731
        compare("CSV, 1,000,000 × 20", lambda: read_data(path), read, "pandas", "At most 1.5×")
