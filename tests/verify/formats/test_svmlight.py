import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from svm_verify.core.errors import InputError
from svm_verify.formats import svmlight
from svm_verify.formats.data import read_data

CLEAN = "+1 1:0.5 3:-2e-1\n-1 2:4\n1\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="a9a", **flags):
        (tmp_path / name).write_bytes(text.encode())
        return read_data(tmp_path / name, **flags)

    return read_text


@pytest.mark.parametrize("name", ["a9a", "guide.t", "heart.csv"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.replace(" ", "\t"),
        "# a, b; c\n" + CLEAN.replace("\n", " # 7:1, x\n"),
        "1 qid:1 3:-.2 1:.5\n-1 qid:1 2:4.\n1 qid:2",
    ],
)
def test_the_same_rows_however_they_are_saved(read, text, name):
    data = read(text, name)
    assert data.X.toarray().tolist() == [[0.5, 0, -0.2], [0, 4, 0], [0, 0, 0]]
    assert (data.y.tolist(), data.y.dtype, data.precomputed) == ([1, -1, 1], np.int64, False)


@pytest.mark.parametrize("zero_based", [False, True])
def test_what_scikit_learn_writes(tmp_path, monkeypatch, zero_based):
    monkeypatch.setattr(svmlight, "BLOCK_LINES", 3)
    rng = np.random.default_rng(0)
    X = sparse.random_array((40, 9), density=0.3, rng=rng, format="csr")
    y, qids, path = rng.normal(size=40), np.arange(40) // 7, str(tmp_path / "rows")
    dump_svmlight_file(X.toarray(), y, path, zero_based=zero_based, query_id=qids, comment="made")
    data = read_data(path, groups="qid")
    np.testing.assert_allclose(data.X.toarray(), X.toarray(), rtol=1e-15)
    np.testing.assert_allclose(data.y, y, rtol=1e-15)
    assert (data.groups.tolist(), data.first_index) == (qids.tolist(), int(not zero_based))


def test_the_precomputed_form_follows_its_serial_numbers(read):
    data = read("1 0:3 1:1 2:0 3:9\n-1 0:1 1:4 2:6 3:1\n")
    assert (data.precomputed, data.serials.tolist()) == (True, [3, 1])
    assert data.X.tolist() == [[9, 1], [1, 4]]


def test_precomputed_test_rows_keep_all_their_columns(read):
    rows = (f"1 0:{i} " + " ".join(f"{j}:{i + j * j}" for j in range(1, 30)) for i in range(1, 13))
    data = read("\n".join(rows))
    assert (data.precomputed, data.first_index, data.X.shape) == (False, 0, (12, 30))


def test_features_counted_from_zero_are_not_a_gram_matrix(read):
    data = read("1 0:1 1:2 2:3\n-1 0:2 1:5 2:7\n")
    assert (data.precomputed, data.X.toarray().tolist()) == (False, [[1, 2, 3], [2, 5, 7]])


@pytest.mark.parametrize(("line", "rows"), [("# a, b\n", 3), ("\n", 3), ("-1\n", 153)])
def test_the_first_entry_may_come_late(read, line, rows):
    X = read(line * 150 + CLEAN).X
    assert (X.shape, X[[-2]].toarray().tolist()) == ((rows, 3), [[0, 4, 0]])


def test_a_table_with_times_is_not_svmlight(read):
    text = "when,a,y\n2024-01-01 12:30,5,0\n2024-01-02 13:30,6,1\n"
    assert read(text, ignore=["when"]).X.tolist() == [[5], [6]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 99999999999999999999:1", "index 99999999999999999999 is beyond the limit"),
        ("1 2147483647:1", "index 2147483647 is beyond the limit"),
        ("1 2:1 2:3", "index 2 stands twice"),
        ("1 2:", "'2:' is not index:value"),
        ("1 2:1 3", "'3' is not index:value"),
        ("1 -2:1", "'-2:1' is not index:value"),
        ("1 2:nan", "'2:nan' is not index:value"),
        ("1 2:0,5", "'2:0,5' is not index:value"),
        ("1,2 2:1", "it must start with a finite number, not '1,2'"),
        ("2:1 3:1", "it must start with a finite number, not '2:1'"),
    ],
)
def test_a_fault_names_its_line(read, line, message):
    with pytest.raises(InputError, match=f"a9a: line 5: {re.escape(message)}"):
        read(f"{CLEAN}\n{line}\n")


@pytest.mark.parametrize(
    ("flags", "message"), [({"label": "1"}, "does not apply"), ({"groups": "qid"}, "on every line")]
)
def test_flags_that_cannot_work_are_refused(read, flags, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, **flags)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*" \n:#.-e10\xa0\x1c\0٣_", " 1:", " 2:5", "\n1 ", "qid:", "inf"])))
def test_any_lines_give_rows_or_name_a_line(pieces):
    lines = "".join(pieces).split("\n")
    try:
        leading, entries, *_ = svmlight.parse_rows(lines)
    except InputError as error:
        assert str(error).startswith("line ")  # noqa: PT017
    else:
        assert len(leading) == entries.shape[0] == sum(bool(x.split("#")[0].strip()) for x in lines)
