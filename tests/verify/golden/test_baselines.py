import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

from support.commands import invoke
from support.json_edits import edits_of
from support.zoo import FAULTY, Svm
from svm_reference import SVC
from svm_verify.cases.catalogue import BATTERIES, cases_in
from svm_verify.core.errors import InputError
from svm_verify.golden import baseline_file
from svm_verify.golden.checking import check_baseline
from svm_verify.golden.recording import record_baseline

FEW = "linear-overlapping rbf-overlapping rbf-bias-interval"
FIRST_FORMAT = Path(__file__).with_name("baseline-version-1.json")


def trainer(*, tol=1e-8, offset=0.0, hide=(), kernels=("linear", "rbf"), crash=False):
    def train(X, y, *, kernel, C, gamma):
        if kernel not in kernels:
            raise NotImplementedError
        assert not crash
        svc = SVC(kernel=kernel, C=C, gamma=gamma, tol=tol).fit(X, y)
        shown = {
            "coef": svc.dual_coef_[0],
            "support": svc.support_,
            "bias": svc.intercept_[0] + offset,
            "decision": lambda Z: svc.decision_function(Z) + offset,
            "predict": lambda Z: np.where(svc.decision_function(Z) + offset > 0, 1, -1),
            "probabilities": lambda Z: expit(svc.decision_function(Z)),
        }
        return {name: value for name, value in shown.items() if name not in hide}

    return train


def record(target, path, **options):
    return record_baseline(target, path, jobs=0, **(options or {"only": FEW}))


def check(target, path, **options):
    return check_baseline(target, path, jobs=0, **options)


def states(result):
    return [case["state"] for case in result.facts["cases"]]


def golden(*words):
    return invoke("golden", *words, "--jobs", 0)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("golden") / "baseline.json"
    assert record(trainer(), path)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


def test_the_same_target_is_unchanged_and_records_the_same_bytes(recorded, path):
    result = check(trainer(), recorded)
    assert result
    assert states(result) == ["unchanged"] * 3
    record(trainer(), path)
    assert path.read_bytes() == recorded.read_bytes()


def test_another_valid_answer_has_moved_and_passes(recorded):
    result = check(trainer(offset=1e-4), recorded)
    assert result
    assert states(result) == ["moved"] * 3
    assert result.facts["cases"][0]["moved"] == pytest.approx({"scores": 1e-4, "bias": 1e-4})
    assert "moved but still optimal" in result.notes[0]
    assert "bias moved by 1.0e-04" in result.notes[0]


@pytest.mark.parametrize(
    ("change", "failed_check"),
    [
        ({"offset": 0.01}, "dual.kkt"),
        ({"crash": True}, "run"),
        ({"kernels": ["rbf"]}, "golden.case"),
        ({"kernels": []}, "golden.case"),
        ({"hide": ["coef", "support"]}, "golden.evidence"),
        ({"hide": ["decision"]}, "golden.evidence"),
        ({"hide": ["bias"]}, "golden.evidence"),
        ({"hide": ["probabilities"]}, "golden.evidence"),
    ],
)
def test_a_wrong_missing_or_weaker_answer_has_regressed(recorded, change, failed_check):
    result = check(trainer(**change), recorded)
    assert result.verdict == "fail"
    assert result.failures[0].check == failed_check
    assert result.failures[0].rerun.endswith(f"--only {result.failures[0].case}")
    assert "regressed" in states(result)


def test_stronger_evidence_is_no_regression(path):
    assert record(trainer(hide=["coef", "support", "bias", "decision"]), path)
    assert states(check(trainer(), path)) == ["unchanged"] * 3
    assert check(trainer(offset=0.05), path).verdict == "fail"


@pytest.mark.slow
def test_a_timeout_is_no_pass(recorded):
    def hang(X, y, *, kernel, C, gamma):
        while True:
            pass

    result = check_baseline(hang, recorded, jobs=1, timeout=0.2, only=["linear"])
    assert (result.verdict, states(result)) == ("inconclusive", ["unjudged"])


@pytest.mark.slow
def test_the_whole_battery_clears_a_sound_solver_and_catches_faulty_ones(path):
    # The zoo has one fault that no core case shows.
    names = [case.name for case in cases_in("core", ["c-svc"])] + ["zero-weights"]
    assert record(Svm, path, suite="all", only=names)
    assert set(states(check(Svm, path))) == {"unchanged"}
    for name, faulty in list(FAULTY.items())[::6]:
        assert check(faulty, path).verdict == "fail", name


@pytest.mark.parametrize(
    ("change", "verdict"), [({"offset": 0.01}, "fail"), ({"kernels": []}, "inconclusive")]
)
def test_only_a_pass_is_recorded(path, change, verdict):
    path.write_text("the old one")
    result = record(trainer(**change), path, only=FEW, overwrite=True)
    assert (result.verdict, result.facts["recorded"]) == (verdict, False)
    assert path.read_text() == "the old one"


def test_a_known_failure_is_accepted_only_as_it_was_recorded(path):
    assert record(trainer(offset=0.01), path, only=FEW, allow_failing=True).facts["recorded"]
    assert "still fail" in check(trainer(offset=0.01), path).notes[0]
    assert check(trainer(offset=0.01), path)
    assert check(trainer(offset=0.01), path, only=["linear"]).verdict == "inconclusive"
    assert check(trainer(offset=0.02), path).verdict == "fail"
    assert states(check(trainer(), path)) == ["moved"] * 3


def test_a_baseline_needs_no_battery(monkeypatch):
    monkeypatch.setitem(BATTERIES, "c-svc", ([], []))
    assert check(SVC, FIRST_FORMAT)
    assert check(trainer(offset=0.01), FIRST_FORMAT).verdict == "fail"


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_the_users_own_data_with_text_labels_and_weights(path, layout):
    X = np.random.default_rng(0).normal(size=(30, 3))
    y = np.array(["α", "b c", '"d"'])[X.argmax(axis=1)]
    assert record(SVC, path, data=(layout(X), y), C=3, class_weight="balanced")
    assert states(check(SVC, path)) == ["unchanged"]


def test_an_exporter(path):
    def exporter(offset):
        return lambda model: {"decision": lambda Z: model.decision_function(Z) + offset}

    assert record(exporter(0), path)
    assert states(check(exporter(0), path)) == ["unchanged"] * 3
    assert check(exporter(0.01), path).verdict == "fail"


def test_what_cannot_be_stored_is_named_and_never_leaves_an_empty_baseline(path):
    assert record(SVC, path, only="callable").verdict == "inconclusive"
    assert not path.exists()
    assert record(SVC, path, only="callable rbf-overlapping")
    assert check(SVC, path).notes[-1].startswith("never recorded (a callable kernel): callable")


def test_too_much_data_is_refused(path, monkeypatch):
    monkeypatch.setattr(baseline_file, "MAX_RECORDED_VALUES", 3)
    with pytest.raises(InputError, match="record a sample"):
        record(SVC, path)


def test_the_command_line(path):
    assert golden("check", "reference", path).exit_code == 2
    assert golden("record", "reference", path, "--data", "six-point", "-C", "2").exit_code == 0
    before = path.read_bytes()
    refused = golden("record", "reference", path, "--only", FEW)
    assert (refused.exit_code, path.read_bytes()) == (2, before)
    assert "--overwrite" in refused.stderr
    assert golden("record", "reference", path, "--only", FEW, "--overwrite").exit_code == 0
    report = json.loads(golden("check", "reference", path, "--json").stdout)
    assert (report["verdict"], report["unchanged"]) == ("pass", 3)
    assert golden("check", "reference", path, "--only", "nothing").exit_code == 2
    assert golden("check", "reference", "sklearn", path).exit_code == 2
    assert golden("check", path).exit_code == 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file.update(version=4), "newer"),
        (lambda file: file["cases"].pop(), "lost 1 of its cases"),
        (lambda file: file.update(cases=[], contents=[]), "not a valid"),
        (lambda file: file["cases"].append(file["cases"][0]), "a case twice"),
        (lambda file: file.update(tol=1.0), "tol must be"),
        (lambda file: file.update(tol=0.1), "was edited"),
        (lambda file: file.update(precision="single"), "was edited"),
        (lambda file: file["cases"][0].update(failing={"dual.kkt": None}), "was edited"),
        (lambda file: file.pop("seal"), "was edited"),
        (lambda file: file["cases"][0].update(answer={}), "answer is empty"),
        (lambda file: file["cases"][0]["probes"].pop(), "for each probe"),
        (lambda file: file["cases"][0]["task"]["X"].pop(), "rows but y"),
    ],
)
def test_a_damaged_baseline_is_refused(recorded, path, edit, message):
    content = json.loads(recorded.read_text())
    edit(content)
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        check(trainer(), path)


@given(share=st.floats(0, 0.999))
def test_a_truncated_baseline_is_refused(recorded, share):
    text, cut = recorded.read_bytes(), recorded.with_name("cut.json")
    cut.write_bytes(text[: int(share * len(text))])
    with pytest.raises(InputError, match="truncated"):
        check(trainer(), cut)


@settings(max_examples=80)
@given(data=st.data())
def test_no_edit_gives_a_traceback_or_passes_a_wrong_target(recorded, data):
    edited = recorded.with_name("edited.json")
    edited.write_text(json.dumps(data.draw(edits_of(json.loads(recorded.read_text())))))
    try:
        result = check(trainer(offset=5.0), edited)
    except InputError:
        return
    assert not result


def test_a_known_failure_may_not_grow_beyond_the_recorded_probes(path):
    def wrong_at_a_late_probe(error):
        def train(X, y, *, kernel, C, gamma):
            shown = trainer(hide=["predict"])(X, y, kernel=kernel, C=C, gamma=gamma)
            return shown | {
                "decision": lambda Z: shown["decision"](Z) + error * (np.arange(len(Z)) == 40)
            }

        return train

    record(wrong_at_a_late_probe(0.01), path, only=FEW, allow_failing=True)
    for error, state in [(0.01, "unchanged"), (0.005, "unchanged"), (1.0, "regressed")]:
        result = check(wrong_at_a_late_probe(error), path)
        assert states(result) == [state] * 3
    assert "0.01 when recorded" in result.failures[0].message


def test_a_loose_tol_is_stated_since_version_1_has_no_seal(recorded, path):
    path.write_text(json.dumps(json.loads(FIRST_FORMAT.read_text()) | {"tol": 0.1}))
    assert "tol of 0.1, not the default" in golden("check", "reference", path).stdout
    assert json.loads(golden("check", "reference", path, "--json").stdout)["tol"] == 0.1
    assert not any("tol" in note for note in check(trainer(), recorded).notes)
