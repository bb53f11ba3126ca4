"""Wrong linear models that a plain KKT-or-gap rule would pass, each beside the right one."""

from typing import NamedTuple


class WrongModel(NamedTuple):
    X: list
    y: list
    C: float
    wrong: dict
    right: dict
    sample_weight: list | None = None
    tol: float = 1e-3


def _model(alpha, bias, **outputs):
    return {"alpha": alpha, "bias": bias, **outputs}


CONFLICT = [[0], [0], [-1], [1]], [1, -1, -1, 1]

WRONG_MODELS = {
    "conflicting rows inflate W": WrongModel(
        *CONFLICT, 1e6, _model([1e6, 1e6, 1, 1], 0), _model([1e6, 1e6, 0.5, 0.5], 0)
    ),
    "heavy rows hide light ones": WrongModel(
        *CONFLICT,
        1,
        _model([1e6, 1e6, 0.5, 0.5], 0.9),
        _model([1e6, 1e6, 0.5, 0.5], 0),
        sample_weight=[1e6, 1e6, 1, 1],
    ),
    "a negative alpha that is small beside C": WrongModel(
        [[0, 0], [100, 0], [300, 100]],
        [-1, 1, 1],
        1e3,
        _model([1e-3, 1.4e-3, -4e-4], -1),
        _model([2e-4, 2e-4, 0], -1),
    ),
    "an imbalance that is small beside the sum of alpha": WrongModel(
        [[100, 0], [0, 200], [0, 0], [0, 0]],
        [1, -1, 1, -1],
        100,
        _model([1e-4, 2.5e-5, 100, 100], 0),
        _model([4e-5, 4e-5, 100, 100], 0.6),
    ),
    "negated scores under a huge allowance": WrongModel(
        [[1], [1], [0], [2]],
        [1, -1, -1, 1],
        1e7,
        _model([1e7, 1e7, 0.5, 0.5], -1, decision=lambda Z: 1 - Z[:, 0]),
        _model([1e7, 1e7, 0.5, 0.5], -1, decision=lambda Z: Z[:, 0] - 1),
    ),
    "a bias error under a huge allowance": WrongModel(
        [[1], [1.01]], [-1, 1], 1e6, _model([2e4, 2e4], -201.009), _model([2e4, 2e4], -201)
    ),
    "untrained under the loosest tolerance": WrongModel(
        [[-1], [1]], [-1, 1], 1, _model([0, 0], 0), _model([0.5, 0.5], 0), tol=0.1
    ),
    "the wrong support vector under a tiny C": WrongModel(
        [[0], [-1], [1]],
        [1, -1, -1],
        1e-4,
        _model([1e-4, 1e-4, 0], -1),
        _model([1e-4, 5e-5, 5e-5], -1),
    ),
}


def mistakes(result):
    return {finding.mistake for finding in result.failures}
