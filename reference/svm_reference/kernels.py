"""K(a, b) for every row a of A and b of B. `linear` and `poly` also keep Fractions exact."""

import numpy as np

from .smo import Array, Number


def linear(A: Array, B: Array) -> Array:
    """⟨a, b⟩"""
    return A @ B.T


def poly(A: Array, B: Array, gamma: Number, degree: int, coef0: Number) -> Array:
    """(γ⟨a, b⟩ + coef0)^degree"""
    return (gamma * linear(A, B) + coef0) ** degree


def sigmoid(A: Array, B: Array, gamma: float, coef0: float) -> Array:
    """tanh(γ⟨a, b⟩ + coef0), which in general is not positive semidefinite."""
    return np.tanh(gamma * linear(A, B) + coef0)


def rbf(A: Array, B: Array, gamma: float) -> Array:
    """exp(−γ‖a − b‖²), from differences: ‖a‖² + ‖b‖² − 2⟨a, b⟩ cancels far from the origin."""
    from scipy.spatial.distance import cdist

    return np.exp(-gamma * cdist(A, B, "sqeuclidean"))


def gram(kernel: str, A: Array, B: Array, gamma: Number, degree: int, coef0: Number) -> Array:
    """The kernel of that name, given the settings that it reads."""
    match kernel:
        case "linear":
            return linear(A, B)
        case "poly":
            return poly(A, B, gamma, degree, coef0)
        case "sigmoid":
            return sigmoid(A, B, gamma, coef0)
        case "rbf":
            return rbf(A, B, gamma)
    raise ValueError(f"unknown kernel {kernel!r}")
