"""`check_golden` on estimators that hold several SVMs."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC, SVR, LinearSVC

from support.ordinary_fits import data, scaled
from svm_verify import check_golden

X, y = data("wine")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


def state(*arguments, **options):
    return check_golden(*arguments, **options).facts["state"]


def test_each_svm_is_guarded_under_its_name(path):
    rows, targets = data("linnerud")
    check_golden(MultiOutputRegressor(SVR()), rows, targets, path, record=True)
    assert state(MultiOutputRegressor(SVR(tol=1e-7)), rows, targets, path) in ("moved", "unchanged")
    with pytest.raises(AssertionError, match=r"output 1: C was 1\.0 and is 2\.0"):
        check_golden(MultiOutputRegressor(SVR(C=2)), rows, targets, path)
    with pytest.raises(AssertionError, match="output 2: y differs"):
        check_golden(MultiOutputRegressor(SVR()), rows, targets + np.array([0, 0, 1]), path)
    with pytest.raises(AssertionError, match="had the SVMs output 0, output 1, output 2"):
        check_golden(SVR(), rows, targets[:, 0], path)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("svm", [SVC, LinearSVC])
def test_a_solver_may_take_another_path_under_a_calibrator(path, method, svm):
    def model(**settings):
        return scaled(CalibratedClassifierCV(svm(**settings), method=method, cv=2))

    check_golden(model(), X, y, path, record=True)
    assert state(model(tol=1e-7), X, y, path) == "moved"


def test_another_calibration_is_a_regression(path):
    check_golden(scaled(CalibratedClassifierCV(SVC(), cv=2)), X, y, path, record=True)
    with pytest.raises(AssertionError, match="calibration was sigmoid and is isotonic"):
        check_golden(scaled(CalibratedClassifierCV(SVC(), cv=2, method="isotonic")), X, y, path)


def test_unseeded_folds_and_steps_inside_them_are_fixed_in_the_copy(path):
    rows, folds = (X > np.median(X, axis=0)) * 1, StratifiedKFold(2, shuffle=True)
    model = CalibratedClassifierCV(make_pipeline(TargetEncoder(), SVC()), cv=folds)
    check_golden(model, rows, y, path, record=True)
    assert state(model, rows, y, path) == "unchanged"
    assert folds.random_state is None


def test_weights_and_groups_reach_the_folds(path):
    given = {"sample_weight": np.resize([1.0, 3.0, 0.5], len(y)), "groups": np.arange(len(y)) % 4}
    with config_context(enable_metadata_routing=True):
        model = CalibratedClassifierCV(SVC().set_fit_request(sample_weight=True), cv=GroupKFold(2))
        check_golden(model, X, y, path, record=True, **given)
        assert state(model.fit(X, y, **given), X, y, path, refit=False, **given) == "unchanged"
        with pytest.raises(AssertionError, match="fold 1: sample_weight differs"):
            check_golden(model, X, y, path, groups=given["groups"])


def test_a_frozen_pipeline_is_left_as_it_is(path):
    frozen = scaled(SVC()).fit(X, y)
    model = CalibratedClassifierCV(FrozenEstimator(frozen))
    check_golden(model, X, y, path, record=True)
    assert state(model, X, y, path) == "unchanged"
    assert len(frozen.steps) == 2


def _swap(model):
    model[-1].estimators_ = model[-1].estimators_[::-1]


def _drop(model):
    model[-1].estimators_ = model[-1].estimators_[1:]


def _flatten(model):
    model[-1].calibrated_classifiers_[0].calibrators[0].a_ *= 0.8


def _shift_the_inverse(model):
    model[-1].transformer_.inverse_func = np.exp


@pytest.mark.parametrize(
    ("wrapper", "damage"),
    [
        (OneVsRestClassifier(SVC()), _swap),
        (OneVsOneClassifier(SVC()), _swap),
        (OneVsOneClassifier(SVC()), _drop),
        (CalibratedClassifierCV(SVC(), ensemble=False, cv=2), _flatten),
        (
            TransformedTargetRegressor(SVR(), func=np.log1p, inverse_func=np.expm1),
            _shift_the_inverse,
        ),
    ],
)
def test_a_damaged_pickle_is_caught(path, wrapper, damage):
    model = pickle.loads(pickle.dumps(scaled(wrapper).fit(X, y)))
    check_golden(model, X, y, path, record=True)
    assert state(model, X, y, path, refit=False) == "unchanged"
    damage(model)
    with pytest.raises(AssertionError):
        check_golden(model, X, y, path, refit=False)


def test_isotonic_probabilities_are_held_though_the_scores_have_moved(path):
    def model(**settings):
        return scaled(CalibratedClassifierCV(SVC(**settings), method="isotonic", ensemble=False))

    check_golden(model(), X, y, path, record=True)
    fitted = model(tol=1e-7).fit(X, y)
    assert state(fitted, X, y, path, refit=False) == "moved"
    for own in fitted[-1].calibrated_classifiers_[0].calibrators:
        own.y_thresholds_ = own.y_thresholds_.clip(0.03, 0.97)
        own._build_f(own.X_thresholds_, own.y_thresholds_)
    with pytest.raises(AssertionError, match=r"probabilities\.calibrator"):
        check_golden(fitted, X, y, path, refit=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (MinMaxScaler(), MinMaxScaler(clip=True)),
        (MinMaxScaler(clip=True), MinMaxScaler()),
        (SimpleImputer(), SimpleImputer(strategy="median")),
        (SimpleImputer(), "passthrough"),
    ],
)
@pytest.mark.parametrize("wrap", [lambda own: own, OneVsOneClassifier])
def test_a_step_that_changes_no_training_row_is_guarded(path, before, after, wrap):
    check_golden(wrap(make_pipeline(before, SVC())), X, y, path, record=True)
    assert state(wrap(make_pipeline(before, SVC())), X, y, path) == "unchanged"
    with pytest.raises(AssertionError, match="beyond the range of X"):
        check_golden(wrap(make_pipeline(after, SVC())), X, y, path)


def test_other_raw_rows_that_give_the_same_problem_are_no_regression(path):
    model = make_pipeline(MinMaxScaler(), SVC())
    check_golden(model, X, y, path, record=True)
    assert any("rows beyond this X" in note for note in check_golden(model, X - 5, y, path).notes)


@pytest.mark.parametrize("table", [np.array, pd.DataFrame])
def test_what_becomes_of_a_new_category_is_guarded(path, table):
    rows = table(np.where(np.median(X, axis=0) < X, "high", "low"))
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), SVC())
    check_golden(model, rows, y, path, record=True)
    assert state(model, rows, y, path) == "unchanged"
    with pytest.raises(AssertionError, match="new categories"):
        check_golden(make_pipeline(OneHotEncoder(), SVC()), rows, y, path)


def guards(path, before, after, rows):
    check_golden(make_pipeline(*before, SVC()), rows, y, path, record=True)
    assert state(make_pipeline(*before, SVC()), rows, y, path) == "unchanged"
    with pytest.raises(AssertionError, match="new categories"):
        check_golden(make_pipeline(*after, SVC()), rows, y, path)


@pytest.mark.parametrize("table", [np.array, pd.DataFrame])
def test_so_is_a_new_category_that_is_a_number(path, table):
    rows = table(X[:, :3].round().astype(int))
    guards(path, [OneHotEncoder(handle_unknown="ignore")], [OneHotEncoder()], rows)


@pytest.mark.parametrize("table", [np.array, pd.DataFrame])
@pytest.mark.parametrize("names", [np.array(["low", "high"], dtype=object), np.array([4, 7])])
def test_so_is_a_missing_category(path, table, names):
    encoder, rows = OneHotEncoder(handle_unknown="ignore"), table(names[(X[:, 1:3] > 2) * 1])
    before, after = (SimpleImputer(strategy=own) for own in ("most_frequent", "constant"))
    guards(path, [before, encoder], [after, encoder], rows)


@pytest.mark.parametrize("change", [{"lowercase": False}, {"strip_accents": "unicode"}])
def test_so_is_a_spelling_that_no_training_text_has(path, change):
    texts = [f"red{a:.0f} wine{b:.0f}" for a, b in X[:, :2]]
    guards(path, [TfidfVectorizer()], [TfidfVectorizer(**change)], texts)


@pytest.mark.parametrize("table", [np.array, pd.DataFrame])
@pytest.mark.parametrize("change", [{"lowercase": False}, {"strip_accents": "unicode"}])
def test_so_is_a_spelling_in_a_column_of_texts(path, table, change):
    cells = [
        [a, f"New {'York' if a > 2 else 'Delhi'}", f"red{a:.0f} wine{b:.0f}"] for a, b in X[:, :2]
    ]
    before, after = (
        make_column_transformer((StandardScaler(), [0]), (OneHotEncoder(), [1]), (vectoriser, 2))
        for vectoriser in (TfidfVectorizer(), TfidfVectorizer(**change))
    )
    rows = table(np.array(cells, dtype=object))
    guards(path, [before], [after], rows.infer_objects() if table is pd.DataFrame else rows)


@pytest.mark.parametrize("ends", [(0, None), (None, 1e3)])
def test_so_is_a_clip_of_the_predictions_that_touches_no_training_row(path, ends):
    def model(inverse):
        return TransformedTargetRegressor(SVR(), func=np.log1p, inverse_func=inverse)

    target = X[:, 0] ** 2 + 1
    plain, clipped = model(np.expm1), model(lambda z: np.expm1(z).clip(*ends))
    for before, after in [(plain, clipped), (clipped, plain)]:
        check_golden(before, X, target, path, record=True)
        assert state(before, X, target, path) == "unchanged"
        with pytest.raises(AssertionError, match="beyond the range of y"):
            check_golden(after, X, target, path)


def test_another_way_to_break_ties_is_a_regression(path):
    check_golden(scaled(SVC()), X, y, path, record=True)
    with pytest.raises(AssertionError, match="break_ties was False and is True"):
        check_golden(scaled(SVC(break_ties=True)), X, y, path)


def with_last_bit_noise(values):
    return values * (1 + 2.0**-52 * np.random.default_rng(1).integers(-1, 2, values.shape))


def test_a_step_that_amplifies_rounding_is_no_regression_and_hides_none(path):
    model, rows = make_pipeline(PowerTransformer(), SVC()), X[:, :4]
    check_golden(model, rows, y, path, record=True)
    assert state(model, with_last_bit_noise(rows), y, path) == "moved"
    edited = rows.copy()
    edited[7, 2] += 1e-3
    for changed in [(model, edited), (make_pipeline(PowerTransformer("box-cox"), SVC()), rows)]:
        with pytest.raises(AssertionError, match="rows that reach the SVM differ") as raised:
            check_golden(*changed, y, path)
        assert "tied values" not in str(raised.value)


def test_nor_is_a_transformed_target_that_does(path):
    model = TransformedTargetRegressor(SVR(), transformer=PowerTransformer())
    check_golden(model, X[:, 2:4], X[:, 1], path, record=True)
    assert state(model, X[:, 2:4], with_last_bit_noise(X[:, 1]), path) == "moved"
    with pytest.raises(AssertionError, match="y differs"):
        check_golden(model, X[:, 2:4], X[:, 1].round(1), path)


@pytest.mark.parametrize("step", [QuantileTransformer(n_quantiles=99), KBinsDiscretizer()])
def test_broken_ties_change_the_model_and_are_named(path, step):
    model, rows = make_pipeline(step, SVC()), X[:, :4].round(1)
    check_golden(model, rows, y, path, record=True)
    with pytest.raises(AssertionError, match=r"(?s)scores moved.*tied values"):
        check_golden(model, with_last_bit_noise(rows), y, path)


@pytest.mark.parametrize("svm", [SVC(kernel="poly"), LinearSVC(tol=1e-9)])
def test_a_component_may_have_either_sign_and_a_column_of_x_may_not(path, svm):
    def model(*factors):
        return scaled(make_pipeline(PCA(3), FunctionTransformer(lambda Z: Z * factors), svm))

    check_golden(model(1, 1, 1), X, y, path, record=True)
    assert check_golden(model(1, -1, -1), X, y, path)
    with pytest.raises(AssertionError, match="rows that reach the SVM differ"):
        check_golden(model(1, -1, 1.000001), X, y, path)
    check_golden(scaled(svm), X, y, path, record=True)
    with pytest.raises(AssertionError, match="rows that reach the SVM differ"):
        check_golden(scaled(svm), X * np.r_[-1, np.ones(X.shape[1] - 1)], y, path)


def test_far_rows_may_round_as_the_training_rows_do(path):
    """Far out, a kernel's features are tiny beside the rounding of what was learned."""

    def model(shift):
        return scaled(make_pipeline(FunctionTransformer(lambda Z: bump(Z) + shift), SVC()))

    def bump(Z):
        return np.c_[Z[:, :2], np.exp(-(Z**2).sum(axis=1) / 4)]

    check_golden(model(0), X, y, path, record=True)
    assert check_golden(model(2e-11), X, y, path)
    with pytest.raises(AssertionError, match="beyond the range of X"):
        check_golden(model(1e-6), X, y, path)


def test_a_version_2_baseline_opens_and_says_what_it_lacks(path):
    model = scaled(SVC(break_ties=True))
    check_golden(model, X, y, path, record=True)
    content = json.loads(path.read_text()) | {"version": 2}
    for key in ("probes", "beyond", "break_ties"):
        del content["svms"][0]["problem"][key]
    path.write_text(json.dumps(content))
    assert any("rows beyond this X" in note for note in check_golden(model, X, y, path).notes)
