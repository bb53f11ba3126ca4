import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from support.handwritten import LINEAR, PROBES, RBF, THREE, X, Y, outcome_of, right_answer
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Status
from svm_verify.core.model import Model
from svm_verify.formulations.tasks import make_task
from svm_verify.targets.session import open_target

ANSWER = {"alpha": np.ones(12)}
ALL_FOUR = ("linear", "rbf", "poly", "sigmoid")


@pytest.mark.parametrize(
    ("train", "kernels", "soft_margin"),
    [
        (lambda X, y: 0, ("linear",), False),
        (lambda X, y, C: 0, ("linear",), True),
        (lambda X, y, *, gamma: 0, ("rbf",), False),
        (lambda X, y, *, kernel, C, gamma, steps=5: 0, ("linear", "rbf"), True),
        (lambda X, y, *, kernel, C, gamma, **rest: 0, ("linear", "rbf"), True),
        (lambda X, y, **settings: 0, ("linear", "rbf"), True),
        (lambda *data, **settings: 0, ("linear", "rbf"), True),
        (lambda X, y, *, kernel, C, gamma, degree, coef0: 0, ALL_FOUR, True),
        (lambda X, y, *, kernel_fn, C: 0, ("linear", "rbf", "poly", "callable"), True),
    ],
)
def test_keywords_declare_what_is_supported(train, kernels, soft_margin):
    with open_target(train, jobs=0) as session:
        assert session.capabilities.kernels == kernels
        assert session.capabilities.soft_margin == soft_margin
        assert session.unsupported(THREE)
        assert session.unsupported(replace(LINEAR, sample_weight=np.ones(12)))
        assert session.unsupported(replace(LINEAR, class_weight=np.ones(2)))


def test_a_trainer_gets_signs_dense_rows_folded_weights_and_its_own_defaults():
    seen = {}

    def train(X, y, *, C, gamma, sample_weight, tol=0.5):
        seen.update(X=X, y=y, C=C, gamma=gamma, weight=sample_weight, tol=tol)
        return ANSWER

    labels = np.where(Y > 0, "yes", "no")
    task = make_task(sparse.csr_array(X), labels, C=3, gamma=2, class_weight={"no": 4})
    assert outcome_of(train, task).evidence
    assert seen.pop("X").tolist() == X.tolist()
    assert seen.pop("y").tolist() == Y.tolist()
    assert seen.pop("weight").tolist() == [4, 1] * 6
    assert seen == {"C": 3, "gamma": 2, "tol": 0.5}


def test_a_kernel_function_takes_rows_and_matrices():
    def train(X, y, *, C, kernel_fn):
        K = kernel_fn(X, X)
        assert kernel_fn(X[0], X[1]) == pytest.approx(K[0, 1])
        assert kernel_fn(X, X[1]) == pytest.approx(K[1])
        return {"alpha": K[0]}

    expected = np.exp(-0.375 * ((X - X[0]) ** 2).sum(axis=1))
    assert outcome_of(train).evidence.coef[:, 0] == pytest.approx(expected * Y)


def test_a_trainer_may_return_a_fitted_estimator():
    def train(X, y, *, C, gamma):
        return SVC(C=C, gamma=gamma, tol=1e-8).fit(X, y)

    assert outcome_of(train).evidence.scores[:, 0] == pytest.approx(right_answer(RBF)[2], abs=1e-5)


def test_the_seed_decides_the_global_generators_and_they_are_restored():
    def train(X, y, *, C, gamma):
        return {**ANSWER, "bias": random.random() + np.random.rand()}  # noqa: NPY002

    state = random.getstate()
    first, again, other = (outcome_of(train, seed=seed).evidence.bias[0] for seed in (1, 1, 2))
    assert first == again != other
    assert random.getstate() == state


@pytest.mark.parametrize("spoilt", ["X", "y", "probes", None])
def test_changed_input_is_noticed_and_does_not_reach_the_caller(spoilt):
    def train(X, y, *, C, gamma):
        def decision(Z):
            {"X": X, "y": y, "probes": Z}.get(spoilt, np.ones(1))[0] += 1
            return Z[:, 0]

        return {"decision": decision}

    before = RBF.X.copy(), PROBES.copy()
    assert outcome_of(train).evidence.changed_input == (spoilt is not None)
    assert (RBF.X.tolist(), PROBES.tolist()) == tuple(rows.tolist() for rows in before)


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (NotImplementedError("later"), Status.UNSUPPORTED, "declined: later"),
        (ValueError("Unknown kernel 'rbf'"), Status.UNSUPPORTED, "Unknown kernel"),
        (KeyError("rbf"), Status.UNSUPPORTED, "rbf"),
        (ValueError("invalid kernel matrix"), Status.CRASH, "ValueError: invalid"),
        (ValueError("the kernel must be positive"), Status.CRASH, "test_functions.py, line"),
        (OSError("\udcff" * 10**6), Status.CRASH, "OSError: ???"),
        (SystemExit(0), Status.CRASH, "called exit(0)"),
    ],
)
def test_declining_and_crashing_are_told_apart(error, status, message):
    def train(X, y, *, C, gamma):
        raise error

    outcome = outcome_of(train)
    assert (outcome.status, outcome.evidence) == (status, None)
    assert message in outcome.message
    assert len(outcome.message) <= 2000


def test_returning_nothing_fails_the_case():
    outcome = outcome_of(lambda X, y, *, C, gamma: None)
    assert outcome.status is Status.CRASH
    assert "returned None" in outcome.message


@pytest.mark.parametrize("task", [RBF, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    "load",
    [lambda svc: svc, lambda svc: {"decision": svc.decision_function, "predict": svc.predict}],
)
def test_an_exporter_that_copies_the_model_shows_the_models_answers(load, task):
    shown = outcome_of("sklearn", task).evidence
    model = Model(task.kernel, task.classes, shown.vectors, shown.coef, shown.bias, shown.support)
    evidence = outcome_of(load, task, model=model).evidence
    assert evidence.scores == pytest.approx(model.scores(PROBES))
    assert evidence.row_scores == pytest.approx(model.scores(PROBES[:3]))
    assert evidence.labels.tolist() == shown.labels.tolist()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda X, y, epochs: 0, "requires 'epochs'"),
        (lambda: 0, "must be train"),
        (7, "not a target"),
    ],
)
def test_a_function_that_cannot_be_called_is_bad_input(target, message):
    with pytest.raises(InputError, match=message):
        outcome_of(target)
