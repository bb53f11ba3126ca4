import io
from itertools import product

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from scipy.special import j1

from svm_verify.core.errors import InputError
from svm_verify.kernels.kernel import Kernel
from svm_verify.mercer import check_gram, check_kernel
from svm_verify.mercer.spectrum import try_spectrum


def expanded(A, B):
    return np.maximum((A * A).sum(1)[:, None] + (B * B).sum(1) - 2 * A @ B.T, 0)


VALID = {
    "rbf": lambda A, B: np.exp(-0.7 * expanded(A, B)),
    "rbf on scaled points": lambda A, B: np.exp(-expanded(A / 0.3, B / 0.3)),
    "laplacian": lambda A, B: np.exp(-cdist(A, B, "cityblock") / A.shape[1]),
    "euclidean laplacian": lambda A, B: np.exp(-np.sqrt(expanded(A / 1.7, B / 1.7))),
    "linear": lambda A, B: A @ B.T,
    "cubic": lambda A, B: (0.3 * A @ B.T + 1) ** 3,
    "homogeneous ninth power": lambda A, B: (0.1 * A @ B.T) ** 9,
}
INVALID = {
    "sigmoid": Kernel("sigmoid", gamma=0.01).matrix,
    "sigmoid with an offset": Kernel("sigmoid", coef0=1.0).matrix,
    "cubed distance": lambda A, B: np.exp(-(cdist(A, B) ** 3)),
    "barely too steep": lambda A, B: np.exp(-(cdist(A, B) ** 2.1)),
    "distance": cdist,
    "negative coef0": Kernel("poly", degree=2, coef0=-0.01).matrix,
}


def in_precision(function, dtype):
    return lambda A, B: function(A.astype(dtype), B.astype(dtype)).astype(dtype)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(pytest.param(name, np.float32, marks=pytest.mark.slow) for name in VALID),
        ("rbf", np.float64),
    ],
)
def test_a_kernel_passes_as_evidence_only(name, dtype):
    result = check_kernel(in_precision(VALID[name], dtype))
    assert result.verdict == "pass"
    assert "not proof" in result.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_verdicts_hold_for_any_seed(dtype):
    for seed in range(10):
        for verdict, functions in (("pass", VALID), ("fail", INVALID)):
            for name, function in functions.items():
                result = check_kernel(in_precision(function, dtype), seed=seed)
                assert result.verdict == verdict, (name, seed)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", INVALID)
def test_a_refutation_has_a_small_witness_that_holds(name, dtype):
    result = check_kernel(in_precision(INVALID[name], dtype))
    points, v = (np.array(result.facts["witness"][key]) for key in ("points", "v"))
    assert result.verdict == "fail"
    assert len(points) <= 4
    assert v @ INVALID[name](points, points) @ v < 0


def test_a_function_of_two_points_is_understood():
    assert check_kernel(np.dot, features=2).verdict == "pass"
    assert check_kernel(lambda x, z: np.linalg.norm(x - z)).verdict == "fail"


def test_asymmetry_is_refuted():
    (finding,) = check_kernel(lambda A, B: A @ B.T + A[:, :1]).failures
    assert finding.check == "mercer.symmetry"


def test_a_domain_of_positive_points_is_respected():
    def minimum(A, B):
        return np.minimum(A[:, None], B).sum(axis=2)

    assert check_kernel(minimum).verdict == "fail"
    assert check_kernel(minimum, positive=True).verdict == "pass"


def test_nan_never_passes():
    assert check_kernel(lambda A, B: np.sqrt(A) @ np.sqrt(B).T).verdict == "inconclusive"


def test_a_fault_as_small_as_float32_rounding_does_not_pass_in_float64():
    def dented(A, B):
        return VALID["rbf"](A, B) - 1e-8 * (cdist(A, B) == 0)

    assert check_kernel(dented).verdict == "inconclusive"


def test_a_function_that_raises_is_bad_input():
    with pytest.raises(InputError, match="--features"):
        check_kernel(lambda x, z: x[5] * z[5])


def saved(K, style):
    text = io.StringIO()
    np.savetxt(text, K, fmt=style)
    return np.loadtxt(io.StringIO(text.getvalue()))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("style", ["%.18e", "%s", "%.8g", "%g", "%.6f", "%.4f"])
@pytest.mark.parametrize("name", ["rbf", "linear", "cubic"])
def test_stored_digits_are_allowed_for(name, style, dtype):
    X = np.random.default_rng(0).normal(size=(80, 2))
    K = in_precision(VALID[name], dtype)(X, X)
    assert check_gram(saved(K, style)).verdict == "pass"
    assert check_gram(saved(K - 0.02 * np.eye(80, dtype=dtype), style)).verdict == "fail"


def test_two_decimals_neither_refute_nor_clear():
    X = np.random.default_rng(0).normal(size=(80, 2))
    assert check_gram(VALID["rbf"](X, X).round(2)).verdict == "inconclusive"


def test_typed_matrices_are_exact():
    assert check_gram([[1, 1], [1, 1]]).verdict == "pass"
    assert check_gram([[0, 0], [0, 0]]).verdict == "pass"
    assert check_gram([[1, 2], [2, 1]]).facts["witness"]["rows"] == [0, 1]
    assert check_gram([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]]).verdict == "fail"


@pytest.mark.parametrize(
    ("matrix", "cause"), [([[1, 2, 3], [2, 1, 3]], "square"), ([[1, np.nan], [0, 1]], "NaN")]
)
def test_bad_matrices_are_refused(matrix, cause):
    with pytest.raises(InputError, match=cause):
        check_gram(matrix)


@pytest.mark.parametrize("features", [None, 2, 5])
@pytest.mark.parametrize("width", [0.3, 1, 5])
def test_the_triangle_is_refuted_beyond_one_dimension(width, features):
    def triangle(A, B):
        return np.maximum(1 - cdist(A, B) / width, 0)

    assert check_kernel(triangle, features=features).verdict == "fail"
    assert check_kernel(triangle, features=1).verdict == "pass"


@pytest.mark.parametrize(
    "function",
    [
        lambda A, B: np.exp(-cdist(A, B, "minkowski", p=3)),
        lambda A, B: np.sign(abs(A) @ abs(B).T),
    ],
    ids=["3-norm", "shares a feature"],
)
def test_faults_that_need_a_lattice_or_a_zero_are_refuted(function):
    assert check_kernel(function).verdict == "fail"


def test_the_cosine_is_never_asked_about_the_origin():
    assert check_kernel(lambda A, B: 1 - cdist(A, B, "cosine")).verdict == "pass"


def inside(r):
    return np.maximum(1 - r, 0)


# Each is a kernel up to some dimension only, or in none.
PROFILES = {
    "spherical": lambda r: inside(r) ** 2 * (1 + r / 2),
    "circular": lambda r: np.arccos(np.minimum(r, 1)) - r * np.sqrt(inside(r * r)),
    "epanechnikov": lambda r: inside(r * r),
    "wave": np.sinc,
    "askey": lambda r: inside(r) ** 2,
    "wendland": lambda r: inside(r) ** 4 * (4 * r + 1),
    "smoother wendland": lambda r: inside(r) ** 6 * (35 * r * r + 18 * r + 3),
    "damped cosine": lambda r: np.exp(-3 * r) * np.cos(r),
    "gaussian cut at 5 deviations": lambda r: np.exp(-r * r / 2) * (r < 5),
    "power 2.001": lambda r: np.exp(-(r**2.001)),
    "gaussian less a constant": lambda r: np.exp(-r * r) - 1e-6,
}


def of_distance(name, width=1):
    return lambda A, B: PROFILES[name](cdist(A, B) / width)


@pytest.mark.slow
@pytest.mark.parametrize(
    "width", [1, *(pytest.param(width, marks=pytest.mark.slow) for width in (0.013, 0.4, 7, 170))]
)
@pytest.mark.parametrize("name", PROFILES)
def test_a_fault_that_needs_many_dimensions_or_points_is_refuted(name, width):
    function = of_distance(name, width)
    result = check_kernel(function)
    assert result.verdict == "fail"
    if len((witness := result.facts["witness"]).get("v", [])) in range(1, 1025):
        points, v = np.array(witness["points"]), np.array(witness["v"])
        form = v @ function(points, points) @ v
        assert form == pytest.approx(-result.findings[0].measured, rel=1e-6)


@pytest.mark.parametrize(("features", "constant"), [(1, 1e-3), (2, 1e-6)])
def test_a_negative_mean_is_refuted_in_few_dimensions(features, constant):
    result = check_kernel(
        lambda A, B: np.exp(-cdist(A, B, "sqeuclidean")) - constant, features=features
    )
    assert result.verdict == "fail"
    # Under v = exp(−‖x‖²/s²), the constant outweighs the Gaussian once s is wide enough.
    wave = result.facts["witness"]["wave"]
    assert wave["frequency"] == 0
    assert (1 + 2 * wave["width"] ** 2) ** (-features / 2) < constant


def test_a_witness_too_large_to_list_holds_when_summed_another_way():
    result = check_kernel(of_distance("wendland"))
    grid = result.facts["witness"]["grid"]
    axes, (low, high) = grid["axes"], grid["coordinates"]
    assert (grid["factors"], "points" in result.facts["witness"]) == ([1, -1], False)
    # Every corner of a cube sees the others alike, so one row of K·v gives them all.
    corners = np.array(list(product([low, high], repeat=axes)))
    v = (-1) ** (corners == high).sum(axis=1)
    form = len(v) * of_distance("wendland")(corners[:1], corners)[0] @ v
    assert form == pytest.approx(-result.findings[0].measured)


@pytest.mark.parametrize(("name", "last_valid"), [("circular", 2), ("spherical", 3), ("wave", 3)])
def test_the_verdict_turns_at_the_dimension_that_theory_gives(name, last_valid):
    valid = check_kernel(of_distance(name), features=last_valid)
    assert valid.verdict == "pass"
    assert f"64 points in dimension {last_valid} only" in valid.notes[1]
    assert check_kernel(of_distance(name), features=last_valid + 1).verdict == "fail"


def test_a_fault_is_found_beside_a_part_that_is_no_function_of_distance():
    assert check_kernel(lambda A, B: of_distance("spherical")(A, B) + A @ B.T).verdict == "fail"


@pytest.mark.parametrize(
    "function",
    [
        lambda A, B: inside(abs(A[:, None] - B) / 3).prod(axis=2),
        lambda A, B: np.exp(-cdist(A, B, "sqeuclidean", w=[1, 1.00001, 1.00002, 1, 1])),
        lambda A, B: np.cos(A.sum(axis=1)[:, None] - B.sum(axis=1)),
    ],
    ids=["product of triangles", "nearly equal widths", "plane wave"],
)
def test_a_kernel_is_not_mistaken_for_a_function_of_distance(function):
    assert check_kernel(function, features=5).verdict == "pass"


@pytest.mark.slow
@pytest.mark.parametrize(
    "store", [lambda K: K, lambda K: K.astype(np.float32), lambda K: K.round(5)]
)
@pytest.mark.parametrize("name", ["rbf", "linear"])
def test_a_large_singular_matrix_passes_and_any_dent_in_it_fails(name, store):
    rng = np.random.default_rng(0)
    X, signs = rng.normal(size=(400, 2)), rng.choice([-1, 1], 400)
    K, last = VALID[name](X, X), np.arange(400) == 399
    assert check_gram(store(K)).verdict == "pass"
    for dent in (np.diag(last) / 2, np.eye(400) / 100, np.outer(signs, signs) / 1000):
        witness = (result := check_gram(store(K - dent))).facts["witness"]
        rows, v = witness["rows"], np.array(witness["v"])
        assert result.verdict == "fail"
        assert v @ (K - dent)[np.ix_(rows, rows)] @ v < 0
    K[390, 7] += 0.01
    assert check_gram(store(K)).facts["witness"]["rows"] == [7, 390]


def test_a_large_matrix_with_a_dent_that_float32_could_make_is_inconclusive():
    X = np.random.default_rng(0).normal(size=(400, 2))
    assert check_gram(VALID["rbf"](X, X) - 1e-8 * np.eye(400)).verdict == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 37])
@pytest.mark.parametrize(("name", "verdict"), [("askey", "fail"), ("wendland", "inconclusive")])
def test_a_function_that_is_barely_no_kernel_in_its_dimension_does_not_pass(name, verdict, width):
    """Both are kernels up to three dimensions. Wendland's dips by less than float32 can round."""
    assert check_kernel(of_distance(name, width), features=3).verdict == "pass"
    result = check_kernel(of_distance(name, width), features=4)
    assert (result.verdict, result.facts["witness"]["wave"]["features"]) == (verdict, 4)


def test_a_wave_that_fills_space_holds_when_integrated_another_way():
    wave = check_kernel(of_distance("askey"), features=4).facts["witness"]["wave"]

    def term(r):  # In four dimensions, the mean of a cosine over directions is J₁(u)·2/u.
        fading = np.exp(-((r / wave["width"]) ** 2) / 2)
        return (1 - r) ** 2 * fading * j1(wave["frequency"] * r) * r * r

    value, error = quad(term, 0, 1, limit=500, epsabs=1e-13)
    assert value < -error


@pytest.mark.parametrize("period", [0.01, 1, 3])
def test_a_periodic_kernel_is_not_refuted_where_it_outruns_the_distances_tried(period):
    def periodic(A, B):
        return np.exp(-2 * np.sin(np.pi * cdist(A, B) / period) ** 2)

    assert try_spectrum("it", periodic, 1, np.random.default_rng(0)) is None
