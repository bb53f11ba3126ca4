import numpy as np
import pytest

from support.libsvm_models import TYPES, model_text, plain_job
from svm_verify import certify

OTHER_X = {
    "unscaled": (lambda X, y: (X * 40 + 170, y), "scaled differently"),
    "standardised again": (lambda X, y: (X / 20, y), "scaled differently"),
    "a subset": (lambda X, y: (X[:100], y[:100]), "subset"),
    "another split": (lambda X, y: (X[::-1] * [1, -1, 1, -1], y), "another split"),
    "columns swapped": (lambda X, y: (X[:, ::-1], y), "another order"),
    "rounded": (lambda X, y: (np.char.mod("%.4g", X).astype(float), y), "few digits"),
    "a column missing": (lambda X, y: (X[:, :3], y), "column is missing"),
    "an id column": (lambda X, y: (np.c_[np.arange(1, 121), X], y), "column"),
}


def said(result):
    assert result.verdict != "pass"
    text = " ".join(f"{finding.message} {finding.cause}" for finding in result.findings)
    assert "not the data that the model was trained on" in text
    assert {f.mistake for f in result.findings if f.mistake} == {"data"}
    return text


@pytest.fixture(params=["file", "memory"])
def trained(request, tmp_path):
    def train(job):
        if request.param == "memory":
            return job.fitted()
        (tmp_path / "model").write_text(model_text(job.fitted()))
        return tmp_path / "model"

    return train


def test_the_support_vectors_are_counted_on_other_rows_too(trained):
    job = plain_job("c_svc")
    facts = certify(trained(job), job.X * 40, job.y).facts
    assert facts["support_vectors"] == len(job.fitted().support_)


@pytest.mark.parametrize("svm_type", ["c_svc", "nu_svr", "one_class"])
@pytest.mark.parametrize("change", OTHER_X)
def test_other_rows_are_named(trained, svm_type, change):
    job, (changed, words) = plain_job(svm_type), OTHER_X[change]
    assert words in said(certify(trained(job), *changed(job.X, job.y)))


@pytest.mark.parametrize("svm_type", TYPES)
def test_a_superset_is_named(trained, svm_type):
    job = plain_job(svm_type)
    model = trained(job._replace(X=job.X[:90], y=job.y[:90]))
    assert "superset" in said(certify(model, job.X, job.y))


@pytest.mark.parametrize("svm_type", TYPES)
def test_the_data_twice_does_not_pass_for_half_the_c(trained, svm_type):
    job = plain_job(svm_type)
    assert "superset" in said(certify(trained(job), np.tile(job.X, (2, 1)), np.tile(job.y, 2)))


@pytest.mark.parametrize("classes", [2, 4])
def test_changed_labels_are_named(trained, classes):
    job = plain_job("c_svc", classes=classes)
    assert "label" in said(certify(trained(job), job.X, np.roll(job.y, 1)))


def test_another_set_of_classes_is_named(trained):
    job = plain_job("c_svc")
    assert "the data's are 0, 1, 2" in said(certify(trained(job), job.X, np.arange(120) % 3))


def test_a_scaled_target_is_named(trained):
    job = plain_job("epsilon_svr")
    assert "scaled, to 0.1·y -5" in said(certify(trained(job), job.X, job.y * 10 + 50))


def test_other_rows_that_the_vectors_cannot_show_still_move_an_automatic_gamma():
    job = plain_job("c_svc", gamma="scale")
    fitted, X = job.fitted(), job.X.copy()
    spare = np.setdiff1d(np.flatnonzero(job.y), fitted.support_)
    X[spare] = X[spare[0]]
    result = certify(fitted, X, job.y)
    assert [f.check for f in result.findings if f.status != "pass"] == ["model.gamma"]
