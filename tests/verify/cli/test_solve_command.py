import json
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_iris

from support.commands import invoke
from svm_verify import solve
from svm_verify.cli.options import TYPE_NAMES
from svm_verify.formulations.catalogue import TYPES
from svm_verify.optimum import smo


@pytest.fixture(autouse=True)
def files(in_an_empty_folder):
    Path("pets.csv").write_text("size,kind\n0.5,cat\n1.5,cat\n2.5,dog\n1.25,dog\n")
    dump_svmlight_file(*load_iris(return_X_y=True), "iris", zero_based=False)


def run(line, status=0):
    result = invoke(*line.split())
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in line else result.output


def test_json_holds_the_optimum_and_its_proof():
    answer = run("solve six-point --kernel linear -C inf --prove --json")
    assert (answer["verdict"], answer["support"]) == ("pass", [2, 4])
    figures = [answer["objective"], answer["bias"], answer["violation"], *answer["coef"]]
    assert figures == pytest.approx([0.4, -0.6, 0, -0.4, 0.4])
    lower, upper = map(Decimal, answer["objective_bounds"])
    assert lower <= Decimal("0.4") <= upper
    assert upper - lower < 1e-30


def test_many_classes_give_figures_for_each_pair():
    answer = run("solve iris --prove --json")
    assert [pair["classes"] for pair in answer["pairs"]] == [[0, 1], [0, 2], [1, 2]]
    for pair, objective in zip(answer["pairs"], answer["objective"], strict=True):
        assert float(pair["objective_bounds"][0]) == pytest.approx(objective)


@pytest.mark.parametrize("name", ["model.json", "model"])
def test_the_written_model_certifies(name):
    flags = "-C 3 --class-weight 1.0=0.5"
    run(f"solve iris {flags} -o {name}")
    assert run(f"certify {name} iris {flags} --tol 1e-6 --json")["verdict"] == "pass"


def test_the_help_lists_every_type():
    assert tuple(TYPES) == TYPE_NAMES


@pytest.mark.parametrize("name", ["model.json", "model"])
@pytest.mark.parametrize(
    "flags",
    [
        "--type NU-SVC --nu 0.3",
        "--type Epsilon-SVR --epsilon 0.2 -C 2",
        "--type epsilon-svr --epsilon 5",
        "--type nu_svr --nu 0.4 -C 2",
        "--type one-class --nu 0.21",
    ],
)
def test_a_written_model_of_each_type_certifies(flags, name):
    solved = run(f"solve iris {flags} -o {name} --json")
    judged = run(f"certify {name} iris {flags} --tol 1e-6 --json")
    assert (judged["verdict"], judged["type"]) == ("pass", solved["type"])
    assert ("classes" in solved) == ("SVC" in flags)


@pytest.mark.parametrize(
    "flags",
    [
        "--type linear-svc",
        "--type linear-svc --loss hinge --intercept-scaling inf",
        "--type linear-svr --epsilon 0.1",
        "--type linear-svr --loss squared_epsilon_insensitive",
        "--multiclass ovr",
    ],
)
def test_a_json_model_holds_all_its_settings(flags):
    run(f"solve iris {flags} -o model.json")
    run("certify model.json iris --tol 1e-6")


def test_nu_svr_reports_the_epsilon_that_gives_the_same_model():
    found = run("solve iris --type nu-svr --nu 0.2 --prove --json")
    same = run(f"solve iris --type epsilon-svr --epsilon {found['epsilon']} --json")
    assert found["epsilon"] > 0.1
    assert found["coef"] == pytest.approx(same["coef"], abs=1e-6)


def test_one_class_takes_every_column_as_a_feature():
    Path("rows.csv").write_text("a,b\n0.5,1.5\n1.5,0.25\n2.5,3.5\n")
    assert run("solve rows.csv --type one-class -o m --json")["features"] == 2
    run("certify m rows.csv")
    assert "of type one-class" in run("certify m rows.csv --type epsilon-svr", 2)


def test_equal_rows_with_other_targets_share_a_squared_loss():
    Path("rows.csv").write_text("x,y\n0.5,0\n0.5,3\n0.5,5\n0.5,1.5\n2.5,1\n2.5,-2\n")
    run("solve rows.csv --type linear-svr --loss squared_epsilon_insensitive -o model.json")
    run("certify model.json rows.csv --tol 1e-6")


def test_a_constant_target_is_refused():
    Path("flat.csv").write_text("x,y\n0.5,2\n1.5,2\n2.5,2\n")
    assert "target is constant" in run("solve flat.csv --type nu-svr", 2)


@pytest.mark.peers
@pytest.mark.parametrize("type", ["c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"])
def test_svm_predict_reads_the_model(type):
    run(f"solve iris --type {type} -o model")
    subprocess.run(["svm-predict", "-q", "iris", "model", "labels"], check=True)
    X, y = load_iris(return_X_y=True)
    best = solve(X, y, type=type)
    clear = np.abs(best.decision_function(X)).reshape(len(X), -1).min(axis=1) > 1e-9
    assert np.loadtxt("labels")[clear] == pytest.approx(best.predict(X)[clear])


def test_weights_scale_the_box():
    Path("weights").write_text("1\n1\n1\n5\n")
    answer = run("solve pets.csv -C 0.01 --class-weight cat=3 --weights weights --json")
    assert answer["coef"] == pytest.approx([-0.03, -0.03, 0.01, 0.05])


def test_the_notes_say_what_qualifies_the_answer():
    assert "'cat' is 0, 'dog' is 1" in run("solve pets.csv -o model")
    assert "rounding floor" in run("solve pets.csv --kernel linear -C 1e8")
    assert "stationary point" in run("solve pets.csv --kernel sigmoid")
    assert "any bias from" in run("solve pets.csv -C 0.001")


def test_an_uncertified_model_exits_3_and_is_not_written():
    Path("model").write_text("old")
    answer = run("solve pets.csv --kernel linear -C 1e14 -o model --json", 3)
    assert (answer["verdict"], answer["certified"]) == ("inconclusive", False)
    assert Path("model").read_text() == "old"


def test_a_precomputed_file_chooses_its_kernel():
    Path("gram").write_text("-1 0:1 1:1 2:0\n1 0:2 1:0 2:1\n")
    assert run("solve gram -C 10 --json")["objective"] == pytest.approx(1)
    assert "precomputed" in run("solve gram --kernel rbf", 2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-C 0", "positive"),
        ("--type svr", "choose from c-svc"),
        ("--nu 0.2", "C-SVC has no nu"),
        ("--type nu-svc -C 2", "nu-SVC has no C"),
        ("--type nu-svc --nu 1.5", "at most 1"),
        ("--type nu-svc --nu 0.9 --class-weight cat=9", "infeasible"),
        ("--type epsilon-svr", "number"),
        ("-C inf --kernel linear", "not separable"),
        ("--kernel poly --degree 999", "overflows"),
        ("--class-weight cow=2", "cow"),
        ("--class-weight 2", "LABEL=WEIGHT"),
        ("-o pets.csv", "overwrite"),
    ],
)
def test_bad_input_exits_2(flags, message):
    assert message in run(f"solve pets.csv {flags}", 2)


def test_ctrl_c_leaves_no_model(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(smo, "smo", interrupt)
    run("solve pets.csv -o model", 130)
    assert not Path("model").exists()
