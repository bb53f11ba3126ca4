import cvxpy
import pytest

import svm_fixtures
from svm_verify.formulations.tasks import make_task
from svm_verify.oracles.qp import NotCertified, solve_qp


def problem_of(name, **changes):
    fixture = svm_fixtures.load(name)
    return next(make_task(fixture.X, fixture.y, **fixture.settings | changes).problems())


@pytest.mark.parametrize("name", svm_fixtures.names())
def test_it_finds_each_exact_optimum_or_says_that_there_is_none(name):
    optimum = svm_fixtures.load(name).optimum
    if optimum is None:
        with pytest.raises(NotCertified, match="unbounded"):
            solve_qp(problem_of(name))
        return
    certificate = solve_qp(problem_of(name))
    low, high = optimum.bias_interval
    assert certificate.objective == pytest.approx(optimum.objective, rel=1e-12)
    assert low - 1e-6 <= certificate.fit.bias <= high + 1e-6


def test_a_tiny_C_is_solved_to_full_relative_accuracy():
    assert abs(solve_qp(problem_of("x05", C=1e-20)).fit.beta) == pytest.approx(1e-20, abs=1e-30)


def test_a_status_of_optimal_is_not_believed(monkeypatch):
    statuses, solve = [], cvxpy.Problem.solve

    def watched(program, *arguments, **settings):
        solve(program, *arguments, **settings)
        statuses.append(program.status)

    monkeypatch.setattr(cvxpy.Problem, "solve", watched)
    monkeypatch.setattr("svm_verify.oracles.qp.REQUESTS", [1e-3])
    with pytest.raises(NotCertified, match="refused"):
        solve_qp(problem_of("four-point"))
    assert set(statuses) == {"optimal"}


def test_a_request_that_float64_cannot_meet_is_relaxed():
    X = [[1.5, -2, -1.5, 1], [-1, -1.5, 1.5, 1], [1.5, -2, -1.5, 1]]
    (problem,) = make_task(X, [-1, 1, 1], kernel="poly", gamma=0.5, degree=2, coef0=1).problems()
    assert solve_qp(problem).objective == pytest.approx(2)
