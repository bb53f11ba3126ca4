"""Estimators as tutorials write them, each with its data: scaled, raw, tabular and text."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import ColumnTransformer
from sklearn.compose import TransformedTargetRegressor as Transformed
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, ShuffleSplit, StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier as OneVsOne
from sklearn.multiclass import OneVsRestClassifier as OneVsRest
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

METHODS = ["sigmoid", "isotonic"]
if "temperature" in Calibrated._parameter_constraints["method"][0].options:
    METHODS.append("temperature")


def _texts():
    """Documents on three topics, each of which favours its own words."""
    rng, topics = np.random.default_rng(0), np.arange(150) % 3
    chances = rng.dirichlet(np.full(300, 0.3), 3) + 1 / 300
    words = [rng.choice(300, rng.integers(8, 40), p=chances[topic] / 2) for topic in topics]
    texts = [" ".join(f"word{number}" for number in own) for own in words]
    return texts, np.array(["cars", "space", "sport"])[topics].tolist()


def _passengers():
    """A table with categories and empty cells."""
    rng = np.random.default_rng(0)
    age, fare = rng.normal(35, 12, 240), rng.lognormal(3, 1, 240)
    sex, port = rng.choice(["f", "m"], 240), rng.choice(list("CQS"), 240)
    survived = 1.5 * (sex == "f") + np.log(fare) / 2 - age / 30 + rng.normal(0, 0.7, 240) > 1
    age[::9] = np.nan
    return pd.DataFrame({"age": age, "fare": fare, "sex": sex, "port": port}), pd.Series(survived)


def _every(step, loader):
    return lambda: tuple(part[::step] for part in loader(return_X_y=True))


def _named_iris():
    iris = datasets.load_iris(as_frame=True)
    return iris.data, iris.target_names[iris.target]


def _imbalanced():
    return datasets.make_classification(300, 8, weights=[0.9], random_state=0)


def _tags():
    texts, topics = _texts()
    return texts, np.c_[
        np.equal.outer(topics, ["cars", "space"]), [len(t) > 200 for t in texts]
    ] * 1


DATA = {
    "cancer": _every(1, datasets.load_breast_cancer),
    "iris": _named_iris,
    "wine": _every(1, datasets.load_wine),
    "digits": _every(6, datasets.load_digits),
    "moons": lambda: datasets.make_moons(200, noise=0.25, random_state=0),
    "imbalanced": _imbalanced,
    "texts": _texts,
    "tags": _tags,
    "passengers": _passengers,
    "multilabel": lambda: datasets.make_multilabel_classification(120, n_classes=3, random_state=0),
    "diabetes": _every(2, datasets.load_diabetes),
    "friedman": lambda: datasets.make_friedman1(200, noise=0.5, random_state=0),
    "linnerud": _every(1, datasets.load_linnerud),
    "two targets": lambda: datasets.make_regression(150, 6, n_targets=2, noise=5, random_state=0),
}


@cache
def data(name):
    return DATA[name]()


def scaled(*steps):
    return make_pipeline(StandardScaler(), *steps)


def _tfidf(*steps):
    return make_pipeline(TfidfVectorizer(), *steps)


def _columns(estimator, encoder=None):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = encoder or OneHotEncoder(handle_unknown="ignore")
    parts = [("numbers", numbers, ["age", "fare"]), ("words", encoder, ["sex", "port"])]
    return make_pipeline(ColumnTransformer(parts), estimator)


def _logged(regressor):
    return Transformed(regressor, func=np.log1p, inverse_func=np.expm1)


def _plain():
    for name in ("cancer", "iris", "wine", "digits"):
        yield from [(name, SVC()), (name, scaled(SVC(C=10))), (name, scaled(NuSVC()))]
        yield from [(name, LinearSVC(random_state=0)), (name, scaled(LinearSVC(random_state=0)))]
    yield "cancer", SVC(kernel="linear")
    yield "cancer", NuSVC()
    yield "cancer", scaled(SGDClassifier(random_state=0))
    yield "cancer", scaled(SelectKBest(k=8), SVC(kernel="poly", coef0=1))
    yield "iris", SVC(kernel="linear")
    yield "iris", GridSearchCV(SVC(), {"kernel": ["linear", "rbf"], "C": [1, 10]}, cv=3)
    yield "digits", SVC(gamma=0.001)
    yield "digits", make_pipeline(PCA(20, svd_solver="randomized", random_state=0), SVC())
    yield "moons", SVC(gamma=2)
    yield "moons", scaled(SVC(kernel="sigmoid"))
    yield "moons", make_pipeline(Nystroem(n_components=30, random_state=0), LinearSVC())
    yield "imbalanced", SVC(class_weight="balanced")
    yield "imbalanced", scaled(LinearSVC(loss="hinge", class_weight={1: 5}, random_state=0))
    yield "imbalanced", OneClassSVM(nu=0.1, gamma=0.1)
    yield "moons", scaled(OneClassSVM(nu=0.05))
    yield "passengers", _columns(SVC())
    yield "passengers", _columns(LinearSVC(), TargetEncoder())
    yield "texts", _tfidf(LinearSVC(random_state=0))
    yield "texts", _tfidf(SVC(kernel="linear"))
    yield "texts", _tfidf(TruncatedSVD(20, random_state=0), SVC())
    sgd = SGDClassifier(alpha=1e-3, max_iter=5, tol=None, random_state=42)
    yield "texts", make_pipeline(CountVectorizer(), TfidfTransformer(), sgd)
    for name in ("diabetes", "friedman"):
        yield from [(name, SVR()), (name, scaled(SVR(C=100))), (name, scaled(NuSVR()))]
        yield name, scaled(LinearSVR(random_state=0))
    yield "friedman", scaled(SGDRegressor(loss="epsilon_insensitive", random_state=0))


def _calibrated():
    for method, ensemble in product(METHODS, (True, False)):
        options = {"method": method, "ensemble": ensemble}
        yield "cancer", scaled(Calibrated(SVC(), **options))
        yield "iris", Calibrated(SVC(), cv=3, **options)
        yield "wine", Calibrated(scaled(SVC(kernel="linear")), cv=3, **options)
        yield "texts", _tfidf(Calibrated(LinearSVC(random_state=0), cv=3, **options))
    yield "moons", Calibrated()
    yield "cancer", Calibrated(SVC(), cv=3)
    yield "cancer", Calibrated(LinearSVC(random_state=0), cv=3)
    yield "digits", Calibrated(SVC(gamma=0.001), ensemble=False, cv=3)
    yield "passengers", Calibrated(_columns(SVC()), cv=3)
    yield "texts", Calibrated(_tfidf(SGDClassifier(random_state=0)), cv=2)
    yield "imbalanced", Calibrated(SVC(class_weight="balanced"), method="isotonic", cv=3)
    yield "moons", Calibrated(NuSVC(), cv=StratifiedKFold(3, shuffle=True, random_state=1))
    yield "moons", Calibrated(SVC(), cv=StratifiedKFold(3, shuffle=True))
    yield "moons", Calibrated(SVC(), cv=ShuffleSplit(2, test_size=0.3, random_state=0))
    yield "moons", GridSearchCV(Calibrated(SVC(), cv=2), {"estimator__C": [1, 10]}, cv=2)
    yield "moons", Calibrated(GridSearchCV(SVC(), {"C": [0.1, 1, 10]}, cv=2), cv=2)
    yield "wine", scaled(Calibrated(OneVsRest(SVC()), cv=2))


def _several_classes():
    for wrapper in (OneVsRest, OneVsOne):
        yield from [("iris", wrapper(SVC())), ("iris", wrapper(LinearSVC(random_state=0)))]
        yield from [("wine", wrapper(SVC())), ("wine", wrapper(scaled(NuSVC(nu=0.3))))]
        yield "wine", make_pipeline(MinMaxScaler(), wrapper(SVC(kernel="poly")))
        yield "cancer", scaled(wrapper(SVC()))
        yield "texts", _tfidf(wrapper(LinearSVC(random_state=0)))
        yield "iris", GridSearchCV(wrapper(SVC()), {"estimator__C": [1, 10]}, cv=2)
        yield "iris", wrapper(Calibrated(SVC(), ensemble=False, cv=2))
    yield "digits", OneVsRest(SVC(gamma=0.001))
    yield "multilabel", OneVsRest(SVC(kernel="linear"))
    yield "multilabel", OneVsRest(Calibrated(SVC(), cv=2))
    yield "tags", _tfidf(OneVsRest(LinearSVC(class_weight="balanced", random_state=0)))
    yield "multilabel", MultiOutputClassifier(SVC())
    yield "multilabel", scaled(MultiOutputClassifier(Calibrated(LinearSVC(), cv=2)))
    yield "tags", _tfidf(MultiOutputClassifier(SVC(kernel="linear")))


def _regressions():
    for name in ("linnerud", "two targets"):
        yield name, MultiOutputRegressor(SVR())
        yield name, MultiOutputRegressor(scaled(NuSVR(C=10)))
        yield name, scaled(MultiOutputRegressor(LinearSVR(random_state=0)))
        yield name, Transformed(MultiOutputRegressor(scaled(SVR())), transformer=StandardScaler())
    grid = {"estimator__C": [1, 10, 100]}
    yield "two targets", RandomizedSearchCV(MultiOutputRegressor(SVR()), grid, n_iter=2, cv=2)
    yield "linnerud", MultiOutputRegressor(_logged(scaled(SVR(epsilon=0.01))))
    for name in ("diabetes", "friedman"):
        yield name, _logged(SVR())
        yield name, Transformed(scaled(SVR()), transformer=StandardScaler())
        yield name, scaled(Transformed(NuSVR(), transformer=PowerTransformer()))
    quantiles = QuantileTransformer(n_quantiles=50, output_distribution="normal")
    yield "diabetes", Transformed(SVR(), transformer=quantiles)
    yield "diabetes", Transformed(scaled(LinearSVR(random_state=0)), transformer=MinMaxScaler())
    yield "diabetes", GridSearchCV(_logged(scaled(SVR())), {"regressor__svr__C": [1, 3]}, cv=2)


# The name of each one's data, and an unfitted estimator.
FITS = [*_plain(), *_calibrated(), *_several_classes(), *_regressions()]
