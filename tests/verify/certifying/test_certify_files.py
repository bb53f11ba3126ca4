import numpy as np
import pytest

from support.libsvm_models import (
    KERNELS,
    TYPES,
    is_far_from_the_optimum,
    model_text,
    plain_job,
    random_job,
    with_coefficient_scaled,
    with_gamma_scaled,
    with_rho_moved,
)
from support.wrong_models import mistakes
from svm_verify import InputError, certify

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def judge(tmp_path):
    def certify_text(text, job, **settings):
        (tmp_path / "model").write_text(text)
        return certify(tmp_path / "model", job.X, job.y, **settings)

    return certify_text


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("header", ["%.17g", "%g"])
def test_every_type_and_kernel_passes_and_shows_its_settings(judge, svm_type, kernel, header):
    job = plain_job(svm_type, kernel, gamma=1 / 7, **({"nu": 0.8} if svm_type == "nu_svc" else {}))
    result = judge(model_text(job.fitted(), header), job)
    assert result.verdict == "pass"
    for name in result.facts["inferred"]:
        assert result.facts[name] == pytest.approx(job.settings[name], abs=1e-3)
        assert name in result.notes[0]


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("count", [15, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_random_models_fail_only_if_far_from_the_optimum(judge, svm_type, count):
    for seed in range(count):
        job = random_job(seed, svm_type, KERNELS[seed % 5])
        job.settings["max_iter"] = 200_000
        try:
            fitted = job.fitted()
        except ValueError:  # ν is infeasible, or the margin came out as 0.
            continue
        if not fitted.fit_status_ and judge(model_text(fitted), job).verdict == "fail":
            assert is_far_from_the_optimum(model_text(fitted), job), seed


@pytest.mark.parametrize(
    ("spoil", "mistake"),
    [
        (with_rho_moved, "bias"),
        (lambda text: with_rho_moved(text, -0.05), "bias"),
        (with_gamma_scaled, "gamma"),
        (with_coefficient_scaled, "coefficient"),
        (lambda text: with_coefficient_scaled(text, 0.99), "coefficient"),
        (lambda text: with_coefficient_scaled(text, rank=0.08), "coefficient"),
    ],
)
@pytest.mark.parametrize(("svm_type", "classes"), [*((t, 2) for t in TYPES), ("c_svc", 3)])
def test_a_spoiled_model_fails_with_that_cause(judge, svm_type, classes, spoil, mistake):
    job = plain_job(svm_type, classes=classes)
    result = judge(spoil(model_text(job.fitted())), job)
    assert (result.verdict, mistakes(result)) == ("fail", {mistake})


def test_c_is_inferred_for_each_class(judge):
    job = plain_job("c_svc", classes=3, class_weight={0: 5, 2: 0.5})
    text = model_text(job.fitted())
    assert judge(text, job).facts["C_by_class"] == {"0": 10, "1": 2, "2": 1}
    assert judge(text, job, class_weight={0: 5, 2: 0.5}).facts["C"] == 2
    assert judge(text, job, C=2, class_weight={"0": 5, "2": 0.5}).verdict == "pass"
    assert "C = 10 for class 0" in judge(text, job, C=2).failures[0].cause


def test_a_c_that_holds_nothing_back_is_only_bounded(judge):
    job = plain_job("c_svc", C=1e4, gamma=2.0)
    text = model_text(job.fitted())
    assert "C ≥" in judge(text, job).notes[0]
    assert judge(text, job, C=np.inf).verdict == "pass"


@pytest.mark.parametrize(
    ("svm_type", "name", "wrong"),
    [
        ("c_svc", "C", 2.02),
        ("nu_svc", "nu", 0.41),
        ("one_class", "nu", 0.41),
        ("epsilon_svr", "C", 1.98),
        ("epsilon_svr", "epsilon", 0.21),
        ("nu_svr", "C", 2.02),
        ("nu_svr", "nu", 0.39),
    ],
)
def test_a_given_setting_is_held_to(judge, svm_type, name, wrong):
    job = plain_job(svm_type)
    text = model_text(job.fitted())
    assert judge(text, job, **{name: job.settings[name]}).verdict == "pass"
    assert mistakes(judge(text, job, **{name: wrong})) == {name}


@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("steps", [1, 10, 25])
@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_inference_does_not_pass_a_solver_that_stopped_early(judge, svm_type, steps):
    job = plain_job(svm_type, max_iter=steps)
    result = judge(model_text(job.fitted()), job)
    stopped_in_time = svm_type.endswith("svr") and steps == 1
    assert result.verdict == "fail" or (stopped_in_time and result.verdict == "inconclusive")


@pytest.mark.parametrize("svm_type", TYPES)
def test_inference_does_not_pass_a_model_of_zeros(judge, svm_type):
    job = plain_job(svm_type)
    assert judge(model_text(job.fitted(), coef="%.0s0"), job).verdict != "pass"


def test_an_inferred_epsilon_does_not_hide_a_moved_bias(judge):
    job = plain_job("epsilon_svr", "linear", C=1e-3, epsilon=7.0)
    text = model_text(job.fitted())
    assert judge(text, job, epsilon=7.0).verdict == "pass"
    assert judge(with_rho_moved(text), job).verdict != "pass"


def test_a_tube_that_holds_every_row_needs_its_epsilon(judge):
    job = plain_job("epsilon_svr", epsilon=100.0)
    text = model_text(job.fitted())
    assert judge(text, job).verdict == "inconclusive"
    assert judge(text, job, epsilon=100).verdict == "pass"
    assert judge(text, job, epsilon=1).verdict == "fail"


def test_a_nu_too_small_to_leave_a_margin_fails(judge):
    verdicts = {
        judge(model_text(job.fitted()), job).verdict
        for job in (plain_job("nu_svc", "linear", nu=nu) for nu in (0.01, 0.03, 0.1, 0.2))
    }
    assert verdicts == {"fail"}


@pytest.mark.parametrize("svm_type", ["c_svc", "nu_svc"])
def test_swapped_classes_fail(judge, svm_type):
    job = plain_job(svm_type)
    text = model_text(job.fitted()).replace("label 0 1", "label 1 0")
    assert mistakes(judge(text, job)) == {"sign"}


def test_the_allowance_follows_the_digits_stored(judge):
    job = plain_job("c_svc", C=30 / 7)
    fitted = job.fitted()
    assert judge(model_text(fitted, "%g", "%g", "%g"), job).verdict == "pass"
    rough = judge(model_text(fitted, "%.3g", "%.3g"), job)
    assert 0.002 < rough.facts["cost"]["score_change"] < 0.02
    moved = with_rho_moved(model_text(fitted), 0.003)
    assert judge(moved, job).verdict == "fail"


def test_vectors_that_rounding_has_merged_fail(judge):
    job = plain_job("c_svc", gamma=1000.0)._replace(
        X=np.array([[1000000.01], [1000000.04]]), y=np.array([0, 1])
    )
    assert mistakes(judge(model_text(job.fitted()), job)) == {"digits"}


def test_a_bias_that_is_not_a_number_fails(judge):
    job = plain_job("c_svc")
    assert mistakes(judge(with_rho_moved(model_text(job.fitted()), np.nan), job)) == {"not-finite"}


@pytest.mark.parametrize("svm_type", TYPES)
def test_rows_may_be_repeated_weighted_and_in_any_order(judge, svm_type):
    rng = np.random.default_rng(0)
    job = plain_job(svm_type)
    job = job._replace(X=job.X[rng.integers(50, size=120)].round(1), y=job.y)
    job.settings.update({"nu": 0.9} if svm_type == "nu_svc" else {})
    weight, order = rng.choice([0.5, 1, 3], 120), rng.permutation(120)
    text = model_text(job.fitted(sample_weight=weight))
    shuffled = job._replace(X=job.X[order], y=job.y[order])
    assert judge(text, shuffled, sample_weight=weight[order]).verdict == "pass"
    assert judge(text, shuffled).verdict == "fail"


def test_labels_that_libsvm_could_not_hold_are_matched_in_sort_order(judge):
    job = plain_job("c_svc", classes=3)
    result = judge(model_text(job.fitted()), job._replace(y=np.array(["ant", "bee", "cat"])[job.y]))
    assert result.verdict == "pass"
    assert "1 is 'bee'" in result.notes[1]


def test_a_model_that_counts_features_from_zero_without_using_the_first(judge):
    job = plain_job("c_svc")
    padded = job._replace(X=np.pad(job.X, [(0, 0), (1, 2)]))
    assert judge(model_text(job.fitted()), padded).verdict == "pass"


@pytest.mark.parametrize(
    ("svm_type", "settings", "message"),
    [
        ("nu_svc", {"C": 1}, "nu-SVC has no C"),
        ("c_svc", {"nu": 0.5}, "C-SVC has no nu"),
        ("nu_svr", {"class_weight": "balanced"}, "has no class_weight"),
        ("c_svc", {"C": 0}, "C must be positive"),
        ("c_svc", {"C": np.nan}, "C must be positive"),
        ("one_class", {"nu": 1.5}, "nu must be"),
        ("epsilon_svr", {"epsilon": -1}, "epsilon must be"),
        ("c_svc", {"gamma": 1}, "holds its own kernel"),
        ("c_svc", {"class_weight": {7: 1}}, "names 7"),
        ("c_svc", {"sample_weight": [1]}, "sample_weight must have shape"),
        ("c_svc", {"tol": 1}, "tol must be"),
        ("c_svc", {"precision": "half"}, "precision must be"),
    ],
)
def test_settings_that_make_no_sense_are_refused(judge, svm_type, settings, message):
    job = plain_job(svm_type)
    with pytest.raises(InputError, match=message):
        judge(model_text(job.fitted()), job, **settings)
