import numpy as np
import pytest
from sklearn.svm import LinearSVC

from support import trainers
from support.zoo import gradient
from svm_verify import InputError
from svm_verify.testing import parametrize_with_cases


def outcomes(target, **options):
    """What pytest would make of each test."""
    found = {}
    for parameter in parametrize_with_cases([target], jobs=0, **options).args[1]:
        own, check = parameter.values
        try:
            check(own)
            found[parameter.id] = "passed"
        except (pytest.fail.Exception, pytest.skip.Exception) as outcome:
            found[parameter.id] = f"{type(outcome).__name__}: {outcome}"
    return {name.split("-", 1)[1]: outcome for name, outcome in found.items()}


@parametrize_with_cases([trainers.sound], only="*-separable", skip="precomputed", jobs=0)
def test_a_sound_trainer(target, check):
    check(target)


def test_a_failing_case_fails_with_its_cause_and_an_unsupported_one_is_skipped():
    found = outcomes(trainers.gamma_halved, only="*-separable")
    assert found["linear-separable"] == "passed"
    assert found["rbf-separable"].startswith("Failed")
    assert "gamma were 0.1875" in found["rbf-separable"]
    assert found["precomputed-separable"].startswith("Skipped")


def test_skips_cannot_add_up_to_a_green_run():
    def declines(X, y, C):
        raise NotImplementedError

    assert outcomes(declines, only="*-separable")["enough-judged"].startswith("Failed")


def test_expected_failures_are_xfailed_and_stale_ones_warned_of():
    known = {"rbf": "gamma is halved", "linear": "since fixed"}
    with pytest.warns(UserWarning, match="'linear' passes"):
        found = outcomes(trainers.gamma_halved, only="*-wide", expected_failures=known)
    assert found["rbf-wide"].startswith("XFailed")
    assert found["enough-judged"] == "passed"


def test_a_gradient_solver_is_one_test_which_slowness_does_not_pass():
    assert outcomes(gradient.Descent, approximate=True) == {"approximate": "passed"}
    wrong = gradient.slipped(gradient.Descent, penalty=0)
    assert "penalty is missing" in outcomes(wrong, approximate=True)["approximate"]
    assert "INCONCLUSIVE" in outcomes(gradient.Descent(1e-4), approximate=True)["approximate"]


def test_own_data_is_posed_with_the_targets_own_loss():
    X, y = np.arange(8.0)[:, None] / 4, np.arange(8) > 2
    assert outcomes(LinearSVC(loss="hinge"), data=(X, y)) == {"data": "passed"}


def test_a_target_that_solves_another_problem_is_told_which_option_says_so():
    def train(X, y, *, C):
        return LinearSVC(C=C, tol=1e-8).fit(X, y)

    with pytest.raises(InputError, match="type='linear-svc'"):
        outcomes(train, only="linear-low-C")
