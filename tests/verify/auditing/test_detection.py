"""The battery against the zoo: wrong solvers fail at every level of evidence, and right ones pass.

`pytest -m slow -s` on this file prints the figures in docs/auditing.md.
"""

from functools import cache

import pytest

from support.judging import LEVELS, showing_only
from support.zoo import FAULTY, SOUND
from svm_verify.auditing import trials
from svm_verify.auditing.root_causes import attributed, root_causes
from svm_verify.auditing.run import bar_of
from svm_verify.auditing.selection import choose_cases, matches
from svm_verify.auditing.verdict import conclude
from svm_verify.core.findings import Status, Verdict
from svm_verify.targets.session import open_target

pytestmark = pytest.mark.filterwarnings("ignore")

# scikit-learn has the zero-weight fault, so its cases are not in the core.
ORDINARY = choose_cases(skip="heavy")
CASES = [*ORDINARY, *choose_cases(suite="stress", only="zero-weights")]
# As docs/auditing.md publishes it.
MOST_WRONG_CAUSES = 1
QUICK = choose_cases(skip="real *-513 *-1025 heavy shrinking many-classes")


@pytest.fixture(autouse=True)
def _draw_each_case_once(monkeypatch):
    for name in ("draw_task", "requests_for"):
        monkeypatch.setattr(trials, name, cache(getattr(trials, name)))


def reaches(solver):
    return LEVELS[: LEVELS.index(solver.reach) + 1]


def levels_missed(solver, seed):
    missed, bar = set(reaches(solver)), bar_of(1e-3, "double", seed)
    with open_target(solver, jobs=0) as session:
        for case in sorted(CASES, key=lambda case: not matches(case, solver.shows_in)):
            (trial,) = trials.run_cases(session, [case], bar, seed=seed)
            missed = {level for level in missed if not showing_only(level, trial, bar).failed}
            if not missed:
                break
    return missed


@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 5), marks=pytest.mark.slow)], ids=str)
def test_faulty_solvers_fail(seeds):
    runs = [(solver, levels_missed(solver, seed)) for seed in seeds for solver in FAULTY.values()]
    for level in LEVELS:
        reached = sum(level in reaches(solver) for solver, _ in runs)
        missed = [solver.__name__ for solver, levels in runs if level in levels]
        print(f"{level}: {reached - len(missed)} of {reached} fail; missed {missed}")
        assert missed == [], level


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(21))
def test_sound_solvers_pass(seed):
    cases = ORDINARY if seed in (1, 2, 3) else QUICK
    for name, solver in SOUND.items():
        options = {"tol": 1e-3, "precision": "double", **solver.audit_options}
        bar = bar_of(**options, seed=seed)
        with open_target(solver, jobs=0) as session:
            run = trials.run_cases(session, cases, bar, seed=seed)
        for level in LEVELS:
            shown = [showing_only(level, trial, bar) for trial in run]
            failures = [f for trial in shown for f in trial.findings if f.failed]
            verdict, notes = conclude(shown)
            assert verdict is Verdict.PASS, (name, level, notes, failures)
            doubted = [trial.case for trial in shown if trial.status is Status.INCONCLUSIVE]
            assert all(case.tags & {"large", "integer"} for case in doubted), (name, level, doubted)


@pytest.mark.slow
def test_the_right_cause_comes_first():
    bar, wrong = bar_of(1e-3, "double", 0), []
    for name, solver in FAULTY.items():
        with open_target(solver, jobs=0) as session:
            run = trials.run_cases(session, [*QUICK, CASES[-1]], bar)
        roots = [root.mistake for root in root_causes(attributed(run))]
        if roots[:1] != [solver.mistake]:
            wrong.append((name, roots))
    print(f"{len(FAULTY) - len(wrong)} of {len(FAULTY)} causes are right; wrong: {wrong}")
    assert len(wrong) <= MOST_WRONG_CAUSES, wrong
