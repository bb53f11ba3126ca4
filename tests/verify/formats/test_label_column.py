"""The label is found where the table shows it, and asked for where it does not."""

import re

import numpy as np
import pandas as pd
import pytest

from svm_verify.core.errors import InputError
from svm_verify.formats.data import read_data

ROW = np.arange(60)
TWO, THREE = ROW % 2, ROW // 20 + 1
SIZE, COUNT = (ROW * 37 % 60) / 8, ROW * 37 % 45 * 10
WORDS = np.where(TWO, "yes", "no")


@pytest.fixture
def read(tmp_path):
    def read_columns(header, *columns, **keywords):
        names = header.split(",") if header else False
        pd.DataFrame(dict(enumerate(columns))).to_csv(tmp_path / "t", header=names, index=False)
        return read_data(tmp_path / "t", **keywords)

    return read_columns


FOUND = [
    ("label,a,b", [THREE, SIZE, TWO], 0),
    ("a,Target,b", [SIZE, WORDS, TWO], 1),
    ("target,x,y", [THREE, SIZE, TWO], 0),
    ("x,y,kind", [SIZE, TWO, WORDS], 2),
    ("age,class,fare,survived", [COUNT, THREE, SIZE, TWO], 3),
    ("y,a,class", [TWO, SIZE, THREE], 2),
    ("", [TWO, SIZE, ROW % 12], 2),
    ("sex,age,diagnosis", [TWO, COUNT, THREE], 2),
    ("sex,age,ill", [TWO, COUNT, ROW // 30], 2),
    ("status,age,Outcome", [TWO, COUNT, ROW // 30], 2),
    ("response time,age,ill", [SIZE, COUNT, TWO], 2),
    ("a,b,kind", [TWO, ROW // 30, THREE], 2),
]


@pytest.mark.parametrize(("header", "columns", "place"), FOUND, ids=[case[0] for case in FOUND])
def test_the_label_is_found(read, header, columns, place):
    data = read(header, *columns)
    assert data.y.tolist() == columns[place].tolist()
    assert data.X.T.tolist() == [c.tolist() for i, c in enumerate(columns) if i != place]
    assert data.label.startswith(f"column {place + 1}")


DOUBTED = {
    "class first": ("class,a,b", [TWO, SIZE, THREE], "--label class or --label b"),
    "outcome first": ("Outcome,age,smoker", [TWO, COUNT, ROW // 30], "--label Outcome or"),
    "diagnosis before words": ("diagnosis,a,sex", [THREE, SIZE, WORDS], "--label diagnosis or"),
    "more classes than the last": ("class,a,b", [THREE, SIZE, TWO], "--label class or"),
    "a name in the middle": ("a,is_fraud,b", [SIZE, TWO, THREE], "--label is_fraud or"),
    "any name with fewer values": ("ill,age,children", [TWO, COUNT, ROW % 5], "--label ill or"),
    "y first": ("y,x", [TWO, THREE], "--label y or --label x"),
    "class before coordinates": ("class,x,y", [TWO, SIZE, THREE], "--label class or --label y"),
    "two names": ("label,a,target", [TWO, SIZE, THREE], "--label label or --label target"),
    "counts last": ("", [THREE, SIZE, COUNT], "so column 1, with 3, is likelier"),
    "classes in the middle": ("a,kind,b", [SIZE, THREE, COUNT], "--label kind or --label b"),
    "few fractions last": ("", [THREE, SIZE, ROW % 4 / 10], "--label 1 or --label 3"),
    "a blank pixel last": ("", [THREE, SIZE, 0 * ROW], "--label 1 or --label 3"),
    "a rarely lit pixel last": ("", [THREE, SIZE, ROW * (ROW > 52)], "--label 1 or --label 3"),
    "no classes at all": ("a,price", [SIZE, COUNT], "say --label price if this is it"),
}


@pytest.mark.parametrize(("header", "columns", "message"), DOUBTED.values(), ids=DOUBTED)
def test_doubt_is_refused_until_a_flag_settles_it(read, header, columns, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(header, *columns)
    assert read(header, *columns, label=str(len(columns))).y.tolist() == columns[-1].tolist()


def test_a_regression_target_need_not_look_like_classes(read):
    assert read("class,a,b", THREE, COUNT, SIZE, wants="numbers").y.tolist() == SIZE.tolist()
    with pytest.raises(InputError, match="--label y or --label b"):
        read("y,a,b", SIZE, COUNT, TWO, wants="numbers")
    with pytest.raises(InputError, match="--label Response or --label b"):
        read("Response,a,b", SIZE, COUNT, TWO, wants="numbers")
    with pytest.raises(InputError, match=r"row 2, column 2 \('b'\): 'no' is not a number"):
        read("a,b", SIZE, WORDS, wants="numbers")


@pytest.mark.parametrize(
    ("header", "more", "width"),
    [
        ("a,b", [], None),
        ("a,b", [], 2),
        ("a,b,label", [TWO], None),
        ("", [TWO], 2),
        ("", [WORDS], 2),
    ],
)
def test_where_no_label_is_wanted_all_else_is_features(read, header, more, width):
    data = read(header, SIZE, COUNT, *more, wants="nothing", width=width)
    assert data.X.T.tolist() == [SIZE.tolist(), COUNT.tolist()]
    assert (data.label, len(data.skipped)) == (None, len(more))


def test_a_census_file_leads_from_each_message_to_its_rows(tmp_path):
    """No header, a space after each comma, ? for a gap, and a full stop after some labels."""
    jobs, classes = np.array(["Private", "?", "State-gov"])[ROW % 3], np.array(["<=50K", ">50K"])
    lines = (f"{COUNT[i]}, {jobs[i]}, {classes[TWO[i]]}{'.' * (i > 40)}\n" for i in ROW.tolist())
    (path := tmp_path / "census").write_text("|a title\n" + "".join(lines) + "\n")
    for flags, message in [
        ({}, "--ignore 2 to leave it out, --keep 2"),
        ({"keep": "2"}, r"row 3, column 2: '\?' stands for a missing value.*--spelling exact"),
        ({"ignore": "2"}, r"'>50K\.' differs from '>50K' only in .* full stop"),
    ]:
        with pytest.raises(InputError, match=message):
            read_data(path, **flags)
    data = read_data(path, ignore="2", spelling="merge")
    assert (data.X.ravel().tolist(), data.y.tolist()) == (COUNT.tolist(), classes[TWO].tolist())
