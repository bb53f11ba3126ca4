"""These hold the figures under "The fingerprint" in docs/golden.md."""

import msgspec
import numpy as np
import pytest
from scipy import sparse

from svm_verify import InputError
from svm_verify.golden.fingerprint import CurrentRows, Fingerprint

SHAPES = [(30, 4), (569, 30), pytest.param((7000, 768), marks=pytest.mark.slow)]
# As a share of the column's range, in float64 and in float32.
ALLOWANCE = {False: 1.4e-9, True: 3.3e-5}
TRIALS = 20


def difference(before, after, single=False):
    return Fingerprint.of(CurrentRows(before, single)).difference(CurrentRows(after, single))


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def one_cell(X, allowance, rng):
    column = rng.integers(X.shape[1])
    X[rng.integers(len(X)), column] += allowance[column]


def one_cell_amid_last_bits(X, allowance, rng):
    """Every cell's last bit differs too, as on another machine."""
    unit = 2.0**-24 if allowance.min() > 1e-6 else 2.0**-53
    X *= 1 + rng.uniform(-unit, unit, X.shape)
    one_cell(X, 8 * allowance, rng)


def one_column(X, allowance, rng):
    column, errors = rng.integers(X.shape[1]), rng.normal(size=len(X))
    X[:, column] += 2 * allowance[column] * errors / np.abs(errors).max()


def a_cell_in_every_fourth_row(X, allowance, rng):
    rows = np.arange(0, len(X), 4)
    columns = rng.integers(X.shape[1], size=len(rows))
    X[rows, columns] += 8 * allowance[columns]


def noise_everywhere(X, allowance, rng):
    X += rng.normal(size=X.shape) * allowance / 25


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize(
    ("change", "detected"),
    [
        (one_cell, TRIALS),
        (one_cell_amid_last_bits, TRIALS),
        (one_column, TRIALS),
        (a_cell_in_every_fourth_row, TRIALS),
        (noise_everywhere, 0),
    ],
)
def test_the_smallest_changes_that_are_detected(shape, single, change, detected):
    X, rng = normal(*shape), np.random.default_rng(1)
    recorded, allowance = (
        Fingerprint.of(CurrentRows(X, single)),
        ALLOWANCE[single] * np.ptp(X, axis=0),
    )
    count = 0
    for _ in range(TRIALS):
        changed = X.copy()
        change(changed, allowance, rng)
        count += recorded.difference(CurrentRows(changed, single)) is not None
    assert count == detected


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("place", "words"),
    [
        (np.s_[7, 3], "in the cell [7, 3], by about +1.0e-03"),
        (np.s_[20], "within rows 16–23; columns 0–29"),
        (np.s_[:, 4], "within rows 0–99; column 4"),
        (np.s_[97:, [1, 2, 9]], "within rows 96–99; columns 1–2, 9"),
    ],
)
def test_it_says_where_in_either_layout(layout, place, words):
    X = normal(100, 30)
    changed = X.copy()
    changed[place] += 1e-3
    assert difference(layout(X), X) is None
    assert difference(X, layout(changed)) == words


def test_rows_or_columns_that_change_places_are_seen():
    X = np.random.default_rng(0).integers(2, size=(64, 40)).astype(float)
    recorded = Fingerprint.of(CurrentRows(X))
    for first in range(39):
        order = np.r_[:first, first + 1, first, first + 2 : 64]
        assert recorded.difference(CurrentRows(X[order]))
        assert recorded.difference(CurrentRows(X[:, order[:40]]))


@pytest.mark.parametrize("factor", [0, -1, 2, 65, 2.0**40, 1e-200, 1e200])
@pytest.mark.parametrize("X", [np.ones((6, 2)), np.eye(16), normal(50, 3)], ids=np.shape)
def test_no_large_change_wraps_around_to_nothing(X, factor):
    assert difference(X, X * factor)
    assert difference(X * factor, X)


def test_a_constant_or_distant_column_may_lose_its_last_bit_and_no_more():
    X = np.c_[normal(3000, 2), np.full(3000, 1.0), 1.7e9 + np.arange(3000) / 7]
    assert difference(X, np.nextafter(X, np.inf)) is None
    for column, step in [(2, 1e-14), (3, 1e-4)]:
        changed = X.copy()
        changed[5, column] += step
        assert difference(X, changed)


def test_a_cast_to_float32_is_rounding():
    X = normal(500, 5)
    recorded, cast = Fingerprint.of(CurrentRows(X)), X.astype(np.float32).astype(float)
    assert recorded.difference(CurrentRows(cast, single=True)) is None
    cast[9, 1] += 1e-3
    assert recorded.difference(CurrentRows(cast, single=True))


def test_a_million_sparse_columns_stay_small():
    rng = np.random.default_rng(0)
    cells = np.arange(5000) // 25, rng.integers(2**20, size=5000)
    X = sparse.csr_array((rng.random(5000), cells), shape=(200, 2**20))
    recorded = Fingerprint.of(CurrentRows(X))
    assert len(msgspec.json.encode(recorded)) < 100_000
    X.data[0] += 1e-7
    assert recorded.difference(CurrentRows(X))


@pytest.mark.parametrize("damage", [{"units": b"no"}, {"by_row": []}, {"by_column": [[1]]}])
def test_a_damaged_one_is_refused(damage):
    table = CurrentRows(normal(30, 4))
    with pytest.raises(InputError, match="damaged"):
        msgspec.structs.replace(Fingerprint.of(table), **damage).difference(table)
