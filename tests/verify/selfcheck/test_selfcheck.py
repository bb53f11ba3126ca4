import json

import numpy as np
import pytest

import svm_fixtures
from support.commands import invoke
from svm_reference import SVC, kernels
from svm_reference.base import PairFit
from svm_verify.core.findings import Status
from svm_verify.golden.vectors import load_vectors
from svm_verify.oracles import qp
from svm_verify.selfcheck import comparisons, run
from svm_verify.selfcheck.problems import CheckProblem, examples

EXAMPLES = {example.name: example for example in examples(seed=0)}
VECTORS = {vector.name: vector for vector in load_vectors()}


class BiasOff(SVC):
    by = 1e-3

    def _solve(self, dual):
        fit = super()._solve(dual)
        return fit._replace(bias=fit.bias + self.by)


class BiasFarOff(BiasOff):
    by = 0.05


class GammaOff(SVC):
    def _solve_pairs(self, X, pairs):
        self.gamma_ *= 1.01
        return super()._solve_pairs(X, pairs)


class StopsEarly(SVC):
    def _solve(self, dual):
        self.tol = 0.05
        return super()._solve(dual)


class TiesToTheLast(SVC):
    def _votes(self, f):
        return super()._votes(f) + np.arange(len(self.classes_)) / 100


class LabelsSwapped(SVC):
    def _votes(self, f):
        return super()._votes(-f)


class NeverRefuses(SVC):
    def _solve(self, dual):
        return PairFit(dual.y, 0.0, 1)


def failed(findings):
    return {finding.check for finding in findings if finding.failed}


def selfcheck(*options):
    result = invoke("selfcheck", "--json", *options)
    return result.exit_code, json.loads(result.stdout)


def test_the_reference_passes_every_oracle():
    status, report = selfcheck()
    assert (status, report["verdict"]) == (0, "pass")
    oracles = {finding["check"].split(".")[0] for finding in report["findings"]}
    assert oracles >= {"dual", "cvxpy", "sympy", "mercer", "sklearn", "golden"}


def test_a_reference_that_raises_fails_with_the_error_and_a_command(monkeypatch):
    monkeypatch.setattr(run, "SVC", lambda **settings: 1 / 0)
    monkeypatch.setattr(run, "examples", lambda seed: [])
    monkeypatch.setattr(svm_fixtures, "names", lambda: ["x05"])
    status, report = selfcheck("--seed", "7")
    first = report["findings"][0]
    assert (status, first["status"], first["case"]) == (1, "crash", "x05")
    assert "ZeroDivisionError" in first["message"]
    assert first["rerun"] == "svm-verify selfcheck --seed 7"


@pytest.mark.parametrize(
    ("check", "faulty", "subject"),
    [
        ("dual.kkt", BiasOff, EXAMPLES["rbf"]),
        ("cvxpy.scores", BiasOff, EXAMPLES["rbf"]),
        ("cvxpy.scores", GammaOff, EXAMPLES["sonar"]),
        ("cvxpy.objective", StopsEarly, EXAMPLES["rbf"]),
        ("sklearn.scores", BiasOff, EXAMPLES["rbf"]),
        ("sklearn.objective", StopsEarly, EXAMPLES["rbf"]),
        ("sklearn.labels", LabelsSwapped, EXAMPLES["rbf"]),
        ("sklearn.labels", TiesToTheLast, EXAMPLES["digits"]),
        ("sympy.scores", BiasOff, svm_fixtures.load("x04b")),
        ("sympy.objective", GammaOff, svm_fixtures.load("x01a")),
        ("sympy.inseparable", NeverRefuses, svm_fixtures.load("x08a")),
        ("golden.scores", BiasFarOff, VECTORS["six-point"]),
        ("golden.objective", StopsEarly, VECTORS["four-point"]),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_each_check_catches_a_faulty_reference(check, faulty, subject):
    oracle = check.split(".")[0].replace("dual", "certificate")
    compare = getattr(comparisons, f"against_{oracle}")
    assert check in failed(compare(faulty, subject))
    assert not failed(compare(SVC, subject))


def test_any_bias_within_its_interval_agrees_and_none_beyond_it():
    class Beyond(BiasOff):
        by = 0.126

    x05 = svm_fixtures.load("x05")
    example = CheckProblem("x05", x05.X, x05.y, x05.settings)
    for compare, subject in [
        (comparisons.against_sympy, x05),
        (comparisons.against_cvxpy, example),
        (comparisons.against_sklearn, example),
    ]:
        assert not failed(compare(BiasFarOff, subject))
        assert failed(compare(Beyond, subject))


@pytest.mark.parametrize(
    ("kernel", "faulty", "check"),
    [
        ("rbf", lambda A, B, gamma: np.exp(-(abs(A[:, None] - B).sum(axis=2) ** 3)), "mercer.psd"),
        ("linear", lambda A, B: A @ (B + 1).T, "mercer.symmetry"),
        ("poly", lambda A, B, gamma, degree, coef0: (A @ B.T - coef0) ** degree, "mercer.psd"),
        ("sigmoid", lambda A, B, gamma, coef0: gamma * A @ B.T + coef0, "mercer.refuted"),
    ],
)
def test_mercer_catches_a_faulty_kernel(kernel, faulty, check, monkeypatch):
    monkeypatch.setattr(kernels, kernel, faulty)
    assert failed(run.against_mercer(kernel, seed=0)) == {check}


def test_an_uncertified_oracle_is_inconclusive(monkeypatch):
    monkeypatch.setitem(qp.SETTINGS, "max_iter", 2)
    (finding,) = comparisons.against_cvxpy(SVC, EXAMPLES["rbf"])
    assert finding.status is Status.INCONCLUSIVE


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 21))
def test_no_seed_raises_a_false_alarm(seed):
    result = run.check_reference(seed)
    assert [finding for finding in result.findings if finding.status is not Status.PASS] == []
