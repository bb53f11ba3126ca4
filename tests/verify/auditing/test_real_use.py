"""Cases that work a solver's machinery, and that use a model as programs do."""

import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.svm import SVC

from support.zoo import FAULTY_LIBRARIES, HANGING
from support.zoo.base import Smo
from svm_verify import audit
from svm_verify.auditing import trials
from svm_verify.auditing.selection import choose_cases
from svm_verify.core.findings import Status
from svm_verify.targets.outcome import Outcome
from svm_verify.targets.running import run_request

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def _draw_each_case_once(monkeypatch, drawn=cache(trials.draw_task)):  # noqa: B008
    monkeypatch.setattr(trials, "draw_task", drawn)


def run(target, only, **options):
    return audit(target, only=[only, "rbf-ring"], suite="all", jobs=0, shrink=False, **options)


def statuses(result):
    return {case["status"] for case in result.facts["cases"] if case["name"] != "rbf-ring"}


@pytest.mark.parametrize(
    "faulty",
    [
        pytest.param(kind, id=name, marks=[pytest.mark.slow] * ("Thousands" in name))
        for name, kind in FAULTY_LIBRARIES.items()
    ],
)
def test_a_fault_in_a_library_is_caught_and_named(faulty):
    assert statuses(run(SVC, faulty.shows_in)) == {"pass"}
    result = run(faulty, faulty.shows_in)
    assert result.verdict == "fail"
    assert result.failures[0].mistake == faulty.mistake


class NeverLooksBack(Smo):
    """Sets aside the rows that look settled, as LIBSVM does, but does not check them at the end."""

    def solve(self, K, y, C):
        self.active, self.count = np.ones(len(y), bool), 0
        return super().solve(K, y, C)

    def pair(self, r, beta, y, C):
        rows = np.flatnonzero(self.active)
        if (pair := super().pair(r[rows], beta[rows], y[rows], C[rows])) is None:
            return None
        i, j = rows[list(pair)]
        self.count += 1
        if self.count % len(y) == 0:
            self.active &= (r[j] <= r) & (r <= r[i])
        return i, j


def test_shrinking_that_never_looks_back_fails_under_any_seed():
    for seed in (0, 1):
        result = run(NeverLooksBack, "shrinking", seed=seed)
        assert result.verdict == "fail"
        assert "set aside" in result.failures[0].cause


def test_no_seed_changes_the_kernel_values_of_a_fixed_case():
    (case,) = choose_cases(only="linear-shrinking")
    one, other = (case.draw(case.generator(seed)) for seed in (0, 1))
    assert not np.array_equal(one.X, other.X)
    assert np.array_equal(one.X @ one.X.T, other.X @ other.X.T)
    assert np.array_equal(one.y, other.y)


def test_a_function_gets_only_the_uses_that_it_claims():
    def plain(X, y, *, kernel, C, gamma, n_classes):
        raise AssertionError

    result = run(plain, "raw-labels reload cache long integer set-params")
    assert statuses(result) == {"unsupported"}


def test_a_function_is_held_to_raw_labels_a_tiny_cache_and_its_own_saving():
    seen = set()

    def sound(X, y, *, kernel, C, gamma, n_classes, raw_labels, cache_mb, reload):
        seen.update([tuple(dict.fromkeys(y)) if raw_labels else None, cache_mb < 0.01, reload])
        return SVC(kernel=kernel, C=C, gamma=gamma, cache_size=cache_mb).fit(X, y)

    def by_sign(X, y, *, C, gamma, raw_labels):
        svc = SVC(C=C, gamma=gamma).fit(X, y)
        return {"predict": lambda Z: np.sign(svc.decision_function(Z))}

    def loses_gamma(X, y, *, C, gamma, reload):
        svc = SVC(C=C, gamma=gamma).fit(X, y)
        svc._gamma = round(gamma, 1) if reload else gamma
        return svc

    assert statuses(run(sound, "raw-labels linear-shrinking-cache")) == {"pass"}
    assert {(-1, 1, 0), (2, 1), True} <= seen
    assert "fail" in statuses(run(by_sign, "raw-labels"))
    assert run(loses_gamma, "reload").failures[0].mistake == "saving"


DRIVER = """
import json, math, sys
for request in map(json.loads, sys.stdin):
    reply = {"protocol": 1, "kernels": ["rbf"], "reload": True, "raw_labels": True}
    if request["ask"] == "train":
        reply = {"error": f"{request['reload']} {sorted(set(request['task']['y']))}"}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
"""


def test_a_command_claims_uses_in_its_description(tmp_path):
    (driver := tmp_path / "driver.py").write_text(DRIVER)
    only = "rbf-raw-labels rbf-overlapping-reloaded rbf-shrinking-cache"
    result = audit(command=f"{sys.executable} {driver}", only=only, jobs=1, shrink=False)
    assert {f.case: f.message.partition(": ")[2] for f in result.failures} == {
        "rbf-raw-labels": "False [1, 2]",
        "rbf-overlapping-reloaded": "True [-1, 1]",
    }


@pytest.mark.parametrize(("sign", "verdict"), [(-1, "pass"), (1, "fail")])
def test_an_exporter_is_held_to_both_of_its_score_columns(sign, verdict):
    def load(model):
        def both(Z):
            return np.outer(model.decision_function(Z), [sign, 1])

        return {"decision": model.decision_function, "class_scores": both}

    assert run(load, "rbf-overlapping").verdict == verdict


def test_a_class_without_weight_must_be_refused_or_left_out():
    class Refuses(SVC):
        def fit(self, X, y, sample_weight=None):
            if sample_weight is not None:
                raise ValueError("a class has no weight")
            return super().fit(X, y)

    class LeavesOut(SVC):
        def fit(self, X, y, sample_weight=None):
            kept = slice(None) if sample_weight is None else sample_weight > 0
            return super().fit(X[kept], y[kept])

    class Renumbers(LeavesOut):
        def predict(self, X):
            return super().predict(X) - (len(self.classes_) > 2)

    outcomes = [
        statuses(run(kind, "zero-weights-class")) for kind in (Refuses, LeavesOut, Renumbers)
    ]
    assert outcomes == [{"unsupported"}, {"pass"}, {"fail"}]


@pytest.mark.parametrize(("usual", "verdict"), [(0.01, "inconclusive"), (2.0, "pass")])
def test_a_quick_solver_that_times_out_has_hung_and_a_slow_one_has_not(monkeypatch, usual, verdict):
    def timed(adapter, request):
        if len(request.task.y) == 240:
            return Outcome(None, Status.TIMEOUT, "no answer", 30.0)
        return replace(run_request(adapter, request), seconds=usual)

    monkeypatch.setattr("svm_verify.targets.session.run_request", timed)
    only = "*-separable *-low-C *-rows-129 linear-shrinking linear-sonar"
    result = audit(SVC, only=only, jobs=0)
    assert result.verdict == verdict
    assert any("never ends" in note for note in result.notes) == (verdict != "pass")


@pytest.mark.parametrize(("usual", "verdict"), [(0.002, "inconclusive"), (0.05, "pass")])
def test_a_long_run_is_measured_against_the_slow_cases(monkeypatch, usual, verdict):
    def timed(adapter, request):
        if request.use == "long":
            return Outcome(None, Status.TIMEOUT, "no answer", 30.0)
        return replace(run_request(adapter, request), seconds=usual)

    monkeypatch.setattr("svm_verify.targets.session.run_request", timed)
    result = audit(SVC, only="*-separable *-low-C linear-slow rbf-steps-20000", jobs=0)
    assert result.verdict == verdict


@pytest.mark.slow
def test_a_solver_that_hangs_on_a_tiny_case_is_told_where():
    result = audit(HANGING, only="linear-conflicting-duplicates", jobs=1, timeout=1)
    (note,) = [note for note in result.notes if "probably never ends" in note]
    assert result.verdict == "inconclusive"
    assert ".py, line " in note
    assert "η = 0" in note
