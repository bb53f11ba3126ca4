"""`audit`, `golden` and the pytest helper on the types of SVM other than C-SVC."""

import json
import re
import shlex
import sys

import numpy as np
import pytest
from sklearn import svm

from support.zoo.other_types import BASES, FAULTY
from svm_verify import audit
from svm_verify.auditing.selection import choose_cases
from svm_verify.core.errors import InputError
from svm_verify.golden.checking import check_baseline
from svm_verify.golden.recording import record_baseline
from svm_verify.report.answers import answer_of
from svm_verify.report.boundaries import panels_of
from svm_verify.targets.session import types_of
from svm_verify.testing import parametrize_with_cases

pytestmark = pytest.mark.filterwarnings("ignore")

FEW = "*-conflicting-duplicates rbf-refit"
X = np.linspace(-1, 1, 8)[:, None] ** 3
Y = np.sign(X[:, 0])


def here(target, only=FEW, **options):
    return audit(target, only=only, jobs=0, shrink=False, **options)


def tube(X, y, *, kernel, C, gamma, epsilon):
    return svm.SVR(kernel=kernel, C=C, gamma=gamma, epsilon=epsilon).fit(X, y)


def tube_by_default(X, y, kernel="rbf", C=1, gamma=1, epsilon=0.1):
    fit = tube(X, y, kernel=kernel, C=C, gamma=gamma, epsilon=epsilon)
    return {"coef": fit.dual_coef_[0], "support": fit.support_, "bias": fit.intercept_}


def epsilon_is_a_tolerance(X, y, kernel="rbf", C=1, gamma=1, epsilon=1e-4):
    return svm.SVC(kernel=kernel, C=C, gamma=gamma, tol=epsilon).fit(X, y)


def share_of_vectors(X, y, kernel="rbf", C=1, gamma=1, nu=0.5):
    return {"predict": svm.NuSVR(kernel=kernel, C=C, gamma=gamma, nu=nu).fit(X, y).predict}


def share_of_errors(X, y, *, kernel, gamma, nu):
    return svm.NuSVC(kernel=kernel, gamma=gamma, nu=nu).fit(X, y)


def outliers(X, *, kernel, gamma, nu):
    return svm.OneClassSVM(kernel=kernel, gamma=gamma, nu=nu).fit(X)


def outliers_with_y(X, y, *, kernel, gamma, nu):
    return outliers(X, kernel=kernel, gamma=gamma, nu=nu)


def several(X, y, *, type, kernel, gamma, C, epsilon):
    if type == "epsilon-svr":
        return tube(X, y, kernel=kernel, C=C, gamma=gamma, epsilon=epsilon)
    assert epsilon is None
    return svm.SVC(kernel=kernel, C=C, gamma=gamma).fit(X, y)


class Tutorial:
    """Its RBF kernel is called "gaussian", and it shows nothing but its answers."""

    def build(self, kind, kernel, **settings):
        self.inner = kind(kernel={"linear": "linear", "gaussian": "rbf"}[kernel], **settings)

    def fit(self, X, y):
        self.inner.fit(X, y)

    def predict(self, X):
        return self.inner.predict(X)


class TutorialSvr(Tutorial):
    def __init__(self, C=1.0, epsilon=0.1, kernel="gaussian", gamma=1.0):
        self.build(svm.SVR, kernel, C=C, epsilon=epsilon, gamma=gamma)


class TutorialNuSvr(Tutorial):
    def __init__(self, C=1.0, nu=0.5, kernel="gaussian", gamma=1.0):
        self.build(svm.NuSVR, kernel, C=C, nu=nu, gamma=gamma)


class TutorialNuSvc(Tutorial):
    def __init__(self, nu=0.5, kernel="gaussian", gamma=1.0):
        self.build(svm.NuSVC, kernel, nu=nu, gamma=gamma)


class TutorialOneClass(Tutorial):
    def __init__(self, nu=0.5, sigma=1.0):
        self.build(svm.OneClassSVM, "gaussian", nu=nu, gamma=0.5 / sigma**2)

    def fit(self, X):
        self.inner.fit(X)


class TubeCalledEps(Tutorial):
    def __init__(self, C=1.0, eps=0.1, kernel="gaussian", gamma=1.0):
        self.build(svm.SVR, kernel, C=C, epsilon=eps, gamma=gamma)


@pytest.mark.parametrize(
    ("target", "found"),
    [
        (tube, "epsilon-svr"),
        (tube_by_default, "epsilon-svr"),
        (epsilon_is_a_tolerance, "c-svc"),
        (share_of_vectors, "nu-svr"),
        (share_of_errors, "nu-svc"),
        (outliers, "one-class"),
        (several, "c-svc"),
        (TutorialSvr, "epsilon-svr"),
        (TutorialNuSvr(), "nu-svr"),
        (TutorialNuSvc, "nu-svc"),
        (TutorialOneClass, "one-class"),
        ({"Nu-SVR": svm.NuSVR, "c-svc": svm.SVC}, "nu-svr"),
        ("sklearn", "c-svc"),
    ],
)
def test_a_target_is_audited_as_its_own_type(target, found):
    result = here(target)
    assert (result.verdict, result.facts["type"]) == ("pass", found)
    assert f"as {found};" in answer_of(result)


@pytest.mark.parametrize("target", [outliers_with_y, "sklearn", lambda model: model])
def test_a_type_may_be_named_in_any_letter_case(target):
    result = here(target, type="One-Class")
    assert (result.verdict, result.facts["type"]) == ("pass", "one-class")


@pytest.mark.parametrize(
    ("target", "types"),
    [(several, {"c-svc", "epsilon-svr"}), (lambda model: model, {"c-svc", *BASES}), (tube, None)],
)
def test_all_is_every_type_that_the_target_offers(target, types):
    result = here(target, type="all")
    assert result.verdict == "pass"
    assert set(result.facts["type"].split(", ")) >= (types or {"epsilon-svr"})


def test_each_type_must_earn_its_own_pass():
    def declines(X, y, *, C, nu):
        raise NotImplementedError

    result = here({"c-svc": svm.SVC, "nu-svr": declines}, type="all")
    assert result.verdict == "inconclusive"
    assert "c-svc: pass; nu-svr: inconclusive" in result.notes


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (svm.SVC, {"type": "nu-svr"}, "SVC does not offer the type nu-svr; it has c-svc"),
        (TutorialSvr, {"type": "c-svc"}, "does not offer the type c-svc; it has epsilon-svr"),
        ("reference", {"type": "one-class"}, "does not offer the type one-class"),
        (several, {"type": "nu-svc"}, "does not offer the type nu-svc"),
        (tube, {"type": "c-svc"}, "it requires epsilon"),
        (tube, {"type": "nu-svr"}, "it has no keyword nu"),
        (outliers, {"type": "nu-svc"}, "it takes no y"),
        ("sklearn", {"type": "svr"}, "unknown type 'svr'"),
        ("sklearn", {"only": "rbf-wide-tube"}, "needs another --type: epsilon-svr"),
        ("sklearn", {"type": "all", "data": (X, Y)}, "data is audited as one type"),
        (svm.NuSVC, {"data": (X, X[:, 0] > 0.9), "nu": 0.5}, "nu = 0.5 is infeasible"),
        (svm.SVR, {"data": (X, Y), "epsilon": -1}, "epsilon must be finite and not negative"),
        (svm.SVR, {"data": (X, 0 * Y)}, "the target is constant"),
        (svm.SVC, {"data": (X, Y), "nu": 0.5}, "has no nu"),
    ],
)
def test_what_cannot_be_audited_is_refused_with_the_cause(target, options, message):
    with pytest.raises(InputError, match=message):
        audit(target, jobs=0, **options)


def test_a_regressor_whose_tube_has_another_name_gets_a_wrapper_that_works():
    with pytest.raises(InputError, match="--type epsilon-svr") as refusal:
        here(TubeCalledEps)
    code = str(refusal.value).partition("# wrapper.py")[2].replace("eps=...", "eps=epsilon")
    scope = {"TubeCalledEps": TubeCalledEps}
    exec(code[code.index("def train") :], scope)
    assert here(scope["train"]).verdict == "pass"


@pytest.mark.parametrize("svm_type", ["epsilon-svr", "nu-svr", "one-class"])
def test_a_table_of_measurements_is_read_as_the_type_needs(svm_type, tmp_path):
    file = tmp_path / "rows.csv"
    np.savetxt(file, np.random.default_rng(0).normal(size=(40, 3)), delimiter=",")
    assert audit("sklearn", type=svm_type, data=file, jobs=0)


def test_one_class_data_needs_no_y():
    assert audit(svm.OneClassSVM, data=(X, None), nu=0.3, jobs=0)


@pytest.mark.parametrize("svm_type", BASES)
def test_a_failure_is_shrunk_drawn_saved_and_run_again(svm_type, tmp_path):
    faulty = FAULTY[svm_type]["BiasOffByAHundredth"]
    only = "rbf-one-feature" if svm_type == "nu-svr" else "rbf-refit"
    result = audit(faulty, only=only, jobs=0, save=tmp_path, exhibits=True)
    assert f"type='{svm_type}'" in result.failures[0].rerun
    assert any(re.search(r"fails on X = .*whose optimum has", note) for note in result.notes)
    assert len(panels_of(result.exhibits[0])) == 3
    [file] = tmp_path.iterdir()
    stored = json.loads(file.read_text())
    assert (stored["version"], stored["task"]["type"]) == (2, svm_type)
    assert len(stored["task"]["X"]) <= 4
    assert audit(faulty, case_file=file, jobs=0, shrink=False).verdict == "fail"
    assert audit("sklearn", case_file=file, jobs=0).verdict == "pass"
    with pytest.raises(InputError, match=f"does not offer the type {svm_type}"):
        audit(svm.SVC, case_file=file, jobs=0)


def test_a_baseline_of_several_types_is_checked_as_those_types(tmp_path):
    path, sound = tmp_path / "baseline.json", dict(BASES)
    assert record_baseline(sound, path, type="all", only=FEW, jobs=0)
    assert json.loads(path.read_text())["version"] == 3
    assert check_baseline(sound, path, jobs=0).facts["unchanged"] == 3 * len(BASES)
    worse = sound | {"nu-svr": FAULTY["nu-svr"]["NuOffByAPercent"]}
    failures = check_baseline(worse, path, jobs=0).failures
    assert {finding.case.partition("/")[0] for finding in failures} == {"nu-svr"}
    del sound["one-class"]
    assert check_baseline(sound, path, jobs=0).verdict == "fail"


DRIVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    reply = {"protocol": 1, "kernels": ["linear"], **json.loads(sys.argv[1])}
    if request["ask"] == "train":
        task = request["task"]
        assert (task["type"], task["nu"]) == ("one-class", 1) and not {"y", "C"} & set(task)
        reply = {"coef": [1, 1], "bias": -6}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
"""


def test_a_command_is_asked_only_for_the_types_that_it_declares():
    def run(described, **options):
        command = shlex.join([sys.executable, "-c", DRIVER, json.dumps(described)])
        data = {"data": ([[1.0], [2]], None), "kernel": "linear", "nu": 1}
        return audit(command=command, jobs=1, **data, **options)

    assert run({"types": ["One-Class"]}).verdict == "pass"
    with pytest.raises(InputError, match="does not offer the type one-class; it has c-svc"):
        run({}, type="one-class")
    with pytest.raises(InputError, match="unknown type 'svdd'"):
        run({"types": ["svdd"]})


def test_the_cases_of_a_test_suite_are_known_without_running_the_target():
    assert types_of(svm.NuSVR(), None) == ("nu-svr",)
    assert types_of("sklearn", "Nu-SVC") == ("nu-svc",)
    assert choose_cases(["nu-svc"], only="rbf-refit")[0].name == "nu-svc/rbf-refit"


@parametrize_with_cases([svm.SVR], only=FEW, jobs=0)
def test_the_pytest_helper_reads_the_type(target, check):
    check(target)


@pytest.mark.parametrize(
    ("svm_type", "name", "words"),
    [
        ("nu-svc", "NotDividedByTheMargin", "not divided by its margin"),
        ("one-class", "ScaledToSumToOne", "alphas sum to 1"),
        ("epsilon-svr", "TargetStandardised", "target were standardised"),
        ("nu-svr", "TargetStandardised", "target were standardised"),
        ("nu-svr", "SquaredLoss", "loss were squared"),
        ("nu-svr", "BoxOfOne", "alphas were bounded by 1, not by C = 0.75"),
        ("epsilon-svr", "TargetCastToInteger", "targets were cast to integers"),
        ("nu-svr", "NuAndCExchanged", "C = 0.3125 and nu = 0.75, not C = 0.75 and nu = 0.3125"),
    ],
)
def test_a_mistake_of_the_type_is_named(svm_type, name, words):
    only = "rbf-wide-tube" if svm_type == "epsilon-svr" else "rbf-low-fraction"
    result = here(FAULTY[svm_type][name], only=only)
    assert words in result.failures[0].cause
