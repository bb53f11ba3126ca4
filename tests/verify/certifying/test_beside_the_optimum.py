"""Models whose coefficients are the optimum, and whose users would still get wrong answers."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM

from support.commands import invoke
from support.libsvm_models import model_text, plain_job
from support.ordinary_fits import METHODS, scaled
from svm_verify import ExactOneClassSVM, InputError, certify, solve
from svm_verify.targets.inputs import seeded

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
JOB = plain_job("c_svc")
X, y = JOB.X, JOB.y
WEIGHTS = np.resize([1.0, 4.0, 0.2], len(X))


def put_off_centre(model):
    own = model.calibrated_classifiers_[0].calibrators[0]
    if model.method == "isotonic":
        own.y_thresholds_ = own.y_thresholds_**2
        own._build_f(own.X_thresholds_, own.y_thresholds_)
    elif model.method == "sigmoid":
        own.b_ += 0.3
    else:
        own.beta_ *= 1.3
    return model


@pytest.mark.filterwarnings("ignore:Since Pipeline does not")
@pytest.mark.parametrize(
    ("svm", "method", "keyword"),
    [
        *((SVC(), method, None) for method in METHODS),
        (LinearSVC(), "sigmoid", None),
        (SVC(), "sigmoid", "sample_weight"),
        (scaled(SVC()), "sigmoid", "sample_weight"),
        (scaled(SVC()), "sigmoid", "svc__sample_weight"),
    ],
)
def test_one_calibrator_for_all_rows_is_held_to_its_folds(svm, method, keyword):
    given, weight = ({keyword: WEIGHTS}, WEIGHTS) if keyword else ({}, None)
    model = Calibrated(svm, method=method, ensemble=False, cv=3).fit(X, y, **given)
    assert certify(model, X, y, sample_weight=weight)
    result = certify(put_off_centre(model), X, y, sample_weight=weight)
    assert [finding.check for finding in result.failures] == ["probabilities.calibrator"]


@pytest.mark.parametrize("svm", [SVC(), LinearSVC()])
def test_a_calibrator_whose_folds_are_not_confirmed_neither_passes_nor_fails(svm):
    unseeded = Calibrated(svm, ensemble=False, cv=KFold(2, shuffle=True)).fit(X, y)
    assert certify(unseeded, X, y).findings[0].check == "data.folds"
    model = put_off_centre(Calibrated(svm, ensemble=False, cv=2).fit(X, y))
    order = np.random.default_rng(0).permutation(len(y))
    assert certify(model, X[order], y[order]).verdict == "inconclusive"


def test_an_unseeded_search_that_chose_otherwise_in_the_folds_does_not_fail():
    search = GridSearchCV(SVC(), {"C": [0.3, 3]}, cv=KFold(2, shuffle=True))
    verdicts = set()
    for seed in range(2, 6):
        with seeded(seed):
            model = Calibrated(search, ensemble=False, cv=2).fit(X, y)
        verdicts.add(certify(model, X, y).verdict)
    assert "inconclusive" in verdicts
    assert "fail" not in verdicts


def clips(predict, Z):
    return predict(Z.clip(X.min(axis=0), X.max(axis=0)))


def gives_up_far_away(predict, Z):
    return np.where(np.abs(Z).max(axis=1) > 1.5 * np.abs(X).max(), 0, predict(Z))


def rounds_a_single_row(predict, Z):
    return predict(Z.round(1) if len(Z) == 1 else Z)


@pytest.mark.parametrize("base", [SVC, LinearSVC])
@pytest.mark.parametrize("fault", [None, clips, gives_up_far_away, rounds_a_single_row])
def test_a_subclass_that_changes_only_some_labels_fails(base, fault):
    class Own(base):
        def predict(self, Z):
            return fault(super().predict, Z) if fault else super().predict(Z)

    model = Own(**{"gamma": 0.02} if base is SVC else {}).fit(X, y)
    assert certify(model, X, y).verdict == ("fail" if fault else "pass")


def test_a_sound_subclass_passes_on_sparse_rows():
    rows = sparse.csr_matrix(X * (X > 0))
    assert certify(type("Own", (SVC,), {})(kernel="poly").fit(rows, y), rows, y)


@pytest.mark.parametrize("kind", [OneClassSVM, ExactOneClassSVM])
def test_a_one_class_models_raw_scores_must_be_its_kernel_sums(kind):
    model = kind().fit(X)
    assert certify(model, X)
    model.score_samples = model.decision_function
    assert "score_samples" in certify(model, X).failures[0].message


def test_an_offset_must_be_the_bias():
    model = OneClassSVM().fit(X)
    model.offset_ = model.offset_ + 1
    assert "offset_" in certify(model, X).failures[0].message


def test_a_regressions_decision_must_be_its_prediction():
    svr = SVR(gamma=0.5, tol=1e-6).fit(X, X[:, 0])
    model = {"support": svr.support_, "coef": svr.dual_coef_[0], "bias": svr.intercept_[0]}
    model |= {"predict": svr.predict, "decision": svr.predict}
    settings = {"type": "epsilon-svr", "C": 1, "epsilon": 0.1, "gamma": 0.5}
    assert certify(model, X, X[:, 0], **settings)
    with pytest.raises(InputError, match="scores and predictions"):
        certify(model | {"decision": lambda Z: svr.predict(Z) + 1}, X, X[:, 0], **settings)


def svmlight(first):
    rows = (" ".join(f"{j}:{v}" for j, v in enumerate(row, first)) for row in X.tolist())
    return "".join(f"{label} {row}\n" for label, row in zip(y, rows, strict=True))


def test_a_model_and_its_data_must_count_features_alike():
    for first in (0, 1, 2):
        Path(f"data{first}").write_text(svmlight(first))
        assert invoke("solve", f"data{first}", "--gamma", "1", "-o", f"model{first}").exit_code == 0
        assert invoke("certify", f"model{first}", f"data{first}").exit_code == 0
    for own, other in [(0, 1), (1, 0), (1, 2), (2, 1)]:
        run = invoke("certify", f"model{own}", f"data{other}")
        assert run.exit_code == 3
        assert f"one {'higher' if other > own else 'lower'}" in " ".join(run.stdout.split())
        files = f"model{own}", f"model{other}", f"data{own}"
        assert invoke("certify-export", *files).exit_code == 1
    assert certify("model0", X, y)  # An array has no indices.


def test_indices_that_libsvm_would_misread_are_refused():
    *lines, last = model_text(JOB.fitted()).splitlines()
    coef, *entries = last.split()
    Path("model").write_text("\n".join([*lines, " ".join([coef, *entries[::-1]])]))
    with pytest.raises(InputError, match="do not rise"):
        certify("model", X, y)


@pytest.mark.parametrize("kind", ["c-svc", "linear-svc"])
def test_a_file_that_predicts_other_integers_than_the_datas_does_not_pass(kind):
    Path("data").write_text(svmlight(1))
    invoke("solve", "data", "--type", kind, "-o", "model")
    assert certify("model", X, y, C=1)
    assert certify("model", X, y + 0.5, C=1)
    for labels in (y + 1, 2 * y - 1):
        assert certify("model", X, labels, C=1).findings[0].check == "data.match"


@pytest.mark.parametrize("kind", ["linear-svc", "linear-svr"])
def test_the_gap_of_a_squared_loss_is_primal_minus_dual(kind):
    from svm_verify.core.certificate import measure
    from svm_verify.core.problem import Fit

    loss = "squared_hinge" if kind == "linear-svc" else "squared_epsilon_insensitive"
    signs = 2.0 * y - 1
    [best] = solve(X, signs, type=kind, loss=loss, fit_intercept=False).certificates
    assert 0 <= best.gap < 1e-12
    beta = best.fit.beta / 2
    halved, w = measure(best.problem, Fit(beta, 0.0)), beta @ best.problem.X
    errors = 1 - signs * (X @ w)
    errors = errors.clip(0) if kind == "linear-svc" else errors
    assert halved.gap == pytest.approx(w @ w / 2 + errors @ errors - halved.objective)


@pytest.mark.parametrize(
    ("added", "factor", "named"),
    [(1, 1.3, "more or fewer rows"), (3, 1.3, "more or fewer rows"), (20, 0.7, "a superset")],
)
def test_added_rows_are_named_as_a_cause_of_a_nu_svcs_failure(added, factor, named):
    job = plain_job("nu_svc")
    Path("model").write_text(model_text(job.fitted()))
    assert certify("model", job.X, job.y, nu=0.4)
    rows, labels = np.r_[job.X, job.X[:added] * factor], np.r_[job.y, job.y[:added]]
    assert named in certify("model", rows, labels, nu=0.4).failures[0].cause


def test_they_are_named_beside_a_fit_that_may_have_stopped_early():
    job = plain_job("nu_svc", tol=0.5)
    Path("model").write_text(model_text(job.fitted()))
    assert "rows that it was not trained on" in certify("model", job.X, job.y).failures[0].cause


@pytest.mark.parametrize("change", [lambda y: y - 1, np.negative, np.flip])
def test_another_target_is_named_as_a_cause(change):
    job = plain_job("epsilon_svr")
    Path("model").write_text(model_text(job.fitted()))
    assert "target" in certify("model", job.X, change(job.y)).failures[0].cause
