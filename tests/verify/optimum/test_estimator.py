import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import (
    check_estimator,
    check_sample_weight_equivalence_on_dense_data,
)

import svm_verify
from svm_verify import (
    ExactLinearSVC,
    ExactNuSVC,
    ExactNuSVR,
    ExactOneClassSVM,
    ExactSVC,
    ExactSVR,
    audit,
    certify,
)

X, y = load_iris(return_X_y=True)
X = scale(X)
NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]


def exact(name):
    return getattr(svm_verify, f"Exact{name}")


def scores(fitted, rows):
    return getattr(fitted, "decision_function", fitted.predict)(rows)


def fitted_shapes(fitted):
    names = {*vars(fitted), "n_support_", "coef_"}
    public = [name for name in names if name[0] != "_" == name[-1] and hasattr(fitted, name)]
    return {name: np.shape(getattr(fitted, name)) for name in public}


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(name):
    for outcome in check_estimator(exact(name)(), on_fail=None):
        if outcome["status"] == "failed":
            # Three checks weight the classes so unevenly that no model has nu = 0.5.
            assert name == "NuSVC", outcome
            assert "nu = 0.5 is infeasible" in str(outcome["exception"])


def test_a_nu_svc_takes_a_weight_as_repeated_rows():
    check_sample_weight_equivalence_on_dense_data("ExactNuSVC", ExactNuSVC(nu=0.3))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_on_a_precomputed_kernel(name):
    check_estimator(exact(name)(kernel="precomputed"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_matrix])
@pytest.mark.parametrize("first_row", [0, 50])
def test_it_stands_in_for_its_namesake(name, form, first_row):
    rows, labels = np.unique(X[first_row:], axis=0, return_index=True)
    labels = y[first_row:][labels] + ("SVR" in name) * np.sin(labels)
    peer = getattr(svm, name)(tol=1e-9, max_iter=10**6)
    ours = pickle.loads(pickle.dumps(exact(name)(**peer.get_params()).fit(form(rows), labels)))
    assert ours.certified_
    assert ours.violation_.max() <= 1e-9
    peer.fit(rows, labels)
    np.testing.assert_allclose(scores(ours, form(X)), scores(peer, X), atol=1e-4)
    assert fitted_shapes(peer).items() <= fitted_shapes(ours).items()
    for attribute in {"support_", "n_support_", "dual_coef_", "intercept_", "coef_", "offset_"}:
        if hasattr(peer, attribute):
            assert getattr(ours, attribute) == pytest.approx(getattr(peer, attribute), abs=2e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_many_classes_score_as_SVC_does(kernel, shape):
    peer = svm.SVC(kernel=kernel, class_weight={1: 2}, decision_function_shape=shape, tol=1e-8)
    ours = ExactSVC(**peer.get_params()).fit(X, y)
    np.testing.assert_allclose(scores(ours, X), scores(peer.fit(X, y), X), atol=2e-3)
    if kernel == "linear":
        np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_it_passes_certify(name):
    weight = np.resize([1.0, 0.0, 2.5], len(y))
    fitted = exact(name)().fit(X, y, weight)
    assert certify(fitted, X, y, sample_weight=weight, tol=1e-8).verdict == "pass"


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("first_row", [0, 50])
def test_the_twin_is_the_namesake_and_predicts_the_same(name, form, first_row):
    labels = y[first_row:] if "SVR" in name else np.array(list("cab"))[y[first_row:]]
    ours = exact(name)().fit(form(X[first_row:]), labels)
    twin = pickle.loads(pickle.dumps(ours.to_sklearn()))
    assert type(twin) is getattr(svm, name)
    np.testing.assert_allclose(scores(twin, form(X)), scores(ours, X), atol=1e-11)
    assert "SVR" in name or twin.predict(form(X)).tolist() == ours.predict(X).tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_twin_with_no_vectors_is_constant(form):
    ours = ExactSVR(epsilon=9).fit(form(X), y)
    assert ours.to_sklearn().predict(form(X)) == pytest.approx(ours.predict(X))


def test_a_twin_takes_a_precomputed_kernel_and_no_function():
    ours = ExactNuSVC(kernel="precomputed").fit(X @ X.T, y)
    assert (ours.to_sklearn().predict(X @ X.T) == ours.predict(X @ X.T)).all()
    with pytest.raises(ValueError, match="callable kernel"):
        ExactSVC(kernel=lambda A, B: A @ B.T).fit(X, y).to_sklearn()


@pytest.mark.peers
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_exporters_take_the_twin(name):
    import m2cgen
    import onnxruntime
    import skl2onnx

    ours, rows = exact(name)().fit(X[50:], y[50:]), (X + 0.01).astype(np.float32)
    graph = skl2onnx.to_onnx(ours.to_sklearn(), rows).SerializeToString()
    predicted = onnxruntime.InferenceSession(graph).run(None, {"X": rows})[0]
    assert predicted.ravel() == pytest.approx(ours.predict(rows), abs=1e-4)
    exec(m2cgen.export_to_python(ours.to_sklearn()), code := {})
    exported = [code["score"](row) for row in rows.tolist()]
    assert exported == pytest.approx(scores(ours, rows), abs=1e-9)


@pytest.mark.parametrize("nu", [0.05, 0.3, 0.5])
def test_a_row_on_the_boundary_is_an_inlier(nu):
    fitted = ExactOneClassSVM(nu=nu).fit(X)
    on_it = np.abs(fitted.decision_function(X)) < 1e-8
    assert on_it.any()
    assert (fitted.predict(X)[on_it] == 1).all()
    assert (fitted.predict(X) < 0).mean() <= nu


def test_nu_svr_shows_the_epsilon_that_it_found():
    found = ExactNuSVR(nu=0.2).fit(X, y)
    assert ExactSVR(epsilon=found.tube_).fit(X, y).predict(X) == pytest.approx(found.predict(X))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ExactLinearSVC("l1"), "L1 penalty"),
        (ExactLinearSVC(multi_class="crammer_singer"), "Crammer-Singer"),
        (ExactLinearSVC(loss="log_loss"), "logistic"),
        (ExactSVC(probability=True), "CalibratedClassifierCV"),
        (ExactSVC(decision_function_shape="pairs"), "decision_function_shape"),
        (ExactNuSVC(nu=0.9, class_weight={0: 5}), "infeasible"),
        (ExactSVR(epsilon=-1), "not negative"),
    ],
)
def test_a_fit_refuses_by_name(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


@pytest.mark.parametrize("kind", [ExactNuSVC, ExactNuSVR, ExactOneClassSVM])
def test_an_audit_tells_the_nu_types_apart(kind):
    assert audit(kind(), only=["small"], jobs=0).verdict == "pass"


def test_an_audit_allows_it_to_refuse_settings_that_leave_no_margin():
    assert audit(ExactNuSVC(), only=["nu-svc/rbf-set-params"], jobs=0).verdict == "pass"


def test_it_works_in_a_search():
    search = GridSearchCV(make_pipeline(StandardScaler(), ExactSVC()), {"exactsvc__C": [1e-3, 10]})
    assert search.fit(X, y).best_score_ > 0.95


def test_an_uncertified_fit_warns():
    with pytest.warns(ConvergenceWarning, match="centre and scale"):
        fitted = ExactSVC(kernel="linear").fit(X + 1e8, y)
    assert not fitted.certified_
