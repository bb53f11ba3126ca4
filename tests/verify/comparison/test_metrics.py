import numpy as np
import pytest
from sklearn import metrics

from svm_verify.comparison.gain import paired_gains
from svm_verify.comparison.metrics import Prediction, accuracy, f1, roc_auc


@pytest.mark.parametrize("class_count", [2, 4])
def test_metrics_equal_scikit_learns_with_ties_and_weights(class_count):
    random = np.random.default_rng(0)
    y = np.arange(80) % class_count
    labels = random.integers(class_count - 1, size=80)
    scores = random.integers(6, size=(80, 1 if class_count == 2 else class_count)).astype(float)
    weight = random.integers(3, size=80).astype(float)
    prediction = Prediction(scores, labels)
    truth = y if class_count == 2 else np.eye(class_count)[y]
    assert [rate(y, prediction, weight) for rate in (roc_auc, f1, accuracy)] == pytest.approx(
        [
            metrics.roc_auc_score(truth, scores, sample_weight=weight),
            metrics.f1_score(y, labels, average="macro", sample_weight=weight),
            metrics.accuracy_score(y, labels, sample_weight=weight),
        ]
    )


def wrong_on(y, rows):
    labels = y.copy()
    labels[rows] ^= 1
    return Prediction(labels[:, None].astype(float), labels)


def test_the_interval_for_accuracy_is_the_textbook_one():
    y = np.arange(1000) % 2
    gain = paired_gains(y, [(wrong_on(y, []), wrong_on(y, np.arange(100)))], None, 0)["accuracy"]
    half = 1.96 * np.sqrt(0.1 * 0.9 / 1000)
    assert (gain.value, gain.low, gain.high) == pytest.approx(
        (0.1, 0.1 - half, 0.1 + half), abs=2e-3
    )


def test_shared_mistakes_cancel():
    y = np.arange(100) % 2
    same = wrong_on(y, np.arange(30))
    assert {(g.low, g.high) for g in paired_gains(y, [(same, same)], None, 0).values()} == {(0, 0)}


def test_a_gain_on_one_group_is_clear_by_rows_but_not_by_groups():
    y, groups = np.arange(400) % 2, np.arange(400) // 40
    pair = wrong_on(y, []), wrong_on(y, groups == 0)
    assert paired_gains(y, [pair], None, 0)["f1"].low > 0.05
    assert paired_gains(y, [pair], groups, 0)["f1"].low == 0


def test_resamples_without_the_rare_class_do_not_spoil_the_interval():
    y = (np.arange(200) < 5).astype(int)
    gains = paired_gains(y, [(wrong_on(y, []), wrong_on(y, [0, 9]))], None, 0)
    assert np.isfinite([(gain.low, gain.high) for gain in gains.values()]).all()


def test_a_lead_that_another_shuffle_of_the_folds_reverses_is_not_clear():
    y = np.arange(400) % 2
    good, bad = wrong_on(y, []), wrong_on(y, np.arange(40))
    assert paired_gains(y, [(good, bad)] * 4, None, 0)["accuracy"].low > 0.05
    gain = paired_gains(y, [(good, bad)] * 3 + [(bad, good)], None, 0)["accuracy"]
    assert gain.low < 0 < gain.value == pytest.approx(0.05)
