import json
import shlex
import time
from functools import partial, wraps

import numpy as np
import pytest

from support import trainers
from support.commands import invoke
from support.zoo import FAULTY, Svm, scores_only
from svm_verify import InputError, audit
from svm_verify.core.findings import Status, Verdict
from svm_verify.targets.outcome import no_evidence
from svm_verify.targets.running import run_request

here = partial(audit, jobs=0, shrink=False)
HALVED = "support.trainers:gamma_halved"


def altered(trainer, change):
    @wraps(trainer)
    def train(X, y, **settings):
        return change(trainer(X, y, **settings), X)

    return train


def statuses(result):
    return {case["name"]: case["status"] for case in result.facts["cases"]}


def run(*arguments):
    return invoke("audit", *arguments, "--jobs", 0)


@pytest.mark.parametrize("target", ["sklearn", pytest.param("reference", marks=pytest.mark.slow)])
def test_the_built_in_targets_pass_every_core_case(target):
    result = here(target)
    assert result.verdict is Verdict.PASS
    left = [case["tags"] for case in result.facts["cases"] if case["status"] != Status.PASS]
    # The reference has no kernel cache.
    assert all(target == "reference" and {"cache", "long"} & set(tags) for tags in left)


@pytest.mark.parametrize("name", ["linear_only", "rbf_only", "hard_linear", "hard_rbf"])
def test_every_kind_of_trainer_gets_a_real_verdict_from_labels_alone(name):
    def labels(shift):
        def only_labels(shown, X):
            return {"predict": lambda Z: np.sign(shown["decision"](Z) + shift)}

        return altered(getattr(trainers, name), only_labels)

    right = here(labels(0), only="small")
    assert right.verdict is Verdict.PASS
    assert any("only labels" in note for note in right.notes)
    assert here(labels(0.01), only="*-separable").verdict is Verdict.FAIL


@pytest.mark.parametrize(("shift", "verdict"), [(0, Verdict.PASS), (1e-3, Verdict.FAIL)])
def test_an_exporter_is_held_close_to_its_boundary(shift, verdict):
    def load(model):
        return {"predict": lambda Z: (model.decision_function(Z) + shift > 0).astype(int)}

    assert here(load, only="small").verdict is verdict


@pytest.mark.parametrize(
    "choice", [{"only": "gamma-scale"}, {"data": "sonar", "gamma": "scale"}], ids=str
)
def test_an_exporter_meets_the_word_that_a_default_model_has_for_gamma(choice):
    def taking(gamma_of):
        def load(model):
            model._gamma = gamma_of(model)
            return {"decision": model.decision_function}

        return load

    def word_as_auto(model):
        return 1 / model.n_features_in_ if isinstance(model.gamma, str) else model.gamma

    assert here(taking(lambda model: model._gamma), **choice).verdict is Verdict.PASS
    assert here(taking(word_as_auto), **choice).verdict is Verdict.FAIL


def test_one_small_case_does_not_excuse_declining_the_rest():
    result = here(declining(lambda kernel, C: kernel == "linear"), only="linear-rows-*,rbf-ring")
    assert result.verdict is Verdict.INCONCLUSIVE


def declining(when):
    def train(X, y, *, kernel, C, gamma):
        if when(kernel, C):
            raise NotImplementedError
        return trainers.sound(X, y, kernel=kernel, C=C, gamma=gamma)

    return train


@pytest.mark.parametrize(
    ("when", "verdict"),
    [
        (lambda kernel, C: True, Verdict.INCONCLUSIVE),
        (lambda kernel, C: C < 1, Verdict.INCONCLUSIVE),
        (lambda kernel, C: kernel == "rbf" and C != 64, Verdict.INCONCLUSIVE),
        (lambda kernel, C: kernel == "rbf", Verdict.PASS),
    ],
    ids=["everything", "some-C", "most-of-a-kernel", "a-whole-kernel"],
)
def test_a_target_cannot_skip_its_way_to_a_pass(when, verdict):
    assert here(declining(when), only="small").verdict is verdict


def test_declining_most_of_the_stress_suite_is_no_pass():
    assert here(declining(lambda kernel, C: C != 4), suite="stress").verdict is Verdict.INCONCLUSIVE


def test_a_crash_fails_the_run():
    result = here(altered(trainers.linear_only, lambda shown, X: 1 / 0), only="*-separable")
    assert result.verdict is Verdict.FAIL
    assert "ZeroDivisionError" in result.failures[0].message


def test_coefficients_without_a_bias_are_named_as_weaker_evidence():
    bare = altered(trainers.sound, lambda shown, X: {k: shown[k] for k in ("coef", "support")})
    assert any("bias and its predictions" in note for note in here(bare, only="rbf-ring").notes)


def test_a_slow_solver_waits_out_one_timeout_and_is_judged_on_the_small_cases(monkeypatch):
    def too_slow_when_large(adapter, request):
        if len(request.task.y) > 100:
            return no_evidence(Status.TIMEOUT, "no answer")
        return run_request(adapter, request)

    monkeypatch.setattr("svm_verify.targets.session.run_request", too_slow_when_large)
    result = here(trainers.linear_only)
    late = [finding for finding in result.findings if finding.status is Status.TIMEOUT]
    assert result.verdict is Verdict.PASS
    assert [finding.message.startswith("not run") for finding in late] == [False] + [True] * 6
    assert any("too slow" in note for note in result.notes)


@pytest.mark.slow
def test_a_target_that_always_hangs_is_given_up_on():
    result = audit(lambda X, y, C: time.sleep(1e4), only="small", jobs=1, timeout=0.05)
    late = [finding.message for finding in result.findings if finding.status is Status.TIMEOUT]
    assert result.verdict is Verdict.INCONCLUSIVE
    assert sum(not message.startswith("not run") for message in late) == 3 < len(late)


def test_one_root_cause_is_reported_once():
    result = here(scores_only(FAULTY["GammaOffByAPercent"]), only="rbf", skip="large")
    assert len(result.failures) > 20
    assert {finding.mistake for finding in result.failures} == {"gamma"}
    assert "+1.0%" in result.failures[0].cause


def test_two_root_causes_are_both_reported():
    both = type("Both", (FAULTY["GammaHalved"], FAULTY["BiasNegated"]), {})
    assert {finding.mistake for finding in here(both, only="small").failures} == {"gamma", "bias"}


def test_failures_confined_to_one_feature_are_blamed_on_it():
    result = here(FAULTY["SparseValuesReadAsOnes"], only="sparse rbf-ring")
    assert {finding.cause for finding in result.failures} == {
        "only sparse input fails: its path differs from the dense one"
    }


def test_the_rerun_command_repeats_the_failure_alone():
    whole = json.loads(run(HALVED, "--only=bias", "--seed=4", "--tol=0.002", "--json").stdout)
    failure = next(finding for finding in whole["findings"] if finding["status"] == "fail")
    again = run(*shlex.split(failure["rerun"])[2:], "--json")
    assert again.exit_code == 1
    assert failure in json.loads(again.stdout)["findings"]
    assert len(json.loads(again.stdout)["cases"]) == 1


def test_the_rerun_command_quotes_paths_and_keeps_the_settings(tmp_path):
    data = tmp_path / "it's $HOME.csv"
    data.write_text("x,kind\n0,a\n1,a\n2,b\n4,b\n")
    shown = run(HALVED, "--data", data, "-C", 3, "--gamma", 0.5, "--label", "kind", "--json")
    failure = next(f for f in json.loads(shown.stdout)["findings"] if f["status"] == "fail")
    again = run(*shlex.split(failure["rerun"])[2:], "--json")
    assert failure in json.loads(again.stdout)["findings"]


def test_an_object_is_rerun_by_a_python_call():
    (failure, *_) = here(trainers.gamma_halved, only="rbf-ring", seed=2).failures
    assert failure.rerun == "audit(gamma_halved, only='rbf-ring', seed=2)"


@pytest.mark.parametrize("case", ["rbf-rows-129", "rbf-sparse", "callable-overlapping"])
def test_a_failure_is_shrunk_saved_and_rerun(tmp_path, case):
    wrong = FAULTY["BiasOffByAHundredth"]
    audit(wrong, only=case, jobs=0, save=tmp_path / "cases")
    (path,) = (tmp_path / "cases").iterdir()
    saved = json.loads(path.read_text())
    assert len(saved["task"]["y"]) <= 4
    assert len(saved["answer"]["scores"]) == len(saved["task"]["y"])
    assert here(wrong, case_file=path).failures[0].mistake == "bias"
    assert here(Svm, case_file=path).verdict is Verdict.PASS
    path.write_text(path.read_text()[:-20])
    assert run("sklearn", "--case", path).exit_code == 2


@pytest.mark.parametrize("shown", [["decision"], ["predict"], ["coef", "support", "bias"]])
def test_an_exhibit_shows_the_targets_boundary_beside_the_optimums(shown):
    negated = altered(
        trainers.sound,
        lambda all_of_it, X: {
            key: (lambda Z, f=value: -f(Z))
            if callable(value)
            else value * (-1) ** (key != "support")
            for key, value in all_of_it.items()
            if key in shown
        },
    )
    (exhibit,) = here(negated, only="rbf-ring", exhibits=True).exhibits
    assert exhibit.optimum.shape == tuple(map(len, exhibit.axes))
    assert (np.sign(exhibit.target) == -np.sign(exhibit.optimum)).mean() > 0.99


def test_own_data_is_judged_with_own_settings():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(30, 3)), rng.choice(["no", "yes"], 30)
    assert here(trainers.sound, data=data, C=3, gamma=0.2).verdict is Verdict.PASS
    assert here(trainers.gamma_halved, data=data, C=3, gamma=0.2).verdict is Verdict.FAIL
    assert here(trainers.gamma_halved, data=data, kernel="linear").verdict is Verdict.PASS
    assert here(trainers.linear_only, data=data, kernel="rbf").verdict is Verdict.INCONCLUSIVE


def test_stress_says_where_accuracy_ends():
    result = here("sklearn", suite="stress", only="linear-offset-* rbf-offset-*")
    assert result.verdict is Verdict.FAIL
    assert "linear-offset: accurate as far as 2^10; fails at 2^13" in result.notes
    assert {finding.mistake for finding in result.failures} == {"linear-offset", "rbf-offset"}
    assert here("reference", suite="stress", only="linear-offset-*").verdict is Verdict.PASS


def test_expected_failures_still_run_and_stale_entries_are_reported(tmp_path):
    path = tmp_path / "known.txt"
    lines = ["# known", "", "rbf : gamma: see the tracker", "linear-wide: fixed", "gone: renamed"]
    path.write_text("\r\n".join(lines), encoding="utf-8-sig")
    result = here(trainers.gamma_halved, only="*-wide", expected_failures=path)
    assert result.verdict is Verdict.PASS
    assert statuses(result) == {"linear-wide": Status.PASS, "rbf-wide": Status.EXPECTED_FAILURE}
    assert any("gamma: see the tracker" in finding.message for finding in result.findings)
    assert "the expected failure 'linear-wide' passes: remove it" in result.notes
    assert "the expected failure 'gone' matches no case" in result.notes


def test_expecting_everything_to_fail_is_no_pass():
    result = here(trainers.gamma_halved, only="rbf-wide", expected_failures={"*": "all wrong"})
    assert result.verdict is Verdict.INCONCLUSIVE


@pytest.mark.parametrize("content", [b"rbf\n", b"rbf:\n", b"two words: why", b"a: \xff\x00b"])
def test_a_malformed_expected_failure_is_refused(tmp_path, content):
    (tmp_path / "known.txt").write_bytes(content)
    with pytest.raises(InputError, match=r"known\.txt"):
        here("sklearn", expected_failures=tmp_path / "known.txt")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["sklearn", "--tol", "0.5"],
        ["sklearn", "-C", "2"],
        ["sklearn", "--no-header"],
        ["sklearn", "--data", "missing.csv"],
    ],
)
def test_bad_usage_exits_2(arguments):
    assert run(*arguments).exit_code == 2


def test_the_reports_are_written(tmp_path):
    page, xml = tmp_path / "report.html", tmp_path / "report.xml"
    assert run(HALVED, "--only", "rbf-ring", "--html", page, "--junit", xml).exit_code == 1
    assert "<img" in page.read_text()
    assert "<failure" in xml.read_text()


def test_cases_are_listed_without_a_target():
    listed = json.loads(run("--list", "--only", "*-refit", "--json").stdout)["cases"]
    assert [case["exposes"] for case in listed] == ["state kept from an earlier fit"] * 2
