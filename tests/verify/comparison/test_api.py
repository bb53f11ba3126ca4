import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svm_fixtures
from support.sklearn_search import sklearn_search
from svm_verify.comparison.api import compare
from svm_verify.comparison.folds import nested_folds
from svm_verify.comparison.metrics import METRICS
from svm_verify.core.errors import InputError

SVMS = {"models": ("rbf", "linear"), "jobs": 0, "repeats": 2}


def uneven_table(class_count):
    X, y = make_classification(120, 6, n_informative=4, n_classes=class_count, random_state=3)
    return X * [1, 10, 100, 1, 0.01, 1] + 50, y


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("class_count", "groups"), [(2, None), (3, np.arange(120) // 8)])
def test_the_search_equals_scikit_learns(kernel, class_count, groups):
    X, y = uneven_table(class_count)
    folds = nested_folds(y, np.unique(y), groups, 7)
    expected, chosen = sklearn_search(kernel, X, y, folds, candidates=4, seed=7, tol=1e-6)
    found = compare(X, y, groups, models=(kernel,), candidates=4, seed=7, jobs=0).models[kernel]
    assert found.chosen == chosen
    quality = {name: rate(y, expected, np.ones(120)) for name, rate in METRICS.items()}
    assert found.quality == pytest.approx(quality, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        ("knn", [StandardScaler(), KNeighborsClassifier()]),
        ("logistic", [StandardScaler(), LogisticRegression(max_iter=5000)]),
        pytest.param("forest", [RandomForestClassifier(random_state=0)], marks=pytest.mark.slow),
        pytest.param("boosting", [HistGradientBoostingClassifier()], marks=pytest.mark.slow),
    ],
)
def test_other_models_equal_their_pipelines(model, steps):
    X, y = uneven_table(2)
    found = compare(X, y, models=(model,), candidates=1, jobs=0).models[model]
    steps[-1].set_params(**found.chosen[0])
    splits = [fold.outer for fold in nested_folds(y, np.unique(y), None, 0)]
    scores = cross_val_predict(make_pipeline(*steps), X, y, cv=splits, method="predict_proba")
    assert found.quality["roc_auc"] == pytest.approx(roc_auc_score(y, scores[:, 1]))


def test_gaps_are_filled_from_the_training_rows_of_each_fold():
    X, y = uneven_table(2)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    X[1:, 0] = np.nan
    found = compare(X, y, models=("knn",), candidates=1, jobs=0).models["knn"]
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    pipeline = make_pipeline(imputer, StandardScaler(), KNeighborsClassifier(**found.chosen[0]))
    splits = [fold.outer for fold in nested_folds(y, np.unique(y), None, 0)]
    scores = cross_val_predict(pipeline, X, y, cv=splits, method="predict_proba")
    assert found.quality["roc_auc"] == pytest.approx(roc_auc_score(y, scores[:, 1]))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "winner"), [("breast-cancer", None), ("sonar", "rbf")])
def test_the_answer_does_not_depend_on_the_seed(name, winner):
    X, y = svm_fixtures.dataset(name)
    for seed in range(5):
        assert compare(X, y, models=("rbf", "linear"), seed=seed, jobs=0).answer.winner == winner


def test_rbf_wins_on_rings(rings):
    answer = compare(*rings, **SVMS).answer
    assert answer.winner == "rbf"
    assert answer.gain["roc_auc"].low > 0.2


def test_linear_wins_when_gamma_is_hopeless(rings):
    X, _ = rings
    assert compare(X, X[:, 0] > 0, gamma_range=(1e5, 1e6), **SVMS).answer.winner == "linear"


def test_nobody_wins_on_separate_blobs(rings):
    X, y = rings
    assert compare(X + 20 * (y == "ring")[:, None], y, metric="f1", **SVMS).answer.winner is None


def test_groups_stop_a_model_from_recognising_its_subjects():
    random = np.random.default_rng(0)
    groups = np.arange(240) // 6
    X = random.normal(size=(40, 10))[groups] + random.normal(size=(240, 10)) / 100
    leaky, honest = (
        compare(X, groups % 2, given, models=("rbf",), jobs=0).models["rbf"].quality["accuracy"]
        for given in (None, groups)
    )
    assert leaky > 0.95
    assert honest < 0.7


def test_the_smallest_table_works_with_one_sparse_feature():
    X, y = sparse.csr_array(np.arange(10.0)[:, None]), np.arange(10) // 5
    found = compare(X, y, models=("linear", "knn"), candidates=3, jobs=0)
    assert found.models["linear"].quality["roc_auc"] > 0.9
    assert (found.data.rows_per_feature, found.answer) == (10, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": ("svm",)}, "choose models from rbf, linear"),
        ({"models": ()}, "choose models"),
        ({"metric": "mcc"}, "choose a metric"),
        ({"candidates": 0}, "candidates must be"),
        ({"gamma_range": (1, 0.1)}, "0 < LOW < HIGH"),
        ({"gamma_range": (0, np.nan)}, "0 < LOW < HIGH"),
        ({"repeats": 0}, "repeats must be"),
        ({"X": np.full((90, 2), np.nan)}, "every feature is constant"),
        ({"X": np.full((90, 2), np.inf)}, "infinity"),
        ({"seed": 2**32}, "seed must be"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"groups": [np.nan, 1] * 45}, "groups contains NaN"),
        ({"groups": [None, "a"] * 45}, "groups has missing names"),
        ({"X": np.ones((90, 2))}, "every feature is constant"),
        ({"X": np.eye(90) * -1e200}, "a feature reaches 1.0e"),
        ({"X": sparse.eye_array(90, 10**6)}, "90,000,000 cells"),
        ({"X": np.ones((100_002, 1)), "y": [0, 1] * 50_001}, "100,002 rows"),
        ({"X": np.eye(101), "y": range(101)}, "101 classes"),
    ],
)
def test_bad_input_names_its_cause(rings, change, message):
    with pytest.raises(InputError, match=message):
        compare(**{"X": rings[0], "y": rings[1]} | change)
