import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from svm_verify.core.errors import InputError
from svm_verify.kernels import compiled_gaussians
from svm_verify.kernels.kernel import Kernel
from svm_verify.kernels.threads import spread

# An RBF exponent adds terms of total size 4 * 16, through about four roundings.
ROUNDING = 256 * 2.0**-53
KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.3),
    Kernel("rbf", 40.0),
    Kernel("rbf", 0.0),
    *(Kernel("poly", 0.5, degree, -1.0) for degree in (0, 1, 2, 5)),
    Kernel("sigmoid", 0.2, coef0=-0.5),
]


@pytest.fixture(autouse=True, params=["numpy", "compiled"])
def loop(request, monkeypatch):
    is_compiled = request.param == "compiled"
    monkeypatch.setattr(compiled_gaussians, "_is_worth_loading", lambda entries: is_compiled)


def by_definition(kernel, Z, X):
    if kernel.name == "rbf":
        return np.exp(-kernel.gamma * ((Z[:, None] - X) ** 2).sum(axis=2))
    inner = kernel.gamma * Z @ X.T + kernel.coef0
    return {"linear": Z @ X.T, "poly": inner**kernel.degree, "sigmoid": np.tanh(inner)}[kernel.name]


def assert_sums(sums, K, beta):
    size = np.abs(K) @ np.abs(beta)
    assert np.abs(sums.value - K @ beta).max() <= ROUNDING * size.max()
    assert np.abs(sums.size - size).max() <= ROUNDING * size.max()


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (700, 800)])
def test_sums_and_matrix_match_the_definition(kernel, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[1], 3))
    Z = X[rng.integers(len(X), size=shape[0])] + 0.1
    beta = rng.normal(size=len(X)) * (np.arange(len(X)) % 5 != 1)
    K = by_definition(kernel, Z, X)
    assert_sums(kernel.sums(Z, X, beta), K, beta)
    np.testing.assert_allclose(kernel.matrix(Z, X), K, rtol=0, atol=ROUNDING * np.abs(K).max())


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("width", [20, 2000])
def test_sparse_rows_give_what_dense_rows_give(kernel, width):
    X = sparse.random_array((60, width), density=20 / width, rng=0, format="csr")
    beta = np.random.default_rng(0).normal(size=60)
    K = by_definition(kernel, X[:25].toarray(), X.toarray())
    assert_sums(kernel.sums(X[:25], X, beta), K, beta)
    assert_sums(kernel.sums(X[:25].toarray(), X, beta), K, beta)


def test_the_width_of_sparse_rows_costs_nothing():
    X = sparse.csr_array(([1.0, 2.0], [0, 2**40], [0, 1, 2]), shape=(2, 2**40 + 1))
    np.testing.assert_allclose(Kernel("rbf").matrix(X, X), np.exp([[0, -5], [-5, 0]]))


@pytest.mark.parametrize("kernel", KERNELS[:2] + KERNELS[-1:], ids=str)
def test_mostly_zero_coefficients_of_many_pairs(kernel):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(500, 2))
    beta = rng.normal(size=(500, 45)) * (rng.random((500, 45)) < 0.04)
    assert_sums(kernel.sums(X[:50], X, beta), by_definition(kernel, X[:50], X), beta)


@pytest.mark.parametrize("offsets", [[1e8], [-1e8, 1e8], [0, 30], [0, 0, 0, 1e12]])
def test_rbf_is_accurate_far_from_the_origin_and_from_the_centre(offsets):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(120, 2)) + np.resize(offsets, 120)[:, None]
    K = by_definition(Kernel("rbf"), X, X)
    np.testing.assert_allclose(Kernel("rbf").matrix(X, X), K, rtol=0, atol=ROUNDING)


def test_exp_is_good_to_the_last_bits_and_is_1_at_0():
    x = np.r_[0, np.random.default_rng(0).uniform(0, 20, 5000).round(3)][:, None].astype(np.float32)
    values = Kernel("rbf", 2.0).matrix(x.astype(float), np.array([[0.0], [40.0]]))[:, 0]
    exponents = -2 * x[:, 0].astype(np.longdouble) ** 2
    assert values[0] == 1
    near = exponents > -3
    assert np.abs(values / np.exp(exponents) - 1)[near].max() < 4 * 2.0**-53


@pytest.mark.parametrize("zeros", [0, 0.9])
def test_float32_tiles_are_good_to_five_digits(zeros):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40)) * (rng.random((300, 40)) > zeros)
    kernel, beta = Kernel("rbf", 0.02), rng.normal(size=300)
    rough, K = kernel.tiles(X, X).rough(), by_definition(kernel, X, X)
    np.testing.assert_allclose(rough.matrix(), K, atol=1e-5)
    np.testing.assert_allclose(rough.times(beta), K @ beta, atol=1e-4)
    assert_sums(kernel.sums(X, X, beta), K, beta)


def test_linear_sums_survive_an_offset():
    X = 1e8 + np.array([[0.0], [1.0], [2.0]])
    value = Kernel("linear").sums(X, X, np.array([-0.1, 0.0, 0.1])).value
    np.testing.assert_allclose(np.diff(value), 0.2, atol=1e-7)


def test_single_precision_weights_each_term_by_its_norms():
    X = np.random.default_rng(3).normal(size=(9, 2))
    kernel, beta, norms = Kernel("rbf", 0.5), np.linspace(-1, 1, 9), (X**2).sum(axis=1)
    weighted = by_definition(kernel, X, X) * (1 + 0.5 * np.add.outer(norms, norms))
    np.testing.assert_allclose(kernel.sums(X, X, beta, single=True).size, weighted @ np.abs(beta))


def test_memory_does_not_grow_as_the_square():
    X = np.random.default_rng(4).normal(size=(5000, 2))
    Kernel("rbf").sums(X[:9], X[:9], np.ones(9))
    tracemalloc.start()
    with threadpool_limits(2):
        Kernel("rbf").sums(X, X, np.ones(5000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 20


@pytest.mark.parametrize(
    ("kernel", "scale", "message"),
    [
        (Kernel("poly", degree=400), 10, "overflows"),
        (Kernel("linear"), 1e200, "overflows"),
        (Kernel("rbf"), 1e200, "overflows"),
        (Kernel("callable", function=lambda A, B: A @ B.T * np.nan), 1, "NaN"),
        (Kernel("callable", function=lambda A, B: 1.0), 1, r"returned shape \(\)"),
        (Kernel("callable", function=lambda A, B: "one"), 1, "real numbers"),
    ],
)
def test_unusable_kernel_values_are_refused(kernel, scale, message):
    X = scale * np.array([[1.0], [2.0]])
    with pytest.raises(InputError, match=message):
        kernel.sums(X, X, np.ones(2))


def test_an_error_in_any_thread_arrives_and_blas_gets_its_threads_back():
    def work(job):
        if job == 50:
            raise InputError("stop")

    with threadpool_limits(2):
        before, running = threadpool_info(), threading.active_count()
        with pytest.raises(InputError):
            spread(work, range(100))
        assert (threadpool_info(), threading.active_count()) == (before, running)


@pytest.mark.slow
@pytest.mark.parametrize("loop", ["numpy"], indirect=True)
def test_a_certificate_of_ordinary_size_does_not_import_numba(loop):
    program = """
import sys, numpy as np
from svm_verify import certify
from sklearn.svm import SVC
X = np.random.default_rng(0).normal(size=(2000, 4))
certify(SVC().fit(X[:, 1:], X[:, 0] > 0), X[:, 1:], X[:, 0] > 0)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("gamma", [0.3, 40.0])
@pytest.mark.parametrize("share", [0.7, 1.0])
def test_a_table_against_itself_matches_the_definition_on_any_cores(gamma, share):
    rng, kernel = np.random.default_rng(2), Kernel("rbf", gamma)
    X = rng.normal(size=(1101, 3))
    beta = rng.normal(size=len(X)) * (rng.random(len(X)) < share)
    sums = kernel.sums(X, X, beta)
    assert_sums(sums, by_definition(kernel, X, X), beta)
    with threadpool_limits(1):
        assert np.array_equal(kernel.sums(X, X, beta).value, sums.value)
    widened = kernel.sums(X, X, beta, single=True).size
    np.testing.assert_allclose(widened, kernel.sums(X.copy(), X, beta, single=True).size)
