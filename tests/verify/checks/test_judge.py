from dataclasses import replace

import numpy as np
import pytest

from support.judging import judge_evidence
from support.wrong_models import WRONG_MODELS
from svm_verify.adapters.translate import evidence_from_mapping
from svm_verify.checks.judge import judge_export
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.findings import verdict_of
from svm_verify.core.schemes import votes
from svm_verify.diagnosis.explain import diagnose
from svm_verify.formulations.tasks import make_task
from svm_verify.optimum.api import solve_task
from svm_verify.tolerances.bar import Bar


class Solved:
    """A task with its optimum, and evidence of it that a test may spoil."""

    def __init__(self, classes=2, **settings):
        rng = np.random.default_rng(1)
        y = np.arange(60) % classes
        X = rng.normal(size=(60, 2)) + np.column_stack([y % 2, y // 2])
        self.task = make_task(X, y, **{"C": 3.0, "gamma": 0.5, **settings})
        self.probes = 2 * rng.normal(size=(300, 2))
        self.optimum = solve_task(self.task)
        self.model = model = self.optimum.model
        self.scores, self.labels = model.scores(self.probes), model.predict(self.probes)
        self.evidence = Evidence(
            coef=model.coef,
            support=model.support,
            bias=model.bias,
            scores=self.scores,
            row_scores=self.scores[:4],
            labels=self.labels,
            row_labels=self.labels[:4],
        )

    def judged(self, **changes):
        evidence = replace(self.evidence, **changes)
        return judge_evidence(self.task, self.probes, evidence, Bar(), self.optimum.certificates)

    def exported(self, labels):
        shown = Evidence(labels=labels)
        return diagnose(judge_export(self.task, self.model, self.probes, shown, Bar()))

    def failures(self, **changes):
        return {f.check: f.mistake for f in self.judged(**changes) if f.failed}


@pytest.fixture(scope="module")
def binary():
    return Solved()


@pytest.fixture(scope="module")
def multiclass():
    return Solved(classes=4)


NO_OUTPUTS = dict.fromkeys(["scores", "row_scores", "labels", "row_labels"])
NO_COEFFICIENTS = dict.fromkeys(["coef", "support", "bias"])


@pytest.mark.parametrize("name", WRONG_MODELS)
def test_models_that_fool_a_simple_rule_do_not_pass(name):
    case = WRONG_MODELS[name]
    task = make_task(case.X, case.y, C=case.C, kernel="linear", sample_weight=case.sample_weight)

    def verdict(mapping):
        evidence = evidence_from_mapping(mapping, task, task.X)
        return verdict_of(judge_evidence(task, task.X, evidence, Bar(case.tol)))

    assert verdict(case.wrong) != "pass"
    assert verdict(case.right) == "pass"


@pytest.mark.parametrize(
    "hidden",
    [{}, NO_OUTPUTS, {"bias": None}, {"bias": None, "scores": None, "row_scores": None}],
)
def test_the_optimum_passes_whatever_it_shows(binary, multiclass, hidden):
    for solved in (binary, multiclass):
        assert solved.failures(**hidden) == {}
    assert verdict_of(binary.judged(**hidden)) == "pass"


def test_rows_serve_as_well_as_indices(multiclass):
    assert verdict_of(multiclass.judged(support=None, vectors=multiclass.model.vectors)) == "pass"
    moved = multiclass.model.vectors * 2
    assert multiclass.failures(support=None, vectors=moved) == {"support.rows": "scaling"}


def test_indices_must_name_their_vectors(binary):
    vectors, support = binary.model.vectors, binary.model.support
    assert binary.failures(vectors=vectors) == {}
    assert binary.failures(vectors=vectors[::-1]) == {"support.rows": "indices"}
    assert binary.failures(vectors=vectors + 1) == {"support.rows": "scaling"}
    assert binary.failures(support=support - 60) == {"support.rows": "indices"}


def test_showing_nothing_is_no_pass(binary):
    assert verdict_of(binary.judged(**NO_OUTPUTS, **NO_COEFFICIENTS)) == "inconclusive"


def test_a_withheld_bias_is_read_off_the_outputs(binary):
    shifted = {"scores": binary.scores + 0.01, "row_scores": None, "labels": None}
    assert binary.failures(bias=None, **shifted) == {"dual.kkt": "bias"}
    wrong = {**NO_OUTPUTS, "labels": (binary.scores[:, 0] > 0.5).astype(int)}
    assert binary.failures(bias=None, **wrong)


@pytest.mark.parametrize("hidden", [{}, NO_COEFFICIENTS])
@pytest.mark.parametrize("output", ["scores", "row_scores"])
def test_one_nan_score_fails(binary, output, hidden):
    scores = getattr(binary.evidence, output).copy()
    scores[1] = np.nan
    assert binary.failures(**{output: scores}, **hidden)


@pytest.mark.parametrize("hidden", [{}, NO_COEFFICIENTS])
def test_outputs_must_agree_with_each_other(binary, hidden):
    assert binary.failures(row_scores=binary.scores[:4] + 3e-4, **hidden) == {
        "scores.single": "batch"
    }
    assert set(binary.failures(row_labels=1 - binary.labels[:4], **hidden)) == {"labels.single"}
    strange = np.append(binary.labels[:-1], NOT_A_CLASS)
    assert binary.failures(labels=strange, **hidden)


def test_w_must_match_the_coefficients():
    linear = Solved(kernel="linear")
    w = linear.model.vectors.T @ linear.model.coef
    assert linear.failures(w=w) == {}
    assert set(linear.failures(w=1.01 * w)) == {"scores.w"}
    assert linear.failures(**NO_OUTPUTS, coef=None, w=w) == {}
    assert linear.failures(**NO_OUTPUTS, coef=None, w=1.5 * w)


@pytest.mark.parametrize(
    "beside",
    [
        NO_OUTPUTS,
        {"coef": None},
        {**NO_OUTPUTS, "coef": None},
        {"coef": None, "scores": None, "row_scores": None},
    ],
)
def test_w_is_judged_without_its_bias(beside):
    linear = Solved(kernel="linear")
    w = linear.model.vectors.T @ linear.model.coef
    assert verdict_of(linear.judged(w=w, bias=None, **beside)) != "fail"
    assert linear.failures(w=1.5 * w, bias=None, **beside)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_bias_is_judged_without_its_coefficients(kernel):
    solved = Solved(kernel=kernel)
    assert solved.failures(coef=None) == {}
    assert solved.failures(coef=None, bias=solved.model.bias + 1) == {"bias.optimum": "bias"}


def test_changed_input_fails(binary):
    assert binary.failures(changed_input=True) == {"input.unchanged": "input"}


def test_a_trainer_may_break_ties_as_it_likes_but_an_exporter_may_not(multiclass):
    wins = votes(multiclass.scores > 0, multiclass.scores < 0, 4)
    last = 3 - wins[:, ::-1].argmax(axis=1)
    assert (last != multiclass.labels).any()
    assert multiclass.failures(labels=last, row_labels=None) == {}

    def exported(labels):
        findings = multiclass.exported(labels)
        return {f.check: f.mistake for f in findings if f.failed}

    assert exported(multiclass.labels) == {}
    assert exported(last) == {"labels.ties": "ties"}


def test_an_exporter_that_negates_the_bias_is_told_so_from_labels_alone(binary):
    labels = (binary.scores[:, 0] - 2 * binary.model.bias > 0).astype(int)
    (finding,) = binary.exported(labels)
    assert finding.cause == "the bias is negated when scoring"


@pytest.mark.parametrize(
    ("trained_with", "words"),
    [
        ({"gamma": 2.0}, "gamma were 2, not 0.5: is it treated as sigma?"),
        ({"gamma": 0.51}, "gamma were 0.51, not 0.5: it is off by +2.0%"),
        ({"C": 0.05}, "C were 0.05, not 3: is it divided by the number of rows?"),
        ({"C": 3.3}, "C were 3.3, not 3: it is off by +10.0%"),
        ({"kernel": "linear"}, "the kernel were linear, not rbf"),
    ],
)
def test_coefficients_alone_show_the_settings_that_were_used(binary, trained_with, words):
    other = Solved(**trained_with).model
    findings = binary.judged(**NO_OUTPUTS, coef=other.coef, support=other.support, bias=other.bias)
    assert any(words in finding.cause for finding in findings if finding.failed)


def test_one_edited_coefficient_is_named(binary):
    coef = binary.model.coef.copy()
    coef[np.abs(coef).argmax()] *= 0.99
    causes = {f.cause for f in binary.judged(**NO_OUTPUTS, coef=coef) if f.failed}
    assert causes == {
        f"one coefficient is wrong: the model holds if the alpha of vector "
        f"{np.abs(binary.model.coef).argmax() + 1} is 3, not 2.97"
    }


@pytest.mark.parametrize(
    "settings", [{"gamma": 1e-320}, {"kernel": "poly", "degree": 45, "gamma": 1}]
)
def test_extreme_settings_do_not_break_the_diagnosis(binary, settings):
    task = make_task(binary.task.X, binary.task.y, C=3.0, **settings)
    evidence = replace(
        binary.evidence,
        coef=2 * binary.model.coef,
        scores=binary.scores + 1e99 * binary.probes[:, :1],
    )
    assert verdict_of(judge_evidence(task, binary.probes, evidence, Bar())) == "fail"
