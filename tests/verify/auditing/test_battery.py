import numpy as np
import pytest
from scipy import sparse

from svm_verify.auditing.requests import requests_for
from svm_verify.auditing.selection import choose_cases
from svm_verify.cases.c_svc import CORE
from svm_verify.cases.case import draw_task
from svm_verify.cases.catalogue import cases_in
from svm_verify.checks.envelope import envelope_of, free_rows
from svm_verify.checks.probes import choose_probes
from svm_verify.core.arrays import dense
from svm_verify.core.certificate import measure
from svm_verify.core.errors import InputError
from svm_verify.formulations.tasks import make_task
from svm_verify.optimum.api import solve_task
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.envelopes import is_conclusive


def drawn(name, seed=0, *, exporter=False):
    (case,) = choose_cases(suite="all", only=name)
    task, optimum = draw_task(case, seed, 1e-3)
    return requests_for(case, task, optimum, Bar(), seed, exporter=exporter), optimum


def test_names_are_unique_and_no_name_is_a_tag():
    names = [case.name for case in cases_in("all")]
    assert len(set(names)) == len(names)
    assert not set(names) & {tag for case in cases_in("all") for tag in case.tags}


@pytest.mark.parametrize("case", cases_in("all", ["c-svc"]), ids=lambda case: case.name)
def test_every_case_is_exact_in_float32_and_has_a_certified_optimum(case):
    requests, optimum = drawn(case.name, seed=3)
    task = requests[0].task
    for numbers in (dense(task.X), dense(requests[0].probes), task.row_C):
        assert np.array_equal(numbers, numbers.astype(np.float32))
    assert optimum.certified
    # Long runs have large sums, on which an all-float32 solver is inconclusive.
    if case in CORE and not case.tags & {"shrinking", "cache", "heavy"}:
        for best in optimum.certificates:
            assert is_conclusive(Bar(), best.S, measure(best.problem, best.fit, single=True).S)
            assert envelope_of(best, Bar()).stable or "large" in case.tags


def test_a_seed_fixes_the_case_and_another_draws_a_fresh_one():
    first, again, other = (drawn("rbf-overlapping", seed)[0][0] for seed in (1, 1, 2))
    assert np.array_equal(first.task.X, again.task.X)
    assert np.array_equal(first.probes, again.probes)
    assert not np.array_equal(first.task.X, other.task.X)


@pytest.mark.parametrize("count", [33, 257, 513])
def test_support_vector_counts_are_just_past_a_power_of_two(count):
    assert len(drawn(f"rbf-vectors-{count}")[1].support) == count


def test_a_row_that_is_no_support_vector_ends_the_narrowed_interval():
    (best,) = drawn("linear-narrowed-interval")[1].certificates
    assert not free_rows(best).size
    assert np.isin(best.r[best.fit.beta == 0], best.bias_interval).any()


def test_labels_are_probed_just_beyond_the_bound_on_both_sides():
    (request,), optimum = drawn("rbf-overlapping")
    radius = envelope_of(optimum.certificates[0], Bar()).radius(request.probes)
    ratio = optimum.decision_function(request.probes) / radius
    assert ((ratio > 1) & (ratio < 1.25)).sum() >= 12
    assert ((ratio < -1) & (ratio > -1.25)).sum() >= 12


def test_an_exporter_is_probed_closer_still():
    (request,), optimum = drawn("rbf-overlapping", exporter=True)
    assert request.model is optimum.model
    assert (np.abs(optimum.decision_function(request.probes)) < 2e-4).sum() >= 24


@pytest.mark.parametrize("name", ["rbf-constant-column", "rbf-empty-sparse", "rbf-wide"])
@pytest.mark.parametrize("exporter", [False, True])
def test_probes_leave_the_flat_that_the_rows_span(name, exporter):
    (request,), _ = drawn(name, exporter=exporter)
    X, probes = dense(request.task.X), dense(request.probes)
    assert np.linalg.matrix_rank(probes - X[0], tol=0.01) > np.linalg.matrix_rank(X - X[0])
    assert np.ptp(probes, axis=0).all()


def test_probes_of_a_huge_sparse_table_stay_sparse():
    task = make_task(sparse.eye_array(4, 100_000), [0, 1, 0, 1], gamma=0.5)
    best = solve_task(task)
    probes = choose_probes(task, best.model, Bar(), np.random.default_rng(0), best.certificates)
    assert probes[:, 4:].nnz
    assert np.diff(probes.indptr).max() < 2000


@pytest.mark.parametrize("name", ["rbf-sparse-scale", "poly-gamma-scale"])
def test_the_word_for_gamma_is_sent_for_sparse_rows_and_other_kernels(name):
    assert {drawn(name, seed)[0][0].gamma_word for seed in range(8)} == {"scale"}


def test_a_shrunk_case_is_no_longer_called_balanced():
    (case,) = choose_cases(only="linear-balanced")
    task = draw_task(case, 0, 1e-3)[0].subset(np.arange(15))
    assert not requests_for(case, task, solve_task(task), Bar(), 0, exporter=False)[0].balanced


def test_tags_say_how_the_target_is_asked():
    assert drawn("linear-batch-4097")[0][0].probes.shape[0] == 4097
    assert len({request.seed for request in drawn("rbf-repeats")[0]}) == 24
    assert drawn("rbf-refit")[0][0].earlier is not None
    assert drawn("rbf-two-models")[0][0].later is not None
    assert drawn("rbf-balanced")[0][0].balanced
    assert np.abs(drawn("linear-far-probes")[0][0].probes).max() > 100
    assert drawn("rbf-sparse")[0][0].task.X.has_sorted_indices
    assert not drawn("rbf-unsorted-sparse")[0][0].task.X.has_sorted_indices


def test_cases_are_chosen_by_tag_name_and_pattern():
    chosen = choose_cases(
        only=["weights, RBF-ring"], skip="linear multiclass sparse *-both-* refit clone"
    )
    assert [case.name for case in chosen] == ["rbf-ring", "rbf-sample-weights", "rbf-class-weights"]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"only": "wieghts"}, "did you mean 'weights'"),
        ({"skip": "zzz"}, "the tags are"),
        ({"only": "zero-weights"}, "not in the core suite"),
        ({"only": "sparse", "skip": "sparse"}, "also skipped"),
        ({"suite": "most"}, "unknown suite"),
        ({"C": 3}, "C applies only with data"),
        ({"data": "sonar", "only": "rbf"}, "choose one of"),
        ({"data": np.eye(2)}, "data must be"),
    ],
)
def test_a_bad_choice_is_named(choice, message):
    with pytest.raises(InputError, match=message):
        choose_cases(**choice)
