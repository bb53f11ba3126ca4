"""Which rule the judge applies to which evidence, on models that are solved on paper."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import expit

from support.on_a_line import column, evidence_of, not_passed, task_on
from svm_verify.checks import judge as judging
from svm_verify.checks.judge import judge, judge_export, optimum_to_judge_by
from svm_verify.core.certificate import measure
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Evidence, Storage
from svm_verify.core.link import Sigmoids
from svm_verify.core.problem import Fit
from svm_verify.formulations.tasks import make_task
from svm_verify.tolerances.bar import Bar

PROBES = column(np.linspace(-5, 5, 41) + 0.01)
NO_PROBES = PROBES[:0]


class Known:
    """A task with its optimum: β for each row and column, and the w and bias that they give."""

    def __init__(self, task, beta, w, bias):
        self.task, self.w, self.bias = task, np.array([w], float), np.array(bias, float)
        self.coefficients, self.scores = evidence_of(beta, bias), PROBES @ self.w + self.bias
        self.optimum = []
        for problem, own, b in zip(task.problems(), column(beta).T, bias, strict=True):
            # A regression lists each row twice, and only one of the two has room.
            fit = Fit(own[problem.rows].clip(problem.lo, problem.hi), b)
            self.optimum.append(measure(problem, fit))

    def judged(self, evidence, bar=None, probes=PROBES, *, solved=True):
        return judge(self.task, probes, evidence, bar or Bar(), self.optimum if solved else None)

    def with_coefficients(self, bar=None, probes=PROBES, *, solved=True, **changes):
        return self.judged(replace(self.coefficients, **changes), bar, probes, solved=solved)


def faults(judgement):
    return not_passed(judgement.findings)


def checks(judgement):
    return {finding.check for finding in judgement.findings}


@pytest.fixture
def pair():
    return Known(task_on([1, 3], [0, 1]), [-0.5, 0.5], [1], [-2])


@pytest.fixture
def three():
    beta = [[-1 / 2, -1 / 18, 0], [1 / 2, 0, -1 / 8], [0, 1 / 18, 1 / 8]]
    return Known(task_on([-2, 0, 4], [0, 1, 2]), beta, [1, 1 / 3, 1 / 2], [1, -1 / 3, -1])


@pytest.fixture
def linear():
    task = task_on([1, 3], [0, 1], "linear-svc", loss="hinge", intercept_scaling=np.inf)
    return Known(task, [-0.5, 0.5], [1], [-2])


def regression(type, **settings):
    """Targets with a spread of 200, and so a cap of 0.4."""
    task = task_on([-1, 1], [800, 1200], type, C=100, epsilon=50, **settings)
    return Known(task, [-75, 75], [150], [1000])


RULE_1 = {"dual.box", "dual.equality", "dual.kkt"}
RULE_5 = {"w.objective", "w.scores"}


def test_no_evidence_is_inconclusive(pair, linear):
    for known in pair, linear:
        assert faults(known.judged(Evidence(), solved=False)) == {"evidence": "inconclusive"}


def test_one_fault_does_not_hide_another(pair):
    wrong = {"changed_input": True, "attributes": {"n_features_in_": 2}}
    judgement = pair.with_coefficients(bias=pair.bias + 0.1, **wrong)
    assert set(faults(judgement)) == {"dual.kkt", "input.unchanged", "model.attributes"}
    [finding] = pair.with_coefficients(support=np.array([0, 2])).findings
    assert (finding.check, finding.message) == ("support.rows", "a support index is outside 0..1")


def test_the_bar_follows_how_the_numbers_were_kept(pair):
    kept = {"storage": Storage(u=1e-5, coef_u=1e-6), "single_precision": True}
    assert pair.with_coefficients(**kept).bar == Bar(u=1e-5, coef_u=1e-6, single=True)
    assert pair.with_coefficients(Bar(u=1e-4)).bar == Bar(u=1e-4)
    model = pair.coefficients.model(pair.task)
    export = judge_export(pair.task, model, PROBES, Evidence(single_precision=True), Bar())
    assert (export.bar, export.probes is PROBES) == (Bar(single=True), True)


def test_the_bar_is_in_the_units_of_the_type(pair):
    svr = regression("epsilon-svr")
    for judgement in svr.with_coefficients(solved=False), svr.judged(Evidence(scores=svr.scores)):
        assert (judgement.own_bar.cap, judgement.outputs.expected.cap) == approx((0.4, 0.4))
    assert pair.judged(Evidence(), solved=False).own_bar == Bar()
    svr = regression("linear-svr", intercept_scaling=np.inf)
    assert svr.judged(Evidence(w=svr.w, bias=svr.bias)).outputs.expected.cap == approx(0.4)


def test_a_stray_bias_and_a_hidden_setting_are_told_to_the_caller(pair):
    right, moved = pair.with_coefficients(), pair.with_coefficients(bias=pair.bias + 0.1)
    assert (right.has_a_stray_bias, moved.has_a_stray_bias) == (False, True)
    task = task_on([1, 3], [0, 1], "nu-svc").with_settings(nu=None)
    assert judge(task, PROBES, pair.coefficients, Bar()).is_in_doubt
    assert not right.is_in_doubt
    unseen = pair.judged(Evidence())
    assert (unseen.is_in_doubt, unseen.has_a_stray_bias) == (False, False)


@pytest.mark.parametrize("solved", [True, False])
def test_each_withheld_bias_is_read_off_its_scores_or_taken_at_its_best(three, solved):
    shift = [0.25, 0, -0.5]
    seen = three.with_coefficients(bias=None, scores=three.scores + shift, solved=solved)
    assert seen.model.bias == approx(three.bias + shift)
    assert faults(seen) == {"dual.kkt": "fail"}
    labels = np.digitize(PROBES[:, 0], [-1, 2])
    unseen = three.with_coefficients(bias=None, labels=labels, solved=solved)
    assert unseen.model.bias == approx(three.bias)
    assert "fail" not in faults(unseen).values()


def test_a_tube_is_inferred_around_the_optimums_bias_if_none_is_shown():
    # Two free rows, nearly at C, lie on a tube of 2 around 99.
    task = task_on([0] * 4, [101, 97, 100.5, 97.1], "nu-svr", nu=1.99 / 4)
    judgement = Known(task, [0.995, -0.995, 0, 0], [0], [99]).with_coefficients(bias=None)
    assert (judgement.model.bias, faults(judgement)) == (approx([99]), {})


@pytest.mark.parametrize("shows", ["coefficients", "w"])
def test_labels_are_not_held_to_a_bias_that_was_never_shown(shows):
    # Both rows are at C, so w = 0.5 and any bias from −1.5 to −0.5 is optimal.
    known = Known(task_on([1, 3], [0, 1], C=0.25), [-0.25, 0.25], [0.5], [-1])
    model = known.coefficients if shows == "coefficients" else Evidence(w=known.w)

    def judged(bias):
        labels = (PROBES[:, 0] / 2 + bias > 0).astype(int)
        return known.judged(replace(model, bias=None, labels=labels, row_labels=labels))

    assert "fail" not in faults(judged(-1.4)).values()
    assert faults(judged(-1.9))["labels.optimum"] == "fail"


def test_a_lone_w_gets_each_bias_from_its_own_scores(three):
    scores = three.scores + np.array([5e-4, 0, -5e-4])
    judgement = three.judged(Evidence(w=three.w, scores=scores, row_scores=scores[:2]))
    assert faults(judgement) == {}
    assert checks(judgement) == {"scores.optimum", "scores.single", "scores.w"}


def test_a_lone_w_gets_the_bias_that_best_keeps_its_margins(pair):
    assert pair.judged(Evidence(w=1.0002 * pair.w)).outputs.evidence.bias == approx([-2.0004])


def test_an_exports_w_is_scored_with_its_own_bias_or_else_with_the_models(pair):
    def exported(**shown):
        model = pair.coefficients.model(pair.task)
        return faults(judge_export(pair.task, model, PROBES, Evidence(**shown), Bar()))

    assert exported(w=pair.w) == {}
    assert exported(w=2 * pair.w) == exported(w=pair.w, bias=-pair.bias) == {"scores.w": "fail"}


def test_scores_by_class_alone_are_judged_by_their_leaders(three):
    labels = np.digitize(PROBES[:, 0], [-1, 2])
    right, wrong = np.eye(3)[labels], np.eye(3)[2 - labels]
    assert "fail" not in faults(three.judged(Evidence(class_scores=right))).values()
    for shown in Evidence(class_scores=wrong), Evidence(labels=2 - labels, class_scores=right):
        assert "labels.optimum" in {f.check for f in three.judged(shown).findings if f.failed}


def test_outputs_are_held_to_the_batch_only_if_that_is_right(pair):
    alone = pair.scores[:2] + 0.01
    [_, finding] = pair.judged(Evidence(scores=pair.scores, row_scores=alone)).findings
    assert (finding.status, "its scores in a batch" in finding.message) == ("fail", True)
    wrong = pair.judged(Evidence(scores=-pair.scores, row_scores=alone))
    assert faults(wrong) == {"scores.optimum": "fail"}
    labels = (pair.scores[:, 0] > 0).astype(int)
    assert checks(pair.judged(Evidence(labels=labels))) == {"labels.optimum"}


def test_without_probes_only_the_model_is_judged(pair, linear):
    by_rule_1 = pair.with_coefficients(probes=NO_PROBES, w=pair.w)
    by_rule_5 = linear.judged(Evidence(w=pair.w, bias=pair.bias), probes=NO_PROBES)
    assert (checks(by_rule_1), by_rule_1.outputs) == (RULE_1, None)
    assert (checks(by_rule_5), by_rule_5.outputs) == (RULE_5, None)


def rounding_allowed(judgement):
    """1 + S + |bias| for each column, from the allowance tol/10 + 8u times that."""
    return (judgement.outputs.expected.allowance[0] - 1e-4) / (8 * 2**-24)


def test_scores_are_allowed_the_rounding_of_the_models_own_sums(pair):
    # At x = 3, the sum of |K·β| is 3 + 9.
    doubled = pair.with_coefficients(probes=column([0]), coef=column([-1, 1]))
    assert rounding_allowed(doubled) == approx([1 + 12 + 2])
    # In float32, an RBF term counts 1 + γ(x² + z²) times.
    task = make_task(column([3, 4]), [0, 1], gamma=1.0)
    model, single = evidence_of([-1, 1], 0).model(task), Evidence(single_precision=True)
    export = judge_export(task, model, column([99]), single, Bar())
    assert rounding_allowed(export) == approx([1 + 33 + 26 / np.e])


def test_of_many_columns_the_furthest_from_the_optimum_are_judged(three, monkeypatch):
    monkeypatch.setattr(judging, "MOST_COLUMNS", 2)
    monkeypatch.setattr(judging, "FURTHEST_COLUMNS", 1)
    for index, moved in enumerate(np.eye(3)):
        near = three.with_coefficients(bias=three.bias - 5e-4 * moved)
        assert (list(near.fit.placed.chosen), faults(near)) == ([index], {})
        far = three.with_coefficients(bias=three.bias + 0.1 * moved)
        assert (len(far.fit.placed.columns), faults(far)) == (3, {"dual.kkt": "fail"})
    at_zero = three.with_coefficients(probes=column([0]))
    assert rounding_allowed(at_zero) == approx([1 + 2 + 1, 1 + 4 / 3 + 1 / 3, 1 + 2 + 1])
    monkeypatch.setattr(judging, "MOST_COLUMNS", 3)
    assert not three.with_coefficients().fit.placed.chosen


def test_a_linear_model_is_judged_by_its_objective_unless_it_shows_coefficients(linear):
    shown = Evidence(w=linear.w, bias=linear.bias, scores=linear.scores)
    for solved in True, False:
        judgement = linear.judged(shown, solved=solved)
        assert (checks(judgement), faults(judgement)) == (RULE_5 | {"scores.batch"}, {})
        assert (judgement.model.w, judgement.optimum[0].fit.bias) == approx((1, -2))
    assert checks(linear.judged(Evidence(scores=linear.scores))) >= RULE_5
    assert checks(linear.with_coefficients()) == RULE_1
    off = linear.judged(replace(shown, scores=linear.scores + 0.01))
    assert faults(off) == {"scores.batch": "fail"}
    assert "its own w and bias" in off.findings[-1].message
    assert off.outputs.probes is PROBES
    assert checks(linear.judged(replace(shown, w=linear.w * np.nan))) == {"w.finite"}


def test_a_linear_model_can_be_held_to_the_envelope(linear):
    strict = Bar(to_envelope=True)
    assert faults(linear.judged(Evidence(scores=linear.scores), strict)) == {}
    assert faults(linear.judged(Evidence(w=linear.w, bias=linear.bias), strict)) == {}
    # A linear model that shows no bias has none.
    assert faults(linear.judged(Evidence(w=linear.w), strict)) == {"scores.optimum": "fail"}


def test_a_linear_model_whose_labels_show_a_bias_is_lent_the_optimums(linear):
    shown = Evidence(w=linear.w, labels=(linear.scores[:, 0] > 0).astype(int))
    assert linear.judged(shown).outputs.evidence.bias == approx([-2])


def test_the_optimum_cannot_be_found_under_unknown_settings():
    task = regression("epsilon-svr").task.with_settings(C=None, epsilon=None)
    with pytest.raises(InputError, match=r"give its C and epsilon$"):
        optimum_to_judge_by(task)


def calibrated(scores, slope=2.0):
    later = expit(slope * scores)
    link = Sigmoids(np.array([2.0]), np.array([0.0]), 2, couples_two=False)
    return {"probabilities": np.hstack([1 - later, later]), "link": link}


@pytest.mark.parametrize("shows", ["coefficients", "scores", "w", "export"])
def test_probabilities_must_follow_from_the_calibrator(pair, linear, shows):
    def judged(**shown):
        if shows == "export":
            model = replace(pair.coefficients, link=shown["link"]).model(pair.task)
            return judge_export(pair.task, model, PROBES, Evidence(**shown), Bar())
        if shows == "coefficients":
            return pair.with_coefficients(**shown)
        return (linear if shows == "w" else pair).judged(Evidence(scores=pair.scores, **shown))

    assert faults(judged(**calibrated(pair.scores))) == {}
    assert faults(judged(**calibrated(pair.scores, 3))) == {"probabilities.values": "fail"}


def test_probabilities_are_judged_as_far_as_the_scores_are_known(pair):
    steeper = calibrated(pair.scores, 3)
    assert faults(pair.with_coefficients(bias=None, **steeper)) == {}
    assert faults(pair.with_coefficients(bias=pair.bias + 0.1, **steeper)) == {"dual.kkt": "fail"}
    assert "probabilities.calibrator" in checks(pair.with_coefficients(link=steeper["link"]))
    doubled = pair.with_coefficients(probabilities=2 * steeper["probabilities"])
    assert list(faults(doubled).values()) == ["fail"]


def test_folds_may_reverse_the_probabilities_of_classes_that_overlap():
    # The two rows at x = 2 conflict, and cancel.
    task = task_on([1, 3, 2, 2], [0, 1, 0, 1])
    falling = calibrated(PROBES - 2, -0.1)["probabilities"]
    shown = evidence_of([-0.5, 0.5, -1, 1], -2, probabilities=falling)
    assert faults(judge(task, PROBES, shown, Bar())) == {}


def test_a_one_class_models_probabilities_must_rise_with_its_scores():
    task = task_on([1, 2, 3], None, "one-class")
    inlier = expit(2 * PROBES - 4)
    for sides, is_right in ([1 - inlier, inlier], True), ([inlier, 1 - inlier], False):
        shown = evidence_of([1, 0.5, 0], -4, probabilities=np.hstack(sides))
        assert (faults(judge(task, PROBES, shown, Bar())) == {}) is is_right


def test_ties_are_judged_in_an_export_of_three_classes_whose_labels_are_possible(pair, three):
    def exported(known, labels):
        model = known.coefficients.model(known.task)
        return checks(judge_export(known.task, model, PROBES, Evidence(labels=labels), Bar()))

    labels = np.digitize(PROBES[:, 0], [-1, 2])
    assert exported(three, labels) == {"labels.batch", "labels.ties"}
    assert exported(three, 2 - labels) == exported(pair, labels // 2) == {"labels.batch"}
