"""Built-in names, workbooks and NumPy's files."""

import datetime
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svm_verify.core.errors import InputError
from svm_verify.formats import limits
from svm_verify.formats.data import read_data, read_matrix

ROWS = [["a", "b", "kind"], [1.234, 2, "да"], [3, -4.5, "нет"]]
X, Y = [[1.234, 2], [3, -4.5]], ["да", "нет"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_built_in_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sonar").mkdir()
    Path("digits").write_text("1,0\n2,1\n")
    shapes = [read_data(name).X.shape for name in ("sonar", "Six-Point", "digits")]
    assert shapes == [(208, 60), (6, 2), (2, 1)]
    with pytest.raises(InputError, match=r"no such file.*did you mean six-point"):
        read_data("sixpoint")
    with pytest.raises(InputError, match="--groups does not apply"):
        read_data("sonar", groups="subject")


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": ROWS},
        {"notes": [["Made in", 2024], ["by us"]], "data": ROWS},
        {"data": [[], [None, "Title"], [], *([None, *row] for row in ROWS)]},
        {"data": [ROWS[0], [1.234, "2", " да"], ["3", "-4,5", "нет"]]},
    ],
)
def test_workbooks_as_people_make_them(tmp_path, sheets):
    data = read_data(workbook(tmp_path / "book.XLSX", **sheets))
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, ("a", "b"))


def test_two_sheets_of_data_wait_for_a_choice(tmp_path):
    path = workbook(tmp_path / "book.xlsx", Train=ROWS, Test=[[1, 0], [2, 1]])
    with pytest.raises(InputError, match=r"--sheet has the data: \['Train', 'Test'\]"):
        read_data(path)
    with pytest.raises(InputError, match="no sheet 'other'"):
        read_data(path, sheet="other")
    assert repr(read_data(path, sheet="test").y.tolist()) == "[0, 1]"


@pytest.mark.parametrize(
    ("cell", "fault"),
    [(None, "the cell is empty"), ("#DIV/0!", "'#DIV/0!'"), (datetime.date(2024, 5, 1), "'2024-")],
)
def test_a_bad_cell_is_named_as_the_spreadsheet_numbers_it(tmp_path, cell, fault):
    rows = [[], [], *([None, *row] for row in [*ROWS, [5, cell, "да"]])]
    with pytest.raises(InputError, match=rf"row 6, column 3 \('b'\): {fault}"):
        read_data(workbook(tmp_path / "book.xlsx", data=rows))


def test_a_far_off_cell_does_not_fill_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="limit"):
        read_data(tmp_path / "book.xlsx")


@pytest.mark.parametrize("name", ["bomb.xlsx", "bomb.npz"])
def test_an_archive_is_measured_before_it_is_unpacked(tmp_path, monkeypatch, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X.npy", bytes(100_000))
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="it unpacks to 100,000 bytes"):
        read_data(tmp_path / name)


def test_npz_keys_match_in_any_case(tmp_path):
    np.savez(tmp_path / "d.npz", x=X, Y=[[1.0], [0.0]], subject=[b"p", b"q"], kind=Y)
    data = read_data(tmp_path / "d.npz", groups="Subject")
    assert (data.X.tolist(), repr(data.y.tolist()), data.groups.tolist()) == (X, "[1, 0]", [*"pq"])
    assert read_data(tmp_path / "d.npz", label="kind").y.tolist() == Y


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": X, "y": Y}, "no array 'X', only"),
        ({"X": X, "y": [1, 2, 3]}, "X has 2 rows, but y has shape"),
        ({"X": [[1], [np.nan]], "y": Y}, r"X\[1, 0\] is nan"),
        ({"X": X, "y": [1, np.nan]}, "y contains NaN"),
        ({"X": X, "y": ["Cat", "cat"]}, r"y\[1\]: 'cat' differs"),
    ],
)
def test_a_bad_npz_names_the_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_data(tmp_path / "d.npz")


def test_an_npz_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.savez(tmp_path / "d.npz", X=X, y=np.array([Trap(), Trap()]))
    with pytest.raises(InputError, match="Python objects"):
        read_data(tmp_path / "d.npz")
    assert not (tmp_path / "sprung").exists()


def test_a_matrix_from_each_binary_format(tmp_path):
    np.save(tmp_path / "K.npy", X)
    np.savez(tmp_path / "K.npz", K=X)
    workbook(tmp_path / "K.xlsx", K=X)
    assert [read_matrix(path).tolist() for path in tmp_path.iterdir()] == [X, X, X]


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    np.savez(folder / "plain.npz", X=X, y=Y)
    np.savez_compressed(folder / "packed.npz", X=X, y=Y)
    workbook(folder / "book.xlsx", data=ROWS)
    return sorted(folder.iterdir())


@settings(max_examples=200)
@given(st.integers(0, 2), st.randoms(use_true_random=False), st.booleans())
def test_a_damaged_archive_gives_its_data_or_an_input_error(sound_files, which, random, cut):
    sound = sound_files[which]
    content = bytearray(sound.read_bytes())
    place = random.randrange(len(content))
    content[place] ^= random.randrange(1, 256)
    damaged = sound.with_stem("damaged")
    damaged.write_bytes(content[:place] if cut else content)
    try:
        data = read_data(damaged)
    except InputError:
        return
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
