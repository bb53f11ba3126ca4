from fractions import Fraction
from math import exp, tanh

import numpy as np
import pytest

from svm_reference.kernels import gram

A, B = np.array([[1.0, 2.0]]), np.array([[3.0, -1.0], [1.0, 2.0]])


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("linear", [1, 5]),
        ("poly", [2.25**3, 3.25**3]),
        ("sigmoid", [tanh(2.25), tanh(3.25)]),
        ("rbf", [exp(-13 / 4), 1]),
    ],
)
def test_values_worked_by_hand(kernel, expected):
    np.testing.assert_allclose(gram(kernel, A, B, 0.25, 3, 2), [expected], rtol=1e-15)


def test_rbf_loses_nothing_far_from_the_origin():
    assert (gram("rbf", A + 1e12, B + 1e12, 0.25, 3, 0) == gram("rbf", A, B, 0.25, 3, 0)).all()


def test_poly_keeps_fractions_exact():
    X = np.array([[Fraction(1, 3)]])
    assert gram("poly", X, X, Fraction(1, 2), 2, 1)[0, 0] == Fraction(361, 324)


def test_an_unknown_kernel_is_refused():
    with pytest.raises(ValueError, match="unknown kernel 'cubic'"):
        gram("cubic", A, B, 1, 3, 0)
