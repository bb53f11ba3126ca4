"""Does a random split flatter RBF more than linear, compared with a split by subject?

Usage: python tests/benchmarks/har_experiment.py HAR CACHE [SEED ...]

These are the searches of `svm-verify compare HAR --cache CACHE`, and they share its files.

Ranges of macro F1 over seeds 0, 1 and 2, on all rows and the first 265 features:

    Model                 Random split     By subject       Gain from a random split, over linear's
    Linear                0.984 to 0.987   0.949 to 0.954
    RBF, γ 0.001 to 1     0.990 to 0.991   0.944 to 0.953   +0.003 to +0.010
    RBF, γ 1e-05 to 0.01  0.989 to 0.991   0.949 to 0.951   +0.003 to +0.008

RBF gains more in all six comparisons, which share their rows, and in three beyond the 95% interval.
"""

import sys
from pathlib import Path

import numpy as np

from svm_verify.comparison.folds import nested_folds
from svm_verify.comparison.gain import bootstrap
from svm_verify.comparison.metrics import f1
from svm_verify.comparison.models import draw_candidates
from svm_verify.comparison.runner import Runner
from svm_verify.comparison.search import nested_search
from svm_verify.comparison.settings import CompareOptions
from svm_verify.comparison.store import Store
from svm_verify.formats.data import read_data

MODELS = [
    ("linear", CompareOptions.gamma_range),
    ("rbf", CompareOptions.gamma_range),
    ("rbf", (1e-5, 1e-2)),
]


def table_rows(runner, classes, subjects, seed):
    y = runner.y

    def predictions(model, gamma_range):
        candidates = draw_candidates(model, CompareOptions(gamma_range=gamma_range, seed=seed))
        splits = (nested_folds(y, classes, groups, seed) for groups in (None, subjects))
        return [
            nested_search(model, candidates, folds, "f1", seed, runner.run).prediction
            for folds in splits
        ]

    found = [predictions(*model) for model in MODELS]

    def scores(weight):
        return np.array([[f1(y, each, weight) for each in both] for both in found])

    def leads_over_linear(weight):
        random, by_subject = scores(weight).T
        flattery = random - by_subject
        return [*(by_subject - by_subject[0]), *(flattery - flattery[0])]

    leads = np.reshape(bootstrap([leads_over_linear], y, subjects, seed), (2, -1)).T
    for (model, (low, high)), (random, by_subject), gains in zip(
        MODELS, scores(np.ones(len(y))), leads, strict=True
    ):
        name = f"RBF, γ {low:g} to {high:g}" if model == "rbf" else "Linear"
        cells = [f"{random:.4f}", f"{by_subject:.4f}", f"{random - by_subject:.4f}"]
        cells += [
            f"{g.value:+.4f} ({g.low:+.4f} to {g.high:+.4f})" if model == "rbf" else ""
            for g in gains
        ]
        yield "| " + " | ".join([str(seed), name, *cells]) + " |"


def main(source, cache, *seeds):
    data = read_data(source, groups="subject")
    classes, y = np.unique(data.y, return_inverse=True)
    subjects = np.unique(data.groups, return_inverse=True)[1]
    runner = Runner(data.X, y, Store(Path(cache), data.X, y), lambda done: None)
    print("| Seed | Model | Random | By subject | Flattery | Lead by subject | Extra flattery |")
    print("|---|---|---|---|---|---|---|")
    for seed in seeds or ["0"]:
        print(*table_rows(runner, classes, subjects, int(seed)), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
