"""Every output that a target shows is judged, under each type and scheme, or else refused."""

import sys

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM

from svm_verify import InputError, audit

pytestmark = pytest.mark.filterwarnings("ignore")


def here(target, only, **options):
    return audit(target, only=only, jobs=0, shrink=False, **options)


def showing(outputs, type="c-svc"):
    """A mapping with one trainer, which is right and shows `outputs(fitted)`."""

    def train(X, y, *, C, n_classes):
        exact = SVC(kernel="linear", C=C, tol=1e-7)
        return outputs((exact if type == "c-svc" else LinearSVC(C=C, tol=1e-8)).fit(X, y))

    return {type: train}


def by_class(fitted, Z):
    scores = fitted.decision_function(Z)
    return np.c_[-scores, scores] if scores.ndim == 1 else scores


def with_softmax(sign, type):
    return showing(
        lambda fit: (
            {
                "predict": fit.predict,
                "probabilities": lambda Z: softmax(sign * by_class(fit, Z), axis=1),
            }
            | ({"w": fit.coef_.T, "bias": fit.intercept_} if type == "linear-svc" else {})
        ),
        type,
    )


@pytest.mark.parametrize(
    ("type", "small", "large"),
    [
        ("c-svc", "linear-low-C", "linear-sonar"),
        ("linear-svc", "low-C", "sonar"),
        ("linear-svc", "three-classes four-classes", "digits"),
    ],
)
def test_reversed_probabilities_never_pass(type, small, large):
    assert here(with_softmax(1, type), [small, large])
    assert here(with_softmax(-1, type), large).failures[0].check == "probabilities.order"
    result = here(with_softmax(-1, type), small)
    assert (result.verdict, "--only real" in result.notes[0]) == ("inconclusive", True)


def test_a_large_case_clears_a_calibrator_that_few_rows_have_reversed():
    assert here(SVC(probability=True), "rbf-low-C rbf-bias-interval rbf-sonar")


@pytest.mark.parametrize(("sign", "verdict"), [(1, "pass"), (-1, "fail")])
def test_the_probability_of_an_inlier_must_rise_with_its_score(sign, verdict):
    def train(X, *, nu, gamma):
        scores = OneClassSVM(nu=nu, gamma=gamma, tol=1e-7).fit(X).decision_function
        return {"decision": scores, "probabilities": lambda Z: expit(sign * scores(Z))}

    assert here(train, "rbf-low-fraction").verdict == verdict


@pytest.mark.parametrize("beside", ["predict", "decision"])
@pytest.mark.parametrize(
    ("type", "case"),
    [("c-svc", "linear-low-C"), ("linear-svc", "three-classes"), ("linear-svc", "four-classes")],
)
def test_scores_for_each_class_are_judged_beside_any_other_output(type, case, beside):
    def target(factor):
        return showing(
            lambda fit: {
                beside: fit.predict if beside == "predict" else fit.decision_function,
                "class_scores": lambda Z: factor * by_class(fit, Z),
            },
            type,
        )

    assert here(target(1), case)
    assert here(target(2), case).failures


@pytest.mark.parametrize(("sign", "verdict"), [(1, "pass"), (-1, "fail")])
def test_the_leader_of_one_against_one_scores_is_judged_beside_labels(sign, verdict):
    def outputs(fit):
        return {"predict": fit.predict, "class_scores": lambda Z: sign * by_class(fit, Z)}

    assert here(showing(outputs), "linear-three-classes").verdict == verdict


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        (lambda fit: {"probabilities": lambda Z: fit.misspelt}, "AttributeError"),
        (lambda fit: {"scores": fit.decision_function}, 'call it "decision"'),
    ],
)
def test_an_output_that_cannot_be_read_is_not_passed_over(extra, said):
    target = showing(lambda fit: {"predict": fit.predict} | extra(fit))
    assert said in here(target, "linear-low-C").failures[0].message


@pytest.mark.parametrize("case", ["off-centre", "rows-129"])
def test_a_linear_model_may_show_either_half(case):
    def shown(outputs):
        return here(showing(outputs, "linear-svc"), case)

    assert shown(lambda fit: {"w": fit.coef_.T, "predict": fit.predict})
    assert not shown(lambda fit: {"w": 2 * fit.coef_.T, "predict": fit.predict})
    assert not shown(lambda fit: {"w": fit.coef_.T, "predict": lambda Z: fit.predict(Z + 1)})
    assert shown(lambda fit: {"bias": fit.intercept_, "decision": fit.decision_function})
    assert shown(lambda fit: {"bias": -fit.intercept_, "decision": fit.decision_function}).failures


@pytest.mark.parametrize(("sign", "verdict"), [(1, "pass"), (-1, "fail")])
def test_a_second_way_to_the_same_scores_must_agree(sign, verdict):
    def train(X, y, *, C, epsilon, gamma):
        predict = SVR(C=C, epsilon=epsilon, gamma=gamma, tol=1e-7).fit(X, y).predict
        return {"predict": predict, "decision": lambda Z: sign * predict(Z)}

    class Raw(OneClassSVM):
        def score_samples(self, X):
            return sign * super().score_samples(X)

    assert here(train, "rbf-low-C").verdict == verdict
    assert here(Raw, "rbf-low-fraction").verdict == verdict


class Exported:
    def __init__(self, model, sign=1):
        self.predict = model.predict
        self.decision_function = lambda Z: sign * model.decision_function(Z)


def test_every_output_of_an_exporter_is_held_to_the_model():
    assert here(lambda model: Exported(model), "rbf-three-classes")
    assert here(lambda model: Exported(model, -1), "rbf-three-classes").failures
    assert here(
        lambda model: {"predict": model.predict, "w": 2 * model.coef_[0]}, "linear-low-C"
    ).failures


@pytest.mark.parametrize("type", ["c-svc", "nu-svc"])
@pytest.mark.parametrize("case", ["poly", "rbf-three-classes"])
def test_an_exporter_is_held_to_platts_sigmoids(type, case):
    def load(model, sign=1):
        if model.probability is True:
            model._probB *= sign
        return {"predict": model.predict, "probabilities": lambda Z: model.predict_proba(Z)}

    assert "probabilities were held" in here(load, case, type=type).notes[0]
    failure = here(lambda model: load(model, -1), case, type=type).failures[0]
    assert failure.check == "probabilities.values"
    own = np.arange(12.0)[:, None], np.arange(12) // 4
    assert here(lambda model: load(model, -1), (), type=type, data=own).failures


DRIVER = """
import json, sys
import numpy as np
for line in sys.stdin:
    asked = json.loads(line)
    reply = {"protocol": 1, "kernels": ["linear"], "exporter": True, "calibrator": True}
    if model := asked.get("model"):
        f = np.dot(asked["probes"], np.dot(model["coef"], model["vectors"])) + model["bias"]
        [A], [B] = asked["platt"]["A"], asked["platt"]["B"]
        later = 1 / (1 + np.exp(A * f + SIGN * B))
        reply = {"scores": f.tolist(), "probabilities": np.c_[1 - later, later].tolist()}
    print(json.dumps({"id": asked["id"], **reply}), flush=True)
"""


@pytest.mark.parametrize(("sign", "verdict"), [(1, "pass"), (-1, "fail")])
def test_a_command_that_exports_may_ask_for_the_sigmoids(tmp_path, sign, verdict):
    (tmp_path / "driver.py").write_text(DRIVER.replace("SIGN", str(sign)))
    command = f"{sys.executable} {tmp_path}/driver.py"
    assert here(None, "linear-low-C", command=command).verdict == verdict


@pytest.mark.parametrize(
    ("said", "verdict"), [("unknown kernel None", "fail"), ("kernel not supported here", "pass")]
)
def test_an_unknown_kernel_is_a_crash_where_other_cases_have_that_kernel(said, verdict):
    def train(X, y, *, C, n_classes):
        if n_classes > 2:
            raise ValueError(said)
        return SVC(kernel="linear", C=C, tol=1e-7).fit(X, y)

    assert here(train, "linear-low-C linear-separable linear-three-classes").verdict == verdict


@pytest.mark.parametrize(
    ("train", "said"),
    [
        (lambda X, y, lam=0.1: None, "'lam' but no C"),
        (lambda X, y, C, gamma, kernel_type="linear": None, "'kernel' in its place"),
        (lambda X, y, C, kernel=np.inner: None, "call it `kernel_fn`"),
        (lambda X, y, C, gamma, coef0, degree: None, "a degree but no kernel"),
    ],
)
def test_a_function_whose_problem_its_keywords_do_not_settle_is_refused(train, said):
    with pytest.raises(InputError, match=said):
        here(train, "small")


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("factor", [1, 3])
def test_a_C_that_is_too_large_for_many_classes_shows_without_weights(multiclass, factor):
    def train(X, y, *, kernel, C, gamma, n_classes):
        svc = SVC(kernel=kernel, C=C * factor, gamma=gamma, tol=1e-7)
        return (svc if multiclass == "ovo" else OneVsRestClassifier(svc)).fit(X, y)

    for case in ("linear-three-classes", "rbf-three-classes"):
        assert here(train, case, multiclass=multiclass).verdict == ["pass", "fail"][factor > 1]


@pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (0.5, "fail")])
def test_an_optional_kernel_function_leaves_a_trainers_own_kernels_to_be_judged(factor, verdict):
    def by_name(X, y, C, kernel, gamma, kernel_fn=None):
        return SVC(C=C, kernel=kernel_fn or kernel, gamma=factor * gamma).fit(X, y)

    def rbf_by_default(X, y, C, gamma, kernel_fn=None):
        return by_name(X, y, C, "rbf", gamma, kernel_fn)

    for train in (by_name, rbf_by_default):
        assert audit(train, only="rbf-ring", jobs=0, shrink=False).verdict == verdict
        assert audit(train, only="callable linear-low-C", skip="large", jobs=0)


def test_data_is_posed_with_the_linear_kernel_to_a_target_that_has_no_other():
    def train(X, y, C):
        return SVC(C=C, kernel="linear").fit(X, y)

    assert audit(train, data="six-point", jobs=0).facts["kernels"] == ["linear"]
    assert audit(train, data="six-point", kernel="rbf", jobs=0).verdict == "inconclusive"
