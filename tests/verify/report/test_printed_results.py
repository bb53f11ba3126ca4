"""What a Python user reads: a printed result, and the one line of a failed `assert`."""

import re

import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from svm_verify import audit, certify, certify_export, check_golden
from svm_verify.testing import parametrize_with_cases

X, y = load_iris(return_X_y=True)


def halved(X, y, *, C, gamma):
    return SVC(C=C, gamma=gamma / 2).fit(X, y)


def test_a_printed_result_ends_with_the_answer_to_its_own_question(tmp_path):
    model = SVC().fit(X, y)
    results = {
        "behaves as the optimal SVM": certify(model, X, y),
        "answers as its source does": certify_export(model, model.predict, X),
        "nothing has got worse": check_golden(model, X, y, tmp_path / "b.json", record=True),
    }
    for words, result in results.items():
        last = str(result).splitlines()[-1]
        assert re.fullmatch(f"PASS  .*{words}[^()]*[.]", last)
        assert repr(result) == f"<{last}>"


def test_a_failed_assert_shows_the_likely_cause():
    two = y > 0
    result = certify(SVC(C=2).fit(X[two], y[two]), X[two], y[two], C=1)
    assert re.fullmatch(r"<FAIL  SVC: .*; likely .*C were 2.*>", repr(result))
    assert re.search(r"Its objective is [\d.]+% too high", str(result))


def test_a_plain_trainer_gets_a_few_reasons_for_its_many_unsupported_cases():
    text = str(audit(halved, skip="large", jobs=0, shrink=False))
    assert 3 <= text.count("UNSUPPORTED") <= 9
    assert "declares no kernel but rbf" in text


def test_a_failed_case_opens_with_its_reason_for_pytests_short_summary():
    mark = parametrize_with_cases([halved], only="rbf-ring", jobs=0)
    target, check = mark.args[1][0].values
    with pytest.raises(pytest.fail.Exception, match=r"^FAIL  halved: .*likely .*gamma"):
        check(target)


def test_a_regression_opens_with_its_kind(tmp_path):
    check_golden(SVC(), X, y, tmp_path / "b.json", record=True)
    with pytest.raises(AssertionError, match=r"^regression against .*: the data or the settings"):
        check_golden(SVC(C=2), X, y, tmp_path / "b.json")
