from fractions import Fraction
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svm_fixtures
from svm_reference.smo import Stop
from svm_verify.article import tracing
from svm_verify.article.example import Example
from svm_verify.article.goal import goal_of
from svm_verify.article.tracing import trace_of
from svm_verify.cli.trace_command import RULES

SOUND_RULES = ["second-order", "max-violating", "article-repaired"]

# The pair (* if clipped), α and W. "last" breaks ties towards the last row, not the first.
SIX_LAST = """
    B3 A3  | 0 0 2/9 0 0 2/9 | 2/9
    B2 B3* | 0 0 2/9 0 2/9 0 | 26/81
    B2 A3  | 0 0 2/5 0 2/5 0 | 2/5"""
FOUR_FIRST = """
    B1 A1 | 1/2 0 1/2 0 | 1/2
    A1 A2 | 33/74 2/37 1/2 0 | 19/37
    B1 A1 | 17/37 2/37 19/37 0 | 1407/2738
    A1 A2 | 627/1369 76/1369 19/37 0 | 26030/50653"""
FOUR_LAST = """
    B2 A2 | 0 8/25 0 8/25 | 8/25
    B1 B2 | 0 8/25 2/25 6/25 | 44/125
    B2 A1 | 7/225 8/25 2/25 61/225 | 2029/5625"""
FOUR_PRINTED = """
    B1 A1 | 1/2 0 1/2 0 | 1/2
    B1 A2 | 1/2 2/45 49/90 0 | 23/45"""
TRACES = {
    "six-point article first": "B2 A3 | 0 0 2/5 0 2/5 0 | 2/5",
    "six-point second-order first": """
        B1 A3  | 0 0 1/4 1/4 0 0 | 1/4
        B2 B1* | 0 0 1/4 0 1/4 0 | 11/32
        B2 A3  | 0 0 2/5 0 2/5 0 | 2/5""",
    "six-point second-order last": SIX_LAST,
    "six-point max-violating last": SIX_LAST,
    "six-point max-violating first": """
        B1 A1  | 2/17 0 0 2/17 0 0 | 2/17
        B2 A3  | 2/17 0 16/85 2/17 16/85 0 | 298/1445
        A1 B1  | 26/1445 0 16/85 26/1445 16/85 0 | 35698/122825
        B2 A3  | 26/1445 0 2656/7225 26/1445 2656/7225 0 | 3874138/10440125
        A1 B1* | 0 0 2656/7225 0 2656/7225 0 | 4148672/10440125
        B2 A2  | 0 117/7225 2656/7225 0 2773/7225 0 | 4162361/10440125""",
    "four-point article first": FOUR_PRINTED,
    "four-point article-repaired first": f"""{FOUR_PRINTED}
        A1 B1 | 7/15 2/45 23/45 0 | 77/150
        B1 A2 | 7/15 4/75 13/25 0 | 578/1125
        A1 B1 | 23/50 4/75 77/150 0 | 1927/3750
        B1 A2 | 23/50 62/1125 1159/2250 0 | 14453/28125""",
    "four-point second-order first": FOUR_FIRST,
    "four-point max-violating first": FOUR_FIRST,
    "four-point second-order last": f"{FOUR_LAST}\nB1 A1 | 28/225 8/25 13/75 61/225 | 709/1875",
    "four-point max-violating last": f"{FOUR_LAST}\nB1 B2 | 7/225 8/25 44/375 263/1125 | 1149/3125",
}


def fractions(text):
    return [Fraction(word) for word in text.split()]


def fixture(name, ties="first"):
    example = Example.of(svm_fixtures.load(name))
    return example.rows(sorted(range(len(example.y)), reverse=ties == "last"))


def line_of(step, names):
    pair = " ".join(names[row] for row in step.pair) + "*" * step.clipped
    return f"{pair} | {' '.join(map(str, step.alpha[np.argsort(names)]))} | {step.objective}"


@pytest.mark.parametrize("run", TRACES)
def test_known_traces(run):
    name, rule, ties = run.split()
    expected = [" ".join(line.split()) for line in TRACES[run].strip().splitlines()]
    trace = trace_of(fixture(name, ties), rule, len(expected))
    assert [line_of(step, trace.example.row_names) for step in trace.steps] == expected


@pytest.mark.parametrize("rule", ["article", "article-kkt", "article-repaired"])
def test_each_reading_of_the_article_solves_the_six_points_in_one_step(rule):
    trace = trace_of(fixture("six-point"), rule, 10)
    assert (len(trace.steps), trace.end.stop, trace.bias) == (1, Stop.OPTIMAL, Fraction(-3, 5))
    assert (trace.steps[0].eta, trace.steps[0].gap, trace.breaches) == (5, 0, {})


def test_the_articles_rule_stops_with_a_support_vector_beyond_the_margin():
    trace = trace_of(fixture("four-point"), "article", 10)
    first, second = trace.steps
    assert (list(first.errors), first.eta, first.bias) == ([1, 1, -1, -1], 4, 0)
    assert list(second.errors) == fractions("0 1/2 0 1")
    assert [second.eta, second.t, second.bias, second.gap] == fractions("45/4 2/45 -1/15 1/15")
    assert list(trace.margins) == fractions("17/15 1 1 5/3")
    assert (trace.end.stop, trace.breaches) == (Stop.NO_PAIR, {0: "beyond"})


def test_with_the_whole_kkt_test_it_stalls_instead():
    trace = trace_of(fixture("four-point"), "article-kkt", 10)
    assert (len(trace.steps), trace.end.stop) == (2, Stop.STALLED)


def test_repaired_it_divides_the_error_by_five_forever():
    trace, fifth = trace_of(fixture("four-point"), "article-repaired", 200), Fraction(1, 5)
    assert (len(trace.steps), trace.end.stop) == (200, Stop.STEP_LIMIT)
    for k, step in enumerate(trace.steps, 1):
        a1 = (11 + fifth ** ((k - 1) // 2)) / 24
        a2 = (1 - fifth ** (k // 2)) / 18
        assert list(step.alpha) == [a1, a2, a1 + a2, 0]
        assert step.bias == (0 if k % 2 else -(fifth ** (k // 2)) / 3)
        assert step.objective == (37 - fifth ** (k - 1)) / 72


@pytest.mark.parametrize(
    ("run", "start", "ratio", "steps_needed"),
    [
        ("four-point article-repaired first", 1, 5, [7, 16]),
        ("four-point second-order first", 1, 37, [4, 8]),
        ("four-point max-violating first", 1, 37, [4, 8]),
        ("four-point max-violating last", 23, 5, [23, 31]),
        ("four-point second-order last", 18, 5, [21, 29]),
        ("six-point max-violating first", 5, 2, [17, 37]),
    ],
)
def test_runs_that_never_finish_settle_into_a_cycle(run, start, ratio, steps_needed):
    name, rule, ties = run.split()
    example = fixture(name, ties)
    steps, goal = trace_of(example, rule, 60).steps, goal_of(example)
    errors = np.array([step.alpha - goal.alpha for step in steps[start - 1 :]])
    assert errors.any(axis=1).all()
    assert (errors[:-2] == ratio * errors[2:]).all()
    assert steps_needed == [
        next(step.step for step in steps if goal.objective - step.objective <= error)
        for error in (1e-6, 1e-12)
    ]


@pytest.mark.parametrize("rule", RULES)
def test_floats_take_the_same_steps_as_fractions(rule):
    exact = trace_of(fixture("four-point"), rule, 6)
    rounded = trace_of(fixture("four-point").in_floats(), rule, 6, tol=1e-9)
    assert rounded.end.stop is exact.end.stop
    assert [step.objective for step in rounded.steps] == pytest.approx(
        [float(step.objective) for step in exact.steps]
    )


def test_fractions_stop_before_they_grow_too_long(monkeypatch):
    monkeypatch.setattr(tracing, "MOST_DIGITS", 30)
    trace = trace_of(fixture("four-point"), "second-order", 1000)
    assert trace.end.stop is None
    assert trace.end.objective == trace.steps[-1].objective
    assert 1e20 < max(step.gap.denominator for step in trace.steps) < 1e30


@pytest.mark.parametrize("name", svm_fixtures.names())
def test_the_goal_is_each_fixtures_optimum(name):
    known = svm_fixtures.load(name)
    example = Example.of(known)
    goal = goal_of(example.in_floats() if example.kernel == "rbf" else example)
    if known.optimum is None:
        assert "not separable" in goal
    else:
        assert float(goal.objective) == pytest.approx(known.optimum.objective, rel=1e-9)


@st.composite
def examples(draw):
    cell = st.integers(-3, 3).map(Fraction)
    X = draw(st.lists(st.tuples(cell, cell), min_size=2, max_size=6))
    y = [-1, 1, *(draw(st.sampled_from([-1, 1])) for _ in X[2:])]
    C = draw(st.sampled_from([Fraction(1, 10), Fraction(3), inf]))
    return Example(tuple("abcdef"[: len(X)]), np.array(X), np.array(y), C)


@given(examples(), st.sampled_from(RULES))
def test_w_climbs_and_the_gap_bounds_what_is_missing(example, rule):
    trace, goal = trace_of(example, rule, 12), goal_of(example)
    objectives = [0, *(step.objective for step in trace.steps)]
    assert (np.diff(objectives) > 0).all()
    assert not any(isinstance(number, float) for number in [*objectives, *trace.margins])
    if isinstance(goal, str):
        assert trace.end.stop is not Stop.OPTIMAL
        return
    for step in trace.steps:
        assert -1e-9 <= goal.objective - step.objective <= step.gap + 1e-9
    assert (trace.end.stop is Stop.OPTIMAL) == (not trace.breaches) == (trace.steps[-1].gap == 0)
    if rule in SOUND_RULES:
        assert trace.end.stop in (Stop.OPTIMAL, Stop.STEP_LIMIT)
