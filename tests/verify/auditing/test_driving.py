"""A hand-written class is judged whole, or refused with a wrapper; and the report says how."""

import json
from functools import partial

import numpy as np
import pytest
from sklearn import svm

from support import tutorials as t
from svm_verify import InputError, audit
from svm_verify.golden.recording import record_baseline
from svm_verify.report.json_text import json_of
from svm_verify.report.terminal import text_of
from svm_verify.testing import parametrize_with_cases

CASES = ["linear-low-C", "rbf-low-C", "poly-quadratic", "rbf-gamma-scale"]
here = partial(audit, jobs=0, shrink=False, only=CASES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "kernels"),
    [
        (t.IfElse, "linear rbf"),
        (t.Abbreviates, "linear rbf"),
        (t.KernelsInAnotherClass, "linear rbf poly"),
        (t.PairFunction, "linear rbf poly"),
        (t.RightDefault, "linear rbf poly"),
        (t.EitherLabels, "linear rbf"),
        (t.EitherLabelsToZeroOne, "linear rbf"),
        (t.ColumnOfLabels, "linear rbf"),
        (t.ResolvesScale, "linear rbf"),
        (t.WrapsSVC, "linear rbf"),
        (t.SolvesByGramMatrix, "linear rbf"),
        (t.StrictByGramMatrix, "linear rbf"),
        (t.TakesGramMatrix, "linear rbf precomputed"),
        (t.NoneIsLinear, "linear rbf"),
        (t.LinearWithoutGamma, "rbf linear"),
        (t.EpsilonIsATolerance, "linear rbf"),
    ],
)
def test_a_right_class_passes_on_every_kernel_that_it_offers(kind, kernels):
    result = here(kind, only=[*CASES, "linear-separable", "precomputed-overlapping"])
    assert result.verdict == "pass", text_of(result)
    assert list(result.facts["driven"]["kernels"]) == kernels.split()


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        (t.IfElseUnsquared, "rbf-low-C"),
        (t.TableIgnoresC, "linear-low-C"),
        (t.LooksUpAMethod, "rbf-low-C"),
        (t.NoneIsDoubled, "linear-low-C"),
        (t.DoubledWithoutGamma, "linear-low-C"),
        (t.DropsCoef0, "poly-quadratic"),
        (t.ZeroOneToSigns, "linear-low-C"),
        (t.SignsToZeroOne, "linear-low-C"),
        (t.ScaleByDeviation, "rbf-gamma-scale"),
    ],
)
def test_a_wrong_class_fails(kind, case):
    assert here(kind).failures[0].case == case


@pytest.mark.parametrize(
    ("kind", "built_in", "case"),
    [
        (t.Polynomial, "gamma 1 and coef0 1", "poly-quadratic"),
        (t.PolynomialWithGamma, "coef0 0", "poly-homogeneous"),
        (t.TableOfLambdas, "gamma 1 and coef0 0", "poly-homogeneous"),
    ],
)
def test_a_textbook_polynomial_is_judged_on_the_cases_with_its_coef0(kind, built_in, case):
    result = here(kind, only=[*CASES, "linear-separable", "poly-homogeneous", "poly-cubic"])
    assert result.verdict == "pass", text_of(result)
    assert result.facts["driven"]["kernels"]["poly"].endswith(f"with {built_in} built in")
    passed = [own["name"] for own in result.facts["cases"] if own["status"] == "pass"]
    assert [name for name in passed if "poly" in name] == [case]


def test_a_fault_under_a_textbook_polynomial_fails():
    assert here(t.PolynomialIgnoresC, only="poly-homogeneous").verdict == "fail"


def test_a_default_gamma_of_none_may_stand_for_a_number():
    result = here(t.ChoosesItsGamma, only=["rbf-low-C", "rbf-separable", "linear-low-C"])
    assert (result.verdict, list(result.facts["driven"]["kernels"])) == ("pass", ["rbf"])


def saved_wrapper(kind, reason, folder, filled_in=None):
    with pytest.raises(InputError, match=reason) as refusal:
        here(kind)
    code = str(refusal.value).partition("# wrapper.py\n")[2]
    compile(code, "wrapper.py", "exec")
    if filled_in:
        code = code.replace('raise NotImplementedError("fill', '# ("').replace("...", filled_in)
    (folder / "wrapper.py").write_text(code, encoding="utf-8")
    return f"{folder / 'wrapper.py'}:train"


@pytest.mark.parametrize(
    ("kind", "reason", "filled_in", "passed"),
    [
        (t.OddPolynomial, "poly kernel has no parameter .* coef0", None, 2),
        (t.FixedWidth, "rbf kernel has no parameter .* gamma", None, 1),
        (t.SuffixedWord, "'rbf_v2' may be its word for the rbf", None, 1),
        (t.PrivateWord, "its word for the rbf kernel", None, 1),
        (t.StrictPrivateWord, "its word for the rbf kernel", None, 1),
        (t.WrongDefault, "default kernel, unsquared_bell", None, 3),
        (t.WrongDefaultBehindNone, "default kernel, unsquared_bell", None, 3),
        (t.NamesItsWidth, "rbf kernel has no parameter", "1 / gamma", 2),
        (t.Lambda, "'lambda_param' but no C", "1 / (C * len(y))", 1),
        (t.OneTable, "X and y as two", "__import__('numpy').c_[y, X]", 1),
        (t.Classifies, "no predict", "model.classify", 2),
    ],
)
def test_the_wrapper_of_a_refused_class_runs(kind, reason, filled_in, passed, tmp_path):
    result = here(saved_wrapper(kind, reason, tmp_path, filled_in))
    assert result.verdict == "pass", text_of(result)
    assert sum(case["status"] == "pass" for case in result.facts["cases"]) == passed


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (t.DefaultsToLaplacian, "its default, 'laplacian'"),
        (t.RowsInColumns, "no way of calling it worked"),
        (t.ChoosesByEnum, "not by a word or a function"),
        (t.Misspells, "'kernal' may choose its kernel"),
        (t.GammaIsAStep, "acts as a linear SVM"),
        (t.ChoosesByFlag, "'linear' may choose its kernel"),
        (t.BuiltInKernel, "not linear"),
    ],
)
def test_a_right_class_that_cannot_be_driven_is_refused(kind, reason, tmp_path):
    saved_wrapper(kind, reason, tmp_path)


def test_a_wrapper_that_is_not_filled_in_is_refused(tmp_path):
    with pytest.raises(InputError, match="fill in each"):
        here(saved_wrapper(t.Lambda, "no C", tmp_path))


def test_a_kernel_that_the_user_leaves_out_does_not_stop_a_pass():
    result = here(t.OddPolynomial, skip="poly")
    assert result.verdict == "pass"
    assert "its poly kernel" in result.facts["driven"]["not_judged"][0]


def test_a_skipped_kernel_stops_the_pytest_helper_too():
    *_, last = parametrize_with_cases([t.FixedWidth], only=CASES, jobs=0).args[1]
    target, check = last.values
    with pytest.raises(InputError, match="rbf kernel"):
        check(target)


def test_a_skipped_kernel_stops_golden_record_too(tmp_path):
    record = partial(record_baseline, t.FixedWidth, tmp_path / "b.json", only=CASES, jobs=0)
    with pytest.raises(InputError, match="rbf kernel"):
        record()
    assert not (tmp_path / "b.json").exists()
    result = record(skip="rbf")
    assert result.facts["recorded"]
    assert "not judged: its rbf kernel" in text_of(result)


def test_on_own_data_a_word_for_gamma_is_given_as_its_number(tmp_path):
    own = {"data": "six-point", "gamma": "scale", "jobs": 0}
    result = audit(t.IfElse, **own)
    assert (result.verdict, result.facts["driven"]["words"]) == ("pass", [])
    assert record_baseline(t.IfElse, tmp_path / "b.json", **own).facts["recorded"]
    target, check = parametrize_with_cases([t.IfElse], **own).args[1][-1].values
    check(target)


def test_the_report_says_how_a_class_was_driven():
    result = here(t.IfElse)
    assert json.loads(json_of(result))["driven"] == {
        "parameters": {"C": "C", "kernel": "kernel", "gamma": "gamma"},
        "labels": "−1 and +1",
        "kernels": {"linear": "its own, as 'linear'", "rbf": "its own, as 'rbf'"},
        "words": [],
        "never_set": {"max_passes": "5"},
        "not_judged": [],
    }
    assert "never set: max_passes=5" in text_of(result)
    assert "linear (its own, by default); rbf, poly (ours" in text_of(here(t.PairFunction))
    assert "not judged: its 'laplacian' kernel" in text_of(here(t.KernelsInAnotherClass))


def train(X, y, C, gamma):
    return svm.SVC(C=C, gamma=gamma).fit(X, y)


@pytest.mark.parametrize(
    ("target", "status"),
    [
        (t.IfElse, "unsupported"),
        (train, "unsupported"),
        (t.ResolvesScale, "pass"),
        (svm.SVC(gamma=2.0), "pass"),
    ],
)
def test_gamma_scale_passes_only_if_the_word_was_tried(target, status):
    assert here(target, only="rbf-gamma-scale").facts["cases"][0]["status"] == status


class Renamed(svm.SVR):
    pass


@pytest.mark.parametrize(
    ("target", "found"),
    [
        (svm.SVR, "epsilon-svr"),
        (Renamed(), "epsilon-svr"),
        (t.Regresses, "epsilon-svr"),
        (svm.NuSVR(), "nu-svr"),
        (svm.NuSVC, "nu-svc"),
        (svm.OneClassSVM, "one-class"),
    ],
)
def test_a_drop_in_is_audited_as_its_own_type(target, found):
    X = np.linspace(-1, 1, 8)[:, None] ** 3
    result = audit(target, data=(X, np.sign(X[:, 0])), gamma=2.0, jobs=0)
    assert (result.verdict, result.facts["type"]) == ("pass", found)


def test_the_targets_memory_error_is_a_crash():
    result = here(lambda X, y, C: np.ones(2**58), only="linear-low-C")
    assert "MemoryError" in result.failures[0].message


def exhausts_our_reader(X, y, C):
    """Shows a w that takes no memory until it is converted."""
    return {"w": np.broadcast_to(np.int8(1), (2**58,)), "bias": 0}


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [0, 1])
def test_our_memory_error_is_no_verdict(jobs):
    with pytest.raises(MemoryError):
        here(exhausts_our_reader, only="linear-low-C", jobs=jobs)


@pytest.mark.parametrize("keys", [["decision"], ["predict"], ["w", "bias", "decision"]])
def test_the_picture_is_of_the_fit_that_failed(keys):
    signs = iter([-1])

    def wrong_once(X, y, C):
        fit, sign = svm.SVC(C=C, kernel="linear").fit(X, y), next(signs, 1)
        shown = {
            "w": sign * fit.coef_[0],
            "bias": sign * fit.intercept_,
            "decision": lambda Z: sign * fit.decision_function(Z),
            "predict": lambda Z: sign * fit.predict(Z),
        }
        return {key: shown[key] for key in keys}

    (exhibit,) = here(wrong_once, only="linear-low-C", exhibits=True).exhibits
    assert (np.sign(exhibit.target) == -np.sign(exhibit.optimum)).mean() > 0.9
    assert exhibit.filled_in == ("w" not in keys)


def without_coef0(kind, coef0):
    """A class around one of scikit-learn's, whose poly and sigmoid have this coef0 built in."""

    class Plain:
        def __init__(self, C=1.0, kernel="rbf", gamma=1.0, degree=2):
            kernel = {"rbf": "rbf", "poly": "poly", "sigmoid": "sigmoid"}[kernel]
            self.inner = kind(kernel=kernel, gamma=gamma, degree=degree, coef0=coef0, tol=1e-6)
            self.inner.C = C

        def fit(self, X, y):
            self.inner.fit(X, y)

        def predict(self, Z):
            return self.inner.predict(Z)

    class WithTube(Plain):
        def __init__(self, epsilon=0.1, **settings):
            super().__init__(**settings)
            self.inner.epsilon = epsilon

    return Plain if kind is svm.SVC else WithTube


@pytest.mark.parametrize("kind", [svm.SVC, svm.SVR])
def test_a_sigmoid_without_coef0_is_judged_if_that_is_0_and_the_verdict_names_the_kernels(kind):
    result = here(without_coef0(kind, 0), only="small")
    last = str(result).splitlines()[-1]
    assert last.startswith("PASS")
    assert "; kernels rbf, poly, sigmoid: " in last
    with pytest.raises(InputError, match="--skip sigmoid"):
        here(without_coef0(kind, 1), only="sigmoid rbf-low-C")
