"""Arrow parses a text's later rows in blocks. They must read as they would cell by cell."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svm_verify.core.errors import InputError
from svm_verify.formats.data import read_data
from svm_verify.formats.tables import delimited, table

NUMBERS = ["7", "-1.5", "2,5", "1.000", "1,000", '"3"', ' "3"', " 4 ", "1e3", "1_0", "nan", "1e999"]
NUMBERS += ["", "true", "1\xa0000", '"1"2', "0x1", "−1", "#", "1.", "\x00"]
WORDS = [
    "a",
    " a",
    '"a"',
    '"a,b.c"',
    "a.b",
    '"a\nb"',
    '"a',
    'a"',
    '"a""b"',
    '"a,"b',
    "",
    "é",
    "# a",
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("blocks") / "rows"


def outcome(path):
    try:
        data = read_data(path, label="kind")
    except InputError as error:
        return str(error)
    return data.X.tolist(), data.y.tolist()


def cells(usual, odd):
    return st.just(usual) | st.just(usual) | st.sampled_from(odd)


@settings(max_examples=300)
@given(
    separator=st.sampled_from(",;\t "),
    first=st.sampled_from(["2", "0.5", '"0,5"']),
    size=st.sampled_from([1, 9, 999]),
    margin=st.booleans(),
    rows=st.lists(
        st.tuples(cells("7", NUMBERS), cells("a", WORDS), cells("", ["x", " "])) | st.just(()),
        max_size=6,
    ),
    end=st.sampled_from(["", "\n"]),
)
def test_a_block_reads_as_its_cells_do(path, separator, first, size, margin, rows, end):
    top = [("size", "kind", ""), (first, "a", ""), ("3", "b", ""), ("3", "b", "")]
    lines = (separator.join(row[: 2 + margin]) for row in [*top, *rows])
    path.write_text("\n".join(lines) + end, encoding="utf-8")
    blocks = mock.patch.multiple(delimited, BLOCK_CHARACTERS=size, CHARACTERS_A_COLUMN=0)
    with blocks, mock.patch.object(table, "SAMPLE_ROWS", 4):
        cell_by_cell = outcome(path)
        with mock.patch.object(delimited, "FEWEST_IN_BULK", 0):
            assert outcome(path) == cell_by_cell


@pytest.mark.parametrize(
    "row",
    [
        "1.5,2,a",
        '"1","2",">50K."',
        "1,5;2;a.b",
        "1.5 2 a",
        "  1.5\t 2  a ",
        ",1.5,2,a,\n",
        "1.5,true,a",
    ],
)
def test_ordinary_rows_are_parsed_in_blocks(path, row, monkeypatch):
    monkeypatch.setattr(delimited, "FEWEST_IN_BULK", 0)
    path.write_text(f"{row}\n" * 300)
    with mock.patch.object(table, "_block_of", wraps=table._block_of) as cell_by_cell:
        assert len(read_data(path).y) == 300
    assert cell_by_cell.call_count == 1


def test_blocks_that_are_parsed_ahead_keep_their_order(path, monkeypatch):
    monkeypatch.setattr(delimited, "FEWEST_IN_BULK", 0)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(delimited, "CHARACTERS_A_COLUMN", 0)
    rows = [(row / 8, row % 7, f"kind {row // 100}") for row in range(1000)]
    path.write_text("size,count,kind\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    with mock.patch.object(table, "_block_of", wraps=table._block_of) as cell_by_cell:
        assert outcome(path) == ([[a, b] for a, b, _ in rows], [c for *_, c in rows])
    assert cell_by_cell.call_count == 1
