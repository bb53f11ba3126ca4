import numpy as np
import pytest


@pytest.fixture
def rings():
    """A disc inside a ring, which RBF separates and no line does."""
    X = np.random.default_rng(0).normal(size=(90, 2))
    return X, np.where((X**2).sum(axis=1) > 1.4, "ring", "disc")
