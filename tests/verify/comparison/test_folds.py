import numpy as np
import pytest

from svm_verify.comparison.folds import nested_folds
from svm_verify.core.errors import InputError

CLASSES = np.array(["a", "b", "c"])
Y = np.arange(120) % 3


@pytest.mark.parametrize("groups", [None, np.arange(120) // 10, np.arange(120) % 30])
def test_no_row_or_group_is_on_both_sides_of_any_split(groups):
    folds = nested_folds(Y, CLASSES, groups, 0)
    units = np.arange(120) if groups is None else groups
    assert sorted(np.concatenate([fold.outer.test for fold in folds])) == list(range(120))
    assert [len(fold.inner) for fold in folds] == [3] * 5
    for outer, inner in folds:
        for train, test in [outer, *inner]:
            assert not set(units[train]) & set(units[test])
        for split in inner:
            assert sorted(np.concatenate(split)) == sorted(outer.train)


def test_the_seed_decides_the_folds():
    first, again, other = (nested_folds(Y, CLASSES, None, seed)[0].outer for seed in (0, 0, 1))
    assert first.test.tolist() == again.test.tolist() != other.test.tolist()


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        (np.repeat([0, 1, 2], [20, 4, 20]), None, "class 'b' occurs in only 4 row"),
        (Y, np.arange(120) // 30, "class 'a' occurs in only 4 group"),
        (Y, np.where(Y == 2, 99, np.arange(120) // 10), "class 'c' occurs in only 1 group"),
    ],
)
def test_a_rare_class_is_named(y, groups, message):
    with pytest.raises(InputError, match=message):
        nested_folds(y, CLASSES, groups, 0)


def test_uneven_groups_give_usable_folds_or_a_clear_error():
    refused = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        y = np.r_[np.arange(15) % 3, random.integers(3, size=60)]
        groups = np.r_[random.permutation(15) % 7, random.integers(2, size=60)]
        try:
            folds = nested_folds(y, CLASSES, groups, seed)
        except InputError:
            refused += 1
            continue
        assert all(len(fold.outer.test) for fold in folds)
        assert all(len(set(y[part])) == 3 for f in folds for split in f.inner for part in split)
    assert 0 < refused < 30
