"""An export is held to the words and categories that its model knows, even if X lacks them."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from svm_verify import certify_export


def column(texts):
    return pd.DataFrame({"size": np.linspace(0, 1, len(texts)), "note": texts})


@pytest.mark.parametrize("form", [list, np.array, pd.Series, column])
def test_a_stale_word_that_no_text_has_fails(form):
    texts = ["red apple", "green apple", "red car", "green car", "ripe pear", "fast van"] * 3
    step = TfidfVectorizer()
    if form is column:
        step = make_column_transformer((step, "note"), remainder="passthrough")
    model = make_pipeline(step, LinearSVC()).fit(form(texts), [0, 0, 1, 1, 0, 1] * 3)
    stale = deepcopy(model)
    words = (stale[0].transformers_[0][1] if form is column else stale[0]).vocabulary_
    words["pear"], words["van"] = words["van"], words["pear"]
    X = form(texts[:4])
    assert (stale.decision_function(X) == model.decision_function(X)).all()
    assert certify_export(model, deepcopy(model).decision_function, X)
    assert certify_export(model, stale.decision_function, X).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
@pytest.mark.parametrize("names", [[1, 2, 5, 9], ["a", "b", "other", "rare"]])
def test_stale_categories_that_no_row_has_fail(form, names):
    rng = np.random.default_rng(0)
    kind, size = np.arange(80) % 4, rng.normal(size=80)
    table = np.array([*zip(np.array(names, dtype=object)[kind], size, strict=True)], dtype=object)
    encoder = make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough")
    model = make_pipeline(encoder, SVC()).fit(form(table), kind % 2 + size > 0.5)

    def stale(Z):
        Z, swapped = np.array(Z, dtype=object), dict(zip(names[2:], names[:1:-1], strict=True))
        Z[:, 0] = [swapped.get(cell, cell) for cell in Z[:, 0]]
        return model.decision_function(form(Z))

    X = form(table[kind < 2])
    assert (stale(X) == model.decision_function(X)).all()
    assert certify_export(model, model.decision_function, X)
    assert certify_export(model, stale, X).verdict == "fail"


@pytest.mark.parametrize("has_gaps", [False, True])
def test_nullable_columns_are_probed(has_gaps):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=80), "count": rng.integers(5, size=80)})
    y, X = X["size"] + X["count"] > 2, X.convert_dtypes()
    if has_gaps:
        X.loc[:5, "count"] = pd.NA
    model = make_pipeline(SimpleImputer(), SVC()).fit(X, y)
    stale = deepcopy(model)
    stale[0].statistics_[0] += 1
    assert certify_export(model, model.decision_function, X)
    assert certify_export(model, stale.decision_function, X).verdict == "fail"


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "int32[pyarrow]"])
def test_a_gap_among_whole_numbers_stays_a_gap_in_the_probes(dtype):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=80), "count": rng.integers(5, size=80)})
    y, X = X["size"] + X["count"] > 2, X.astype({"count": dtype})
    X.loc[:5, "count"] = pd.NA
    model, asked = make_pipeline(SimpleImputer(), SVC()).fit(X, y), []

    def exported(rows):
        asked.extend(rows["count"].dropna())
        return model.decision_function(rows)

    assert certify_export(model, exported, X)
    assert min(asked) == 0


@pytest.mark.parametrize("dtype", [bool, "boolean"])
def test_a_lost_flag_that_no_row_sets_fails(dtype):
    table = pd.DataFrame({"size": np.linspace(-2, 2, 60), "flag": np.arange(60) % 2 == 0})
    model = SVC().fit(table, table["size"] + table["flag"] > 0.5)
    X = table[~table["flag"]].astype({"flag": dtype})
    assert certify_export(model, model.decision_function, X)
    lost = certify_export(model, lambda Z: model.decision_function(Z.assign(flag=False)), X)
    assert lost.verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_an_imputer_is_held_on_a_count_that_looks_like_categories(form):
    table = np.random.default_rng(0).integers(4, size=(80, 2))
    X, encoder = form(table), OneHotEncoder(handle_unknown="ignore")
    steps = make_column_transformer((SimpleImputer(), [0]), (encoder, [1]))
    model = make_pipeline(steps, SVC()).fit(X, table.sum(axis=1) > 3)
    stale = deepcopy(model)
    stale[0].transformers_[0][1].statistics_[0] = 0
    assert certify_export(model, model.decision_function, X)
    assert certify_export(model, stale.decision_function, X).verdict == "fail"


def test_floats_that_a_frame_holds_as_objects_are_probed():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)) + np.array([1e4, 0]))
    model = make_pipeline(StandardScaler(), SVC()).fit(X, X[0] + X[1] > 1e4)

    def rounded(Z):
        return model.decision_function(Z.astype("float32").astype(float))

    def clipped(Z):
        return model.decision_function(Z.astype(float).clip(X.min(), X.max(), axis=1))

    assert certify_export(model, rounded, X.astype(object))
    assert certify_export(model, clipped, X.astype(object)).verdict == "fail"
