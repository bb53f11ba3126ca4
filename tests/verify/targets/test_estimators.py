from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from support.handwritten import (
    LINEAR,
    RBF,
    THREE,
    Plain,
    coefficients_by_row,
    gram,
    outcome_of,
    right_answer,
    solve,
)
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Status
from svm_verify.kernels.kernel import Kernel
from svm_verify.targets.handwritten import conventions
from svm_verify.targets.session import open_target


class NeedsZeroOne(Plain):
    def fit(self, X, y):
        super().fit(X, np.where(y == 0, -1, 1))

    def predict(self, Z):
        return (self.scores(Z) > 0).astype(int)


class DoublesLabels(NeedsZeroOne):
    def fit(self, X, y):
        Plain.fit(self, X, 2 * y - 1)


class OtherNames(Plain):
    def __init__(self, cost=1.0, kernel_type="Gaussian", sigma=1.0, verbose=False):
        super().__init__(cost, kernel_type, 1 / (2 * sigma**2))

    def gram(self, A, B):
        return gram(A, B, None if self.kernel == "Gaussian" else "linear", self.gamma)


def look_up(name):
    return {"linear": False, "gaussian": True}[name]


class SpeltInAHelper(Plain):
    def __init__(self, C, kernel, gamma):
        super().__init__(C, kernel, gamma)

    def gram(self, A, B):
        return gram(A, B, None if look_up(self.kernel) else "linear", self.gamma)


class TakesKernelFunction(Plain):
    def __init__(self, kernel=np.dot, C=None):
        super().__init__(C, kernel)

    def gram(self, A, B):
        if A is B:
            return np.array([[self.kernel(a, b) for b in B] for a in A])
        return self.kernel(A, B)


class RequiresKernelFunction:
    def __init__(self, kernel, C):
        self.kernel, self.C = kernel, C

    def fit(self, X, y):
        self.X, self.y = X, y
        self.alpha, self.b = solve(self.kernel(X, X), y, self.C)

    def predict(self, Z):
        return np.sign(self.kernel(Z, self.X) @ (self.alpha * self.y) + self.b)


class DataInConstructor(Plain):
    def __init__(self, data, labels, C, kernel, gamma):
        super().__init__(C, kernel, gamma)
        self.data = data, labels

    def fit(self):
        super().fit(*self.data)


class SettingsInTrain:
    def train(self, rows, labels, C=1, kernel="rbf", gamma=1):
        model = Plain(C, kernel, gamma)
        model.fit(rows, labels)
        return model


class ForwardsKeywords(Plain):
    def __init__(self, verbose=False, **settings):
        super().__init__(**settings)

    def fit(self, rows, labels, **options):
        super().fit(rows, labels, **options)


class FixedC(Plain):
    def __init__(self, kernel="rbf", gamma=1.0):
        self.C, self.kernel, self.gamma = 1000, kernel, gamma


class PredictsScores(Plain):
    predict = Plain.scores


class PredictsOneRow(Plain):
    def predict(self, x):
        return 1 if self.scores(x.reshape(1, 2))[0] > 0 else -1


class SubtractsBias(Plain):
    def fit(self, X, y):
        super().fit(X, y)
        self.b = -self.b

    def scores(self, Z):
        return super().scores(Z) - 2 * self.b


class UnsignedDualCoef(Plain):
    def fit(self, X, y):
        alpha, b = solve(self.gram(X, X), y, self.C)
        self.support_, self.intercept_ = np.flatnonzero(alpha), b
        self.dual_coef_ = alpha[self.support_][None]
        self.f = lambda Z: self.gram(Z, X) @ (alpha * y) + b

    def scores(self, Z):
        return self.f(Z)


@pytest.mark.parametrize("task", [LINEAR, RBF], ids=["linear", "rbf"])
@pytest.mark.parametrize(
    "target",
    [
        Plain,
        Plain(C=50, kernel="linear"),
        partial(ForwardsKeywords, verbose=True),
        NeedsZeroOne,
        DoublesLabels,
        OtherNames,
        SpeltInAHelper,
        TakesKernelFunction,
        RequiresKernelFunction,
        DataInConstructor,
        SettingsInTrain,
        ForwardsKeywords,
        FixedC,
        PredictsScores,
        PredictsOneRow,
        SubtractsBias,
        UnsignedDualCoef,
    ],
)
def test_a_correct_class_shows_the_right_answer(target, task):
    beta, bias, scores = right_answer(task)
    outcome = outcome_of(target, task)
    evidence = outcome.evidence
    assert evidence, outcome.message
    assert coefficients_by_row(evidence) == pytest.approx(beta, abs=1e-7)
    assert evidence.bias == pytest.approx([bias])
    shown = evidence.scores[:, 0] > 0 if evidence.labels is None else evidence.labels
    assert shown.tolist() == (scores > 0).tolist()


def test_attributes_that_do_not_give_the_outputs_are_left_unread():
    class KeepsScaledAlpha(Plain):
        def fit(self, X, y):
            super().fit(X, y)
            self.alpha = self.alpha / self.C

        def decision_function(self, Z):
            return self.C * (self.scores(Z) - self.b) + self.b

    evidence = outcome_of(KeepsScaledAlpha).evidence
    assert evidence.coef is None
    assert evidence.scores[:, 0] == pytest.approx(right_answer(RBF)[2])


def test_an_instance_keeps_its_other_options():
    class Shifted(Plain):
        def __init__(self, C=1.0, gamma=1.0, shift=0.0):
            super().__init__(C, "rbf", gamma)
            self._shift, self.extra = shift, 0.0

        def decision_function(self, Z):
            return self.scores(Z) + self._shift + self.extra

    instance = Shifted(shift=1.0)
    instance.extra = 2.0
    scores = outcome_of(instance).evidence.scores
    assert scores[:, 0] == pytest.approx(right_answer(RBF)[2] + 3)
    assert not hasattr(instance, "alpha")


def test_an_earlier_task_is_fitted_on_the_same_object():
    class CountsFits(Plain):
        fits = 0

        def fit(self, X, y):
            self.fits += 1

        def decision_function(self, Z):
            return np.full(len(Z), self.fits)

        predict = None

    assert outcome_of(CountsFits, earlier=RBF).evidence.scores[0, 0] == 2


class Wraps:
    def __init__(self, C, kernel, gamma):
        self.inner = SVC(C=C, kernel=kernel, gamma=gamma)

    def fit(self, X, y):
        self.inner.fit(X, y)

    def predict(self, Z):
        return self.inner.predict(Z)


class WrapsOneAgainstRest(Wraps):
    def fit(self, X, y):
        self.inner = OneVsRestClassifier(self.inner).fit(X, y)


class HangsOnThreeClasses(Plain):
    def fit(self, X, y):
        while len(set(y)) > 2:
            pass
        super().fit(X, y)


@pytest.mark.parametrize("target", [Plain, WrapsOneAgainstRest, HangsOnThreeClasses])
def test_three_classes_go_only_to_a_one_against_one_class(target, monkeypatch):
    assert outcome_of(Wraps, THREE).evidence.labels.max() == 2
    monkeypatch.setattr(conventions, "PATIENCE_SECONDS", 0.2)
    assert outcome_of(target, THREE).status is Status.UNSUPPORTED


def capabilities_of(target):
    with open_target(target, jobs=0) as session:
        return session.capabilities


def test_rare_kernels_must_appear_in_the_code():
    class Polynomial(Plain):
        def __init__(self, C, kernel, gamma, degree, coef0):
            super().__init__(C, kernel, gamma)

        def gram(self, A, B):
            return (A @ B.T + 1) ** 3 if self.kernel == "poly" else super().gram(A, B)

    class Sigmoid(Polynomial):
        KERNELS = ("linear", "tanh", "rbf")

    assert capabilities_of(Polynomial).kernels == ("linear", "rbf", "poly")
    assert capabilities_of(Sigmoid).kernels == ("linear", "rbf", "poly", "sigmoid")


def test_a_kernel_function_that_takes_gamma_stays_in_place():
    def rbf_kernel(A, B, gamma):
        return gram(A, B, "rbf", gamma)

    class OwnKernel(Plain):
        def __init__(self, C, gamma, kernel=rbf_kernel):
            super().__init__(C, kernel, gamma)

        def gram(self, A, B):
            return self.kernel(A, B, self.gamma)

    assert capabilities_of(OwnKernel).kernels == ("rbf",)
    assert outcome_of(OwnKernel).evidence.bias == pytest.approx([right_answer(RBF)[1]])


def test_the_reading_of_sigma_is_stated():
    assert "2·sigma²" in capabilities_of(OtherNames).driving.parameters["sigma"]


def test_a_drop_in_gets_everything():
    capabilities = capabilities_of(SVC(tol=1e-6))
    assert capabilities.sparse
    assert (
        capabilities.unsupported(
            replace(THREE.with_settings(C=np.inf), kernel=Kernel("precomputed"))
        )
        is None
    )


class Linear(Plain):
    def __init__(self):
        pass

    def gram(self, A, B):
        return A @ B.T

    def fit(self, X, y):
        self.X, self.y = X, y
        self.alpha, self.b = solve(X @ X.T, y, 1e6)


class SetsItsOwnC(Linear):
    def fit(self, X, y):
        self.C = 1.0
        super().fit(X, y)


def constructed_with(parameters):
    namespace = {}
    exec(f"def __init__(self, {parameters}): pass", namespace)
    return type("Svm", (Linear,), {"__init__": namespace["__init__"]})


@pytest.mark.slow
def test_a_class_without_C_is_a_hard_margin_solver():
    assert not capabilities_of(constructed_with("num_steps=100")).soft_margin


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (SetsItsOwnC, "make C a parameter"),
        (make_pipeline(SVC()), "audit the SVM inside the Pipeline"),
        (constructed_with("lambda_param=0.1"), "takes 'lambda_param' but no C"),
        (constructed_with("C=1, bandwidth=1"), "has 'bandwidth' but takes no gamma"),
        (constructed_with("epochs, C=1"), "requires 'epochs'"),
        (constructed_with("C=1, gamma=1, kernel=max"), "cannot tell which kernel max is"),
    ],
)
def test_an_unclear_class_is_refused_rather_than_guessed_at(target, message):
    with pytest.raises(InputError, match=message):
        capabilities_of(target)
