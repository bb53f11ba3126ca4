"""Past ten classes, a model keeps only the pairs that each vector takes part in."""

import json
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from svm_verify import ExactSVC, InputError, audit, certify, check_golden, solve
from svm_verify.checks.probes import MOST_SCORES, choose_probes
from svm_verify.core import model as models
from svm_verify.formats.models.json_model import write_model
from svm_verify.formats.models.libsvm_model import write_libsvm
from svm_verify.formats.models.model_file import read_model
from svm_verify.tolerances.bar import Bar


def blobs(classes, rows):
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    return 2 * rng.normal(size=(classes, 4))[y] + rng.normal(size=(rows, 4)), y


X, y = blobs(12, 72)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_scores_are_scikit_learns(kernel, form, monkeypatch):
    monkeypatch.setattr(models, "SCORES_AT_ONCE", 1000)
    settings = {"kernel": kernel, "C": 100, "decision_function_shape": "ovo"}
    ours, peer = ExactSVC(**settings).fit(form(X), y), SVC(**settings, tol=1e-8).fit(X, y)
    assert ours.decision_function(form(X)) == pytest.approx(peer.decision_function(X), abs=1e-2)
    assert (ours.predict(form(X)) == peer.predict(X)).all()
    assert certify(ours, form(X), y, precision="single").verdict == "pass"


def test_both_model_files_read_back(tmp_path):
    best = solve(X, y)
    write_model(best.model, tmp_path / "json", best.task)
    write_libsvm(best.model, tmp_path / "libsvm", best.task.formulation)
    for path in tmp_path.iterdir():
        assert read_model(path).model.scores(X) == pytest.approx(best.decision_function(X))
        assert certify(path, X, y, tol=1e-7).verdict == "pass"
    content = json.loads((tmp_path / "json").read_text())
    assert np.shape(content["coef"]) == (len(best.support), 11)
    assert content["vector_classes"] == y[best.support].tolist()
    content["vector_classes"][0] = 12
    (tmp_path / "json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="vector_classes"):
        read_model(tmp_path / "json")


def test_the_cost_of_a_wrong_model_is_the_same_in_blocks(monkeypatch):
    wrong = SVC(C=0.3).fit(X, y)
    whole = certify(wrong, X, y, C=1)
    monkeypatch.setattr(models, "SCORES_AT_ONCE", 500)
    assert whole.verdict == "fail"
    assert whole.facts["cost"]["labels_changed"] > 0
    assert certify(wrong, X, y, C=1).facts["cost"] == pytest.approx(whole.facts["cost"])


@pytest.mark.parametrize("attributes", [["dual_coef_", "_dual_coef_"], ["_dual_coef_"]])
def test_a_lost_coefficient_fails(attributes):
    fitted = SVC().fit(X, y)
    for name in attributes:
        changed = getattr(fitted, name).copy()
        changed[np.flatnonzero(changed[:, 5])[0], 5] = 0
        setattr(fitted, name, changed)
    assert certify(fitted, X, y).verdict == "fail"


def test_an_audit_and_a_baseline_take_them(tmp_path):
    np.savez(tmp_path / "data.npz", X=X, y=y)
    assert audit("sklearn", data=tmp_path / "data.npz", jobs=0).verdict == "pass"
    for record in (True, False):
        assert check_golden(SVC(), X, y, tmp_path / "kept", record=record).verdict == "pass"


@pytest.mark.slow
def test_memory_does_not_grow_as_rows_times_pairs(tmp_path):
    X, y = blobs(100, 5000)
    solve(X[:200], y[:200] % 3)  # Compiling takes memory of its own.
    tracemalloc.start()
    best = solve(X, y)
    write_model(best.model, tmp_path / "model", best.task)
    best.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 4950 * 8
    probes = choose_probes(best.task, best.model, Bar(), np.random.default_rng(0))
    assert len(probes) * 4950 < 3 * MOST_SCORES
