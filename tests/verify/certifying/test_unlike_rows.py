"""An export is held to its model at rows unlike those of X, and the report says at which."""

import re
from copy import deepcopy
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM

from support.onnx_files import edit, export
from svm_verify import certify_export

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.usefixtures("in_an_empty_folder"),
]
TEXTS = ["red apple", "green apple pie", "red car", "green car tyre", "ripe pear", "fast van"] * 3
FRUIT = [1, 1, 0, 0, 1, 0] * 3


def table(width=3):
    X = np.random.default_rng(0).normal(size=(80, width))
    return X, X[:, 0] + X[:, 1] > 0


def towns(dtype=object):
    X, y = table()
    names = np.array(["york", "bath", "york", "hull"])[np.arange(80) % 4]
    frame = pd.DataFrame({"size": X[:, 0], "town": pd.Series(names, dtype=dtype)})
    return frame, y ^ (names == "bath")


def on_towns(*steps):
    encoded = make_column_transformer((make_pipeline(*steps), ["town"]), remainder="passthrough")
    return make_pipeline(encoded, SVC())


def held(model, wrong, X, where):
    """The model passes, and `wrong` fails at those probes although it agrees on X."""
    assert np.allclose(wrong(X), model.decision_function(X))
    assert where in " ".join((right := certify_export(model, model.decision_function, X)).notes)
    result = certify_export(model, wrong, X)
    assert (right.verdict, result.verdict) == ("pass", "fail")
    assert where in result.notes[-1]
    return result


@pytest.mark.parametrize("svm", [SVC(), LinearSVC()])
def test_a_clip_far_beyond_a_small_sample_is_held(svm):
    X, y = table()
    X[:4, 0] = [-300, 300, -200, 200]
    steps = make_column_transformer((MinMaxScaler(clip=True), [0]), remainder="passthrough")
    model = make_pipeline(steps, svm).fit(X, y)
    lost = deepcopy(model)
    lost[0].transformers_[0][1].clip = False
    held(model, lost.decision_function, X[4:], "outside the range")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("marker", [np.nan, -999])
def test_an_imputer_is_held_whatever_marks_a_gap(marker, form):
    X, y = table()
    model = make_pipeline(SimpleImputer(missing_values=marker), SVC()).fit(form(X), y)
    stale = deepcopy(model)
    stale[0].statistics_[1] += 1
    held(model, stale.decision_function, form(X), "missing values")
    X[::3, 1], stale[0].statistics_[1] = marker, model[0].statistics_[1] + 0.05
    assert certify_export(model, stale.decision_function, form(X)).verdict == "fail"


@pytest.mark.parametrize("form", [np.array, lambda X: pd.DataFrame(X).add_prefix("c")])
def test_an_imputer_on_part_of_a_wide_table_is_held(form):
    X, y = table(120)
    X = form(X)
    columns = list(X.columns[:2]) if hasattr(X, "columns") else slice(2)
    steps = make_column_transformer((SimpleImputer(), columns), remainder="passthrough")
    model = make_pipeline(steps, LinearSVC()).fit(X, y)
    stale = deepcopy(model)
    stale[0].transformers_[0][1].statistics_[1] += 1
    held(model, stale.decision_function, X, "missing values")


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("marker", [np.nan, "?"])
def test_an_imputer_of_categories_is_held(marker, dtype):
    X, y = towns(dtype)
    imputer = SimpleImputer(missing_values=marker, strategy="most_frequent")
    model = on_towns(imputer, OneHotEncoder(handle_unknown="ignore")).fit(X, y)
    stale = deepcopy(model)
    stale[0].transformers_[0][1][0].statistics_[0] = "bath"
    held(model, stale.decision_function, X, "missing values")


def test_an_export_must_take_the_gaps_and_categories_that_its_model_was_fitted_for():
    X, y = table()
    model = make_pipeline(SimpleImputer(), SVC()).fit(X, y)
    result = held(model, model[-1].decision_function, X, "missing values")
    assert result.facts["stage"] == "SimpleImputer"

    X, y = towns()
    model = on_towns(OneHotEncoder()).fit(X, y)

    def forgetful(Z):
        return model.decision_function(Z) + [{"york": 0, "bath": 0}[town] for town in Z.town]

    held(model, forgetful, X[X.town != "hull"], "that X lacks")


def test_whole_numbers_need_not_hold_a_gap_and_the_report_says_so():
    X, y = table()
    model = make_pipeline(SimpleImputer(), SVC()).fit(X := (5 * X).astype(int), y)
    result = certify_export(model, model[-1].decision_function, X)
    assert result
    assert "It refuses some probes that the model takes: those with missing" in result.notes[-1]


def test_an_unknown_category_may_be_refused_but_not_mistaken():
    X, y = towns()
    model = on_towns(OneHotEncoder(handle_unknown="ignore")).fit(X, y)

    def guessing(Z):
        return model.decision_function(Z.assign(town=Z.town.where(Z.town.isin(X.town), "york")))

    held(model, guessing, X, "unknown categories")
    strict = certify_export(model, on_towns(OneHotEncoder()).fit(X, y), X)
    assert strict
    assert "those with unknown categories" in strict.notes[-1]


@pytest.mark.parametrize("refuses", ["model", "export"])
def test_probes_that_one_side_refuses_hide_no_others(refuses):
    X, y = table()

    def checked(Z):
        assert Z[:, 1].max() <= 1.5 * X[:, 1].max()
        return Z

    def clipped(Z):
        return svm.decision_function(np.c_[Z[:, 0].clip(X.min(), X.max()), Z[:, 1:]])

    svm = LinearSVC().fit(X, y)
    if refuses == "model":
        held(make_pipeline(FunctionTransformer(checked), svm), clipped, X, "outside the range")
    else:
        held(svm, lambda Z: clipped(checked(Z)), X, "outside the range")


def test_whole_numbers_that_a_frame_holds_as_objects_are_probed_as_such():
    X, y = table()
    model = SVC().fit(X := pd.DataFrame((5 * X).astype(int)).astype(object), y)
    assert certify_export(model, lambda Z: model.decision_function(Z.astype(int)), X)
    held(model, lambda Z: model.decision_function(Z.astype(int).clip(-15, 15)), X, "outside")


@pytest.mark.parametrize(
    "change",
    [{"lowercase": False}, {"token_pattern": r"\S+"}, {"binary": True}, {"strip_accents": None}],
)
def test_a_tokenizer_that_differs_only_on_other_spellings_fails(change):
    model = make_pipeline(TfidfVectorizer(strip_accents="unicode"), LinearSVC()).fit(TEXTS, FRUIT)
    other = deepcopy(model)
    other[0].set_params(**change)
    held(model, other.decision_function, TEXTS, "other spellings")


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_a_flag_is_given_no_category(dtype):
    X, y = table()
    X = pd.DataFrame({"size": X[:, 0], "town": np.arange(80) % 3 + 1, "flag": X[:, 1] > 0})
    model = on_towns(OneHotEncoder(handle_unknown="ignore")).fit(X, y)

    def typed(Z):
        return model.decision_function(Z.astype({"flag": bool}))

    assert certify_export(model, typed, X.astype({"flag": dtype}))


def test_a_category_that_only_the_export_knows_is_probed():
    X, y = towns()
    model = on_towns(OneHotEncoder(handle_unknown="ignore")).fit(X, y)
    renamed = on_towns(OneHotEncoder(handle_unknown="ignore")).fit(X.replace("hull", "hove"), y)
    assert certify_export(model, renamed, X[X.town != "hull"]).verdict == "fail"


@pytest.mark.peers
def test_the_words_of_a_graph_are_probed_when_it_is_the_source():
    from skl2onnx.common.data_types import StringTensorType

    model = make_pipeline(TfidfVectorizer(lowercase=False), SVC()).fit(TEXTS, FRUIT)
    types = {"initial_types": [("text", StringTensorType([None, 1]))]}
    swap = {b"pear": b"van", b"van": b"pear"}
    stale = edit("TfIdfVectorizer", "pool_strings", lambda words: [swap.get(w, w) for w in words])
    source = export(model, TEXTS, path="source.onnx", **types)
    assert certify_export(source, export(model, TEXTS, **types), TEXTS[:4])
    assert certify_export(source, export(model, TEXTS, stale, **types), TEXTS[:4]).verdict == "fail"


@pytest.mark.parametrize("svm", [LinearSVR(), SVR(kernel="poly")])
def test_far_probes_raise_no_alarm_behind_an_exponential(svm):
    X, y = load_iris(return_X_y=True)
    model = TransformedTargetRegressor(svm, func=np.log1p, inverse_func=np.expm1).fit(X, y)
    assert certify_export(model, lambda Z: model.predict(np.float32(Z)), X)


@pytest.mark.peers
def test_far_probes_take_no_allowance_from_scores_that_count_votes():
    X, y = load_iris(return_X_y=True)
    model = make_pipeline(MinMaxScaler(), SVC(kernel="poly", degree=5, coef0=1)).fit(X, y)
    assert certify_export(model, export(model, X), X)


@pytest.mark.parametrize("method", ["predict", "decision_function"])
def test_an_export_that_takes_its_categories_from_the_batch_fails(method):
    X, y = towns()
    model = on_towns(OrdinalEncoder()).fit(X, y)

    def served(Z):
        return getattr(model[-1], method)(np.c_[Z.town.astype("category").cat.codes, Z["size"]])

    assert (served(X) == getattr(model, method)(X)).all()
    result = certify_export(model, served, X)
    assert (result.verdict, result.failures[0].mistake) == ("fail", "batch")


def test_a_gap_that_is_filled_from_the_batch_fails():
    X = np.random.default_rng(0).poisson(1.2, (200, 2)).astype(float)
    model = make_pipeline(SimpleImputer(strategy="median"), SVC()).fit(X, X[:, 0] > X[:, 1])

    def served(Z):
        return model.decision_function(np.where(np.isnan(Z), np.nan_to_num(np.nanmedian(Z, 0)), Z))

    assert "asked alone" in held(model, served, X, "missing values").notes[-1]


def test_one_rows_answers_may_have_any_shape_and_a_model_may_depend_on_its_batch():
    X, y = load_iris(return_X_y=True)
    model = SVC().fit(X, y)
    assert certify_export(model, lambda Z: np.squeeze(model.decision_function(Z)), X)
    centred = make_pipeline(FunctionTransformer(lambda Z: Z - Z.min(axis=0).round(-1)), SVC())
    assert certify_export(centred.fit(X + 4, y), centred.decision_function, X + 4)


def test_an_amount_that_is_mostly_0_is_no_code():
    X, y = table()
    X = pd.DataFrame({"town": y * 1, "gain": (1000 * X[:, 2] - 500).clip(0).astype(int)})
    model = on_towns(OneHotEncoder()).fit(X, X.gain > 0)

    def capped(Z):
        return model.decision_function(Z.assign(gain=Z.gain.clip(upper=X.gain.max())))

    result = held(model, capped, X, "outside the range")
    assert result.notes[-2].startswith("One probe at which it differs has column gain = ")


def test_columns_that_share_codes_are_each_held_to_their_own():
    X = np.random.default_rng(0).integers([3, 6], size=(200, 2))
    model = make_pipeline(OneHotEncoder(), SVC()).fit(X, X[:, 1] % 2)

    def swapped(Z):
        return model.decision_function(np.c_[Z[:, 0], np.array([0, 1, 2, 4, 3, 5])[Z[:, 1]]])

    held(model, swapped, X[X[:, 1] < 3], "that X lacks")


@pytest.mark.parametrize(
    "prepare",
    [
        lambda text: text.replace("-", ""),
        lambda text: text.replace("'", ""),
        lambda text: text.partition("\n")[0],
        lambda text: text[:4096],
        lambda text: text.encode("ascii", "ignore").decode(),
    ],
)
def test_texts_are_probed_with_every_mark_and_at_length(prepare):
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TEXTS, FRUIT)
    held(model, lambda Z: model.decision_function(map(prepare, Z)), TEXTS, "other spellings")


def test_a_zero_that_is_taken_for_a_gap_fails():
    X, y = table()
    model = make_pipeline(SimpleImputer(), SVC()).fit(X := X + 1, y)
    held(model, lambda Z: model.decision_function(np.where(Z == 0, np.nan, Z)), X, "with zeros")


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_dates_are_moved(zone):
    X = pd.DataFrame({"day": pd.bdate_range("2020-01-01", periods=60, tz=zone)})
    weekday = FunctionTransformer(lambda Z: Z.day.dt.dayofweek.to_frame())
    model = make_pipeline(weekday, LinearSVC()).fit(X, X.day.dt.dayofweek > 2)

    def sunday_first(Z):
        return model[-1].decision_function((Z.day.dt.strftime("%w").astype(int) - 1).to_frame())

    held(model, sunday_first, X, "other dates")


def test_the_keys_of_dictionaries_are_probed():
    X, y = towns()
    model = make_pipeline(DictVectorizer(sparse=False), SVC()).fit(X := X.to_dict("records"), y)
    stale = deepcopy(model)
    del stale[0].vocabulary_["town=hull"]
    stale[0].vocabulary_["town=hove"] = model[0].vocabulary_["town=hull"]
    held(model, stale.decision_function, [x for x in X if x["town"] != "hull"], "that X lacks")


@pytest.mark.peers
def test_a_graph_that_takes_dictionaries_is_judged():
    from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType

    X, y = table()
    X = [dict(zip("abc", row, strict=True)) for row in X.tolist()]
    model = make_pipeline(DictVectorizer(sparse=False), SVC()).fit(X, y)
    types = [("X", DictionaryType(StringTensorType([1]), FloatTensorType([1])))]
    assert certify_export(model, export(model, X, initial_types=types), X)
    moved = edit("SVMClassifier", "rho", lambda rho: rho + 0.1)
    assert certify_export(model, export(model, X, moved, initial_types=types), X).verdict == "fail"


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_probes_of_counts_are_whole_and_those_of_flags_are_flags(form):
    counts = np.random.default_rng(0).poisson(2, (200, 40))
    y = counts[:, 0] > counts[:, 1]
    model = LinearSVC().fit(X := form(counts), y)
    assert certify_export(model, lambda Z: model.decision_function(Z.astype(int)), X)
    model.fit(X := form(1.0 * (counts > 1)), y)
    assert certify_export(model, lambda Z: model.decision_function(Z != 0), X)
    assert certify_export(model, lambda Z: model.decision_function(Z) > 0.2, X).verdict == "fail"


@pytest.mark.parametrize("shift", [0.02, 0.5])
@pytest.mark.parametrize("lacked", ["hull", "nowhere", np.nan])
def test_labels_alone_are_probed_at_the_boundary_of_what_x_lacks(lacked, shift):
    X, y = towns()
    imputer = SimpleImputer(strategy="most_frequent")
    model = on_towns(imputer, OneHotEncoder(handle_unknown="ignore")).fit(X, y)
    X = X[X.town != "hull"]

    def served(Z):
        is_unknown = ~Z.town.isin(["york", "bath", "hull", np.nan])
        is_hit = is_unknown if lacked == "nowhere" else Z.town.isin([lacked])
        return model.decision_function(Z) + shift * is_hit.to_numpy() > 0

    right = certify_export(model, model.predict, X)
    assert (right.verdict, certify_export(model, served, X).verdict) == ("pass", "fail")
    assert "Labels show only" in " ".join(right.notes)


def test_a_count_with_the_values_of_another_columns_codes_is_no_code():
    X = pd.DataFrame(np.random.default_rng(0).integers(1, 13, (200, 2)), columns=["town", "visits"])
    model = on_towns(OneHotEncoder()).fit(X, X.visits > 6)
    held(model, lambda Z: model.decision_function(Z.clip(upper=14)), X, "outside the range")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_row_of_zeros_is_asked_where_every_column_has_some(form):
    counts = np.random.default_rng(0).poisson(2, (100, 12)).astype(float)
    model = make_pipeline(Normalizer(), LinearSVC()).fit(form(counts), counts[:, 0] > 1)

    def unguarded(Z):
        Z = sparse.csr_array(Z).toarray()
        return Z / np.linalg.norm(Z, axis=1)[:, None] @ model[-1].coef_[0] + model[-1].intercept_

    held(model, unguarded, form(counts), "with zeros")
    assert certify_export(model, unguarded, counts + 1)


@pytest.mark.parametrize("tidy", [str.lower, str.strip])
def test_a_step_that_tidies_categories_is_held(tidy):
    X, y = towns()
    step = FunctionTransformer(lambda Z: Z.assign(town=Z.town.map(tidy)))
    model = make_pipeline(step, on_towns(OneHotEncoder(handle_unknown="ignore"))).fit(X, y)
    held(model, model[-1].decision_function, X, "other spellings")


@pytest.mark.parametrize("pattern", [r"<\w+ [^>]*>", r"https://\S+", r"\d"])
def test_a_step_that_cleans_texts_is_held(pattern):
    words = TfidfVectorizer(preprocessor=lambda text: re.sub(pattern, "", text.lower()))
    model = make_pipeline(words, LinearSVC()).fit(TEXTS, FRUIT)
    lost = deepcopy(model)
    lost[0].preprocessor = None
    held(model, lost.decision_function, TEXTS, "other spellings")


def test_the_numbers_in_dictionaries_are_moved():
    X, y = towns()
    model = make_pipeline(DictVectorizer(sparse=False), LinearSVC()).fit(
        X := X.to_dict("records"), y
    )

    def clipped(Z):
        return model.decision_function([row | {"size": min(row["size"], 4)} for row in Z])

    held(model, clipped, X, "outside the range")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame])
def test_whole_numbers_stay_whole_in_a_table_of_floats(form):
    counts = np.random.default_rng(0).poisson([0, 3, 3], (100, 3)).astype(float)
    model = LinearSVC().fit(X := form(counts), counts[:, 1] > counts[:, 2])

    def cast(Z):
        return model.decision_function(Z.astype(int))

    assert certify_export(model, cast, X)
    assert certify_export(model, cast, X[:3]).verdict == "fail"


def test_an_export_that_needs_its_rows_to_have_their_own_ids_is_told_so():
    X, y = table()
    X = pd.DataFrame(X).add_prefix("c").assign(id=range(len(X)))
    model = make_pipeline(make_column_transformer(("passthrough", ["c0", "c1"])), SVC()).fit(X, y)

    def keyed(Z):
        return Z.id.map(dict(zip(Z.id, model.decision_function(Z), strict=True)))

    assert certify_export(model, keyed, X).failures[0].mistake == "batch"


@pytest.mark.parametrize("method", ["predict", "decision_function"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_whole_number_at_a_threshold_is_on_the_models_side_of_it(side, method):
    X = np.c_[np.random.default_rng(0).integers(30, 50, 80), table()[0][:, 0]]

    def binned(Z, side):
        return np.c_[np.searchsorted([40], Z[:, 0], side), Z[:, 1]]

    steps = FunctionTransformer(binned, kw_args={"side": side})
    model = make_pipeline(steps, SVC()).fit(X, X[:, 1] + 2 * (X[:, 0] > 40) > 1)
    answer, X = getattr(model[-1], method), X[X[:, 0] != 40]
    for own in ("left", "right"):
        result = certify_export(model, lambda Z, own=own: answer(binned(np.float32(Z), own)), X)
        assert result.verdict == ("pass" if own == side else "fail")
        assert all("bin's edge" in failure.cause for failure in result.failures)


def test_labels_show_that_long_texts_are_cut():
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TEXTS, FRUIT)
    assert not certify_export(model, lambda Z: model.predict([z[:512] for z in Z]), TEXTS)


def test_an_export_must_take_a_single_row():
    X, y = table()
    model = LinearSVC().fit(X, y)
    result = certify_export(model, lambda Z: model.decision_function(Z.squeeze()), X)
    assert "cannot take a single row" in result.failures[0].message


def test_the_probes_of_a_frame_repeat_no_index():
    X, y = table()
    model = SVC().fit(X := pd.DataFrame(X), y)
    assert certify_export(model, lambda Z: model.decision_function(Z[[0]].join(Z[[1, 2]])), X)


def test_large_estimates_hide_no_fault_in_small_ones():
    X, _ = table()
    model = TransformedTargetRegressor(LinearSVR(), func=np.log1p, inverse_func=np.expm1)
    model.fit(X, np.expm1(np.abs(7 + 3 * X[:, 0])))
    inner = model.regressor_
    assert certify_export(model, lambda Z: np.expm1(np.float32(inner.predict(np.float32(Z)))), X)
    assert certify_export(model, lambda Z: np.exp(inner.predict(Z)), X).verdict == "fail"


@pytest.mark.parametrize(
    ("mistaken", "where"),
    [
        (lambda row: row | {"size": np.nan_to_num(row.get("size", 0), nan=1)}, "missing values"),
        (lambda row: row | {"town": "york"} if " " in row.get("town", "") else row, "unknown"),
        (lambda row: {"size": 1} | row, "keys left out"),
    ],
)
def test_dictionaries_are_probed_as_a_table_is(mistaken, where):
    X, y = towns()
    model = make_pipeline(DictVectorizer(sparse=False), SimpleImputer(), SVC())
    model.fit(X := X.to_dict("records"), y)
    held(model, lambda Z: model.decision_function(list(map(mistaken, Z))), X, where)


@pytest.mark.parametrize(
    "written", [lambda day: day.date(), lambda day: str(day.date()), pd.Timestamp.isoformat]
)
def test_dates_are_moved_in_any_form(written):
    days = pd.bdate_range("2020-01-01", periods=60)
    X = pd.DataFrame({"day": list(map(written, days))})

    def weekday(Z):
        assert {(type(day), len(str(day))) for day in Z.day} == {
            (type(X.day[0]), len(str(X.day[0])))
        }
        return pd.to_datetime(Z.day).dt.dayofweek.to_frame()

    model = make_pipeline(FunctionTransformer(weekday), LinearSVC()).fit(X, days.dayofweek > 2)
    held(model, lambda Z: model[-1].decision_function(weekday(Z).clip(0, 4)), X, "other dates")


@pytest.mark.parametrize("form", [pd.Series, pd.DataFrame])
def test_a_step_that_fills_in_missing_texts_is_held(form):
    def texts(Z):
        return (Z[0] if form is pd.DataFrame else Z).str.lower()

    filled = FunctionTransformer(lambda Z: texts(Z).fillna(""))
    model = make_pipeline(filled, TfidfVectorizer(), LinearSVC()).fit(X := form(TEXTS), FRUIT)
    held(model, lambda Z: model[1:].decision_function(texts(Z)), X, "missing values")


@pytest.mark.parametrize("steps", [(), (SimpleImputer(), MinMaxScaler())])
def test_a_function_is_asked_at_the_training_rows_that_the_model_holds(steps):
    X, y = table()
    model = make_pipeline(*steps, SVC()).fit(X, y)
    positive = X[X[:, 2] > 0]

    def unsigned(Z):
        return model.decision_function(np.c_[Z[:, :2], np.abs(Z[:, 2])])

    held(model, unsigned, positive, "support vectors")


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d.%m.%Y %H:%M", "%Y%m%d"])
def test_dates_are_moved_as_people_write_them(form):
    days = pd.bdate_range("2020-01-01", periods=60)
    X = pd.DataFrame({"day": days.strftime(form)}).astype(int if form == "%Y%m%d" else object)

    def weekday(Z):
        return pd.to_datetime(Z.day.astype(str), format=form).dt.dayofweek.to_frame()

    model = make_pipeline(FunctionTransformer(weekday), LinearSVC()).fit(X, days.dayofweek > 2)
    held(model, lambda Z: model[-1].decision_function(weekday(Z).clip(0, 4)), X, "other dates")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_support_vectors_show_fractions_that_x_lacks(form):
    X, y = table()
    X[::2] = X[::2].round()
    model = SVC().fit(form(X), y)
    held(model, lambda Z: model.decision_function(Z.astype(int)), form(X[::2]), "support vectors")


@pytest.mark.parametrize(
    ("mistaken", "where"),
    [
        (lambda row: row | {"c": int(row.get("c", 0))}, "support vectors"),
        (lambda row: dict(zip(sorted(row), row.values(), strict=True)), "another order"),
    ],
)
def test_keys_are_asked_in_another_order_and_with_the_numbers_of_training(mistaken, where):
    X, y = table()
    X = [dict(zip("abc"[: 2 + i % 2], row, strict=False)) for i, row in enumerate(X.tolist())]
    model = make_pipeline(DictVectorizer(sparse=False), MinMaxScaler(), SVC()).fit(X, y)
    held(model, lambda Z: model.decision_function(list(map(mistaken, Z))), X[::2], where)


def test_a_key_that_holds_lists_is_given_lists():
    X, y = towns()
    X = [{"size": size, "towns": [town]} for size, town in X.to_numpy()]
    model = make_pipeline(DictVectorizer(sparse=False), SVC()).fit(X, y)

    def looping(Z):
        return model.decision_function([row | {"towns": list(row.get("towns", []))} for row in Z])

    assert certify_export(model, looping, X)


def test_a_one_hot_block_stays_one():
    X, y = table()
    X = np.c_[np.eye(5)[np.arange(80) % 5], X.round()]
    model = LinearSVC().fit(X, y)

    def looked_up(Z, table=model.coef_[0, :5]):
        return table[Z[:, :5].argmax(axis=1)] + Z[:, 5:] @ model.coef_[0, 5:] + model.intercept_

    assert certify_export(model, looked_up, X)
    assert not certify_export(model, lambda Z: looked_up(Z, model.coef_[0, 4::-1]), X)


def test_a_row_may_have_several_gaps():
    X, y = table()
    model = make_pipeline(SimpleImputer(), SVC()).fit(X := X + 3, y)

    def first_only(Z):
        return model.decision_function(np.where(np.isnan(Z).cumsum(1) * np.isnan(Z) > 1, 0, Z))

    held(model, first_only, X, "missing values")


@pytest.mark.parametrize(
    ("settings", "mistaken"),
    [
        ({"stop_words": ["the"], "ngram_range": (1, 2)}, lambda t: t.replace("the", "thy")),
        ({"analyzer": "char", "ngram_range": (2, 3)}, lambda t: t.replace("  ", " _")),
        ({}, lambda t: t.replace("É", "_")),
    ],
)
def test_texts_are_probed_with_stop_words_spaces_and_accented_capitals(settings, mistaken):
    model = make_pipeline(TfidfVectorizer(**settings), LinearSVC())
    model.fit([*TEXTS, "éclair"], [*FRUIT, 1])
    held(model, lambda Z: model.decision_function(map(mistaken, Z)), TEXTS, "other spellings")


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        (pd.to_timedelta(np.arange(80), "min"), lambda t: t.total_seconds(), lambda t: t.seconds),
        (
            pd.date_range("2021-03-01", periods=80),
            lambda t: t.day,
            lambda t: t.day - (t.strftime("%m%d") == "1225"),
        ),
    ],
)
def test_every_day_and_long_durations_are_asked(cells, right, wrong):
    X = pd.DataFrame({"time": cells})
    step = FunctionTransformer(lambda Z: right(Z.time.dt).to_frame())
    model = make_pipeline(step, MinMaxScaler(), LinearSVC()).fit(X, np.arange(80) > 40)
    held(
        model, lambda Z: model[1:].decision_function(wrong(Z.time.dt).to_frame("time")), X, "dates"
    )


def test_a_key_that_holds_lists_is_given_longer_ones():
    X, y = towns()
    X = [{"size": size, "towns": [town]} for size, town in X.to_numpy()]
    model = make_pipeline(DictVectorizer(sparse=False), SVC()).fit(X, y)

    def first_only(Z):
        return model.decision_function([row | {"towns": row.get("towns", [])[:1]} for row in Z])

    held(model, first_only, X, "that X lacks")


WRAPPED_OR_HIDDEN = {
    "RFE": RFE(SVC(kernel="linear"), n_features_to_select=2),
    "bagging": BaggingClassifier(SVC(), 3, max_features=2, random_state=0),
    "callable": SVC(kernel=laplacian_kernel),
}


@pytest.mark.parametrize("name", WRAPPED_OR_HIDDEN)
def test_the_steps_before_any_svm_are_held(name):
    X, y = table()
    model = make_pipeline(SimpleImputer(), WRAPPED_OR_HIDDEN[name]).fit(X + 1, y)
    held(model, lambda Z: model.decision_function(np.nan_to_num(Z)), X + 1, "missing values")
    assert certify_export(model, model[1:], X + 1).verdict == "fail"


def test_a_clip_far_beyond_x_is_held_before_an_svm_that_cannot_be_read():
    X, y = table()
    model = SVC(kernel=lambda A, B: laplacian_kernel(A, B, gamma=0.02), C=30).fit(X, y)
    held(model, lambda Z: model.decision_function(Z.clip(-20, 20)), X, "outside")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["predict", "decision_function"])
def test_float32_rows_are_allowed_for_before_an_svm_that_cannot_be_read(classes, method):
    X = np.random.default_rng(0).normal([37.77, -122.43], 0.03, (200, 2))
    y = np.digitize(np.hypot(*(X - X.mean(axis=0)).T), [0.035, 0.05][: classes - 1])
    model = make_pipeline(StandardScaler(), SVC(kernel=rbf_kernel)).fit(X, y)
    answer = getattr(model, method)
    assert certify_export(model, lambda Z: answer(Z.astype(np.float32)), X)
    assert certify_export(model, lambda Z: answer(Z + 0.003), X).verdict == "fail"


@pytest.mark.parametrize(
    ("strategy", "drop"), [("most_frequent", "first"), ("constant", None), ("constant", "first")]
)
def test_a_fill_that_is_encoded_as_an_unknown_category_is_held(strategy, drop):
    X, y = towns()
    X["town"] = X["town"].replace({"york": "aden"})
    encoder = OneHotEncoder(drop=drop, handle_unknown="ignore")
    model = on_towns(SimpleImputer(strategy=strategy), encoder).fit(X, y)
    held(model, lambda Z: model.decision_function(Z.fillna({"town": "bath"})), X, "missing values")


@pytest.mark.parametrize("form", [pd.Series, np.array])
def test_dictionaries_are_probed_in_the_container_that_they_came_in(form):
    numbers, y = table(2)
    X = form([{"age": age, "pay": pay} for age, pay in (numbers + 5).tolist()])
    X = X.set_axis(range(100, 180)) if form is pd.Series else X
    model = make_pipeline(DictVectorizer(sparse=False), SimpleImputer(), SVC()).fit(X, y)

    def zero_filled(rows):
        return model.decision_function(
            [pd.Series(row).fillna(0).to_dict() for row in rows.tolist()]
        )

    held(model, zero_filled, X, "missing values")


def test_a_frame_of_sparse_columns_is_probed():
    numbers, y = table()
    X = pd.DataFrame(numbers).astype(pd.SparseDtype(float, 0))
    model = make_pipeline(FunctionTransformer(np.asarray), SVC()).fit(X, y)
    limits = numbers.min(), numbers.max()
    held(model, lambda Z: model.decision_function(np.asarray(Z).clip(*limits)), X, "outside")


def test_a_moved_threshold_is_told_from_a_stale_scaler_by_labels_alone():
    X, _ = load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), OneClassSVM(nu=0.2)).fit(X)
    result = certify_export(model, lambda Z: np.where(model.decision_function(Z) > -0.1, 1, -1), X)
    assert result.facts["stage"] == "OneClassSVM"
    assert "a score of -0.1, not 0" in result.failures[0].cause
    stale = deepcopy(model)
    stale[0].scale_ *= 1.05
    assert certify_export(model, stale.predict, X).facts["stage"] != "OneClassSVM"


@pytest.mark.parametrize(
    ("key", "mistaken", "where"),
    [
        ("size", lambda size: 0 if np.isnan(size) else size, "missing values"),
        ("town", lambda town: town if town in {"york", "hull"} else "bath", "unknown categories"),
    ],
)
def test_a_key_that_some_dictionaries_lack_is_probed(key, mistaken, where):
    frame, y = towns()
    X = frame.assign(size=frame["size"] + 5).to_dict("records")
    del X[3][key]
    model = make_pipeline(DictVectorizer(sparse=False), SimpleImputer(), SVC()).fit(X, y)

    def wrong(rows):
        rows = [row | {key: mistaken(row[key])} if key in row else row for row in rows]
        return model.decision_function(rows)

    held(model, wrong, X, where)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("written", [float, round, lambda number: Decimal(f"{number:.2f}")])
def test_numbers_are_probed_as_json_or_a_database_writes_them(written, form):
    numbers, y = table(2)
    cells = [[written(number) for number in row] for row in (50 + 10 * numbers).tolist()]
    cells[0][0] = cells[1][1] = None
    X, asked = form(np.array(cells, dtype=object)), []
    model = make_pipeline(SimpleImputer(), MinMaxScaler(clip=True), LinearSVC()).fit(X, y)
    unclipped = deepcopy(model).set_params(minmaxscaler__clip=False)

    def wrong(rows):
        asked.append(set(map(type, np.ravel(rows))))
        return unclipped.decision_function(rows)

    held(model, wrong, X, "outside")
    assert asked[1] == {type(None), type(cells[2][0])}  # X and the probes among its rows.


@pytest.mark.parametrize("edge", [38, 37.5])
@pytest.mark.parametrize("is_binned", [False, True])
def test_the_side_of_a_fitted_threshold_is_held_in_a_column_of_fractions(edge, is_binned):
    X = edge + table()[0][:, :1].clip(-1, 1)
    step = KBinsDiscretizer(2, strategy="uniform") if is_binned else Binarizer(threshold=edge)
    model = make_pipeline(step, SVC()).fit(X, X[:, 0] > edge)
    nudge = -1e-9 if is_binned else 1e-9
    held(model, lambda Z: model.decision_function(Z + nudge), X, "at thresholds")
    assert certify_export(model, lambda Z: model.decision_function(Z.astype(np.float32)), X)


def test_a_column_that_the_model_drops_may_hold_anything():
    X, y = towns("string")
    X["town"] = X["town"].str.title().mask(X.index % 7 == 0)
    X["tags"] = [(1, [2])] * len(X)
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["side"])), SVC())
    X["side"] = np.where(y, "left", "right")
    assert certify_export(model.fit(X, y), model.decision_function, X)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_float32_is_allowed_for_in_dictionaries(gap):
    places = np.random.default_rng(0).normal([37.77, -122.43], 0.03, (200, 2))
    y = np.hypot(*(places - places.mean(axis=0)).T) < 0.035
    X = [{"north": north, "east": east} for north, east in places.tolist()]
    X[0]["east"] = gap
    steps = DictVectorizer(sparse=False), SimpleImputer(), StandardScaler(), SVC()
    model = make_pipeline(*steps).fit(X, y)

    def in_float32(rows, shift=0.0):
        return model[1:].decision_function(np.float32(model[0].transform(rows) + shift))

    assert certify_export(model, in_float32, X)
    assert certify_export(model, lambda rows: in_float32(rows, 0.003), X).verdict == "fail"


@pytest.mark.parametrize("index", [np.arange(80)[::-1], np.arange(80) // 2, np.arange(80) + 500])
def test_an_export_is_given_the_index_of_x(index):
    numbers, y = table()
    X = pd.DataFrame(numbers).set_axis(index)
    model = SVC().fit(X, y)

    def aligned_by_index(rows):
        return pd.Series(model.decision_function(rows)).reindex(rows.index).fillna(0)

    assert certify_export(model, lambda Z: pd.Series(model.decision_function(Z), Z.index), X)
    result = certify_export(model, aligned_by_index, X)
    assert result.verdict == "fail"
    assert "its own index" in result.notes[-1]


def test_a_gap_in_dictionaries_is_also_written_as_none():
    numbers, y = table(2)
    X = [{"age": age, "pay": pay} for age, pay in (numbers + 5).tolist()]
    model = make_pipeline(DictVectorizer(sparse=False), SimpleImputer(), LinearSVC()).fit(X, y)

    def wrong(rows):
        return model.decision_function([{k: v or 0 for k, v in row.items()} for row in rows])

    held(model, wrong, X, "missing values")


@pytest.mark.parametrize("lost", [2, 6, 311])
def test_labels_alone_show_one_lost_category_of_many(lost):
    rng = np.random.default_rng(0)
    codes = np.arange(3000) % 400
    frame = pd.DataFrame({"size": rng.normal(size=3000), "town": [f"t{code}" for code in codes]})
    y = frame["size"] + np.where(codes % 2, 0.5, -0.5) > 0
    model = on_towns(OneHotEncoder(handle_unknown="ignore")).set_params(svc=LinearSVC())
    X = frame[codes % 400 > 350]
    model.fit(frame, y)
    result = certify_export(model, lambda Z: model.predict(Z.replace({f"t{lost}": "other"})), X)
    assert result.verdict == "fail"


@pytest.mark.parametrize(
    "form", [pd.array, pd.Index, pd.Categorical, lambda texts: pd.Series(texts).values]
)
def test_texts_may_be_in_any_array_of_pandas(form):
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(form(TEXTS), FRUIT)
    assert certify_export(model, model.decision_function, form(TEXTS))


@pytest.mark.parametrize("as_records", [False, True])
def test_a_function_may_return_its_rows_beside_its_answers(as_records):
    X, y = towns()
    model = on_towns(OneHotEncoder()).fit(X, y)

    def scored(rows, shift=0.0):
        rows = rows.assign(label=model.predict(rows), score=model.decision_function(rows) + shift)
        return rows.to_dict("records") if as_records else rows

    assert certify_export(model, scored, X)
    assert certify_export(model, lambda rows: scored(rows, 0.1), X).verdict == "fail"


def test_a_fill_that_is_nearly_right_is_not_blamed_on_the_svms_digits():
    X, y = table()
    model = make_pipeline(SimpleImputer(), SVC()).fit(X, y)
    fill = model[0].statistics_ + 0.003
    wrong = lambda Z: model[-1].decision_function(np.where(np.isnan(Z), fill, Z))  # noqa: E731
    assert held(model, wrong, X, "missing values").facts["stage"] != "SVC"


@pytest.mark.parametrize("form", [sparse.csc_array, sparse.coo_matrix, np.ndarray.tolist, list])
def test_a_function_gets_its_rows_in_the_form_of_x(form):
    numbers, y = table()
    X, model, forms = form(numbers), LinearSVC().fit(numbers, y), set()

    def kind(rows):
        return type(rows), type(rows[0]) if isinstance(rows, list) else None

    def exported(rows):
        forms.add(kind(rows))
        return model.decision_function(rows)

    assert certify_export(model, exported, X)
    assert forms == {kind(X)}


@pytest.mark.parametrize("container", [list, pd.Series])
@pytest.mark.parametrize(("form", "settings"), [(str.encode, {}), (str.split, {"analyzer": list})])
def test_a_stale_word_is_found_in_bytes_and_in_lists_of_tokens(form, settings, container):
    model = make_pipeline(TfidfVectorizer(**settings), LinearSVC())
    stale = deepcopy(model.fit(list(map(form, TEXTS)), FRUIT))
    stale[-1].coef_[0, stale[0].vocabulary_["pear"]] = 0
    X = container([form(text) for text in TEXTS if "pear" not in text])
    held(model, lambda rows: stale.decision_function(rows), X, "words")
