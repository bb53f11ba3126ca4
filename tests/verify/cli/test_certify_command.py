import json
from pathlib import Path

import numpy as np
import pytest

from support.commands import invoke
from support.libsvm_models import TYPES, model_text, plain_job, with_rho_moved

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def saved(job, **fit_options):
    fitted = job.fitted(**fit_options)
    Path("model").write_text(model_text(fitted))
    Path("data").write_text(job.data_text())
    return fitted


def run(*arguments):
    return invoke("certify", *arguments)


def test_exit_status_follows_the_verdict():
    job = plain_job("c_svc")
    saved(job)
    Path("moved").write_text(with_rho_moved(Path("model").read_text()))
    Path("other").write_text(job._replace(X=job.X * 2).data_text())
    pairs = [("model", "data"), ("moved", "data"), ("data", "model"), ("model", "other")]
    assert [run(*pair).exit_code for pair in pairs] == [0, 1, 2, 3]
    assert run("missing", "data").exit_code == 2


def test_json_says_what_was_inferred():
    saved(plain_job("epsilon_svr"))
    report = json.loads(run("model", "data", "--epsilon", "0.2", "--json").stdout)
    assert (report["verdict"], report["inferred"], report["C"]) == ("pass", ["C"], 2)


def test_class_and_sample_weights():
    weight = np.linspace(0.5, 2, 120)
    job = plain_job("c_svc", class_weight={-1: 3})
    saved(job._replace(y=2 * job.y - 1), sample_weight=weight)
    np.savetxt("weights", weight)
    flags = ["model", "data", "-C", "2", "--weights", "weights"]
    assert run(*flags, "--class-weight", "-1=3").exit_code == 0
    assert run(*flags, "--class-weight", "balanced").exit_code == 1
    assert run(*flags, "--class-weight", "3").exit_code == 2


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
@pytest.mark.parametrize("svm_type", TYPES)
def test_predictions_are_the_trainers(svm_type, kernel):
    job = plain_job(svm_type, kernel, classes=3, **({"nu": 0.9} if svm_type == "nu_svc" else {}))
    fitted, test = saved(job), job._replace(X=job.X[30:60] * 0.9, y=job.y[:30])
    Path("test").write_text(test.data_text())
    assert run("model", "data", "--predictions", "out", "--predict-on", "test").exit_code == 0
    assert np.loadtxt("out") == pytest.approx(fitted.predict(test.X), abs=1e-6)


def test_precomputed_rows_are_found_by_their_serial_numbers():
    job = plain_job("c_svc", "precomputed")
    fitted = saved(job)
    Path("data").write_text("\n".join(job.data_text().splitlines()[::-1]))
    assert run("model", "data", "--predictions", "out").exit_code == 0
    assert np.loadtxt("out").tolist() == fitted.predict(job.X)[::-1].tolist()


def test_a_one_class_table_needs_no_label():
    job = plain_job("one_class")
    saved(job)
    np.savetxt("bare.csv", job.X, delimiter=",")
    np.savetxt("labelled.csv", np.c_[job.X, job.y], delimiter=",")
    assert [run("model", name).exit_code for name in ("bare.csv", "labelled.csv")] == [0, 0]


TABLE = "a,b,kind,label\n0.5,3.5,x,no\n1.5,2.5,y,no\n3.5,0.5,z,yes\n4.5,1.5,x,yes\n"


@pytest.fixture
def solved_table(in_an_empty_folder):
    Path("train.csv").write_text(TABLE)
    assert invoke("solve", "train.csv", "--keep", "kind", "-o", "m.json").exit_code == 0


@pytest.mark.usefixtures("solved_table")
def test_a_class_too_large_for_a_float_is_just_another_class():
    model = json.loads(Path("m.json").read_text())
    Path("m.json").write_text(json.dumps(model | {"classes": [1, 10**400]}))
    assert run("m.json", "train.csv", "--keep", "kind").exit_code == 3


def test_a_fault_in_the_weights_file_advises_no_flag_of_the_data():
    saved(plain_job("c_svc"))
    Path("weights").write_text("weight\n" + "1,500\n" * 120)
    refused = run("model", "data", "--weights", "weights")
    assert (refused.exit_code, "--decimal" in refused.stderr) == (2, False)
