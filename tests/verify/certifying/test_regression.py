"""What is special to regression: its units, and the tube that must be inferred."""

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from support.libsvm_models import model_text, plain_job, with_rho_moved
from svm_verify import certify, solve

_, X, y, _ = plain_job("epsilon_svr")
y = y / y.std()


@pytest.fixture
def judge(tmp_path):
    def certify_text(text, rows, targets, **settings):
        (tmp_path / "model").write_text(text)
        return certify(tmp_path / "model", rows, targets, **settings)

    return certify_text


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 0.1, 1.0, 1e5])
@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("header", ["%.17g", "%g"])
def test_at_any_scale_a_model_passes_just_if_it_is_near_the_optimum(judge, unit, offset, header):
    targets, settings = unit * (y + offset), {"C": 2 * unit, "epsilon": unit / 10}
    fitted = SVR(**settings).fit(X, targets)
    text = model_text(fitted, header)
    verdict = judge(text, X, targets, **settings).verdict
    best = solve(X, targets, type="epsilon-svr", **settings).predict(X)
    is_near = np.abs(fitted.predict(X) - best).max() < unit / 100
    assert (is_near, verdict) == ((True, "pass") if unit >= 0.1 else (False, "fail"))
    for given in (settings, {}):
        assert not judge(with_rho_moved(text, unit / 2), X, targets, **given)


@pytest.mark.parametrize("wild", [0.0, 1e4])
def test_small_targets_need_a_small_violation_even_beside_a_wild_one(wild):
    targets = np.r_[wild, y[1:] / 1000]
    fitted = SVR(C=0.01, epsilon=1e-4, tol=1e-9).fit(X, targets)
    assert certify(fitted, X, targets)
    fitted.intercept_ = fitted._intercept_ = fitted.intercept_ + 9e-4
    result = certify(fitted, X, targets)
    assert result.verdict == "fail"
    assert result.facts["cost"]["score_change"] == pytest.approx(9e-4, rel=1e-3)
    assert "smaller tol" in result.notes[0]
    assert certify(fitted, X, targets, tol=1e-6).verdict == "fail"


def test_large_targets_pass_in_memory():
    assert certify(SVR(C=1e5).fit(X, y * 1e5), X, y * 1e5)


def test_a_constant_target_passes():
    assert certify(SVR().fit(X, 0 * y + 3), X, 0 * y + 3)


def test_a_free_alpha_near_c_still_pins_the_tube(judge):
    rows, targets = np.array([[0.0], [1.0]]), np.array([0.0, 2.0])
    fitted = SVR(kernel="linear", C=1.61, epsilon=0.2).fit(rows, targets)
    assert np.abs(fitted.dual_coef_) == pytest.approx(1.6)
    result = judge(model_text(fitted), rows, targets, C=1.61)
    assert (result.verdict, result.facts["epsilon"]) == ("pass", pytest.approx(0.2))


@pytest.mark.parametrize(("kind", "twin"), [(SVC, None), (SVC, NuSVC), (SVR, None), (SVR, NuSVR)])
def test_a_free_alpha_near_c_spoils_no_inference(judge, kind, twin):
    targets = y if kind is SVR else (y > 0).astype(int)
    hard = np.abs(kind(C=1e6, gamma=1, tol=1e-8).fit(X, targets).dual_coef_)
    C = hard.max() / 0.995
    nu = hard.sum() / (C * len(y))
    settings = {None: {"C": C}, NuSVC: {"nu": nu}, NuSVR: {"C": C, "nu": nu}}[twin]
    text = model_text((twin or kind)(gamma=1, tol=1e-6, **settings).fit(X, targets))
    for given in [{}, settings, *({name: value} for name, value in settings.items())]:
        assert judge(text, X, targets, **given), given


def test_residue_at_either_bound_does_not_move_the_tube():
    fitted = NuSVR(C=1, tol=1e-8).fit(X, y)
    fitted.dual_coef_ = fitted._dual_coef_ = fitted.dual_coef_ * (1 - 1e-7)
    assert certify(fitted, X, y)


def test_a_tube_that_may_be_closed_excuses_a_small_sum():
    rows, targets = np.arange(3.0)[:, None], [0, 5, 20.0]
    fitted = NuSVR(nu=1, kernel="linear").fit(rows, targets)
    assert np.abs(fitted.dual_coef_).sum() == pytest.approx(2)
    assert certify(fitted, rows, targets)


def test_a_tube_that_must_be_open_does_not():
    assert [f.check for f in certify(NuSVR(nu=0.3).fit(X, y), X, y, nu=1).failures] == ["dual.nu"]
