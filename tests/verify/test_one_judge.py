"""One fit gets the same verdict and the same cause from `audit` and from `certify`."""

import pytest

from support.zoo import FAULTY, SOUND, other_types
from svm_verify import audit, certify
from svm_verify.auditing.selection import choose_cases, matches
from svm_verify.cases.case import draw_task
from svm_verify.targets.inputs import seeded

pytestmark = pytest.mark.filterwarnings("ignore")

USUAL = ("linear-overlapping", "rbf-overlapping", "rbf-three-classes", "rbf-sample-weights")


def problems_for(solver):
    """First the case that is built to show its fault, then some ordinary ones."""
    cases = choose_cases([getattr(solver, "type", "c-svc")], suite="all")
    own = [case for case in cases if solver.shows_in != "*" and matches(case, solver.shows_in)]
    chosen = [*own[:1], *([case for case in cases if case.name in USUAL] or cases[:2])]
    tasks = (draw_task(case, 0, 1e-3)[0] for case in chosen)
    return [task for task in tasks if task.kernel.has_formula and len(task.y) < 300]


def fitted_once(solver, task):
    """A fit, and a class that gives that very fit however often it is asked."""
    settings = {**task.formulation.settings, "kernel": task.kernel.name, **task.kernel.parameters}
    settings |= {"class_weight": task.weight_by_label} if task.has_labels else {}

    def fit(self, X, y, sample_weight=None):
        with seeded(0):
            return solver.fit(self, X, y, sample_weight)

    steady = type(solver)(solver.__name__, (solver,), {"fit": fit})
    weight = None if task.sample_weight is None else task.sample_weight.copy()
    return steady(**settings).fit(task.X.copy(), task.labels.copy(), weight), steady, settings


def outcome(result):
    """Changing its input is something a solver does, which no fitted model shows."""
    failures = [finding for finding in result.failures if finding.check != "input.unchanged"]
    return bool(failures), failures[0].mistake if failures else None


def disagreements(solver):
    for task in problems_for(solver):
        fitted, steady, settings = fitted_once(solver, task)
        X, y = task.X, task.labels
        given = {"sample_weight": task.sample_weight, **solver.audit_options}
        audited = audit(steady, data=(X, y), jobs=0, shrink=False, **settings, **given)
        certified = certify(fitted, X, y, **given)
        if outcome(audited) != outcome(certified):
            yield str(task.kernel), len(task.classes), outcome(audited), outcome(certified)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*FAULTY, *SOUND])
def test_both_commands_agree_on_the_zoo(name):
    assert list(disagreements({**FAULTY, **SOUND}[name])) == []


@pytest.mark.slow
@pytest.mark.parametrize("svm_type", other_types.BASES)
def test_both_commands_agree_on_the_other_types(svm_type):
    solvers = other_types.FAULTY[svm_type] | other_types.SOUND[svm_type]
    found = {name: list(disagreements(solver)) for name, solver in solvers.items()}
    assert {name: own for name, own in found.items() if own} == {}
