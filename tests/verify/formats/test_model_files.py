import contextlib
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from support.libsvm_models import TYPES, model_text, plain_job
from svm_verify import InputError, certify
from svm_verify.formats.models.json_model import write_model
from svm_verify.formats.models.libsvm_model import write_libsvm
from svm_verify.formats.models.model_file import read_model
from svm_verify.formulations.tasks import make_task
from svm_verify.optimum.api import solve_task

TWO_POINTS = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0.25\n"
    "label 7 3\nnr_sv 1 1\nSV\n1 1:1 \n-1 2:2 \n"
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model"


def read(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_model(path)


@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", " \n\n").replace(" ", "\t"),
        str.rstrip,
    ],
)
def test_the_first_label_is_positive_and_rho_is_subtracted(path, resave):
    model = read(path, resave(TWO_POINTS)).model
    assert model.classes.tolist() == [3, 7]
    assert model.scores(np.array([[1.0, 0.0]]))[0, 0] == pytest.approx(1 - np.exp(-2.5) - 0.25)


@pytest.mark.parametrize("svm_type", TYPES)
def test_a_libsvm_model_predicts_as_its_trainer_did(path, svm_type):
    job = plain_job(svm_type, classes=4)
    fitted, Z = job.fitted(), job.X + 0.5
    model = read(path, model_text(fitted)).model
    ours = model.scores(Z)[:, 0] if svm_type.endswith("svr") else model.predict(Z)
    assert ours == pytest.approx(fitted.predict(Z), abs=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed"])
@pytest.mark.parametrize("labels", [[-1, 1], [9, 2, 4], ["да", "no", "x y"], [0.5, 2**40]])
@pytest.mark.parametrize("form", ["libsvm", "json"])
def test_what_we_write_scores_the_same_and_certifies(path, kernel, labels, form):
    job = plain_job("c_svc", kernel, len(labels))
    X, y = job.X if kernel != "rbf" else sparse.csr_array(job.X), np.array(labels)[job.y]
    task = make_task(X, y, **job.settings, class_weight={labels[0]: 2})
    model = solve_task(task).model
    if form == "json":
        write_model(model, path, task)
    else:
        numbering = write_libsvm(model, path, task.formulation)
        whole = isinstance(labels[0], int)
        assert numbering == ({} if whole else {label: i for i, label in enumerate(sorted(labels))})
    assert read_model(path).model.scores(task.X) == pytest.approx(model.scores(task.X), abs=1e-11)
    result = certify(path, X, y, tol=1e-7)
    assert (result.verdict, result.facts["inferred"]) == ("pass", [] if form == "json" else ["C"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c_svc", "d_svc", "svm_type cannot be 'd_svc'"),
        ("gamma 0.5\n", "", "gamma is missing"),
        ("gamma 0.5", "gamma auto", "gamma cannot be 'auto'"),
        ("gamma 0.5", "gamma 0,5", "gamma cannot be '0,5'"),
        ("gamma 0.5", "gamma -1", "gamma must be"),
        ("gamma 0.5", "gamma 1\ngamma 2", "line 4: gamma stands twice"),
        ("gamma", "sigma", "line 3: 'sigma' is no field"),
        ("rho 0.25", "rho 1 2", "need 1 values of rho"),
        ("nr_class 2", "nr_class 999999999", "nr_class must be"),
        ("label 7 3", "label 3 3", "different labels"),
        ("nr_sv 1 1", "nr_sv 3 -1", "do not add up"),
        ("-1 2:2 \n", "", "total_sv is 2 but 1 follow"),
        ("SV\n1 1:1 \n-1 2:2 \n", "", "cut short"),
        ("2:2", "2:", "line 11"),
        ("2:2", "99999999999:2", "beyond the limit"),
        ("rbf", "precomputed", "each vector must be 0:"),
    ],
)
def test_a_damaged_libsvm_model_names_its_fault(path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(path, TWO_POINTS.replace(old, new))


def json_model(path):
    task = make_task([[0, 1], [1, 0], [2, 2]], [0, 1, 2], C=np.inf)
    write_model(solve_task(task).model, path, task)
    return json.loads(path.read_text())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "newer"),
        ({"format": "other"}, "not a svm-verify model"),
        ({"gamma": None}, 'needs "gamma"'),
        ({"classes": [1, 1, 2]}, "different labels"),
        ({"class_weight": [1]}, "one entry for each class"),
        ({"bias": 0}, "each of the 3 columns"),
        ({"vectors": [[1], [1, 2], [3]]}, "ragged"),
        ({"kernel": "precomputed", "support": [10**30] * 3}, "too large"),
    ],
)
def test_a_damaged_json_model_names_its_fault(path, change, message):
    with pytest.raises(InputError, match=message):
        read(path, json.dumps(json_model(path) | change))


class Announces:
    def __reduce__(self):
        return pytest.fail, ("the pickle was loaded",)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_is_never_loaded(path, protocol):
    with pytest.raises(InputError, match=r"pickle.*svm_verify.certify\(model, X, y\)"):
        read(path, pickle.dumps(Announces(), protocol))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("+1 1:0.5\n-1 1:2\n", "MODEL comes before DATA"),
        ("solver_type L2R_L2LOSS_SVC_DUAL\n", "cut short"),
        ('{"format": "svm-verify model", "vers', "truncated"),
    ],
)
def test_other_files_are_named(path, content, message):
    with pytest.raises(InputError, match=message):
        read(path, content)


NUMBERS = ["0", "-1", "3", "1e308", "1e-320", "nan", "inf", "9" * 30, "0:1", "5:1e200"]
WORDS = st.sampled_from([*NUMBERS, *TYPES, "", "\n", "SV", "é", "precomputed", "linear", "sigmoid"])


@settings(max_examples=300)
@given(st.sampled_from(TYPES), st.lists(st.tuples(st.integers(0, 99), WORDS), max_size=3))
def test_any_edit_of_a_libsvm_model_gives_a_verdict_or_a_message(path, svm_type, edits):
    words = TWO_POINTS.replace("c_svc", svm_type).replace("\n", " \n ").split(" ")
    for place, word in edits:
        words[place % len(words)] = word
    path.write_text(" ".join(words), encoding="utf-8")
    with contextlib.suppress(InputError):
        assert certify(path, [[1, 0], [0, 2], [0, 2], [1, 0]], [7, 3, 3, 7]).findings


VALUES = st.recursive(
    st.none() | st.sampled_from([0, -1, 2, 1e308, 10**30, "", "inf", "precomputed", "poly", True]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.data())
def test_any_edit_of_a_json_model_gives_a_verdict_or_a_message(path, data):
    content = json_model(path)
    keys = st.sampled_from([*content, "class_weight", "degree"])
    path.write_text(json.dumps(content | data.draw(st.dictionaries(keys, VALUES, max_size=2))))
    with contextlib.suppress(InputError):
        assert certify(path, [[0, 1], [1, 0], [2, 2]], [0, 1, 2]).findings
