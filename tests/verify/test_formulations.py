"""Each type's QP, and what it reads off a model. Every expected number is worked out on paper.

With one feature, w = Σβx. Two free rows at a distance d have α = 2/d².
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from support.on_a_line import evidence_of, not_passed, task_on
from svm_verify.checks.placement import place
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formulations.catalogue import TYPES, linear_type_like, type_named, types_with
from svm_verify.formulations.linear import refuse_other_problems
from svm_verify.tolerances.bar import Bar

INF, U = np.inf, 2.0**-24
KKT = {"dual.kkt": "fail"}


class Fitted(NamedTuple):
    x: list
    y: list | None
    beta: list
    bias: float | list = 0.0

    def posed(self, type, bar=None, sample_weight=None, class_weight=None, **stated):
        """Read it as a model of this type, inferring each setting that is not stated."""
        weights = {"sample_weight": sample_weight, "class_weight": class_weight}
        task = task_on(self.x, self.y, type, **weights).with_settings(
            **TYPES[type].settings | stated
        )
        return place(task, evidence_of(self.beta, self.bias), bar or Bar()).posed

    def but(self, **changes):
        return self._replace(**changes)

    def times(self, unit):
        """A regression in other units."""
        return Fitted(self.x, *(unit * np.array(own) for own in self[1:]))


def faults(posed):
    return not_passed([f for dual in posed.duals for f in dual.findings] + posed.extra_checks)


def words(posed):
    return {name: shown.words for name, shown in posed.shown.items()}


def boxes(posed):
    return np.array([dual.certificate.problem.C for dual in posed.duals])


PAIR = Fitted([-1, 1], [0, 1], [-0.5, 0.5])
# w = 0.5, and all three rows lie inside the margin.
UNEVEN = Fitted([-1, 1, 2], ["a", "b", "b"], [-0.2, 0.1, 0.1], -0.25)
# Its scores are 10 + 1.5x. The first two rows lie on a tube of 0.5, and the others beyond it.
TUBE = Fitted([-1, 1, 0, 0], [8, 12, 15, 5], [-0.75, 0.75, 1, -1], 10)
EDGES = Fitted([-1, 1], [8, 12], [-0.75, 0.75], 10)
# w = 2, and the free row scores 0.
INLIERS = Fitted([1, 2, 3], None, [1, 0.5, 0], -4)


@pytest.mark.parametrize(
    ("type", "settings", "due"),
    [
        ("c-svc", {}, {"y": [-1, 1], "lo": [-2, 0], "hi": [0, 3], "sums": [0]}),
        (
            "nu-svc",
            {"nu": 0.8},
            {"lo": [-2, 0], "hi": [0, 3], "sums": [0, 4], "side": [-1, 1], "per_margin": True},
        ),
        ("one-class", {"nu": 0.2}, {"y": [0, 0], "lo": [0, 0], "hi": [2, 3], "sums": [1]}),
        (
            "epsilon-svr",
            {"C": 2, "epsilon": 0.5},
            {"y": [3.5, 6.5, 4.5, 7.5], "lo": [0, 0, -4, -6], "hi": [4, 6, 0, 0], "sums": [0]},
        ),
        (
            "nu-svr",
            {"C": 2, "nu": 0.3},
            {"y": [4, 7, 4, 7], "hi": [4, 6, 0, 0], "sums": [0, 3], "side": [1, 1, -1, -1]},
        ),
        (
            "linear-svc",
            {"C": 0.25, "intercept_scaling": 3},
            {"lo": [-INF, 0], "hi": [0, INF], "ridge": [1, 2 / 3], "sums": [], "bias_scale": 9},
        ),
        (
            "linear-svc",
            {"loss": "hinge", "fit_intercept": False},
            {"hi": [0, 3], "ridge": None, "sums": [], "bias_scale": 0},
        ),
        ("linear-svc", {"intercept_scaling": INF}, {"sums": [0], "bias_scale": 0}),
        (
            "linear-svr",
            {"C": 2, "epsilon": 1},
            {"y": [3, 6, 5, 8], "hi": [4, 6, 0, 0], "ridge": None, "sums": [], "bias_scale": 1},
        ),
    ],
)
def test_the_qp_of_two_rows_with_weights_2_and_3(type, settings, due):
    [problem] = task_on([-1, 1], [4, 7], type, sample_weight=[2, 3], **settings).problems()
    for name, value in due.items():
        assert getattr(problem, name) == approx(value), name


def test_a_squared_loss_leaves_a_weightless_row_at_zero():
    [problem] = task_on([-1, 1, 2], [0, 1, 1], "linear-svc", sample_weight=[1, 1, 0]).problems()
    assert (problem.hi.tolist(), problem.ridge.tolist()) == ([0, INF, 0], [0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("type", "settings", "cause"),
    [
        ("nu-svc", {"nu": 0.81}, "nu = 0.81 is infeasible for 0 against 1: .* at most 0.8,"),
        ("nu-svc", {"nu": 0.81, "sample_weight": [3, 2]}, "at most 0.8,"),
        ("nu-svr", {"C": INF}, "needs a finite C"),
        ("one-class", {"nu": 1.5}, "nu must be above 0"),
        ("epsilon-svr", {"epsilon": -1}, "epsilon must be finite"),
        ("c-svc", {"C": "1"}, "C must be positive"),
        ("nu-svr", {"epsilon": 1}, "has no epsilon; its settings are C, nu$"),
        ("linear-svc", {"C": 0}, "C must be positive"),
        ("linear-svc", {"loss": "huber"}, "is hinge or squared_hinge, not 'huber'$"),
        ("linear-svc", {"loss": "log_loss"}, "'log_loss': a logistic loss is not supported$"),
        ("linear-svc", {"fit_intercept": "no"}, "fit_intercept must be True or False"),
        ("linear-svr", {"intercept_scaling": 0}, "intercept_scaling must be positive"),
        ("linear-svr", {"intercept_scaling": "1"}, "intercept_scaling must be positive"),
        ("svm", {}, "unknown type 'svm'; choose from c-svc, nu-svc"),
    ],
)
def test_impossible_settings_are_refused(type, settings, cause):
    with pytest.raises(InputError, match=cause):
        list(task_on([-1, 1], [0, 1], type, **{"sample_weight": [2, 3]} | settings).problems())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"penalty": "l1"}, "^the L1 penalty is not"),
        ({"penalty": "elasticnet"}, "^the elastic-net penalty is not"),
        ({"penalty": None}, "^penalty=None is not"),
        ({"multi_class": "crammer_singer"}, "^Crammer-Singer"),
    ],
)
def test_neighbouring_problems_are_refused_by_name(given, cause):
    with pytest.raises(InputError, match=cause):
        refuse_other_problems(**given)


def test_settings_that_are_left_out_are_inferred_or_are_scikit_learns():
    own = type_named("Linear_SVR").stating(C=2, epsilon=None, intercept_scaling=0.5)
    assert own.inferred == ["loss", "fit_intercept", "epsilon"]
    assert own.choices == ["loss", "fit_intercept", "intercept_scaling"]
    stated = {
        "C": 2,
        "loss": "epsilon_insensitive",
        "fit_intercept": True,
        "intercept_scaling": 0.5,
    }
    assert own.with_default_choices().settings == stated | {"epsilon": None}
    assert own.with_defaults().settings == stated | {"epsilon": 0}
    assert (TYPES["nu-svr"].shares, own.shares) == (["nu"], [])


def test_a_type_is_found_by_what_it_learns_and_by_its_settings():
    def keys(learns, *names):
        return [own.key for own in types_with(learns, names)]

    assert keys(Learns.CLASSES) == ["c-svc", "nu-svc"]
    assert keys(Learns.NUMBERS, "C", "nu") == ["nu-svr"]
    assert keys(Learns.NUMBERS, "C", "loss") == ["linear-svr"]
    like = list(map(linear_type_like, ["nu-svc", "nu-svr", "one-class"]))
    assert like == ["linear-svc", "linear-svr", "one-class"]


@pytest.mark.parametrize(
    ("fitted", "given", "shown", "box", "due"),
    [
        (PAIR, {}, "C ≥ 0.5", [0.5, 0.5], {}),
        (PAIR, {"C": 3}, "C ≥ 3", [3, 3], {}),
        (PAIR, {"sample_weight": [4, 4]}, "C ≥ 0.125", [0.5, 0.5], {}),
        (PAIR.but(beta=[-0.25, 0.25]), {}, "C = 0.25", [0.25, 0.25], {}),
        (PAIR.but(beta=[-0.25, 0.25000001]), {}, "C = 0.25", [0.25, 0.25], {}),
        (PAIR.but(beta=[-0.25, 0.25]), {"C": 1}, "C = 1", [1, 1], KKT),
        (PAIR.but(beta=[0, 0]), {}, "C ≥ 1", [1, 1], KKT),
        (PAIR.but(beta=[0, 2]), {}, "C ≥ 2", [2, 2], KKT | {"dual.equality": "fail"}),
        (UNEVEN, {}, "C = 0.2 for class a, C = 0.1 for class b", [0.2, 0.1, 0.1], {}),
        (
            UNEVEN.but(bias=-0.5),
            {},
            "C ≥ 0.2 for class a, C = 0.1 for class b",
            [0.2, 0.1, 0.1],
            {},
        ),
        (UNEVEN.but(x=[-1, 1, 1], bias=0.6), {}, "C = 0.2", [0.2, 0.1, 0.1], {}),
        (UNEVEN, {"class_weight": {"a": 2}}, "C = 0.1", [0.2, 0.1, 0.1], {}),
        (UNEVEN, {"class_weight": {"a": 1}}, "C = 0.2", [0.2, 0.2, 0.2], KKT),
    ],
)
def test_a_c_svc_shows_its_C_where_that_holds_a_row_back(fitted, given, shown, box, due):
    posed = fitted.posed("c-svc", **given)
    assert (words(posed), faults(posed)) == ({"C": shown}, due)
    assert boxes(posed)[0] == approx(box)
    assert posed.shown["C"].exact is ("=" in shown and "class" not in shown)


def test_what_is_shown_is_also_given_as_numbers():
    assert PAIR.posed("c-svc").shown["C"].facts == {"C": 0.5}
    assert UNEVEN.posed("c-svc").shown["C"].facts == {"C_by_class": {"a": 0.2, "b": 0.1}}
    assert TUBE.posed("epsilon-svr").shown["epsilon"][1:] == ({"epsilon": 0.5}, True)
    assert TUBE.posed("nu-svr").shown["nu"].facts == {"nu": 0.875}
    assert INLIERS.posed("one-class").shown["nu"].facts == {"nu": 0.5}


def test_a_class_has_one_C_in_all_its_pairs():
    beta = [[-1 / 4, -1 / 18, 0], [1 / 4, 0, -1 / 8], [0, 1 / 18, 1 / 8]]
    posed = Fitted([-2, 0, 4], [0, 1, 2], beta, [1 / 2, -1 / 3, -1]).posed("c-svc")
    assert (words(posed), faults(posed)) == ({"C": "C = 0.25"}, {})
    assert boxes(posed).tolist() == [[1 / 4, 1 / 4], [1 / 4, 1 / 8], [1 / 4, 1 / 8]]


def test_the_rest_has_a_C_of_its_own():
    task = task_on([0, 0, 0], [0, 1, 2], multiclass="ovr").with_settings(C=None)
    posed = place(task, evidence_of(3 * np.eye(3) - 1, [0, 0, 0]), Bar()).posed
    assert words(posed)["C"].endswith("C = 2 for class 2, C = 1 for the rest")


def test_equal_rows_of_both_classes_each_keep_their_own_coefficient():
    task = task_on([1, 1], [0, 1]).with_settings(C=None)
    by_value = replace(evidence_of([-3, 3], 0), support=None, vectors=task.X)
    posed = place(task, by_value, Bar()).posed
    assert (words(posed), faults(posed)) == ({"C": "C = 3"}, {})


def test_a_stored_sum_is_held_to_its_digits():
    loose = PAIR.but(beta=[-0.5, 0.5005])
    assert faults(loose.posed("c-svc")) == {}
    [dual] = loose.posed("c-svc", Bar(coef_u=1e-6)).duals
    assert not_passed(dual.findings) == {"dual.equality": "fail"}
    assert [finding.check for finding in dual.findings] == ["dual.box", "dual.equality", "dual.kkt"]
    assert dual.imbalance.measured == approx(5e-4)
    assert dual.imbalance.limit == approx(4e-6 * 1.0005 + 1024 * U * 0.5005)
    assert faults(INLIERS.posed("one-class", Bar(coef_u=1e-6))) == {}


def test_few_stored_digits_do_not_excuse_a_sum_that_moves_scores():
    coarse = PAIR.but(beta=[-0.5, 0.6]).posed("c-svc", Bar(coef_u=0.05))
    assert faults(coarse)["dual.equality"] == "fail"


@pytest.mark.parametrize(
    ("alpha", "bias", "is_stray"),
    [
        # Both rows are at C, and any bias within ±0.5 is optimal. The cap is 0.002.
        *[(0.25, side * 0.5019, False) for side in (-1, 1)],
        *[(0.25, side * 0.5021, True) for side in (-1, 1)],
        # An unfinished fit, whose free rows ask for the biases ±0.6.
        (0.2, 0.59, False),
        (0.2, 0.61, True),
    ],
)
def test_a_bias_is_stray_only_outside_its_interval(alpha, bias, is_stray):
    [dual] = PAIR.but(beta=[-alpha, alpha], bias=bias).posed("c-svc", C=0.25).duals
    assert dual.has_a_stray_bias == is_stray


WIDE = Fitted([-1, 1, -3, 3], [0, 1, 0, 1], [-0.5, 0.5, 0, 0])
CROWDED = Fitted([-1, 1, -1, 1, -5, 5], [0, 1] * 3, [-1 / 8, 1 / 8, -1 / 8, 1 / 8, 0, 0])


@pytest.mark.parametrize(
    ("fitted", "given", "shown", "C", "due", "is_in_doubt"),
    [
        # C = Σα / (ν·Σw).
        (WIDE, {}, "nu ≤ 0.5", 0.5, {}, True),
        (WIDE, {"nu": 0.25}, "nu ≤ 0.25", 1, {}, False),
        (WIDE, {"nu": 0.25, "sample_weight": [2] * 4}, "nu ≤ 0.25", 0.5, {}, False),
        (WIDE, {"nu": 1}, "nu ≤ 1", 0.25, {"dual.box": "fail", "dual.kkt": "blocked"}, False),
        (CROWDED, {}, "nu = 0.666667", 0.125, {}, False),
        (CROWDED, {"nu": 0.66666667}, "nu = 0.666667", 0.125, {}, False),
        (CROWDED, {"nu": 1 / 3}, "nu = 0.333333", 0.25, KKT, False),
        (WIDE.but(beta=[0] * 4), {}, "nu ≤ 1", 1, KKT, False),
    ],
)
def test_a_nu_svc_is_a_c_svc_at_the_C_that_nu_implies(fitted, given, shown, C, due, is_in_doubt):
    posed = fitted.posed("nu-svc", **given)
    assert (words(posed), faults(posed)) == ({"nu": shown}, due)
    assert (posed.duals[0].bar.C, bool(posed.doubt), posed.notes) == (C, is_in_doubt, [])


def test_all_pairs_of_a_nu_svc_share_the_smallest_nu():
    beta = [[-1 / 2, -1 / 18, 0], [1 / 2, 0, -1 / 8], [0, 1 / 18, 1 / 8], [0, 0, 0]]
    posed = Fitted([-2, 0, 4, -9], [0, 1, 2, 0], beta, [1, -1 / 3, -1]).posed("nu-svc")
    assert (words(posed), faults(posed)) == ({"nu": "nu ≤ 0.666667"}, {})
    assert [dual.bar.C for dual in posed.duals] == approx([1 / 2, 1 / 18, 3 / 16])


def test_a_nu_svc_is_granted_what_its_rescaling_does_to_tol():
    # With w = 1.2, the two free rows ask for the biases ±0.2.
    posed = PAIR.but(beta=[-0.6, 0.6]).posed("nu-svc", Bar(0.01), [2, 2], nu=0.1)
    [dual] = posed.duals
    assert (dual.bar.C, dual.bar.spread, dual.bar.scaled_tol) == approx((3, 0.4, 0.03))
    assert "by up to 3." in posed.notes[0]
    assert PAIR.posed("nu-svc", nu=0.25).notes == []
    task = task_on(PAIR.x, PAIR.y, "nu-svc", sample_weight=[2, 2])
    at_optimum = task.formulation.tolerance(Bar(0.01), task.parts[0], dual.certificate)
    assert at_optimum.scaled_tol == approx(0.03)


def test_a_negative_margin_is_told_from_swapped_classes():
    posed = Fitted([-5, 5], [0, 1], [0.4, -0.4]).posed("nu-svc")
    assert (posed.duals, posed.shown) == ([], {})
    [finding] = posed.extra_checks
    assert (not_passed([finding]), finding.mistake) == ({"dual.margin": "fail"}, "nu")
    swapped, one_right = Fitted([1, 3], [0, 1], [0.5, -0.5], 2), PAIR.but(beta=[2, 2])
    for other in swapped, one_right, one_right.but(beta=[-2, -2]), PAIR.but(beta=[-2, 2]):
        assert set(faults(other.posed("nu-svc"))) - {"dual.margin"}


@pytest.mark.parametrize(
    ("fitted", "given", "shown", "due"),
    [
        (INLIERS, {}, 0.5, {}),
        (INLIERS.but(beta=[2, 0.5, 0], bias=-6), {"sample_weight": [2, 1, 1]}, 0.625, {}),
        (INLIERS, {"nu": 0.6}, 0.6, {"dual.equality": "fail"}),
        (INLIERS.but(bias=-3.9), {}, 0.5, KKT),
        (INLIERS.but(beta=[0, 0, 0], bias=0), {}, 1, {"dual.equality": "fail"}),
    ],
)
def test_a_one_class_model_shows_nu_by_its_sum(fitted, given, shown, due):
    posed = fitted.posed("one-class", **given)
    assert (words(posed), faults(posed)) == ({"nu": f"nu = {shown}"}, due)


UNPINNED = {"dual.epsilon": "inconclusive"}


@pytest.mark.parametrize(
    ("fitted", "given", "C", "epsilon", "due"),
    [
        (TUBE, {}, "= 1", 0.5, {}),
        (TUBE, {"sample_weight": [4] * 4}, "= 0.25", 0.5, {}),
        (TUBE, {"epsilon": 0.25}, "= 1", 0.25, KKT),
        (TUBE.but(bias=10.1), {}, "= 1", 0.5, KKT),
        (EDGES, {"C": 2}, "≥ 2", 0.5, {}),
        (EDGES, {"epsilon": 0.5}, "≥ 0.75", 0.5, {}),
        (EDGES.but(beta=[-1, 1]), {"C": 2}, "≥ 2", 0, {}),
        # Both rows may be at C, so any tube from 0 to 0.5 suits them.
        (EDGES, {}, "= 0.75", 0.25, UNPINNED),
        (EDGES.but(beta=[0, 0]), {}, "≥ 1", 2, UNPINNED),
        # An edge may be loose by ten times the cap of 0.002.
        (EDGES.but(y=[8.481, 11.519]), {}, "= 0.75", 0.0095, {}),
        (EDGES.but(y=[8.479, 11.521]), {}, "= 0.75", 0.0105, UNPINNED),
        # A coefficient that is nearly C is still free, if the fit is optimal that way.
        (Fitted([0] * 3, [2, -2, 1.5], [0.995, -0.995, 0]), {"C": 1}, "≥ 1", 2, {}),
        (EDGES.but(beta=[0, 0]), {"epsilon": 3}, "≥ 1", 3, {}),
    ],
)
def test_an_svr_shows_its_tube_by_its_free_rows(fitted, given, C, epsilon, due):
    posed = fitted.posed("epsilon-svr", **given)
    assert words(posed) == {"C": f"C {C}", "epsilon": f"epsilon ≈ {epsilon}"}
    assert (faults(posed), posed.notes) == (due, [])


def test_an_svr_has_the_objective_of_the_tube_that_it_shows():
    [dual] = TUBE.posed("epsilon-svr").duals
    assert dual.certificate.objective == approx(1.5**2 / 2 + 2 * (5 - 0.5))


@pytest.mark.parametrize("sign", [-1, 1])
def test_one_pinned_edge_of_the_tube_is_not_enough(sign):
    # Scores are 0. The errors of 1 are free, that of −3 is at C, and the next one is 0.5.
    fitted = Fitted([0] * 4, [1, 1, -3, 0.5], [0.5, 0.5, -1, 0]).times(sign)
    posed = fitted.posed("epsilon-svr")
    assert (words(posed)["C"], faults(posed)) == ("C = 1", UNPINNED)
    [finding] = posed.extra_checks
    # Most targets lie 0.25 from their median.
    assert (finding.measured, finding.limit) == approx((3.5 / 2, 0.02 * 0.25))
    assert "give epsilon" in finding.cause


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_residue_at_either_bound_does_not_move_the_tube(unit):
    beta = [-0.75, 0.75, 0.995, -0.995, 0.005, -0.005]
    fitted = Fitted([-1, 1, 0, 0, 0, 0], [8, 12, 15, 5, 10, 10], beta, 10).times(unit)
    posed = fitted.posed("epsilon-svr", Bar(1e-6), C=unit)
    assert posed.shown["epsilon"].facts == approx({"epsilon": 0.5 * unit})


@pytest.mark.parametrize("type", ["epsilon-svr", "nu-svr"])
def test_a_regression_is_held_to_the_spread_of_its_targets(type):
    # The targets that have weight lie 0.002 and 0.005 from their median.
    wild = Fitted([*TUBE.x, 0], [*TUBE.y, 999], [*TUBE.beta, 0], 10).times(1e-3)
    posed = wild.posed(type, Bar(single=True), [1, 1, 1, 1, 0])
    bar = posed.duals[0].bar
    assert (bar.spread, bar.cap, bar.bias_rounding / U) == approx((0.0035, 0.02 * 0.0035, 0.01))
    assert "about 0.0035, so a pass needs a violation within 7e-05" in posed.notes[0]


NU = {"dual.nu": "fail"}


@pytest.mark.parametrize(
    ("fitted", "given", "C", "nu", "due"),
    [
        # Σ|β| = ν·C·Σw.
        (TUBE, {}, "= 1", "= 0.875", {}),
        (TUBE, {"sample_weight": [2] * 4}, "= 0.5", "= 0.875", {}),
        (TUBE, {"nu": 0.875, "sample_weight": [2] * 4}, "= 0.5", "= 0.875", {}),
        (TUBE, {"C": 1, "nu": 0.5}, "= 1", "= 0.5", NU),
        (TUBE, {"nu": 1}, "= 1", "= 1", NU),
        (EDGES, {"nu": 0.25}, "≥ 3", "≤ 0.25", {}),
        (EDGES, {"C": 3}, "≥ 3", "≤ 0.25", {}),
        (EDGES, {"C": 0.75}, "= 0.75", "= 1", {}),
        (EDGES, {}, "= 0.75", "= 1", UNPINNED),
        (Fitted(EDGES.x * 2, EDGES.y * 2, [-0.375, 0.375] * 2, 10), {}, "= 0.375", "= 1", {}),
        (EDGES.but(beta=[0, 0]), {}, "≥ 1", "≤ 0", UNPINNED),
        # A closed tube excuses too small a sum, and never too large a one.
        (EDGES.but(beta=[-1, 1]), {"C": 4, "nu": 0.5}, "≥ 4", "≤ 0.5", {}),
        (EDGES.but(beta=[-1, 1]), {"C": 4, "nu": 0.2}, "≥ 4", "≤ 0.2", NU),
        (EDGES.times(1e-3), {"C": 1, "nu": 0.5}, "≥ 1", "≤ 0.5", {"dual.nu": "inconclusive"}),
    ],
)
def test_a_nu_svr_must_have_the_sum_that_nu_requires(fitted, given, C, nu, due):
    posed = fitted.posed("nu-svr", **given)
    assert (words(posed), faults(posed)) == ({"C": f"C {C}", "nu": f"nu {nu}"}, due)


def test_what_a_nu_svr_is_told():
    [finding] = TUBE.times(2).posed("nu-svr", Bar(u=1e-3), C=2, nu=0.5).extra_checks
    assert finding.message == "sum|alpha| is 7; nu = 0.5 requires 4"
    assert (finding.measured, finding.limit) == approx((3, 0.01 * 2 + 4e-3 * 4))
    assert "give nu" in EDGES.posed("nu-svr").extra_checks[0].cause


def test_a_linear_models_coefficients_need_every_setting():
    stated = {"C": 0.5, "loss": "squared_hinge", "fit_intercept": True, "intercept_scaling": 1}
    # Each row's margin 2α falls short of 1 by α/(2C).
    assert faults(PAIR.but(beta=[-1 / 3, 1 / 3]).posed("linear-svc", **stated)) == {}
    assert faults(PAIR.posed("linear-svc", **stated)) == KKT
    with pytest.raises(InputError, match="do not show its C and loss:"):
        PAIR.posed("linear-svc", fit_intercept=True, intercept_scaling=1)


def test_a_penalised_bias_is_the_sum_of_the_coefficients():
    # The errors are ε = 0.5 at w = 1.5 and b = 10, where Σβx = w and Σβ = b.
    stated = TYPES["linear-svr"].stating(C=9, epsilon=0.5).with_defaults().settings
    fitted = Fitted([-1, 1], [9, 12], [4.25, 5.75], 10)
    posed = fitted.posed("linear-svr", Bar(coef_u=1e-6), **stated)
    assert (faults(posed), posed.duals[0].bar.spread) == ({}, 1.5)
