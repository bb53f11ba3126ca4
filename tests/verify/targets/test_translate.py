import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from support.handwritten import LINEAR, PROBES, RBF, THREE, X, Y, coefficients_by_row
from svm_verify.adapters.shapes import OutputError
from svm_verify.adapters.translate import evidence_from_estimator, evidence_from_mapping
from svm_verify.core.evidence import NOT_A_CLASS
from svm_verify.core.model import Model
from svm_verify.formats.models.sklearn_layout import as_estimator
from svm_verify.formulations.tasks import make_task

ALPHA = np.array([0, 1, 2, 0, 0, 3, 0, 0, 2, 0, 0, 0.0])
SUPPORT = np.flatnonzero(ALPHA)
W = np.array([1.0, -2.0])


def read(task=RBF, probes=PROBES, **mapping):
    return evidence_from_mapping(mapping, task, probes, single_rows=3)


class OnDevice:
    def __init__(self, values):
        self._values = values

    def __array__(self, *args, **kwargs):
        raise TypeError("copy it to the host first")


class LikeCupy(OnDevice):
    def get(self):
        return self._values


class LikeTorch(OnDevice):
    def detach(self):
        return self

    def cpu(self):
        return self._values


@pytest.mark.parametrize(
    "mapping",
    [
        {"alpha": ALPHA},
        {"alpha": ALPHA.tolist()},
        {"alpha": ALPHA[:, None]},
        {"alpha": ALPHA[None]},
        {"alpha": LikeCupy(ALPHA)},
        {"alpha": [LikeTorch(value) for value in ALPHA]},
        {"alpha": ALPHA, "support": SUPPORT},
        {"alpha": ALPHA, "vectors": X[SUPPORT]},
        {"alpha": ALPHA[SUPPORT], "support": SUPPORT},
        {"coef": ALPHA * Y},
        {"coef": (ALPHA * Y)[SUPPORT], "support": SUPPORT.astype(float)},
        {"coef": (ALPHA * Y)[SUPPORT], "support": ALPHA > 0, "iterations": 7, "w": None},
    ],
)
def test_coefficients_in_any_shape(mapping):
    evidence = read(**mapping, bias=[[0.5]])
    assert coefficients_by_row(evidence).tolist() == (ALPHA * Y).tolist()
    assert evidence.bias.tolist() == [0.5]


def test_a_negative_alpha_is_passed_on_as_it_is():
    assert coefficients_by_row(read(alpha=-ALPHA)).tolist() == (-ALPHA * Y).tolist()


def test_indices_and_vectors_are_both_passed_on_and_stay_sparse():
    evidence = read(coef=[1, -1], support=[0, 1], vectors=sparse.csr_matrix(X[[4, 5]]))
    assert evidence.support.tolist() == [0, 1]
    assert evidence.vectors.toarray().tolist() == X[[4, 5]].tolist()


def test_wrong_answers_are_left_to_the_judge():
    assert read(alpha=[1, 1], support=[1, 12]).support.tolist() == [1, 12]
    assert not read(coef=[], vectors=np.empty((0, 2))).coef.any()


def test_w_counts_under_the_linear_kernel_only():
    assert read(LINEAR, w=W).w.tolist() == [[1], [-2]]
    assert read(RBF, w=W, alpha=ALPHA).w is None


def test_float32_numbers_but_not_labels_mark_single_precision():
    assert read(alpha=ALPHA.astype("f4")).single_precision
    assert read(decision=lambda Z: (Z @ W).astype("f4")).single_precision
    assert not read(predict=lambda Z: np.sign(Z @ W).astype("f4")).single_precision


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({}, "no coefficients, scores or labels"),
        ({"bias": 1}, "no coefficients, scores or labels"),
        ({"alpha": []}, "alpha is empty"),
        ({"alpha": ALPHA[:-1]}, "11 entries for 12 training rows"),
        ({"alpha": ALPHA.reshape(6, 2)}, r"alpha has shape \(6, 2\)"),
        ({"alpha": [[1], [1, 2]]}, "ragged"),
        ({"alpha": ["a"] * 12}, "real numbers"),
        ({"alpha": ALPHA, "b": 1}, 'call it "bias"'),
        ({"alpha": ALPHA, "bias": [1, 2]}, "bias has shape"),
        ({"coef": [1, -1], "support": [1, 2.5]}, "support holds 2.5"),
        ({"coef": [1, -1], "support": [0, 1, 2]}, "but support does not"),
        ({"coef": [1, -1], "vectors": np.ones((2, 3))}, "vectors has shape"),
        ({"decision": [1.0]}, "must be a function"),
        ({"decision": lambda Z: None}, "is None"),
        ({"decision": lambda Z: Z[:1, :] @ W}, r"shape \(1,\), but \(200,\)"),
        ({"predict": lambda Z: []}, "is empty"),
        ({"predict": lambda Z: np.ones((len(Z), 2))}, r"shape \(200, 2\), but \(200,\)"),
    ],
)
def test_unusable_output_says_what_is_wrong(mapping, message):
    with pytest.raises(OutputError, match=message):
        read(**mapping)


@pytest.mark.parametrize("count", [2, 200])
@pytest.mark.parametrize(
    "decision",
    [
        lambda Z: Z @ W,
        lambda Z: Z @ W[:, None],
        lambda Z: (row @ W for row in Z),
        lambda Z: LikeTorch(Z @ W),
        lambda x: W @ x,
        lambda x: float(x[0] - 2 * x[1]),
        lambda one_row: one_row.squeeze(axis=0) @ W,
    ],
)
def test_scores_by_matrix_or_by_row(decision, count):
    evidence = read(probes=PROBES[:count], decision=decision)
    assert evidence.scores[:, 0] == pytest.approx(PROBES[:count] @ W)


def test_a_fault_in_large_batches_is_not_excused_by_asking_rows():
    with pytest.raises(OutputError, match=r"shape \(64,\)"):
        read(decision=lambda Z: np.atleast_2d(Z)[:64] @ W)


def test_single_rows_are_really_asked_alone():
    evidence = read(decision=lambda Z: np.full(len(Z), len(Z)))
    assert (evidence.scores[0, 0], evidence.row_scores.tolist()) == (200, [[1], [1], [1]])


def test_a_reused_output_buffer_does_not_spoil_the_batch():
    buffer = np.empty(200)
    evidence = read(decision=lambda Z: np.dot(Z, W, out=buffer[: len(Z)]))
    assert evidence.scores[:, 0] == pytest.approx(PROBES @ W)


@pytest.mark.parametrize("coding", [(-1, 1), (-1.0, 1.0), (0, 1), (False, True)])
def test_two_labels_in_either_coding(coding):
    evidence = read(predict=lambda Z: np.array(coding)[(Z @ W > 0) * 1])
    assert evidence.labels.tolist() == (PROBES @ W > 0).tolist()


def test_zero_among_signs_is_no_class():
    evidence = read(probes=PROBES[:3], predict=lambda Z: [-1, 0, 1][: len(Z)])
    assert evidence.labels.tolist() == [0, NOT_A_CLASS, 1]


def test_predict_may_give_scores_but_not_beside_a_decision_function():
    alone = read(predict=lambda Z: Z @ W)
    assert alone.labels is None
    assert alone.scores[:, 0] == pytest.approx(PROBES @ W)
    assert set(read(predict=lambda Z: Z @ W, decision=lambda Z: Z @ W).labels) == {NOT_A_CLASS}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("labels", ["ba", "cab", "dacb"])
def test_scikit_learn_there_and_back(labels, kernel):
    y = np.resize(list(labels), 12)
    task = make_task(X, y, kernel=kernel, gamma=0.5)
    svc = SVC(kernel=kernel, gamma=0.5).fit(X, y)
    evidence = evidence_from_estimator(svc, task, PROBES)
    model = Model(
        task.kernel, task.classes, evidence.vectors, evidence.coef, evidence.bias, evidence.support
    )
    assert svc.decision_function_shape == "ovr"
    assert evidence.scores == pytest.approx(model.scores(PROBES))
    assert task.classes[evidence.labels].tolist() == model.predict(PROBES).tolist()
    if kernel == "linear":
        assert PROBES @ evidence.w + evidence.bias == pytest.approx(evidence.scores)

    copy = as_estimator(model, task)
    assert type(copy) is SVC
    for name in ("dual_coef_", "intercept_", "support_", "support_vectors_", "n_support_"):
        assert getattr(copy, name) == pytest.approx(getattr(svc, name))
    assert copy.predict(PROBES).tolist() == evidence.labels.tolist()


def test_scikit_learns_layout_is_taken_at_its_word():
    svc = SVC(gamma=0.375, C=2).fit(X, Y)
    svc.intercept_ = svc.intercept_ + 1
    assert evidence_from_estimator(svc, RBF, PROBES).bias == svc.intercept_


def test_scores_that_may_be_one_against_rest_are_left_out():
    svc = SVC().fit(X, THREE.y)

    class Wrapper:
        predict, decision_function = svc.predict, svc.decision_function

    evidence = evidence_from_estimator(Wrapper(), THREE, PROBES)
    assert evidence.scores is None
    assert evidence.labels.tolist() == svc.predict(PROBES).tolist()
