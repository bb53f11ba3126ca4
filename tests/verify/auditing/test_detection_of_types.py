"""The battery of each type but C-SVC against its zoo, at every level of evidence that it has.

`pytest -m slow -s` on this file prints the figures in docs/auditing.md.
"""

from functools import cache

import pytest

from support.judging import LEVELS, showing_only
from support.zoo.other_types import BASES, FAULTY, SOUND
from svm_verify.auditing import trials
from svm_verify.auditing.run import bar_of
from svm_verify.auditing.selection import choose_cases, matches
from svm_verify.auditing.verdict import conclude
from svm_verify.core.findings import Verdict
from svm_verify.targets.session import open_target

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def _draw_each_case_once(monkeypatch):
    for name in ("draw_task", "requests_for"):
        monkeypatch.setattr(trials, name, cache(getattr(trials, name)))


def levels_of(solver):
    """The evidence in which its fault can show. A regression has no labels."""
    weakest = "scores" if (solver.role, solver.reach) == ("regressor", "labels") else solver.reach
    return LEVELS[: LEVELS.index(weakest) + 1]


def levels_missed(solver, seed):
    missed, bar = set(levels_of(solver)), bar_of(1e-3, "double", seed)
    cases = choose_cases([solver.type])
    with open_target(solver, jobs=0) as session:
        for case in sorted(cases, key=lambda case: not matches(case, solver.shows_in)):
            (trial,) = trials.run_cases(session, [case], bar, seed=seed)
            missed = {level for level in missed if not showing_only(level, trial, bar).failed}
            if not missed:
                break
    return missed


@pytest.mark.slow
@pytest.mark.parametrize("svm_type", BASES)
@pytest.mark.parametrize("seed", [0, 1])
def test_faulty_solvers_fail(svm_type, seed):
    missed = {name: levels_missed(solver, seed) for name, solver in FAULTY[svm_type].items()}
    print(f"{svm_type}: {len(missed)} faulty solvers")
    assert {name: levels for name, levels in missed.items() if levels} == {}


def assert_passes(solver, cases, seed):
    bar = bar_of(**{"tol": 1e-3, "precision": "double", **solver.audit_options}, seed=seed)
    with open_target(solver, jobs=0) as session:
        run = trials.run_cases(session, cases, bar, seed=seed)
    for level in levels_of(solver):
        shown = [showing_only(level, trial, bar) for trial in run]
        failures = [(t.case, f) for t in shown for f in t.findings if f.failed]
        verdict, notes = conclude(shown)
        assert verdict is Verdict.PASS, (solver.__name__, seed, level, notes, failures)


@pytest.mark.parametrize("svm_type", BASES)
def test_sound_solvers_pass_the_types_own_cases(svm_type):
    for solver in SOUND[svm_type].values():
        assert_passes(solver, choose_cases([svm_type])[:4], 0)


@pytest.mark.slow
@pytest.mark.parametrize("svm_type", BASES)
def test_sound_solvers_pass_under_twenty_seeds(svm_type):
    """The first seed runs the whole core suite, and each other one a quarter of it in turn."""
    whole, quick = choose_cases([svm_type]), choose_cases([svm_type], skip="real")
    for seed in range(20):
        for solver in SOUND[svm_type].values():
            assert_passes(solver, quick[seed % 4 :: 4] if seed else whole, seed)
