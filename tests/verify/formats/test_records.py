from dataclasses import fields

import msgspec
import numpy as np
import pytest
from scipy import sparse

from svm_verify.core.arrays import dense
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.formats.records import AnswerRecord, TaskRecord
from svm_verify.formulations.tasks import make_task

X = np.array([[0.1, 0], [1 / 3, 2], [0, -1e-300]])
TASK = {"kernel": "linear", "C": 1, "X": [[0], [1]], "y": [0, 1]}


def through_json(record):
    return msgspec.json.decode(msgspec.json.encode(record), type=type(record))


@pytest.mark.parametrize("rows", [X, sparse.csr_array(X)])
@pytest.mark.parametrize("y", [["b", "é", "a"], [1, -1, 1], [True, False, False]])
def test_a_task_survives_exactly(rows, y):
    settings = {"C": np.inf, "kernel": "poly", "gamma": 0.1, "degree": 2, "coef0": -1}
    task = make_task(rows, y, sample_weight=[1, 2, 3], class_weight={y[0]: 0.5}, **settings)
    copy = through_json(TaskRecord.from_task(task)).to_task()
    assert (type(copy.X), copy.C, copy.kernel) == (type(task.X), np.inf, task.kernel)
    assert dense(copy.X).tolist() == X.tolist()
    assert copy.classes[copy.y].tolist() == y
    assert copy.class_weight.tolist() == task.class_weight.tolist()
    assert copy.sample_weight.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": "rbf"}, 'needs "gamma"'),
        ({"X": [[0], [1, 2]]}, "ragged"),
        ({"class_weight": [1]}, "each of 2 classes"),
        ({"X": {"shape": [2, 1], "indptr": [0, 1, 1], "indices": [5], "data": [1]}}, "malformed"),
    ],
)
def test_a_wrong_task_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        msgspec.convert(TASK | change, TaskRecord).to_task()


@pytest.mark.parametrize(("classes", "pairs"), [(["a", "b"], 1), ([2, 3, 5], 3)])
def test_an_answer_survives_with_its_nans_and_strays(classes, pairs):
    table = np.tile([[0.1], [np.nan], [-np.inf]], pairs)
    evidence = Evidence(
        coef=table,
        support=np.array([2, 0, 1]),
        vectors=X,
        bias=table[1],
        scores=table,
        labels=np.array([1, NOT_A_CLASS, 0]),
        single_precision=True,
    )
    classes = np.array(classes)
    task = make_task(np.eye(len(classes)), classes)
    copy = through_json(AnswerRecord.from_evidence(evidence, classes)).to_evidence(task)
    for field in fields(Evidence):
        np.testing.assert_array_equal(
            getattr(copy, field.name), getattr(evidence, field.name), strict=True
        )
