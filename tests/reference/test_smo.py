from fractions import Fraction
from math import inf

import numpy as np
import pytest

import svm_fixtures
from svm_reference.kernels import linear
from svm_reference.smo import (
    Dual,
    Move,
    State,
    Stop,
    best_move,
    maximal_violating_pair,
    second_order,
    smo,
)


def fractions(text):
    return [Fraction(word) for word in text.split()]


def exact_dual(name):
    fixture = svm_fixtures.load(name)
    y = np.array([Fraction(int(label)) for label in fixture.y])
    return Dual.of(linear(fixture.exact_X, fixture.exact_X), y, fixture.exact_settings["C"])


def on_a_line(x, y, C):
    return Dual.of(np.outer(x, x).astype(float), np.array(y, dtype=float), C)


def summary(state):
    return state.move.i, state.move.j, state.move.clipped, list(abs(state.beta)), state.objective


def test_second_order_solves_the_six_points_in_three_exact_steps():
    start, *steps = smo(exact_dual("six-point"), max_steps=10)
    assert (start.steps, start.move, start.objective, start.violation) == (0, None, 0, 2)
    assert [summary(state) for state in steps] == [
        (3, 2, False, fractions("0 0 1/4 1/4 0 0"), Fraction(1, 4)),
        (4, 3, True, fractions("0 0 1/4 0 1/4 0"), Fraction(11, 32)),
        (4, 2, False, fractions("0 0 2/5 0 2/5 0"), Fraction(2, 5)),
    ]
    assert steps[0].move == Move(3, 2, eta=8, t=Fraction(1, 4), clipped=False)
    assert [state.stop for state in steps] == [None, None, Stop.OPTIMAL]
    assert steps[-1].bias == Fraction(-3, 5)


def test_the_maximal_violating_pair_takes_another_path():
    _, *steps = smo(exact_dual("six-point"), maximal_violating_pair, max_steps=6)
    assert [state.move[:2] for state in steps] == [(3, 0), (4, 2), (0, 3), (4, 2), (0, 3), (4, 1)]
    assert steps[-1].objective == Fraction(4162361, 10440125)
    assert steps[-1].stop is Stop.STEP_LIMIT


@pytest.mark.parametrize("rule", [second_order, maximal_violating_pair])
def test_the_four_points_are_approached_by_a_factor_of_37_every_two_steps(rule):
    optimum = np.array(fractions("11/24 1/18 37/72 0"))
    _, *steps = smo(exact_dual("four-point"), rule, max_steps=40)
    errors = [abs(state.beta) - optimum for state in steps]
    assert all(
        (37 * later == error).all() for error, later in zip(errors, errors[2:], strict=False)
    )
    assert (steps[-1].steps, steps[-1].stop) == (40, Stop.STEP_LIMIT)


@pytest.mark.parametrize("name", ["x04a", "x05", "x06a", "x06b", "x07", "x08b", "x12"])
def test_fractions_stay_fractions_all_the_way_to_the_optimum(name):
    optimum = svm_fixtures.load(name).optimum.closed_form
    *_, end = smo(exact_dual(name), max_steps=50)
    assert end.stop is Stop.OPTIMAL
    assert end.objective == Fraction(optimum["objective"])
    assert end.bias == sum(map(Fraction, optimum["bias_interval"])) / 2
    assert {type(value) for value in [*end.beta, *end.r, end.bias]} == {Fraction}


def test_it_stops_as_soon_as_the_violation_is_within_tol():
    *before, end = smo(exact_dual("four-point"), tol=Fraction(1, 1000), max_steps=inf)
    assert end.stop is Stop.OPTIMAL
    assert 0 < end.violation <= Fraction(1, 1000) < before[-1].violation


def test_it_continues_from_a_given_start():
    _, first, second = smo(exact_dual("four-point"), max_steps=2)
    _, resumed = smo(exact_dual("four-point"), max_steps=1, start=first.beta)
    assert summary(resumed) == summary(second)


def test_one_point_with_both_labels_is_unbounded_under_a_hard_margin():
    (end,) = smo(exact_dual("x06a-hard"), max_steps=inf)
    assert end.stop is Stop.UNBOUNDED


def test_negative_curvature_sends_a_pair_to_its_bound():
    dual = Dual.of(np.array([[0.0, 1], [1, 0]]), np.array([1.0, -1]), 3.0)
    _, end = smo(dual, max_steps=inf)
    assert end.move == Move(0, 1, eta=-2, t=3, clipped=True)


def test_second_order_prefers_a_pair_without_curvature():
    _, first = smo(on_a_line([0, 1e-3, 0], [1, -1, -1], 1.0), max_steps=1)
    assert first.move[:2] == (0, 2)


def test_second_order_weighs_the_squared_slope_against_the_curvature():
    dual = on_a_line([0, 1, 1.9, 3], [1, -1, -1, -1], inf)
    # Gains 1/1, 4/3.61 and 9/9.
    assert second_order(State(dual, np.zeros(4), np.array([0.0, -1, -2, -3]))) == (0, 2)


def test_a_rule_may_name_its_pair_in_either_order():
    _, end = smo(exact_dual("six-point"), lambda state: (2, 4), max_steps=inf)
    assert (end.move[:2], end.stop) == ((4, 2), Stop.OPTIMAL)


@pytest.mark.parametrize(
    ("pair", "stop"), [(None, Stop.NO_PAIR), ((0, 1), Stop.STALLED), ((0, 0), Stop.STALLED)]
)
def test_a_poor_rule_is_never_taken_for_the_optimum(pair, stop):
    (end,) = smo(exact_dual("six-point"), lambda state: pair, max_steps=inf)
    assert end.stop is stop


def test_a_step_that_just_reaches_a_bound_is_not_clipped():
    _, end = smo(on_a_line([-1, 1], [-1, 1], 0.5), max_steps=inf)
    assert end.move == Move(1, 0, eta=4, t=0.5, clipped=False)


def test_a_clipped_float_lands_exactly_on_its_bound():
    assert 0.3 + (0.9 - 0.3) != 0.9
    _, end = smo(on_a_line([0, 0], [1, -1], 0.9), max_steps=inf, start=np.array([0.3, -0.3]))
    assert list(end.beta) == [0.9, -0.9]


@pytest.mark.parametrize("residue", [0, 1e-17])
def test_rounding_residue_does_not_pin_the_bias_to_an_end_of_its_interval(residue):
    dual = on_a_line([-2, -1, 1, 3], [-1, -1, 1, 1], 0.05)
    for row in range(4):
        beta = 0.05 * dual.y
        beta[row] -= residue * dual.y[row]
        assert State.at(dual, beta).bias == pytest.approx(-0.175)


def test_a_small_beta_under_a_huge_C_is_no_residue():
    *_, end = smo(on_a_line([0, 1, 5], [-1, 1, 1], 1e15), max_steps=inf)
    assert end.bias == -1


def test_a_fraction_is_never_taken_for_residue():
    dual = exact_dual("x05")
    beta = dual.y / 20 + np.array([1, 0, -1, 0]) * Fraction(1, 10**30)
    state = State.at(dual, beta)
    assert state.bias == (state.r[2] + state.r[0]) / 2


def test_a_pair_of_equal_gradient_moves_as_the_rule_ordered_it():
    state = State.at(on_a_line([1, 1, 2], [1, 1, -1], 1.0), np.array([0.5, 0.25, -0.75]))
    assert best_move(state, 0, 1) == Move(0, 1, eta=0, t=0.25, clipped=True)
