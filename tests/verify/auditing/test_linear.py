"""The audit of the linear types, of one-against-rest, and of gradient solvers."""

import sys
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC, LinearSVR, NuSVC, OneClassSVM

from support.commands import invoke
from support.judging import LEVELS, showing_only
from support.zoo import gradient
from support.zoo.linear import FAULTY, SOUND, Dual
from svm_verify import audit, solve
from svm_verify.auditing import trials
from svm_verify.auditing.selection import choose_cases, matches
from svm_verify.auditing.verdict import conclude
from svm_verify.core.errors import InputError
from svm_verify.golden.recording import record_baseline
from svm_verify.targets.session import open_target
from svm_verify.tolerances.bar import Bar

pytestmark = pytest.mark.filterwarnings("ignore")
slow = pytest.mark.slow


def here(target, **options):
    return audit(target, **{"jobs": 0, "shrink": False} | options)


def statuses(result):
    return {case["name"].rpartition("/")[2]: case["status"] for case in result.facts["cases"]}


def says(result, words):
    return any(words in note for note in result.notes)


@pytest.fixture
def _drawn_once(monkeypatch):
    for name in ("draw_task", "requests_for"):
        monkeypatch.setattr(trials, name, cache(getattr(trials, name)))


def levels(svm_type):
    return LEVELS if svm_type == "linear-svc" else LEVELS[:2]


@pytest.mark.usefixtures("_drawn_once")
@pytest.mark.parametrize("svm_type", FAULTY)
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=slow) for seed in (1, 2, 3))])
def test_faulty_solvers_fail_at_every_level(svm_type, seed):
    for name, solver in FAULTY[svm_type].items():
        missed = set(levels(svm_type))
        cases = sorted(choose_cases([svm_type]), key=lambda c: not matches(c, solver.shows_in))
        with open_target(solver, jobs=0) as session:
            while missed and cases:
                [trial] = trials.run_cases(session, [cases.pop(0)], Bar(), seed=seed)
                bar = trial.case.bar(Bar())
                missed = {level for level in missed if not showing_only(level, trial, bar).failed}
        assert not missed, name


@slow
@pytest.mark.parametrize("svm_type", FAULTY)
def test_the_right_cause_comes_first(svm_type):
    for name, solver in FAULTY[svm_type].items():
        assert here(solver, skip="large repeats").failures[0].mistake == solver.mistake, name


@pytest.mark.usefixtures("_drawn_once")
@pytest.mark.parametrize("svm_type", SOUND)
@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 21), marks=slow)], ids=["1", "20"])
def test_sound_solvers_pass(svm_type, seeds):
    """The first solver is also judged on less evidence."""
    for seed in seeds:
        skip = "repeats large batch" if seed > 1 else ()
        cases = choose_cases([svm_type], only=() if seed else "*loss* bias", skip=skip)
        for place, solver in enumerate(SOUND[svm_type]):
            with open_target(solver, jobs=0) as session:
                run = trials.run_cases(session, cases, Bar(), seed=seed)
            for level in levels(svm_type)[: 1 if place else None]:
                shown = [showing_only(level, trial, trial.case.bar(Bar())) for trial in run]
                failed = [trial.case for trial in shown if trial.failed]
                assert conclude(shown)[0] == "pass", (solver, seed, level, failed)


def hinge_without_a_bias(X, y, *, C):
    return {"w": Dual(C, "hinge", fit_intercept=False).fit(X, y).coef_}


def test_the_user_says_which_variant_a_function_solves():
    variant = {"type": "linear-svc", "only": "small"}
    assert here(hinge_without_a_bias, loss="hinge", fit_intercept=False, **variant)
    failure = here(hinge_without_a_bias, loss="hinge", **variant).failures[0]
    assert "no bias" in failure.cause
    assert "loss='hinge'" in failure.rerun


def test_a_solver_that_shows_its_multipliers_is_judged_by_them():
    def train(X, y, *, C, loss, fit_intercept, factor=1):
        settings = {"C": C * factor, "loss": loss, "fit_intercept": fit_intercept}
        best = solve(X, y, type="linear-svc", **settings)
        return {"coef": best.coef, "support": best.support, "bias": best.bias}

    def doubled(X, y, *, C, loss, fit_intercept):
        return train(X, y, C=C, loss=loss, fit_intercept=fit_intercept, factor=2)

    assert here(train, only="small")
    failure = here(doubled, only="low-C").failures[0]
    assert (failure.check[:5], failure.mistake) == ("dual.", "C")


def test_an_instance_keeps_the_choices_that_it_was_given():
    found = statuses(here(LinearSVC(dual=False), only="other-loss no-bias"))
    assert found == {"other-loss": "unsupported", "no-bias": "pass"}
    X, y = np.arange(8.0)[:, None] / 4, np.arange(8) > 2
    assert here(LinearSVC(loss="hinge"), data=(X, y))


@pytest.mark.parametrize(
    ("target", "options", "named"),
    [
        (LinearSVC(penalty="l1"), {}, "L1 penalty"),
        (LinearSVC(multi_class="crammer_singer"), {}, "Crammer-Singer"),
        (SGDClassifier(loss="log_loss"), {"approximate": True}, "logistic"),
        (LinearSVC, {"loss": "huber"}, "not 'huber'"),
        (SVC, {"loss": "hinge"}, "has no loss"),
        (SGDClassifier, {}, "--approximate"),
        (gradient.Descent, {}, "--approximate"),
        (SGDClassifier, {"approximate": True, "suite": "all"}, "its own cases"),
    ],
)
def test_what_cannot_be_audited_is_refused_by_name(target, options, named):
    with pytest.raises(InputError, match=named):
        here(target, **options)


def test_a_stop_after_one_pass_is_found_shrunk_and_saved(tmp_path):
    result = audit(LinearSVC(dual=True, tol=1e-9), only="equal-gradients", jobs=0, save=tmp_path)
    assert says(result, "whose optimum has w = [")
    [saved] = tmp_path.iterdir()
    assert here(LinearSVC(dual=True, tol=1e-9), case_file=saved).failures
    assert here(LinearSVC(dual=False, tol=1e-9), case_file=saved)


@pytest.mark.parametrize("keeps_weights", [True, False])
def test_a_function_around_linearsvc_is_held_to_its_problem(keeps_weights):
    def train(X, y, *, C, sample_weight):
        return LinearSVC(C=C, tol=1e-8).fit(X, y, sample_weight if keeps_weights else None)

    result = here(train, only="weights")
    assert (result.facts["type"], bool(result)) == ("linear-svc", keeps_weights)
    assert {f.mistake for f in result.failures} <= {"weights"}
    assert here(train, only="linear-low-C", type="c-svc").failures


class EachAgainstTheRest:
    scale = 1

    def __init__(self, C=1.0, gamma=1.0):
        self.C, self.gamma = C, gamma

    def fit(self, X, y):
        C = self.C * (self.scale if len(set(y)) > 2 else 1)
        self.inner = OneVsRestClassifier(SVC(C=C, gamma=self.gamma, tol=1e-6)).fit(X, y)

    def decision_function(self, X):
        return self.inner.decision_function(X)

    def predict(self, X):
        return self.inner.predict(X)


def test_a_kernel_classifier_with_a_score_for_each_class_is_judged_so():
    def train(X, y, *, C, gamma, n_classes):
        model = EachAgainstTheRest(C, gamma)
        model.fit(X, y)
        return {"decision": model.decision_function}

    options = {"only": "rbf-three-classes rbf-text-labels"}
    for target in (EachAgainstTheRest, train):
        result = here(target, **options)
        assert result
        assert says(result, "one score for each class")
    assert here(gradient.slipped(EachAgainstTheRest, scale=0.01), **options).failures
    assert here(train, multiclass="ovo", **options).failures


DRIVER = """
import json, sys
from sklearn.svm import LinearSVC
for line in sys.stdin:
    asked = json.loads(line)
    reply = {"protocol": 1, "types": ["linear-svc"], "kernels": ["linear"], "fixed": FIXED}
    if task := asked.get("task"):
        fit = LinearSVC(C=task["C"], loss="hinge", tol=1e-8).fit(task["X"], task["y"])
        reply = {"w": fit.coef_[0].tolist(), "bias": fit.intercept_[0]}
    print(json.dumps({"id": asked["id"], **reply}), flush=True)
"""


@slow
def test_a_command_declares_its_fixed_choices(tmp_path):
    fixed = {"loss": "hinge", "fit_intercept": True, "intercept_scaling": 1}
    (tmp_path / "driver.py").write_text(DRIVER.replace("FIXED", repr(fixed)))
    result = audit(command=f"{sys.executable} {tmp_path}/driver.py", only="small", jobs=1)
    assert result
    assert statuses(result)["no-bias"] == "unsupported"


@pytest.mark.usefixtures("_drawn_once")
@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 21), marks=slow)], ids=["1", "20"])
def test_sound_gradient_solvers_pass(seeds):
    for seed in seeds:
        solvers = [SGDClassifier, SGDRegressor(tol=None), *gradient.SOUND]
        for solver in solvers[: None if seed else 3]:
            result = here(solver, approximate=True, seed=seed)
            assert result, (solver, seed)
            assert says(result, "within 2% of the optimum's")


@pytest.mark.usefixtures("_drawn_once")
@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 5), marks=slow)], ids=["1", "4"])
def test_each_slip_fails_with_its_cause_and_slowness_does_not(seeds):
    for seed in seeds:
        for solver, cause in gradient.FAULTY[: None if seed else 5]:
            assert cause in here(solver, approximate=True, seed=seed).failures[0].cause
        for solver in gradient.SLOW[:: 1 if seed else 3]:
            result = here(solver, approximate=True, seed=seed)
            assert result.verdict == "inconclusive"
            assert any("more epochs" in (finding.cause or "") for finding in result.findings)


@pytest.mark.usefixtures("_drawn_once")
def test_another_loss_fails_though_it_costs_less_than_tol():
    def no_tube(X, y, *, lam, epsilon):
        return gradient.tube_descent(X, y, lam=lam, epsilon=0)

    for solver, cause in [(gradient.logistic_descent, "logistic"), (no_tube, "epsilon were 0")]:
        result = here(solver, approximate=True)
        assert "w.loss" in {finding.check for finding in result.failures}
        assert all(cause in finding.cause for finding in result.failures)
        assert not says(result, "a pass vouches")


@pytest.mark.usefixtures("_drawn_once")
def test_a_w_that_is_only_somewhat_nearer_to_another_loss_does_not_pass():
    def between(X, y, *, lam):
        hinge = gradient.Descent(0.1, lam)
        hinge.fit(X, y)
        own = gradient.logistic_descent(X, y, lam=lam)
        return {"w": 0.7 * own["w"] + 0.3 * hinge.w, "bias": 0.7 * own["bias"] - 0.3 * hinge.b}

    result = here(between, approximate=True)
    assert result.verdict == "inconclusive"
    assert {f.check for f in result.findings if f.status == "inconclusive"} == {"w.loss"}


@pytest.mark.usefixtures("_drawn_once")
def test_a_gradient_solver_whose_epsilon_has_a_default_is_asked_for_its_type():
    def function(X, y, lam=0.1, epsilon=0.1):
        return gradient.tube_descent(X, y, lam=lam, epsilon=epsilon)

    class Regressor:
        def __init__(self, lam=0.1, epsilon=0.1):
            self.settings = {"lam": lam, "epsilon": epsilon}

        def fit(self, X, y):
            self.w, self.b = function(X, y, **self.settings).values()

        def predict(self, X):
            return X @ self.w + self.b

    for solver in (function, Regressor):
        with pytest.raises(InputError, match="add --type linear-svr or --type linear-svc"):
            here(solver, approximate=True)
        assert here(solver, approximate=True, type="linear-svr")


@pytest.mark.usefixtures("_drawn_once")
def test_an_approximate_verdict_says_that_it_leaves_out_the_other_kernels():
    def train(X, y, *, C, kernel, gamma):
        return SVC(C=C, kernel=kernel, gamma=3 * gamma).fit(X, y)

    assert "its linear kernel only" in here(train, approximate=True).facts["objective"]


def test_a_gradient_solver_that_drops_its_weights_fails():
    def train(X, y, *, C, sample_weight):
        return SGDClassifier(alpha=1 / (C * len(y)), tol=None, max_iter=200).fit(X, y)

    assert [f.mistake for f in here(train, approximate=True).failures][:1] == ["weights"]


def test_without_the_flag_a_gradient_solver_is_told_of_it():
    assert says(here(gradient.pegasos, only="linear-low-C"), "--approximate")


def test_the_command_line_takes_the_flags():
    listed = invoke("audit", "--approximate", "--list").output
    assert "linear-svc/lambda-1:2" in listed
    line = "audit sklearn --type linear-svc --loss hinge --no-fit-intercept --only low-C --jobs 0"
    assert invoke(*line.split()).exit_code == 0


def test_a_bias_that_stays_0_passes_only_where_none_is_meant():
    dead = gradient.slipped(gradient.Descent, bias_sign=0)
    with pytest.raises(InputError, match="bias is never updated"):
        here(dead, approximate=True)
    assert here(dead, approximate=True, fit_intercept=False)

    class Unbiased:
        def __init__(self, lam=0.1):
            self.lam = lam

        def fit(self, X, y):
            self.w = gradient.pegasos(X, y, C=1 / (self.lam * len(y)), seed=0)["w"]

        def predict(self, X):
            return np.sign(X @ self.w)

    last = str(here(Unbiased, approximate=True)).splitlines()[-1]
    assert last.startswith("PASS")
    assert "held to λ‖w‖²/2 + the mean hinge, with no bias" in last


def test_a_tol_that_is_given_holds_for_a_gradient_solver_even_if_it_is_the_usual_one():
    result = here(gradient.RowByRow, approximate=True, tol=1e-3)
    assert (result.verdict, result.facts["tol"]) == ("inconclusive", 1e-3)
    assert all("tol=0.001" in finding.rerun for finding in result.findings if finding.rerun)
    line = ("audit", "sklearn", "--approximate", "--only", "weights", "--jobs", "0")
    assert "tol 0.02;" in invoke(*line).output
    assert "tol 0.001;" in invoke(*line, "--tol", "1e-3").output


class LabelsAgainstTheRest(EachAgainstTheRest):
    decision_function = None


class NextClass(LabelsAgainstTheRest):
    def predict(self, X):
        labels, count = self.inner.predict(X), len(self.inner.classes_)
        return labels if count == 2 else (labels + 1) % count


def test_a_class_that_shows_only_labels_does_not_pass_on_two_classes_alone():
    options = {"only": "rbf-ring rbf-three-classes"}
    assert statuses(here(LabelsAgainstTheRest, **options))["rbf-three-classes"] == "pass"
    assert here(NextClass, **options).failures[0].case == "rbf-three-classes"


def test_an_exporter_is_given_no_one_against_rest_model():
    with pytest.raises(InputError, match="one-against-one models only"):
        here(lambda model: model, multiclass="ovr")


def test_a_baseline_leaves_out_no_problem_that_an_audit_would_find(tmp_path):
    path, options = tmp_path / "b.json", {"only": "rbf-ring rbf-three-classes", "jobs": 0}
    with pytest.raises(InputError, match="add --multiclass ovr-rows"):
        record_baseline(NextClass, path, **options)
    with pytest.raises(InputError, match="parametrize_with_cases"):
        record_baseline(gradient.Descent, path, approximate=True)
    X, y = np.arange(8.0)[:, None] / 4, np.arange(8) > 2
    assert record_baseline(LinearSVC(loss="hinge"), path, data=(X, y), jobs=0)


def test_a_function_that_solves_another_type_with_the_same_keywords_is_held_to_that():
    def tube(X, y, *, C, epsilon):
        return LinearSVR(C=C, epsilon=epsilon, tol=1e-9, max_iter=10**6).fit(X, y)

    def ignores_y(X, y, *, nu, gamma):
        return OneClassSVM(nu=nu, gamma=gamma, tol=1e-7).fit(X)

    for target, found, other in [
        (tube, "linear-svr", "epsilon-svr"),
        (ignores_y, "one-class", "nu-svc"),
    ]:
        result = here(target, only="small")
        assert (result.verdict, result.facts["type"]) == ("pass", found)
        assert here(target, only="bias", type=other).failures


def test_a_nu_classifier_against_the_rest_gets_a_nu_that_is_feasible():
    def train(X, y, *, nu, gamma, n_classes):
        fitted = OneVsRestClassifier(NuSVC(nu=nu, gamma=gamma, tol=1e-7)).fit(X, y)
        return {"decision": fitted.decision_function}

    result = here(train, only="rbf-three-classes rbf-uneven-classes")
    assert result
    assert says(result, "--multiclass ovr-rows")


def test_a_w_that_is_off_only_on_far_rows_is_not_called_clipped():
    def train(X, y, *, C):
        fitted = LinearSVC(C=C, tol=1e-9).fit(X, y)
        fitted.coef_ *= 0.9 if np.array_equal(X, far.X) else 1
        return fitted

    (case,) = choose_cases(["linear-svc"], only="far-probes")
    far = trials.draw_task(case, 0, Bar().tol)[0]
    result = here(train, type="linear-svc", only="far-probes linear-svc/low-C")
    assert {(f.case, f.mistake) for f in result.failures} == {(case.name, "stopped-early")}
    assert not any("clipped" in f.cause for f in result.failures)
