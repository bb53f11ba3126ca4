"""Each file that we write reads back as it was, and damage to it never gives a traceback."""

import json
from contextlib import nullcontext, suppress
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM

from support.json_edits import edits_of
from svm_verify import InputError, audit, certify, check_golden, solve
from svm_verify.auditing.saved import load_case, save_case
from svm_verify.cases.case import Case
from svm_verify.core.arrays import dense
from svm_verify.core.findings import Finding, Status
from svm_verify.formats.models.json_model import write_model
from svm_verify.formats.models.liblinear_model import write_liblinear
from svm_verify.formats.models.model_file import read_model
from svm_verify.golden.baseline_file import read_baseline
from svm_verify.golden.checking import check_baseline
from svm_verify.golden.recording import record_baseline

ROWS = 24
LINEAR_TYPES = ["linear-svc", "linear-svr"]
TYPES = ["c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class", *LINEAR_TYPES]
LABELS = [np.arange(12) * 3 - 4, np.array([*'é"\\ [z', "a b", "1", "null", "\n", "{}", "-"])]
WORDS = ["", "\n", "0", "-1", "3", "1e308", "nan", "inf", "9" * 30, "w", "é", "#", "\0", "label"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stored")


@st.composite
def solutions(draw, types=TYPES):
    kind, rng = draw(st.sampled_from(types)), np.random.default_rng(draw(st.integers(0, 99)))
    X = rng.normal(size=(ROWS, 3)) * (rng.random((ROWS, 3)) < 0.8)
    y, settings = X @ [1, -2, 3] + rng.normal(size=ROWS), {"type": kind}
    if "svc" in kind:
        y = draw(st.sampled_from(LABELS))[np.arange(ROWS) % draw(st.sampled_from([2, 3, 12]))]
        settings["class_weight"] = draw(st.sampled_from([None, {y[0]: 2.5}]))
    if kind in LINEAR_TYPES:
        settings["fit_intercept"] = draw(st.booleans())
        settings["intercept_scaling"] = draw(st.sampled_from([1.0, 8.0]))
    else:
        settings["kernel"] = draw(st.sampled_from(["rbf", "linear", "poly", "precomputed"]))
    if kind == "c-svc":
        settings["multiclass"] = draw(st.sampled_from(["ovo", "ovr"]))
    if settings.get("kernel") == "precomputed":
        X = X @ X.T + np.eye(ROWS)
    elif draw(st.booleans()):
        X = sparse.csr_array(X)
    try:
        return solve(X, y, **settings)
    except InputError:  # Under some nu there is no margin.
        reject()


@st.composite
def damaged(draw, content):
    """A file cut short, with a byte changed, or with a value changed or missing."""
    place, way = draw(st.integers(0, len(content) - 1)), draw(st.integers(0, 5))
    if way == 0:
        return content[:place]
    if way == 1:
        return content[:place] + draw(st.binary(max_size=1)) + content[place + 1 :]
    if content.startswith(b"{"):
        return json.dumps(draw(edits_of(json.loads(content)))).encode()
    words = content.replace(b"\n", b" \n ").split(b" ")
    words[place % len(words)] = draw(st.sampled_from(WORDS)).encode()
    return b" ".join(words)


def damage(data, path):
    path.write_bytes(data.draw(damaged(path.read_bytes())))


def facts_of(task):
    arrays = dense(task.X), task.labels, task.weight
    return task.formulation, task.kernel.name, task.kernel.parameters, [a.tolist() for a in arrays]


def assert_damage_is_noticed(data, path, solution, **settings):
    """A damaged model passes only if it still is the optimum."""
    task = solution.task
    damage(data, path)
    with suppress(InputError):
        if certify(path, task.X, task.labels, **settings).verdict == "pass":
            model = read_model(path).model
            scores = np.abs(model.scores(task.X[:, : model.vectors.shape[1] or None]))
            due = np.abs(solution.model.scores(task.X))
            np.testing.assert_allclose(np.sort(scores), np.sort(due), atol=0.5)


@given(solutions(), st.data())
def test_a_json_model(folder, solution, data):
    task, path = solution.task, folder / "model.json"
    write_model(solution.model, path, task)
    trained = read_model(path)
    assert trained.stated.types == (task.formulation,)
    assert trained.stated.class_weight == task.weight_by_label
    assert trained.model.classes.tolist() == task.classes.tolist()
    assert np.array_equal(trained.model.scores(task.X), solution.model.scores(task.X))
    assert certify(path, task.X, task.labels).verdict == "pass"
    assert_damage_is_noticed(data, path, solution)


@given(solutions(LINEAR_TYPES), st.data())
def test_a_liblinear_model(folder, solution, data):
    task, path = solution.task, folder / "model"
    write_liblinear(solution.model, path, task.formulation)
    model = read_model(path).model
    assert np.array_equal(model.w, solution.model.weights())
    assert np.array_equal(model.bias, solution.model.bias)
    settings = {"C": 1.0, "class_weight": task.weight_by_label}
    settings |= {"epsilon": task.formulation.settings.get("epsilon")}
    assert certify(path, task.X, task.labels, **settings).verdict == "pass"
    assert_damage_is_noticed(data, path, solution, **settings)


@given(solutions(), st.data())
def test_a_saved_case(folder, solution, data):
    task, failure = solution.task, Finding("dual.kkt", Status.FAIL, "it stops early")
    case, request = Case.of(task, "drawn", "", []), SimpleNamespace(task=task)
    trial = SimpleNamespace(case=case, request=request, optimum=solution, findings=[failure])
    path = save_case(trial, folder)
    assert facts_of(load_case(path).draw(None)) == facts_of(task)
    damage(data, path)
    with suppress(InputError):
        assert audit("sklearn", case_file=path, jobs=0, shrink=False).findings


X = np.random.default_rng(0).normal(size=(ROWS, 2))
NUMBERS = X[:, 0] + X[:, 1] ** 2
CLASSES = np.array([*"abc"])[NUMBERS.argsort().argsort() // 8]
SPARSE = {"shape": [2, 2], "indptr": [0, 1, 2], "indices": [0, 1], "data": [1.0, 1.0]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vectors": SPARSE | {"indptr": [0, 9, 0]}}, '"indptr" must rise'),
        ({"vectors": SPARSE | {"indptr": [0, 1, 1]}}, '"indptr" must rise'),
        ({"vectors": SPARSE | {"shape": [2, 2**31 - 1]}}, "2,147,483,647 columns; the limit"),
        ({"classes": ["a", 10**30]}, "all text or all numbers"),
        ({"intercept_scaling": 1e308}, "too large: give inf"),
        ({"intercept_scaling": 2**31 - 1}, None),
        ({"bias": 1e308}, None),
    ],
)
def test_values_that_would_crash_are_refused_or_do_not_pass(folder, change, message):
    solution, y = solve(X, NUMBERS > 1, type="linear-svc"), NUMBERS > 1
    write_model(solution.model, path := folder / "model.json", solution.task)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert certify(path, X, y).verdict != "pass"


BASELINES = {"c-svc": 2, "nu-svc": 3, "epsilon-svr": 3, "one-class": 3, "linear-svr": 3}


def y_for(kind):
    return CLASSES if "svc" in kind.lower() else NUMBERS


@cache
def baseline_of(kind, folder):
    path = folder / f"{kind}.json"
    record_baseline("sklearn", path, type=kind, data=(X, y_for(kind)), jobs=0, allow_failing=True)
    case, _ = read_baseline(path)[1][0]
    assert json.loads(path.read_text())["version"] == BASELINES[kind]
    assert case.draw(None).X.tolist() == X.tolist()
    assert check_baseline("sklearn", path, jobs=0).verdict == "pass"
    return path.read_bytes()


@given(st.sampled_from(list(BASELINES)), st.data())
def test_a_baseline(folder, kind, data):
    (path := folder / "baseline.json").write_bytes(data.draw(damaged(baseline_of(kind, folder))))
    with suppress(InputError):
        assert check_baseline("sklearn", path, jobs=0).findings


ESTIMATORS = {
    "SVC": SVC(),
    "SVR": make_pipeline(StandardScaler(), SVR()),
    "one-class": OneClassSVM(),
    "LinearSVC": LinearSVC(tol=1e-8),
}


@cache
def snapshot_of(kind, folder):
    path = folder / f"estimator {kind}.json"
    check_golden(ESTIMATORS[kind], X, y_for(kind), path, record=True)
    assert check_golden(ESTIMATORS[kind], X, y_for(kind), path).facts["state"] == "unchanged"
    return path.read_bytes()


@given(st.sampled_from(list(ESTIMATORS)), st.data())
def test_an_estimators_baseline(folder, kind, data):
    (path := folder / "edited.json").write_bytes(data.draw(damaged(snapshot_of(kind, folder))))
    try:
        check_golden(ESTIMATORS[kind], X, y_for(kind), path)
    except (InputError, AssertionError) as error:
        assert "edited.json" in str(error)  # noqa: PT017
