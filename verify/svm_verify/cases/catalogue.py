"""The battery of each type of SVM."""

from collections.abc import Iterable

from svm_verify.cases import c_svc, c_svc_stress, epsilon_svr, linear, nu_svc, nu_svr, one_class
from svm_verify.cases.approximate import APPROXIMATE
from svm_verify.cases.case import Case
from svm_verify.core.errors import InputError

SUITES = ("core", "stress", "all")
# Each type's core suite, and its stress suite.
BATTERIES = {
    "c-svc": (c_svc.CORE, c_svc_stress.STRESS),
    "nu-svc": (nu_svc.CORE, nu_svc.STRESS),
    "epsilon-svr": (epsilon_svr.CORE, epsilon_svr.STRESS),
    "nu-svr": (nu_svr.CORE, nu_svr.STRESS),
    "one-class": (one_class.CORE, one_class.STRESS),
    "linear-svc": (linear.SVC_CORE, linear.SVC_STRESS),
    "linear-svr": (linear.SVR_CORE, linear.SVR_STRESS),
}


def cases_in(suite: str, types: Iterable[str] = BATTERIES) -> list[Case]:
    """The cases of a suite, type by type. Gradient solvers have the suite "approximate"."""
    if suite == "approximate":
        return [case for name in types for case in APPROXIMATE.get(name, ())]
    if suite not in SUITES:
        raise InputError(f"unknown suite {suite!r}; choose from {', '.join(SUITES)}")
    cases = []
    for name in types:
        if name not in BATTERIES:
            raise InputError(f"there is no battery for the type {name}: give data of your own")
        core, stress = BATTERIES[name]
        cases += {"core": core, "stress": stress, "all": [*core, *stress]}[suite]
    return cases
