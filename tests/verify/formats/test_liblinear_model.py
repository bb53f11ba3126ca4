"""LIBLINEAR's model files, as `solve` and LIBLINEAR itself write them."""

import numpy as np
import pytest
from scipy import sparse

from support.commands import invoke
from svm_verify import certify, solve
from svm_verify.core.errors import InputError
from svm_verify.formats.models.liblinear_model import write_liblinear
from svm_verify.formats.models.model_file import read_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3)) + 1
TARGET = X @ [1.0, -2.0, 0.5] + 3 + RNG.normal(size=40)
TWO, THREE = np.where(TARGET > 2, 4, 7), np.array([5, 9, 2])[np.digitize(TARGET, [1.5, 3.5])]
# On the rows 0 and 2 with C = 8, the margins are met exactly by w = 1 and b = 2 · −0.5.
BY_HAND = (
    "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 2\nlabel 7 3\nnr_feature 1\nbias 2\nw\n1 \n-0.5 \n"
)


def written(tmp_path, text):
    (tmp_path / "model").write_bytes(text.encode())
    return tmp_path / "model"


@pytest.mark.parametrize("text", [BY_HAND, "\ufeff" + BY_HAND.replace("\n", "\r\n") + "\r\n"])
def test_the_first_label_is_positive_and_the_bias_is_scaled(tmp_path, text):
    path = written(tmp_path, text)
    assert certify(path, [[0], [2]], [3, 7], C=8)
    assert "swapped" in certify(path, [[0], [2]], [7, 3], C=8).failures[0].cause
    assert certify(path, [[0, 1], [2, 0]], [3, 7], C=8).verdict == "inconclusive"
    with pytest.raises(InputError, match="give its C"):
        certify(path, [[0], [2]], [3, 7])


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("L2R_L1LOSS_SVC_DUAL", "L2R_LR", "logistic"),
        ("L2R_L1LOSS_SVC_DUAL", "MCSVM_CS", "Crammer-Singer"),
        ("L2R_L1LOSS_SVC_DUAL", "L1R_L2LOSS_SVC", "L1 penalty"),
        ("-0.5 \n", "", "cut short"),
        ("w\n1 \n-0.5 \n", "", "cut short"),
        ("-0.5", "-0,5", "line 8"),
        ("-0.5", "1 2", "line 8"),
        ("7 3", "7 7", "different labels"),
        ("SVC_DUAL\nnr_class 2\nlabel 7 3", "SVR_DUAL\nnr_class 3", "must be 2 in a regression"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, old, new, named):
    with pytest.raises(InputError, match=named):
        read_model(written(tmp_path, BY_HAND.replace(old, new)))


@pytest.mark.parametrize(
    ("y", "options", "unstored"),
    [
        (TWO, "--type linear-svc --loss hinge --intercept-scaling 3", ""),
        (np.char.add("c", THREE.astype(str)), "--type linear-svc --no-fit-intercept", ""),
        (THREE, "--type linear-svc", "--intercept-scaling inf"),
        (TARGET, "--type linear-svr", "--epsilon 0.25"),
    ],
)
def test_what_solve_writes_is_certified(tmp_path, y, options, unstored):
    data, model = str(tmp_path / "data.csv"), str(tmp_path / "model")
    np.savetxt(data, np.column_stack([X.astype(str), y]), "%s", ",")
    unstored = unstored.split()
    assert not invoke("solve", data, "-o", model, *options.split(), *unstored).exit_code
    assert invoke("certify", model, data, "-C", "1", *unstored).exit_code == 0
    assert invoke("certify", model, data, "-C", "0.1", *unstored).exit_code == 1


@pytest.mark.peers
@pytest.mark.parametrize("bias", [-1, 2])
@pytest.mark.parametrize(
    ("solver", "y"), [(1, TWO), (2, THREE), (3, THREE), (11, TARGET), (12, TARGET), (13, TARGET)]
)
def test_liblinear_and_we_read_each_other(tmp_path, solver, y, bias):
    liblinear = pytest.importorskip("liblinear.liblinearutil")
    path, rows = str(tmp_path / "model"), sparse.csr_matrix(X)
    options = f"-q -s {solver} -c 0.125 -p 0.25 -e 1e-6 -B {bias}"
    liblinear.save_model(path, liblinear.train(y, rows, options))
    given = {"C": 0.125} | ({"epsilon": 0.25} if solver > 10 else {})
    assert certify(path, X, y, **given)
    stated = read_model(path).stated.types[0]
    ours = solve(X, y, type=stated.name, **stated.settings | given)
    write_liblinear(ours.model, path, ours.task.formulation)
    theirs = liblinear.predict([], rows, liblinear.load_model(path), "-q")[0]
    assert theirs == pytest.approx(ours.predict(X))
